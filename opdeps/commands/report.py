"""`opdeps report`: one HTML page about all that the gate would look at."""

from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, gathering, overwriting
from opdeps.core import changes
from opdeps.core.diagnostics import SILENT, Listener, Outcome, warning
from opdeps.files import baseline
from opdeps.files.file_names import REPORT_FILE
from opdeps.reports import document, gate, page
from opdeps.runtimes import catalogue
from opdeps.support import atomic, format_versions


class Page(NamedTuple):
    """Where the page was written. It shows bytes only if it `has_binaries`."""

    path: Path
    has_binaries: bool


def report(
    output: Path | None = None,
    choice: gathering.BuildChoice = gathering.DEFAULT_BUILD,
    listener: Listener = SILENT,
) -> Outcome[Page]:
    workspace = common.open_workspace(listener, choice.graphs)
    baseline_file = choice.baseline or workspace.config.default_baseline()
    has_baseline = bool(choice.baseline) or baseline_file.exists()
    old = baseline.read(baseline_file) if has_baseline else baseline.Baseline.empty()
    build, remarks = gathering.gather(workspace, choice, baseline_file, old)
    verdict = build.compared(baseline_file, old)
    title = (catalogue.for_name(build.graph.top.family) or catalogue.DEFAULT).title
    whole_graph = Path("your graph" if build.graph.beneath else f"{title}'s graph")
    listing = build.listing or changes.Side.of_graph(whole_graph, build.graph).listing
    remarks[:0] = (warning("".join(document.filled(f.message, f.names))) for f in build.failures)
    workspace.reporter.report(*remarks)
    text = page.render(
        build.graph,
        listing,
        build.measured,
        set(verdict.changes.added.operators if verdict.changes else ()),
        gate.comparison(verdict) if has_baseline else (),
        [remark.text for remark in remarks],
        title,
        has_selection=bool(build.listing),
    )
    output = output or workspace.config.output_folder() / REPORT_FILE
    overwriting.require_replaceable_by(output, format_versions.REPORT)
    atomic.write(output, text.encode())
    return workspace.reporter.outcome(Page(output, bool(build.measured)))
