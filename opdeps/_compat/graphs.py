"""Finding graphs, from before a Workspace held the settings and the names."""

from collections.abc import Container, Iterable
from pathlib import Path

from opdeps._compat.lines import as_lines
from opdeps.config import Config
from opdeps.graph import freshness
from opdeps.graph.model import Graph
from opdeps.graph.network import Network
from opdeps.graph.workspace import GraphChoice, Workspace
from opdeps.model.diagnostics import Reporter
from opdeps.runtimes import catalogue
from opdeps.support import atomic

DEFAULT = catalogue.DEFAULT.name


def workspace(config: Config, own: Path | None = None, pytorch: Path | None = None) -> Workspace:
    return Workspace(config, catalogue.GRAPHS, Reporter(), GraphChoice(own, pytorch))


def locate(name: Path) -> Path:
    return catalogue.GRAPHS.locate(name)


def require_pytorch(name: Path) -> None:
    catalogue.GRAPHS.require_runtime_graph(name)


def pytorch_graph(name: Path | None, symbols: Container[str] | None = None) -> Graph:
    return catalogue.GRAPHS.runtime_graph(name, symbols)


def output_folder(found: Config) -> Path:
    return found.output_folder()


def open_network(found: Config, own: Path | None, pytorch: Path | None) -> Network:
    return workspace(found, own, pytorch).open_network()


def lacks_sources(found: Config, own: Path | None) -> bool:
    return workspace(found, own).lacks_graph_of_sources()


def require_sources(found: Config, own: Path | None) -> None:
    workspace(found, own).require_graph_of_sources()


def staleness(network: Network, found: Config, own: Path | None) -> list[str]:
    return as_lines(workspace(found, own).staleness(network))


def record(graph: Path, sources: Iterable[str]) -> None:
    """Write the record of its sources beside a graph that is already there."""
    atomic.write_all(freshness.recorded(graph, graph.read_bytes(), sources))
