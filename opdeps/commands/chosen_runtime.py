"""The runtime that a command is about, once `runtime_choice` has found it, and its graphs."""

import os
from dataclasses import dataclass
from pathlib import Path

from opdeps.commands.workspace import Workspace, graph_file_in
from opdeps.core.diagnostics import Diagnostic, error
from opdeps.core.graph.model import USUAL_FAMILY, Graph
from opdeps.core.graph.operator_graph import OperatorGraph, UserGraph
from opdeps.core.inputs import SelectionFile
from opdeps.core.selection import Selection
from opdeps.cxx import freshness
from opdeps.files import graph_store
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import OpdepsError
from opdeps.support.text import some_of


@dataclass(frozen=True)
class ChosenRuntime:
    """`own_graph` is the runtime's graph, or its file, if that is not the bundled one.

    `named_as` is the name and version that the user gave, for a new graph to record.
    """

    runtime: Runtime
    workspace: Workspace
    own_graph: Graph | Path | None = None
    named_as: str = ""

    def runtime_graph(self, symbols: set[str] | None = None) -> Graph:
        """The runtime's own graph. Of its many C++ symbols, it has only those asked for."""
        if not isinstance(self.own_graph, Path):
            return self.own_graph or self.runtime.bundled_graph(symbols or set())
        graph = graph_store.read(graph_file_in(self.own_graph), symbols or ())
        if not graph.is_runtimes_own:
            raise OpdepsError(
                f"{self.own_graph} is not a graph of PyTorch itself; `opdeps analyze CHECKOUT -o "
                "DIR` makes one"
            )
        return graph

    def laid_under(self, user: UserGraph | None) -> OperatorGraph:
        beneath = self.runtime_graph(user.graph.callees() if user else None)
        if user:
            user = user._replace(graph=self.runtime.with_unknown_calls_marked(user.graph, beneath))
        return OperatorGraph(beneath, self.runtime.graph_rules, user)

    def open_graph(self) -> OperatorGraph:
        """The user's graph over the runtime's or, if the user has none, the runtime's alone."""
        own, workspace = self.workspace.graphs.own, self.workspace
        if isinstance(own, OperatorGraph):
            return own
        if not own and not self._has_been_analysed():
            return self.laid_under(None)
        file = graph_file_in(own or workspace.last_graph_file)
        # Only the runtime's graph has symbols as nodes, and only another graph's edges need them.
        graph = graph_store.read(file, symbols=())
        if not own and file.parent != workspace.config.output_folder():
            workspace.reporter.note(f"using the graph in {file.parent}", "--graph names another")
        if not graph.is_runtimes_own:
            return self.laid_under(_with_its_sources(graph, file))
        return OperatorGraph(graph, self.runtime.graph_rules) if own else self.laid_under(None)

    def open_graph_with_warnings(self) -> OperatorGraph:
        """As `open_graph`, for a command that gives no verdict, and so only warns of `doubts`."""
        graph = self.open_graph()
        self.workspace.reporter.admits(self.doubts(graph), allow_incomplete=True)
        return graph

    def selection_in(self, file: SelectionFile, graph: OperatorGraph) -> Selection:
        """What a build from a file has."""
        return self.runtime.completed(file.as_selection(graph))

    def doubts(self, graph: OperatorGraph) -> list[Diagnostic]:
        """An error for each reason why the graphs may not be those of the app's code as it is."""
        return [*self._staleness(graph), *unseen_version(self.runtime)]

    def require_graph_of_sources(self) -> None:
        """Without their graph, a selection would lack whatever the sources call."""
        for missing in self._missing_graph():
            raise OpdepsError(missing.text)

    def _has_been_analysed(self) -> bool:
        """A graph for another runtime does not count. A damaged one does, to be reported."""
        file = self.workspace.last_graph_file
        origin = graph_store.origin_of(file)
        return origin.family == self.runtime.family if origin else file.exists()

    def _missing_graph(self) -> list[Diagnostic]:
        """An error if the settings name sources that have not been analysed yet."""
        workspace = self.workspace
        if (
            not workspace.config.settings.sources
            or workspace.graphs.own
            or self._has_been_analysed()
        ):
            return []
        # Sources for the dispatcher call nothing in another runtime, but the reverse may not hold.
        if self.runtime.family != USUAL_FAMILY and graph_store.origin_of(workspace.last_graph_file):
            return []
        message = f"the `sources` in {workspace.config.file} have no graph yet"
        return [error(message, "run `opdeps analyze` first")]

    def _staleness(self, graph: OperatorGraph) -> list[Diagnostic]:
        if (missing := self._missing_graph()) or not (user := graph.user):
            return missing
        remedy = "run `opdeps analyze` again"
        if user.lacks_record:
            message = f"{user.file} has no record of its sources, so it may be older than they are"
            return [error(message, remedy)]
        message = f"{some_of(user.changed, 1)} changed since {user.file} was written"
        return [error(f"{message}, so it may lack calls", remedy)] if user.changed else []


def unseen_version(runtime: Runtime) -> list[Diagnostic]:
    """An error, if the runtime's version is one whose kernels opdeps has not seen."""
    message = f"opdeps has not seen the sources of {runtime.title} {runtime.version}"
    remedy = "name your checkout of it with --runtime, or a version that `opdeps runtimes` lists"
    return [] if runtime.is_known else [error(f"{message}, whose kernels may differ", remedy)]


def _with_its_sources(graph: Graph, file: Path) -> UserGraph:
    changed = list(map(os.path.relpath, freshness.changed(file)))
    lacks_record = not freshness.is_with_its_sources(file) and _are_sources_here(graph, file)
    return UserGraph(graph, file, list(freshness.sources(file)), changed, lacks_record)


def _are_sources_here(graph: Graph, file: Path) -> bool:
    nodes = graph.nodes.values()
    files = {kernel.file for node in nodes for kernel in node.kernels}
    files.update(step.file for node in nodes for chain in node.edges.values() for step in chain)
    roots = {Path.cwd(), *Path.cwd().parents, file.resolve().parent.parent}
    own = (name for name in files if not name.startswith("<"))
    return any((root / name).is_file() for name in own for root in roots)
