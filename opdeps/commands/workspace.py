"""Finds the graphs and files that a command is about, from its arguments and the settings."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps.core.diagnostics import Diagnostic, Reporter, error
from opdeps.core.graph.model import USUAL_FAMILY, Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.files import graph_store
from opdeps.files.config import Config
from opdeps.files.file_names import DEFAULT_OUTPUT, SELECTION_FILE
from opdeps.runtimes.bundled import BundledGraphs
from opdeps.support.errors import OpdepsError


class GraphChoice(NamedTuple):
    """The graphs that a user names: --graph, or one that is open; --torch-graph; and --runtime."""

    own: Path | OperatorGraph | None = None
    torch_graph: Path | None = None
    runtime: Path | None = None


@dataclass(frozen=True)
class Workspace:
    """The settings and graphs of one command, and where its diagnostics go.

    The last fields describe the runtime: its `family`, the name of its selection's file, and its
    own graph if that has just been made from a checkout. For a version with no graph of its
    own, `stand_in_graph` makes one from a bundled one. `recorded_runtime` is the name in a
    baseline, and `named_runtime` the one that the user gave.
    """

    config: Config
    bundled: BundledGraphs
    reporter: Reporter
    graphs: GraphChoice
    family: str = USUAL_FAMILY
    selection_name: str = SELECTION_FILE
    checkout_graph: Graph | None = None
    is_being_analysed: bool = False  # So the graph that an earlier run left says nothing.
    stand_in_graph: Callable[[Container[str] | None], Graph] | None = None
    recorded_runtime: str = ""
    named_runtime: str = ""

    @property
    def default_selection(self) -> Path:
        """The selection that lies beside the user's graph."""
        own = self.graphs.own
        own = own.file if isinstance(own, OperatorGraph) else own
        if own and own.exists():
            return (own if own.is_dir() else own.parent) / self.selection_name
        return self.config.output_folder() / self.selection_name

    @property
    def named_runtime_graph(self) -> Path | None:
        return self.graphs.torch_graph or self.config.torch_graph()

    def runtime_graph(self, symbols: Container[str] = ()) -> Graph:
        """The runtime's own graph, with only these of its C++ symbols."""
        if self.stand_in_graph:
            return self.stand_in_graph(symbols)
        return self.checkout_graph or self.bundled.runtime_graph(self.named_runtime_graph, symbols)

    def origin_of_own_graph(self) -> graph_store.Origin | None:
        """The runtime that the user's graph is for, whichever that is."""
        own = self.graphs.own
        if self.is_being_analysed:
            return None
        if isinstance(own, OperatorGraph):
            version = own.runtime.torch_version
            return graph_store.Origin(own.top.family, version, own.top.is_runtimes_own)
        return graph_store.origin_of(self.bundled.locate(own or self._graph_file()))

    def _graph_file(self) -> Path:
        """The last analysis's. With no settings, it is sought in the folders above, as they are."""
        above = () if self.config.file else (each / DEFAULT_OUTPUT for each in Path.cwd().parents)
        files = [folder / graph_store.FILE_NAME for folder in (self.config.output_folder(), *above)]
        return next(filter(Path.is_file, files), files[0])

    def open_graph(self) -> OperatorGraph:
        """The user's graph over the runtime's or, if the user has none, the runtime's alone."""
        own = self.graphs.own
        if isinstance(own, OperatorGraph):
            return own
        if not own and not self._has_been_analysed():
            return OperatorGraph(self.runtime_graph())
        file = self.bundled.locate(own or self._graph_file())
        # Only the runtime's graph has symbols as nodes, and only another graph's edges need them.
        graph = graph_store.read(file, symbols=())
        if not own and file.parent != self.config.output_folder():
            self.reporter.note(f"using the graph in {file.parent}", "--graph names another")
        if not graph.is_runtimes_own:
            return OperatorGraph(graph, self.runtime_graph(graph.callees()), file)
        is_named = self.named_runtime_graph or self.checkout_graph
        return OperatorGraph(self.runtime_graph() if is_named and not own else graph)

    def load_graph(self) -> OperatorGraph:
        """As `open_graph`, for a command that gives no verdict. It only warns of `staleness`."""
        graph = self.open_graph()
        self.reporter.admits(self.staleness(graph), allow_incomplete=True)
        return graph

    def _has_been_analysed(self) -> bool:
        """A graph for another runtime does not count. A damaged one does, to be reported."""
        file = self._graph_file()
        origin = graph_store.origin_of(file)
        return origin.family == self.family if origin else file.exists()

    def lacks_graph_of_sources(self) -> bool:
        """Whether the settings name sources that have not been analysed yet."""
        has_graph = self.graphs.own or self._has_been_analysed()
        # Sources for the dispatcher call nothing in another runtime, but the reverse may not hold.
        is_for_dispatcher = self.family != USUAL_FAMILY and graph_store.origin_of(
            self._graph_file()
        )
        return bool(self.config.settings.sources) and not (has_graph or is_for_dispatcher)

    def _no_graph_yet(self) -> Diagnostic:
        message = f"the `sources` in {self.config.file} have no graph yet"
        return error(message, "run `opdeps analyze` first")

    def require_graph_of_sources(self) -> None:
        """Without their graph, a selection would lack whatever the sources call."""
        if self.lacks_graph_of_sources():
            raise OpdepsError(self._no_graph_yet().text)

    def staleness(self, graph: OperatorGraph) -> list[Diagnostic]:
        """An error, unless the user's graph is known to be that of the sources as they are."""
        if self.lacks_graph_of_sources():
            return [self._no_graph_yet()]
        remedy = "run `opdeps analyze` again"
        if graph.has_unrecorded_sources:
            message = f"{graph.file} has no record of its sources, so it may be older than they are"
            return [error(message, remedy)]
        if not (changed := graph.outdated):
            return []
        more = f" and {len(changed) - 1} more" if changed[1:] else ""
        message = f"{changed[0]}{more} changed since {graph.file} was written"
        return [error(f"{message}, so it may lack calls", remedy)]
