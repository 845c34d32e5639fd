"""The commands that only read a graph: `opdeps why`, `opdeps export`, and completion of names."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common
from opdeps.graph import export as export_formats
from opdeps.graph import model
from opdeps.graph.network import Network
from opdeps.graph.workspace import GraphChoice, Workspace
from opdeps.model.diagnostics import SILENT, Listener, Outcome
from opdeps.reports import why as why_report


class Reason(NamedTuple):
    """The answer of `why`. `is_found` is false if the source does not need the operator."""

    lines: list[str]
    is_found: bool


def load_graph(
    graphs: GraphChoice = common.DEFAULT_GRAPHS, listener: Listener = SILENT
) -> Outcome[Network]:
    workspace = common.open_workspace(listener, graphs)
    return workspace.reporter.outcome(workspace.load_network())


def why(
    operator: str,
    source: str | None = None,
    selection: Path | None = None,
    graphs: GraphChoice = common.DEFAULT_GRAPHS,
    listener: Listener = SILENT,
) -> Outcome[Reason]:
    """The shortest chain of calls to `operator`, from `source` or from the selection's roots."""
    workspace = common.open_workspace(listener, graphs)
    network = _load_and_warn(workspace)
    listing = common.find_listing(workspace, network, selection)
    premises = workspace.config.premises_with()
    lines = why_report.explain(network, operator, source, listing, premises)
    doubt = ", unless through an unresolved site" if network.blocking_problems() else ""
    answer = lines or [f"{source} does not need {operator}{doubt}"]
    return workspace.reporter.outcome(Reason(answer, bool(lines)))


def export(
    format_name: str = "op-deps",
    graphs: GraphChoice = common.DEFAULT_GRAPHS,
    listener: Listener = SILENT,
) -> Outcome[str]:
    """The user's graph as text. `format_name` is op-deps or dot."""
    workspace = common.open_workspace(listener, graphs)
    own = graphs.own or workspace.config.output_folder()
    network = _load_and_warn(replace(workspace, graphs=graphs._replace(own=own)))
    write = export_formats.dot if format_name == "dot" else export_formats.op_deps
    return workspace.reporter.outcome(write(network))


def operator_names(graphs: GraphChoice = common.DEFAULT_GRAPHS) -> list[str]:
    """Every operator in the user's graph and the runtime's."""
    network = common.open_workspace(SILENT, graphs).open_network()
    return list(filter(model.is_operator, network.names()))


def _load_and_warn(workspace: Workspace) -> Network:
    network = workspace.load_network()
    if network.blocking_problems():
        workspace.reporter.warn("this graph is incomplete", "`opdeps analyze` says where")
    return network
