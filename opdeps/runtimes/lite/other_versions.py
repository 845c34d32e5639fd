"""What the other bundled versions would need, for a user who has not said which one they ship."""

from dataclasses import replace

from opdeps.graph import model, store
from opdeps.graph.model import Chain, Graph, Kernel, Node, Way, Ways
from opdeps.graph.network import Network
from opdeps.inputs.records import Input
from opdeps.model.diagnostics import Diagnostic, note
from opdeps.runtimes.lite import releases
from opdeps.select import selection
from opdeps.select.selection import Selection

_REMEDY = "name the version that the app ships with --runtime, or `runtime` in opdeps.toml"


def outline(graph: Graph) -> Graph:
    """Only what a closure of operators needs: no symbols, chains, files or tags.

    A whole graph takes over a tenth of a second to read, which `select` cannot spend on each one.
    """

    def bare(found: dict[str, Ways]) -> dict[str, Ways]:
        return {name: tuple(Way(way.conditions) for way in ways) for name, ways in found.items()}

    def reduced(node: Node) -> Node:
        keys = sorted({kernel.key for kernel in node.kernels if kernel.active and kernel.function})
        kernels = [Kernel("", 0, key, "?") for key in keys]
        edges: dict[str, Chain] = dict.fromkeys(node.edges, ())
        return Node(
            node.kind, kernels, node.classes, edges, {}, bare(node.guards), bare(node.makes)
        )

    nodes = {name: reduced(node) for name, node in graph.nodes.items() if node.kind != model.SYMBOL}
    return Graph(nodes, [], graph.torch_version, is_pytorch=True, arguments=graph.arguments)


def assumption_note(
    network: Network, roots: dict[str, str], chosen: Selection, inputs: list[Input]
) -> Diagnostic:
    """Say that the version was assumed, and name what each other one would add."""
    others = [version for version in releases.SOURCES if version != network.runtime_version]
    versions_by_need: dict[tuple[str, ...], list[str]] = {}
    for version in reversed(others) if inputs else ():
        needed = _needed(version, network, roots, chosen, inputs)
        if more := tuple(name for name in needed if name not in chosen.operators):
            versions_by_need.setdefault(more, []).append(version)
    details = tuple(
        f"  {' and '.join(versions)} would also need {', '.join(names)}"
        for names, versions in versions_by_need.items()
    )
    return replace(note(f"assumed PyTorch {network.runtime_version}", _REMEDY), details=details)


def _needed(
    version: str, network: Network, roots: dict[str, str], chosen: Selection, inputs: list[Input]
) -> list[str]:
    own = network.graph if network.pytorch else Graph()
    starts = [*roots, *own.nodes, *own.callees(), model.BASE, model.ROOT]
    other = Network(own, store.read(releases.outline_file(version), roots=starts))
    operators = selection.close(other, roots, chosen.premises, inputs).operators
    return [name for name in operators if name in other.nodes]
