"""`opdeps headers`: a runtime's headers, without installing it."""

from pathlib import Path

from opdeps.commands import runtime_choice
from opdeps.commands.cache import DEFAULT_CACHE, CacheChoice
from opdeps.commands.workspace import Workspace
from opdeps.core.diagnostics import SILENT, Listener, Outcome
from opdeps.runtimes import catalogue


def headers(
    name: str | None = None, cache: CacheChoice = DEFAULT_CACHE, listener: Listener = SILENT
) -> Outcome[tuple[str, Path]]:
    """Return the runtime's name and its headers' folder. By default it is that of the settings."""
    workspace = Workspace.open(listener)
    name = name or workspace.config.settings.runtime or catalogue.DEFAULT.name
    runtime, reporter = runtime_choice.by_name(name), workspace.reporter
    folder = runtime.sources.fetch_headers(cache.locate(workspace.config), reporter)
    return reporter.outcome((runtime.name, folder))
