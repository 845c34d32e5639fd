"""What opdeps knows about the Vulkan backend of one ExecuTorch. Its graph stores that."""

from functools import lru_cache
from pathlib import Path

import msgspec

from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.runtimes.executorch.backends.tables import Tables, TableStore, VersionTable
from opdeps.runtimes.executorch.backends.vulkan import shaders, sources
from opdeps.runtimes.executorch.backends.vulkan.code import ir
from opdeps.runtimes.executorch.backends.vulkan.names import NAME


class Code(msgspec.Struct, array_like=True):
    """The keys of some functions that are run from outside, and all that they may write to.

    See Note [Objects never change] for the `writes`.
    """

    functions: list[str]
    writes: list[str]


class Loader(msgspec.Struct):
    """The keys of the functions with which the backend turns a delegate into a graph."""

    get_scalar_type: str
    get_storage_type: str
    get_memory_layout: str
    add_tensor: str
    default_axis_map: str
    set_input_tensor: str
    set_output_tensor: str
    set_output_value: str


class Table(VersionTable, kw_only=True, eq=False):
    """`functions` has an `ir.Function` for each key. What is in `always` runs for any program.

    There is no `loader` if opdeps does not know how this backend stores a program's values.
    `code_digest` and `shaders_digest` are for the checkout, and `own_digest` for a user's code.
    """

    code_digest: str
    shaders_digest: str
    own_digest: str = ""
    shaders: list[str]
    operators: dict[str, Code]
    always: Code
    loader: Loader | None
    functions: dict[str, msgspec.Raw]  # Few are ever needed, so each is decoded on first use.

    def function(self, key: str) -> ir.Function:
        return _decoded(self, key)

    @property
    def identity(self) -> str:
        """The sources that it holds for. The CMake file reads the first two pieces."""
        return f"{self.code_digest}-{self.shaders_digest}-{self.own_digest}"


@lru_cache(maxsize=8192)
def _decoded(table: Table, key: str) -> ir.Function:
    return msgspec.json.decode(table.functions[key], type=ir.Function)


STORE = TableStore(NAME, "Vulkan", Table)


def tables_of(graph: OperatorGraph) -> Tables[Table]:
    """A user's graph has a table only if they have operators, and that covers the backend too."""
    return STORE.of_graph(graph.top if NAME in graph.top.backends else graph.runtime)


def made_from(checkout: Path, bundled: Graph) -> list[Table]:
    """The bundled tables that were made from the same code and shaders as a checkout has."""
    digest = sources.digest(checkout)
    same = [each for each in STORE.stored_in([bundled]) if each.code_digest == digest]
    names = shaders.in_folder(checkout / sources.SHADERS) if same else []
    return [each for each in same if each.shaders == names]
