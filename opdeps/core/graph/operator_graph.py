"""Searches in a runtime's operator graph, with the graph of the user's sources laid over it."""

import copy
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from opdeps.core.graph import model
from opdeps.core.graph.model import Chain, Graph, Node, Problem
from opdeps.core.graph.rules import NO_RULES, GraphRules
from opdeps.core.opname import base_of
from opdeps.support import versions

if TYPE_CHECKING:
    import networkx


class Hop(NamedTuple):
    """One edge. `chain` is empty where the callee is a custom class in the caller's schema."""

    caller: str
    callee: str
    chain: Chain


class UserGraph(NamedTuple):
    """The graph of the user's own sources, and how it stands to them.

    `file` is where it was read from, or is being written. `source_files` are the absolute paths
    that it was made from, and `changed` those of them and of the settings that differ now. If it
    `lacks_record`, the sources are here, and nothing says what they were when they were analysed.
    """

    graph: Graph
    file: Path
    source_files: Sequence[str] = ()
    changed: Sequence[str] = ()
    lacks_record: bool = False


def _opened(node: Node, off: frozenset[str]) -> Node:
    ways = {to: way for to, each in node.guards.items() if (way := model.open_way(each, off))}
    edges = {to: chain for to, chain in node.edges.items() if to not in node.guards}
    edges |= {to: way.chain for to, way in ways.items()}
    return replace(node, edges=edges, guards={to: (w,) for to, w in ways.items()})


class OperatorGraph:
    """All the operators that an app can have, and the calls between them.

    `nodes` joins the graph of the `runtime` with that of the `user`, if there is one. `top` is the
    upper of the two, and `own_nodes` are the user's alone.
    """

    def __init__(
        self, runtime: Graph, rules: GraphRules = NO_RULES, user: UserGraph | None = None
    ) -> None:
        self.runtime, self.rules, self.user = runtime, rules, user
        self.top = user.graph if user else runtime
        self.own_nodes = user.graph.nodes if user else {}
        joined = Graph(dict(runtime.nodes), arguments=runtime.arguments)
        if user:
            joined.add(user.graph)
        self.nodes, self.arguments = joined.nodes, joined.arguments
        self.whole = self
        self._views: dict[frozenset[str], OperatorGraph] = {}

    def under(self, on: Container[str]) -> "OperatorGraph":
        """A view with only the edges that can run while these conditions, and no others, are on."""
        whole, off = self.whole, self.rules.off(on)
        if off not in whole._views:
            view = whole._views[off] = copy.copy(whole)
            vars(view).pop("_callers", None)
            view._names = whole._names
            guarded = ((name, node) for name, node in whole.nodes.items() if node.guards)
            view.nodes = whole.nodes | {name: _opened(node, off) for name, node in guarded}
        return whole._views[off]

    def over(self, runtime: Graph) -> "OperatorGraph":
        """The user's graph, if there is one, laid over another graph of the runtime."""
        return OperatorGraph(runtime, self.rules, self.user)

    @property
    def runtime_name(self) -> str:
        """The runtime as files record it, such as torch-1.13.1. It may have no version."""
        return "-".join(filter(None, (self.runtime.family, self.runtime.torch_version)))

    @property
    def runtime_version(self) -> str:
        """The runtime's version, for a reader."""
        return versions.in_name(self.runtime_name)

    @property
    def source_files(self) -> Sequence[str]:
        return self.user.source_files if self.user else ()

    @cached_property
    def runtime_namespaces(self) -> set[str]:
        """The namespaces of the runtime's own operators."""
        return {name.partition("::")[0] for name in self.runtime.names(model.OPERATOR)}

    def _needs(self, name: str, off: frozenset[str] = frozenset()) -> list[str]:
        if not (node := self.nodes.get(name)):
            return []
        guards = node.guards.items() if off else ()
        closed = (to for to, ways in guards if not model.open_way(ways, off))
        return sorted(set(node.edges).difference(closed).union(node.classes))

    @cached_property
    def _names(self) -> set[str]:
        # Most of PyTorch's symbols are called by no one here.
        nodes = {name: node for name, node in self.nodes.items() if node.kind != model.SYMBOL}
        names = {to for node in nodes.values() for to in (*node.edges, *node.classes)}
        symbols = [name for name in names if name.startswith(model.SYMBOL_PREFIX)]
        return names.union(nodes, *map(self._needs, symbols))

    @cached_property
    def _callers(self) -> dict[str, list[str]]:
        """The edges reversed. Searches are our own, as importing networkx takes longer than one."""
        found = defaultdict(list)
        for name in filter(self.nodes.__contains__, self.names()):
            for callee in {*self.nodes[name].edges, *self.nodes[name].classes}:
                found[callee].append(name)
        return found

    @cached_property
    def _overloads(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.operators():
            found[base_of(name)].append(name)
        return found

    def overloads(self, base: str) -> list[str]:
        return list(self._overloads.get(base, ()))

    def is_primitive(self, name: str) -> bool:
        """Whether the operator is only in the JIT's registry, and not in the dispatcher."""
        node = self.nodes.get(name)
        return node is not None and all(kernel.key == "Prim" for kernel in node.kernels)

    def blocking_problems(self) -> list[Problem]:
        problems = self.top.problems + (self.runtime.problems if self.user else [])
        not_kept = [
            replace(each, message=f"{each.message}; run `opdeps analyze` again", blocking=True)
            for each in problems
            if each.kind == model.HIDDEN_ENTRY_POINT
        ]
        return [problem for problem in problems if problem.blocking] + not_kept

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def names(self) -> list[str]:
        """Every node, and every name that an edge leads to."""
        return sorted(self._names)

    def closure(self, roots: Iterable[str], on: Container[str] | None = None) -> dict[str, str]:
        """The roots, and everything that they need, each with its caller nearest to a root.

        With `on`, only edges that those conditions open are followed.
        """
        callers = dict.fromkeys(sorted(roots), "")
        queue, off = list(callers), frozenset[str]() if on is None else self.rules.off(on)
        for name in queue:
            caller = callers[name] if name.startswith(model.SYMBOL_PREFIX) else name
            new = [callee for callee in self._needs(name, off) if callee not in callers]
            callers |= dict.fromkeys(new, caller)
            queue += new
        return callers

    def operators(self) -> list[str]:
        """Every operator that is registered or called."""
        return list(filter(model.is_operator, self.names()))

    def callers(self, name: str) -> list[str]:
        return sorted(filter(model.is_operator, self._callers.get(name, ())))

    def direct_operators(self, name: str) -> list[str]:
        """The operators that a node calls with no dispatcher hop between."""
        targets = list(self.top.nodes[name].edges)
        for symbol in [target for target in targets if target.startswith(model.SYMBOL_PREFIX)]:
            targets += self.nodes[symbol].edges if symbol in self.nodes else ()
        return sorted(set(filter(model.is_operator, targets)))

    def calls(self, name: str) -> dict[str, Chain]:
        """The operators and classes that a node needs directly, in either graph, and how."""
        node = self.nodes.get(name) or model.Node(model.OPERATOR)
        found: dict[str, Chain] = dict.fromkeys(node.classes, ())
        symbols = sorted(to for to in node.edges if to.startswith(model.SYMBOL_PREFIX))
        for symbol in reversed([symbol for symbol in symbols if symbol in self.nodes]):
            found |= {
                to: node.edges[symbol] + rest for to, rest in self.nodes[symbol].edges.items()
            }
        found |= node.edges
        return {to: found[to] for to in sorted(found) if not to.startswith(model.SYMBOL_PREFIX)}

    def conditions(self, caller: str, callee: str) -> tuple[str, ...]:
        """The fewest conditions under which `caller` reaches `callee`, which is in its `calls`."""
        node = self.nodes.get(caller) or Node(model.OPERATOR)
        ways = list(node.ways(callee)) if callee in node.edges else []
        for symbol in (to for to in node.edges if to.startswith(model.SYMBOL_PREFIX)):
            if symbol in self.nodes and callee in self.nodes[symbol].edges:
                parts = node.ways(symbol)[0], self.nodes[symbol].ways(callee)[0]
                ways.append(
                    model.Way(tuple(dict.fromkeys(parts[0].conditions + parts[1].conditions)))
                )
        return model.minimal_ways(ways)[0].conditions if ways else ()

    def dominators(self, roots: Iterable[str], within: Container[str]) -> dict[str, str]:
        """The operators that the roots need only through one other, each with the nearest such."""
        import networkx as nx

        edges: nx.DiGraph[str] = nx.DiGraph()
        edges.add_edges_from(("", root) for root in roots)
        edges.add_edges_from(
            (name, callee)
            for name in self.closure(edges)
            for callee in self._needs(name)
            if callee in within or not model.is_operator(callee)
        )
        nearest, found = nx.immediate_dominators(edges, ""), {}
        for name in filter(model.is_operator, nearest):
            above = nearest[name]
            while above and not model.is_operator(above):
                above = nearest[above]
            if above:
                found[name] = above
        return found

    def shortest_chain(self, sources: Iterable[str], target: str) -> list[Hop] | None:
        """The fewest hops, at least one, from any source to `target`."""
        sources, following, queue = set(sources), {target: target}, [target]
        for reached in queue:
            for caller in (
                each for each in self._callers.get(reached, ()) if each not in following
            ):
                following[caller] = reached
                queue.append(caller)
                if caller in sources:
                    return self._hops(caller, target, following)
        return None

    def _hops(self, caller: str, target: str, following: dict[str, str]) -> list[Hop]:
        hops = []
        while caller != target:
            callee = following[caller]
            hops.append(Hop(caller, callee, self.nodes[caller].edges.get(callee, ())))
            caller = callee
        return hops

    def to_networkx(self) -> "networkx.DiGraph[str]":
        """A copy of the graph, with an edge from each node to all that it needs directly.

        A node has `kind`, `kernels` and `unresolved`. An edge has `ways`, any one of which leads to
        the call, and the `conditions` and `chain` of the way with the fewest conditions.
        """
        import networkx

        exported: networkx.DiGraph[str] = networkx.DiGraph()
        needed = (name for node in self.nodes.values() for name in (*node.edges, *node.classes))
        for name in sorted({*self.nodes, *needed}):
            node = self.nodes.get(name) or Node(model.kind_of(name))
            exported.add_node(
                name, kind=node.kind, kernels=(*node.kernels,), unresolved=(*node.unresolved,)
            )
        for name, node in sorted(self.nodes.items()):
            for callee in sorted({*node.edges, *node.classes}):
                ways = (model.Way(()),) if callee in node.classes else node.ways(callee)
                chain = node.edges.get(callee, ())
                exported.add_edge(
                    name, callee, conditions=ways[0].conditions, chain=chain, ways=ways
                )
        return exported
