"""`opdeps explain`: the cause of a crash in a selective build."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from opdeps.commands import current, runtime_choice
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace, read_inputs
from opdeps.core.diagnosis import Crash
from opdeps.core.diagnostics import SILENT, Listener, Outcome, Reporter
from opdeps.core.selection import Selection
from opdeps.files import logs
from opdeps.reports import verdict as verdict_report
from opdeps.reports import why as why_report


@dataclass(frozen=True)
class ExplainRequest:
    """The arguments of `explain`. `log` is open for reading."""

    log: BinaryIO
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


_UNKNOWN = Explanation(False, ["The log has no message or error code that opdeps knows."])


def explain(request: ExplainRequest, listener: Listener = SILENT) -> Outcome[Explanation]:
    """The cause of a crash in a selective build, the calls behind it, and the fix."""
    current.require_one_kind_of_build(request.selection, request.binaries)
    file = current.read_selection(request.selection) if request.selection else None
    workspace = Workspace.open(listener, request.graphs).with_record_of(file)
    reporter, flags = workspace.reporter, request.graphs.as_flags(request.libraries)
    models = read_inputs(reporter, request.models, request.libraries)
    log, is_cut = logs.read(request.log, runtime_choice.by_log)
    if is_cut:
        reporter.warn("the log has very many failures, and only the last are explained")
    # A bare code does not say whose it is, but a model does.
    if not (family := runtime_choice.by_log(log) or runtime_choice.by_inputs(models)):
        return reporter.outcome(_UNKNOWN)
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
    if not found:
        return reporter.outcome(_UNKNOWN)
    by_message = [each for each in found if not each.is_only_a_code]
    lines = why_report.diagnoses(by_message or found)
    for build in () if by_message else builds:
        for model in models:
            verdict = runtime.verify(graph, build, model, Reporter())
            lines += verdict_report.lines(verdict, verdict_report.extension(build, model, flags))
    return reporter.outcome(Explanation(True, lines))
