"""All the bundled versions at once, for a user who has not said which one they ship."""

from dataclasses import replace

import msgspec

from opdeps.core import parts
from opdeps.core.graph import model
from opdeps.core.graph.model import Chain, Graph, Kernel, Node, Step, Way, Ways
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.parts import Reason
from opdeps.core.selection import Selection, with_shared_dtypes
from opdeps.core.selection_options import SelectionOptions
from opdeps.files import graph_store
from opdeps.runtimes.lite import abilities, closure, releases
from opdeps.support import versions


def union(graphs: list[Graph]) -> Graph:
    """One graph with every call of these, which come the newest first.

    A chain is that of the newest version with the call. If that is an older one, its files say so.
    """
    joined = Graph(torch_version=versions.ANY, is_runtimes_own=True, units=graphs[0].units)
    for graph in graphs:
        joined.add(graph if graph is graphs[0] else _with_version_in_files(graph))
    joined.targets = sorted(set.intersection(*(set(graph.targets) for graph in graphs)))
    joined.details = abilities.of_any(graphs).encoded()
    return joined


def _with_version_in_files(graph: Graph) -> Graph:
    def marked(chain: Chain) -> Chain:
        folder = f"<torch-{graph.torch_version}>"
        return tuple(Step(s.function, s.file.replace("<torch>", folder), s.line) for s in chain)

    def marked_ways(found: dict[str, Ways]) -> dict[str, Ways]:
        return {n: tuple(Way(w.conditions, marked(w.chain)) for w in found[n]) for n in found}

    nodes = {
        name: msgspec.structs.replace(
            node,
            edges={callee: marked(chain) for callee, chain in node.edges.items()},
            guards=marked_ways(node.guards),
            makes=marked_ways(node.makes),
        )
        for name, node in graph.nodes.items()
    }
    return msgspec.structs.replace(graph, nodes=nodes)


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
    return Graph(nodes, [], graph.torch_version, is_runtimes_own=True, arguments=graph.arguments)


def selections(
    graph: OperatorGraph, roots: dict[str, Reason], options: SelectionOptions, inputs: list[Input]
) -> dict[str, Selection]:
    """What each bundled version alone needs, by the runtime's name. `graph` has the union."""
    callees = graph.top.callees() if graph.user else set()
    starts = [*roots, *graph.own_nodes, *callees, model.BASE, model.ROOT]
    # An outline has no symbols, so what the user's code calls through them comes from the union.
    symbols = {name: graph.nodes[name] for name in callees & graph.nodes.keys() if _is_symbol(name)}
    starts += [callee for node in symbols.values() for callee in node.edges]
    by_name = {}
    for version in releases.SOURCES:
        outlined = graph_store.read(releases.outline_file(version), roots=starts)
        outlined.nodes |= symbols
        alone = closure.close(graph.over(outlined), roots, options, inputs)
        # Nor has it tags, so it says nothing of dtypes, or of the classes pruned with them.
        kept = {part: why for part, why in alone.kept.items() if part.kind == parts.OPERATOR}
        bare = replace(alone, kept=kept, pruned=frozenset({parts.OPERATOR}))
        by_name[alone.runtime] = with_shared_dtypes(bare, {})
    return by_name


def _is_symbol(name: str) -> bool:
    return model.kind_of(name) == model.SYMBOL
