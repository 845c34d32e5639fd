"""Chooses the cost tables that a command estimates from, and estimates a selection with them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from opdeps.commands.selecting import Selected
from opdeps.core.diagnostics import Diagnostic, Severity
from opdeps.core.estimator import Estimator
from opdeps.files import cost_table
from opdeps.files.config import Config
from opdeps.reports import estimates
from opdeps.reports import selection as selection_report
from opdeps.runtimes.runtime import Runtime
from opdeps.support import versions
from opdeps.support.errors import OpdepsError

_BUNDLED_TABLE = "costs.json.xz"  # One version's serves the whole family.


def estimator(runtime: Runtime, config: Config, named: Path | None = None) -> Estimator:
    """The user's table, with the bundled one if that has only the user's own operators.

    Only --costs has to suit the runtime. A project may have a setting for its other one.
    """
    path = named or config.near_path(config.settings.costs)
    tables = [cost_table.read(path)] if path else []
    if tables and tables[0].runtime.partition("-")[0] != runtime.family:
        if named:
            raise OpdepsError(
                f"{named} has the costs of {tables[0].runtime}, and this is about {runtime.title}; "
                "leave --costs out, or record a table with `opdeps costs`"
            )
        tables = []
    if any(each.has_runtime for each in tables):
        return Estimator(tables)
    bundled = cost_table.read(runtime.data_folder / _BUNDLED_TABLE)
    return Estimator([*tables, bundled], is_bundled=True)


@dataclass
class Estimates:
    """What there is to say about the size of a new selection. `named` is the value of --costs."""

    selected: Selected
    config: Config
    named: Path | None = None

    @cached_property
    def costs(self) -> Estimator:
        return estimator(self.selected.runtime, self.config, self.named)

    def size_lines(self) -> list[str]:
        selected = self.selected
        return estimates.of_selection(self.costs, selected.selection, selected.runtime)

    def version_notes(self) -> list[Diagnostic]:
        """If the selection suits any version, a note on what naming the app's would save."""
        runtime, selected = self.selected.runtime, self.selected
        if runtime.version != versions.ANY:
            return []
        bundled = ", ".join(reversed(list(runtime.graph_versions)))
        message = f"no version of {runtime.title} is named, so this is safe for each of {bundled}"
        remedy = "name the one that the app ships with --runtime, or `runtime` in opdeps.toml"
        by_version = runtime.needs_by_version(selected.graph, selected.request, selected.selection)
        savings = estimates.of_versions(self.costs, selected.selection, by_version)
        return [Diagnostic(Severity.NOTE, message, remedy=remedy, details=tuple(savings))]

    def advice_lines(self) -> list[str]:
        runtime, graph, selection = (
            self.selected.runtime,
            self.selected.graph,
            self.selected.selection,
        )
        advice = runtime.advice(graph, self.selected.request, selection, self.costs.size)
        return selection_report.advice(advice, graph, selection)
