"""The commands that only read a graph: `opdeps why`, `opdeps export`, and completion of names."""

from dataclasses import replace
from pathlib import Path

from opdeps.commands import afresh, common, current, runtime_choice
from opdeps.commands.workspace import GraphChoice
from opdeps.core.diagnostics import SILENT, Listener, Outcome
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.reports import export as export_formats
from opdeps.runtimes.runtime import Question, Reason


def load_graph(
    graphs: GraphChoice = common.DEFAULT_GRAPHS, listener: Listener = SILENT
) -> Outcome[OperatorGraph]:
    bound = runtime_choice.bind(common.open_workspace(listener, graphs))
    return bound.workspace.reporter.outcome(runtime_choice.load_for_information(bound))


def why(
    operator: str,
    source: str | None = None,
    selection: Path | None = None,
    graphs: GraphChoice = common.DEFAULT_GRAPHS,
    listener: Listener = SILENT,
    dtype: str | None = None,
) -> Outcome[Reason]:
    """Why `operator` is kept: for `source`, or for the selection's roots."""
    workspace, chosen = current.find(common.open_workspace(listener, graphs), selection)
    bound, built_from = common.bind_with_selection(workspace, selection)
    runtime, workspace = bound
    built_from = chosen.as_input(afresh.UNWRITTEN) if chosen else built_from
    graph, question = _load_and_warn(bound), Question(operator, source, dtype)
    return workspace.reporter.outcome(runtime.why(workspace, graph, built_from, question))


def export(
    format_name: str = "op-deps",
    graphs: GraphChoice = common.DEFAULT_GRAPHS,
    listener: Listener = SILENT,
) -> Outcome[str]:
    """The user's graph as text. `format_name` is op-deps or dot."""
    workspace = common.open_workspace(listener, graphs)
    own = graphs.own or workspace.config.output_folder()
    graph = _load_and_warn(runtime_choice.bind(replace(workspace, graphs=graphs._replace(own=own))))
    write = export_formats.dot if format_name == "dot" else export_formats.op_deps
    return workspace.reporter.outcome(write(graph))


def operator_names(graphs: GraphChoice = common.DEFAULT_GRAPHS) -> list[str]:
    """Every operator in the user's graph and the runtime's."""
    graph = runtime_choice.bind(common.open_workspace(SILENT, graphs)).workspace.open_graph()
    return list(filter(model.is_operator, graph.names()))


def _load_and_warn(bound: runtime_choice.Bound) -> OperatorGraph:
    graph = runtime_choice.load_for_information(bound)
    if graph.blocking_problems():
        bound.workspace.reporter.warn("this graph is incomplete", "`opdeps analyze` says where")
    return graph
