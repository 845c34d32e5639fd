"""`opdeps report`: one HTML page about all that the gate would look at."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from opdeps.commands import estimating, gathering
from opdeps.commands.build import Build
from opdeps.commands.workspace import Workspace
from opdeps.core import reach
from opdeps.core.diagnostics import SILENT, Listener, Outcome, warning
from opdeps.files import baseline, overwriting
from opdeps.files.config import Config
from opdeps.files.file_names import REPORT_FILE
from opdeps.reports import document, gate, page
from opdeps.runtimes.catalogue import VOCABULARY
from opdeps.support import atomic, format_versions

if TYPE_CHECKING:
    from opdeps.binary.size.savings import Savings


class Page(NamedTuple):
    """Where the page was written. It shows bytes only if it `has_binaries`."""

    path: Path
    has_binaries: bool


def report(
    output: Path | None = None,
    choice: gathering.BuildChoice = gathering.DEFAULT_BUILD,
    listener: Listener = SILENT,
) -> Outcome[Page]:
    workspace = Workspace.open(listener, choice.graphs)
    baseline_file = choice.baseline or workspace.config.default_baseline()
    has_baseline = bool(choice.baseline) or baseline_file.exists()
    old = baseline.read(baseline_file, VOCABULARY) if has_baseline else baseline.EMPTY
    build, remarks = gathering.gather(workspace, choice, baseline_file, old)
    comparison = build.compared(old, workspace.config, choice.costs)
    title = build.runtime.title
    whole_graph = Path("your graph" if build.graph.user else f"{title}'s graph")
    selection = build.selection or reach.everything(build.graph, whole_graph)
    remarks[:0] = (warning("".join(document.filled(f.message, f.names))) for f in build.failures)
    workspace.reporter.report(*remarks)
    text = page.render(
        build.graph,
        selection,
        build.measured,
        set(comparison.changes.added.operators if comparison.changes else ()),
        gate.comparison(comparison) if has_baseline else (),
        [remark.text for remark in remarks],
        title,
        has_selection=bool(build.selection),
        savings=_savings(build, workspace.config, choice.costs),
    )
    output = output or workspace.config.output_folder() / REPORT_FILE
    overwriting.require_replaceable_by(output, format_versions.REPORT)
    atomic.write(output, text.encode())
    return workspace.reporter.outcome(Page(output, bool(build.measured)))


def _savings(build: Build, config: Config, named_costs: Path | None) -> "list[Savings | None]":
    if not build.measured:
        return []
    from opdeps.binary.size import savings
    from opdeps.commands import built_from  # These load numpy.

    costs = functools.cache(lambda: estimating.estimator(build.runtime, config, named_costs))
    needs = (
        built_from.needs_of(build.runtime, build.selection, each.image) for each in build.measured
    )
    return [savings.of(*pair, costs) for pair in zip(build.measured, needs, strict=True)]
