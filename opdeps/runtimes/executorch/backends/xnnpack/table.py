"""What each operation can reach, for one ExecuTorch with its XNNPACK. Its graph stores that."""

from functools import lru_cache

import msgspec

from opdeps.core.graph.model import Graph, Step
from opdeps.runtimes.executorch.backends.xnnpack.names import NAME
from opdeps.support.errors import OpdepsError


class Reach(msgspec.Struct, array_like=True):
    """The functions that can run, by their numbers.

    Each config comes with the number of a chain of calls to it. A config that takes enumerators
    also has the `arguments` of its calls, in which None may be any.
    """

    functions: list[int]
    configs: list[tuple[int, int]]
    arguments: list[tuple[int, tuple[int | None, ...]]]


class NodeKind(msgspec.Struct, array_like=True):
    """One tag of the schema, and the function of ExecuTorch's that defines such a node.

    `operands` has the name and the number of each field that an operation is known by. If it
    `has_one_datatype`, opdeps has no rule for a node whose operands differ.
    """

    tag: str
    handler: str
    operands: list[tuple[str, int]]
    has_one_datatype: bool = False


class Function(msgspec.Struct, array_like=True):
    """An external name, and the file that defines it. `types` are its result's and parameters'."""

    name: str
    file: int
    types: list[str]


class Table(msgspec.Struct, kw_only=True):
    """`nodes` and `datatypes` are in the schema's order, from the number 1.

    `operations` has an index into `reaches` for each one that XNNPACK accepts, and the first reach
    is for what runs in any case. The `files` are those that lead to a config, and so differ in a
    pruned build. A function that is in none of them has the file -1.
    """

    version: str
    backend_digest: str
    library_digest: str
    library_commit: str
    nodes: list[NodeKind]
    datatypes: list[str]
    operations: dict[str, int]
    reaches: list[msgspec.Raw]  # Few are ever needed, so `reach` decodes them.
    functions: list[Function]
    files: list[str]
    chains: list[list[int]]
    steps: list[Step]

    def reach(self, number: int) -> Reach:
        return msgspec.json.decode(self.reaches[number], type=Reach)


class Tables(msgspec.Struct):
    """One for each version that a graph holds for. If there is none, `obstacle` says why."""

    tables: list[Table] = []
    obstacle: str = ""


def of_graph(graph: Graph) -> Tables:
    """Those for the graph's own version or, if it has none of that version, all."""
    stored = _decoded(graph.backends[NAME]) if NAME in graph.backends else _NOT_ANALYSED
    own = [each for each in stored.tables if each.version == graph.torch_version]
    return Tables(own) if own else stored


@lru_cache(maxsize=8)
def _decoded(encoded: bytes) -> Tables:
    try:
        return msgspec.json.decode(encoded, type=Tables)
    except msgspec.DecodeError as error:
        message = f"the graph's table for XNNPACK is damaged ({error}); run `opdeps analyze` again"
        raise OpdepsError(message) from error


def stored_in(graphs: list[Graph]) -> list[Table]:
    return [
        t for each in graphs if NAME in each.backends for t in _decoded(each.backends[NAME]).tables
    ]


def into_graph(graph: Graph, tables: Tables) -> Graph:
    return msgspec.structs.replace(
        graph, backends=graph.backends | {NAME: msgspec.json.encode(tables)}
    )


_NOT_ANALYSED = Tables(obstacle="this graph has no table for XNNPACK; `opdeps analyze` makes one")
