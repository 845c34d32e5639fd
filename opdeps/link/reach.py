"""Finds the leaves that each set of entry points reaches, with a shortest witness for each."""

from collections.abc import Callable, Hashable, Iterable

from opdeps.graph.model import Problem
from opdeps.link.calls import Link, Vertex
from opdeps.link.load_time import AtLoad
from opdeps.link.values import Path

Leaf = str | Problem


class Reach:
    """Numbers the vertices and drops those that lead to no leaf, since many searches follow."""

    def __init__(self, entries: Iterable[Link], links: Callable[[Vertex], Iterable[Link]]) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._vertices: list[Vertex] = []
        for entry in entries:
            self._number(entry.target)
        self._paths: list[dict[int, Path]] = []
        for vertex in self._vertices:
            paths: dict[int, Path] = {}
            for link in () if isinstance(vertex, Leaf) else links(vertex):
                paths.setdefault(self._number(link.target), link.path)
            self._paths.append(paths)
        self._leaves = {n: v for n, v in enumerate(self._vertices) if isinstance(v, Leaf)}
        live = self._leading_to_leaves()
        self._next = [[target for target in paths if target in live] for paths in self._paths]

    def _number(self, vertex: Vertex) -> int:
        if isinstance(vertex, AtLoad) and isinstance(vertex.vertex, Leaf):
            vertex = vertex.vertex
        identity = (type(vertex), vertex)  # Named tuples of different types may be equal.
        if identity not in self._numbers:
            self._numbers[identity] = len(self._vertices)
            self._vertices.append(vertex)
        return self._numbers[identity]

    def _leading_to_leaves(self) -> set[int]:
        sources: list[list[int]] = [[] for _ in self._vertices]
        for source, paths in enumerate(self._paths):
            for target in paths:
                sources[target].append(source)
        queue = list(self._leaves)
        live = set(queue)
        for target in queue:
            for source in sources[target]:
                if source not in live:
                    live.add(source)
                    queue.append(source)
        return live

    def leaves(self, entries: list[Link]) -> dict[Leaf, Path]:
        starts: dict[int, Path] = {}
        for entry in entries:
            starts.setdefault(self._number(entry.target), entry.path)
        previous = dict.fromkeys(starts, -1)
        queue, following = list(starts), self._next
        for source in queue:
            for target in following[source]:
                if target not in previous:
                    previous[target] = source
                    queue.append(target)
        return {
            self._leaves[n]: self._path(n, previous, starts) for n in queue if n in self._leaves
        }

    def _path(self, end: int, previous: dict[int, int], starts: dict[int, Path]) -> Path:
        path: Path = ()
        while (source := previous[end]) >= 0:
            path, end = self._paths[source][end] + path, source
        return starts[end] + path
