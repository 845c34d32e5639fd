"""`opdeps explain`: the cause of a crash in a selective build."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import current, runtime_choice
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace, read_inputs
from opdeps.core.diagnosis import Crash
from opdeps.core.diagnostics import SILENT, Listener, Outcome, Reporter
from opdeps.core.selection import Selection
from opdeps.reports import verdict as verdict_report
from opdeps.reports import why as why_report
from opdeps.support.errors import UsageError
from opdeps.support.text import from_bytes


@dataclass(frozen=True)
class ExplainRequest:
    """The arguments of `explain`. `log` is the content of the log."""

    log: bytes
    models: tuple[Path, ...] = ()
    selection: Path | Selection | None = None
    graphs: GraphChoice = DEFAULT_GRAPHS
    libraries: tuple[Path, ...] = ()
    binaries: tuple[Path, ...] = ()


class Explanation(NamedTuple):
    """The causes and fixes for a log. It is true if the log has a message that opdeps knows."""

    is_recognised: bool
    lines: list[str]

    def __bool__(self) -> bool:
        return self.is_recognised


def explain(request: ExplainRequest, listener: Listener = SILENT) -> Outcome[Explanation]:
    """The cause of a crash in a selective build, the calls behind it, and the fix."""
    log = from_bytes(request.log)
    if not (family := runtime_choice.by_log(log)):
        line = "The log has no message that a selective build is known to cause."
        return Outcome(Explanation(False, [line]), ())
    if request.selection and request.binaries:
        raise UsageError("--selection and --binary both say what the build has; give only one")
    file = current.read_selection(request.selection) if request.selection else None
    workspace = Workspace.open(listener, request.graphs).with_record_of(file)
    reporter, flags = workspace.reporter, request.graphs.as_flags(request.libraries)
    models = read_inputs(reporter, request.models, request.libraries)
    if request.binaries:
        from opdeps.commands import shipped  # It loads numpy.

        chosen, graph, builds = shipped.read(workspace, request.binaries, models, family)
    else:
        chosen = runtime_choice.choose(current.with_graph(workspace, request.selection), family)
        graph = chosen.open_graph_with_warnings()
        builds = [chosen.selection_in(file, graph)] if file else []
    runtime = chosen.runtime
    runtime.resolve_names(graph, models, reporter)
    # A log does not say which of a package's ABIs it is from.
    crash = Crash(log, graph, None if builds[1:] else next(iter(builds), None), models, flags)
    found = [each for component in runtime.components for each in component.diagnose(crash)]
    by_message = [each for each in found if not each.is_only_a_code]
    lines = why_report.diagnoses(by_message or found)
    for build in () if by_message else builds:
        for model in models:
            verdict = runtime.verify(graph, build, model, Reporter())
            lines += verdict_report.lines(verdict, verdict_report.extension(build, model, flags))
    return reporter.outcome(Explanation(True, lines))
