"""Analyses and selects by the settings alone, in memory, as the sources and models are now."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, runtime_choice, select
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core.diagnostics import Diagnostic, Listener, Reporter, Severity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.reports import problems
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Chosen, Runtime

UNWRITTEN = Path("the selection")  # What messages call one that is in no file.


class Fresh(NamedTuple):
    """The result of selecting by the settings alone. `command` would show why `chosen` is None."""

    runtime: Runtime
    graph: OperatorGraph
    chosen: Chosen | None
    inputs: list[Input]
    command: str


def select_afresh(workspace: Workspace, remarks: list[Diagnostic]) -> Fresh:
    """Nothing is written, since a build may have been made from the user's own output.

    Notes are dropped, and a warning that sources were left out is added to `remarks`.
    """

    def pass_on(diagnostic: Diagnostic) -> None:
        if diagnostic.is_about_coverage:
            remarks.append(diagnostic)
        elif diagnostic.severity > Severity.NOTE:
            workspace.reporter.report(diagnostic)

    reporter = Reporter(Listener(pass_on))
    if not workspace.config.settings.sources:
        inputs = common.read_wanted(reporter, workspace.config)
        runtime, bound = runtime_choice.bind(workspace, catalogue.for_inputs(inputs))
        graph = bound.open_graph()
        inner = replace(bound, reporter=reporter, graphs=GraphChoice(graph))
        chosen = select.choose_with(runtime, inner, inputs, select.SelectRequest())
        return Fresh(runtime, graph, chosen, inputs, "opdeps select")
    from opdeps.commands import analyze, planning

    request = analyze.AnalyzeRequest(
        torch_graph=workspace.graphs.torch_graph,
        runtime=workspace.graphs.runtime,
        recorded_runtime=workspace.recorded_runtime,
    )
    sources = analyze.build_graph(planning.Project.at(()), request, reporter)
    if remedies := problems.remedies(sources.graph.top):
        message = "the analysis is incomplete, so there is no selection"
        reporter.report(Diagnostic(Severity.ERROR, message, details=tuple(remedies)))
    return Fresh(sources.runtime, sources.graph, sources.select(), sources.inputs, "opdeps analyze")
