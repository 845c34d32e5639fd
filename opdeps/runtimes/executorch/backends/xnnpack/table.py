"""What each operation can reach, for one ExecuTorch with its XNNPACK. Its graph stores that."""

import msgspec

from opdeps.core.graph.model import Step
from opdeps.runtimes.executorch.backends.tables import TableStore, VersionTable
from opdeps.runtimes.executorch.backends.xnnpack.names import NAME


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


class Table(VersionTable, kw_only=True):
    """`nodes` and `datatypes` are in the schema's order, from the number 1.

    `operations` has an index into `reaches` for each one that XNNPACK accepts, and the first reach
    is for what runs in any case. The `files` are those that lead to a config, and so differ in a
    pruned build. A function that is in none of them has the file -1.
    """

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


STORE = TableStore(NAME, "XNNPACK", Table)
