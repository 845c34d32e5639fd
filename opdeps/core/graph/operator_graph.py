"""Questions about the operator graph."""

import copy
import os
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from opdeps.core.graph import model
from opdeps.core.graph.model import Chain, Graph, Node, Problem
from opdeps.core.opname import base_of
from opdeps.cxx import freshness
from opdeps.support import versions

if TYPE_CHECKING:
    import networkx


class Hop(NamedTuple):
    """One edge. `chain` is empty where the callee is a custom class in the caller's schema."""

    caller: str
    callee: str
    chain: Chain


def _opened(node: Node, on: Container[str]) -> Node:
    ways = {to: way for to, each in node.guards.items() if (way := model.open_way(each, on))}
    edges = {to: chain for to, chain in node.edges.items() if to not in node.guards}
    edges |= {to: way.chain for to, way in ways.items()}
    return msgspec.structs.replace(node, edges=edges, guards={to: (w,) for to, w in ways.items()})


class OperatorGraph:
    """A graph that is ready for queries. If `graph` is a user's, it is laid over `pytorch`.

    `file` is where a user's graph was read from. For one that has only just been made, there is no
    file, and `source_files` says what it was made from, and `saved_as` where it is being written.
    """

    def __init__(
        self,
        graph: Graph,
        pytorch: Graph | None = None,
        file: Path | None = None,
        source_files: Iterable[str] = (),
        saved_as: Path | None = None,
    ) -> None:
        self.top, self.beneath, self.file = graph, pytorch, file
        self.runtime = pytorch or graph
        self.saved_as = file or saved_as
        self._source_files = sorted(source_files)
        whole = Graph(dict(pytorch.nodes), arguments=pytorch.arguments) if pytorch else Graph()
        whole.add(graph)
        self.nodes, self.arguments = whole.nodes, whole.arguments
        self.whole = self
        self._views: dict[frozenset[str], OperatorGraph] = {}

    def under(self, on: Iterable[str]) -> "OperatorGraph":
        """A view with only the edges that can run while these conditions, and no others, are on."""
        whole, on = self.whole, frozenset(on)
        if on not in whole._views:
            view = whole._views[on] = copy.copy(whole)
            vars(view).pop("_callers", None)
            view._names = whole._names
            guarded = ((name, node) for name, node in whole.nodes.items() if node.guards)
            view.nodes = whole.nodes | {name: _opened(node, on) for name, node in guarded}
        return whole._views[on]

    @property
    def runtime_version(self) -> str:
        """The version of the runtime whose graph this is, or completes the user's, for a reader."""
        return versions.in_words(self.runtime.torch_version or "of unknown version")

    @property
    def runtime_name(self) -> str:
        """That runtime as files record it, such as torch-1.13.1. It may have no version."""
        graph = self.runtime
        return "-".join(filter(None, (graph.family, graph.torch_version)))

    def over(self, runtime: Graph) -> "OperatorGraph":
        """The user's graph, if there is one, laid over another graph of the runtime."""
        if not self.beneath:
            return OperatorGraph(runtime)
        return OperatorGraph(self.top, runtime, self.file, self._source_files, self.saved_as)

    def to_networkx(self) -> "networkx.DiGraph[str]":
        """Both graphs as one. See `Graph.to_networkx`."""
        return Graph(self.nodes).to_networkx()

    def source_files(self) -> list[str]:
        """The absolute paths of the files that the user's graph was made from."""
        return list(freshness.sources(self.file)) if self.file else self._source_files

    @cached_property
    def outdated(self) -> list[str]:
        """The sources and settings that have changed since the user's graph was written."""
        return list(map(os.path.relpath, freshness.changed(self.file))) if self.file else []

    @cached_property
    def has_unrecorded_sources(self) -> bool:
        """Whether the user's sources are here, and nothing says what they were when analysed."""
        if not self.file or freshness.is_with_its_sources(self.file):
            return False
        nodes = self.top.nodes.values()
        files = {kernel.file for node in nodes for kernel in node.kernels}
        files.update(s.file for node in nodes for chain in node.edges.values() for s in chain)
        roots = {Path.cwd(), *Path.cwd().parents, self.file.resolve().parent.parent}
        own = (file for file in files if not file.startswith("<"))
        return any((root / file).is_file() for file in own for root in roots)

    def _needs(self, name: str, on: Container[str] | None = None) -> list[str]:
        if not (node := self.nodes.get(name)):
            return []
        guards = () if on is None else node.guards.items()
        closed = (to for to, ways in guards if not model.open_way(ways, on or ()))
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
        for name in filter(model.is_operator, self.names()):
            found[base_of(name)].append(name)
        return found

    def overloads(self, base: str) -> list[str]:
        return list(self._overloads.get(base, ()))

    def is_primitive(self, name: str) -> bool:
        """Whether the operator is only in the JIT's registry, and not in the dispatcher."""
        node = self.nodes.get(name)
        return node is not None and all(kernel.key == "Prim" for kernel in node.kernels)

    def blocking_problems(self) -> list[Problem]:
        problems = self.top.problems + (self.beneath.problems if self.beneath else [])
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
        queue = list(callers)
        for name in queue:
            caller = callers[name] if name.startswith(model.SYMBOL_PREFIX) else name
            new = [callee for callee in self._needs(name, on) if callee not in callers]
            callers |= dict.fromkeys(new, caller)
            queue += new
        return callers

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
        return model.least(ways)[0].conditions if ways else ()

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
