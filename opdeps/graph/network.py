"""Questions about the operator graph. This is the only module that imports networkx."""

from collections.abc import Iterable
from typing import NamedTuple

import networkx as nx

from opdeps.graph import model
from opdeps.graph.model import Chain, Graph


class Hop(NamedTuple):
    """`chain` is empty where the caller takes the callee, a custom class, as an argument."""

    caller: str
    callee: str
    chain: Chain


class Network:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._edges: nx.DiGraph[str] = nx.DiGraph()
        for name in sorted(graph.nodes):
            node = graph.nodes[name]
            self._edges.add_node(name)
            self._edges.add_edges_from((name, to) for to in sorted({*node.edges, *node.classes}))

    def __contains__(self, name: str) -> bool:
        return name in self._edges

    def names(self) -> list[str]:
        """Every node, and every name that an edge leads to."""
        return sorted(self._edges)

    def closure(self, roots: Iterable[str]) -> set[str]:
        """The roots, and everything that they need."""
        roots = set(roots)
        layers = nx.bfs_layers(self._edges, sorted(root for root in roots if root in self))
        return roots.union(*layers)

    def direct_operators(self, name: str) -> list[str]:
        """The operators that a node calls with no dispatcher hop between."""
        targets = list(self.graph.nodes[name].edges)
        for symbol in [target for target in targets if target.startswith(model.SYMBOL_PREFIX)]:
            targets += self.graph.nodes[symbol].edges if symbol in self.graph.nodes else ()
        return sorted(set(filter(model.is_operator, targets)))

    def shortest_chain(self, sources: Iterable[str], target: str) -> list[Hop] | None:
        """The fewest hops, at least one, from any source to `target`."""
        sources = set(sources)
        following = {}
        for callee, caller in nx.bfs_edges(self._edges, target, reverse=True):
            following[caller] = callee
            if caller in sources:
                hops = []
                while caller != target:
                    callee = following[caller]
                    hops.append(Hop(caller, callee, self.graph.nodes[caller].edges.get(callee, ())))
                    caller = callee
                return hops
        return None
