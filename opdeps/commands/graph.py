"""The commands that only read a graph: `opdeps export`, and completion of names."""

from opdeps.commands import runtime_choice
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core.diagnostics import SILENT, Listener, Outcome
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.reports import export as export_formats


def load_graph(graphs: GraphChoice = DEFAULT_GRAPHS) -> Outcome[OperatorGraph]:
    workspace = Workspace.open(SILENT, graphs)
    return workspace.reporter.outcome(runtime_choice.choose(workspace).open_graph_with_warnings())


def export(format_name: str, graphs: GraphChoice, listener: Listener = SILENT) -> Outcome[str]:
    """The user's graph as text. `format_name` is op-deps or dot."""
    workspace = Workspace.open(listener, graphs)
    workspace = workspace.with_graph(graphs.own or workspace.config.output_folder())
    graph = runtime_choice.choose(workspace).open_graph_with_warnings()
    warn_if_incomplete(workspace, graph)
    write = export_formats.dot if format_name == "dot" else export_formats.op_deps
    return workspace.reporter.outcome(write(graph))


def operator_names(graphs: GraphChoice) -> list[str]:
    """Every operator in the user's graph and the runtime's."""
    return runtime_choice.choose(Workspace.open(SILENT, graphs)).open_graph().operators()


def warn_if_incomplete(workspace: Workspace, graph: OperatorGraph) -> None:
    if graph.blocking_problems():
        workspace.reporter.warn("this graph is incomplete", "`opdeps analyze` says where")
