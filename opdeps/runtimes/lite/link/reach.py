"""Finds the leaves that each set of entry points reaches, under which conditions, and how."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from opdeps.core.graph.model import Problem
from opdeps.runtimes.lite.link.calls import ConditionSource, Link, ModelArray, Site, Tag, Vertex
from opdeps.runtimes.lite.link.load_time import AtLoad
from opdeps.runtimes.lite.link.values import Path
from opdeps.support.reachability import reachable

Leaf = str | Problem | Tag | ConditionSource | Site | ModelArray
_LEAVES = frozenset({str, Problem, Tag, ConditionSource, Site, ModelArray})


class _Layer(NamedTuple):
    """The vertices that are first reached under one mask of conditions.

    `previous` maps each to the vertex before it. That is -1 for an entry or the target of a guarded
    link, and `arrivals` then says where it was reached from.
    """

    previous: dict[int, int]
    arrivals: "dict[int, _Arrival]"


_Arrival = tuple[_Layer | None, int, Path]  # From where, and by which path.


class Reach:
    """Searches the call graph from entry points to leaves.

    Many searches follow, so it first numbers the vertices and drops those that lead to no leaf.
    """

    def __init__(self, entries: Iterable[Link], links: Callable[[Vertex], Iterable[Link]]) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._vertices: list[Vertex] = []
        for entry in entries:
            self._number(entry.target)
        self._paths: list[dict[int, Path]] = []
        guarded: dict[int, list[tuple[int, int, Path]]] = defaultdict(list)
        sources: dict[int, list[int]] = defaultdict(list)
        for source, vertex in enumerate(self._vertices):
            paths: dict[int, Path] = {}
            for link in () if type(vertex) in _LEAVES else links(vertex):
                target = self._numbers.get(link.target) or self._number(link.target)
                sources[target].append(source)
                if link.needs:
                    guarded[source].append((target, link.needs, link.path))
                elif target not in paths:
                    paths[target] = link.path
            self._paths.append(paths)
        self._leaves = {n: v for n, v in enumerate(self._vertices) if isinstance(v, Leaf)}
        live = set(reachable(self._leaves, sources.__getitem__))
        self._next = [[target for target in paths if target in live] for paths in self._paths]
        self._guarded = {n: [way for way in ways if way[0] in live] for n, ways in guarded.items()}

    def _number(self, vertex: Vertex) -> int:
        if isinstance(vertex, AtLoad) and type(vertex.vertex) in _LEAVES:
            vertex = vertex.vertex
        # Named tuples of different types may be equal.
        identity = (type(vertex), vertex) if isinstance(vertex, tuple) else vertex
        if identity not in self._numbers:
            self._numbers[identity] = len(self._vertices)
            self._vertices.append(vertex)
        return self._numbers[identity]

    def ways(self, entries: list[Link]) -> dict[Leaf, dict[int, Path]]:
        """For each leaf, the minimal condition masks that lead to it, each with a short path."""
        waiting: dict[int, dict[int, _Arrival]] = defaultdict(dict)
        for entry in entries:
            waiting[entry.needs].setdefault(self._number(entry.target), (None, -1, entry.path))
        layers: dict[int, _Layer] = {}
        paths_by_leaf: dict[Leaf, dict[int, Path]] = defaultdict(dict)
        while waiting:
            mask = min(waiting)  # So that each mask is searched after all its subsets.
            reached = set[int]().union(*(v.previous for m, v in layers.items() if m & mask == m))
            layer = layers[mask] = _Layer({}, {})
            arrivals = waiting[mask]
            while starts := {n: way for n, way in arrivals.items() if n not in reached}:
                arrivals.clear()
                for source in self._spread(starts, layer, reached):
                    for target, needs, path in self._guarded.get(source, ()):
                        if target not in reached:
                            waiting[mask | needs].setdefault(target, (layer, source, path))
                    if leaf := self._leaves.get(source):
                        paths_by_leaf[leaf][mask] = (
                            () if type(leaf) is Tag else self._path(source, layer)
                        )
            del waiting[mask]
        return paths_by_leaf

    def _spread(self, starts: dict[int, _Arrival], layer: _Layer, reached: set[int]) -> list[int]:
        """Add all that the starts lead to, by links that have no guard."""
        previous, queue, following = layer.previous, list(starts), self._next
        layer.arrivals.update(starts)
        previous.update(dict.fromkeys(starts, -1))
        reached.update(starts)
        for source in queue:
            for target in following[source]:
                if target not in reached:
                    reached.add(target)
                    previous[target] = source
                    queue.append(target)
        return queue

    def _path(self, end: int, layer: _Layer | None) -> Path:
        path: Path = ()
        while layer:
            while (source := layer.previous[end]) >= 0:
                path, end = self._paths[source][end] + path, source
            layer, end, first = layer.arrivals[end]
            path = first + path
        return path
