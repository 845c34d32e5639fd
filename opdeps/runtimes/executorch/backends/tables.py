"""How a graph stores what was derived from a backend's sources: a table for each version."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

import msgspec

from opdeps.core.graph.model import Graph
from opdeps.support.errors import OpdepsError


class VersionTable(msgspec.Struct, kw_only=True):
    """What every backend's table starts with."""

    version: str


Table = TypeVar("Table", bound=VersionTable)


class Tables(msgspec.Struct, Generic[Table]):
    """One for each version that a graph holds for. If there is none, `obstacle` says why."""

    tables: list[Table] = []
    obstacle: str = ""


@dataclass(frozen=True)
class TableStore(Generic[Table]):
    """The tables of one `backend`. `title` is what messages call that."""

    backend: str
    title: str
    table_type: type[Table]

    def of_graph(self, graph: Graph) -> Tables[Table]:
        """Those for the graph's own version or, if it has none of that version, all."""
        if self.backend not in graph.backends:
            text = f"this graph has no table for {self.title}; `opdeps analyze` makes one"
            return Tables(obstacle=text)
        stored: Tables[Table] = _decoded(self, graph.backends[self.backend])
        own = [each for each in stored.tables if each.version == graph.torch_version]
        return Tables(own) if own else stored

    def stored_in(self, graphs: Iterable[Graph]) -> list[Table]:
        encoded = (each.backends[self.backend] for each in graphs if self.backend in each.backends)
        return [table for each in encoded for table in _decoded(self, each).tables]

    def into_graph(self, graph: Graph, tables: Tables[Table]) -> Graph:
        backends = graph.backends | {self.backend: msgspec.json.encode(tables)}
        return msgspec.structs.replace(graph, backends=backends)


@lru_cache(maxsize=8)
def _decoded(store: TableStore[Any], encoded: bytes) -> Tables[Any]:
    try:
        return msgspec.json.decode(encoded, type=Tables[store.table_type])  # type: ignore[name-defined]
    except msgspec.DecodeError as error:
        raise OpdepsError(
            f"the graph's table for {store.title} is damaged ({error}); run `opdeps analyze` again"
        ) from error
