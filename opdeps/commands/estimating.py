"""Chooses the cost tables that a command estimates from, and estimates a selection with them."""

from pathlib import Path

from opdeps.core.diagnostics import Diagnostic, Severity
from opdeps.core.estimator import Estimator
from opdeps.files import cost_table
from opdeps.files.config import Config
from opdeps.reports import estimates
from opdeps.runtimes.runtime import Chosen, Runtime
from opdeps.support import versions
from opdeps.support.errors import OpdepsError


def estimator(runtime: Runtime, config: Config, named: Path | None = None) -> Estimator:
    """The user's table, with the bundled one if that has only the user's own operators.

    Only --costs has to suit the runtime. A project may have a setting for its other one.
    """
    path = named or next(iter(config.paths((config.settings.costs or "",))), None)
    tables = [cost_table.read(path)] if path else []
    if tables and tables[0].runtime.partition("-")[0] != runtime.family:
        if named:
            raise OpdepsError(
                f"{named} has the costs of {tables[0].runtime}, and this is about {runtime.title}; "
                "leave --costs out, or record a table with `opdeps costs`"
            )
        tables = []
    if not any(each.has_runtime for each in tables):
        tables.append(cost_table.read(runtime.cost_table_file))
    return Estimator(tables)


def size_lines(chosen: Chosen, config: Config, named: Path | None = None) -> list[str]:
    """The expected size of a build, for a reader."""
    runtime, costs = chosen.runtime, estimator(chosen.runtime, config, named)
    return estimates.of_selection(costs, chosen.listing(), runtime.stock_parts, runtime.stock_build)


def version_notes(chosen: Chosen, config: Config, named: Path | None = None) -> list[Diagnostic]:
    """If a selection suits any version, a note on what naming the app's would save."""
    runtime = chosen.runtime
    if runtime.version != versions.ANY:
        return []
    bundled = ", ".join(reversed(list(runtime.graph_versions)))
    message = f"no version of {runtime.title} is named, so this is safe for each of {bundled}"
    remedy = "name the one that the app ships with --runtime, or `runtime` in opdeps.toml"
    costs = estimator(runtime, config, named)
    savings = estimates.of_versions(costs, chosen.listing(), chosen.by_version())
    return [Diagnostic(Severity.NOTE, message, remedy=remedy, details=tuple(savings))]


def advice_lines(chosen: Chosen, config: Config, named: Path | None = None) -> list[str]:
    """What would make a build smaller, for a reader."""
    return chosen.advise(estimator(chosen.runtime, config, named).size)
