"""What the strings and symbols in a build of the lite interpreter say about it."""

from opdeps.core import verdict
from opdeps.core.graph.model import is_class
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.listing import is_prunable
from opdeps.files.cost_table import BinaryClues
from opdeps.runtimes.runtime import Contents, Shipped

# From AT_DISPATCH's messages for a dtype that has no case, and for one whose case was left out.
_NO_CASE, _CASE_LEFT_OUT = b"\" not implemented for '", b"' not selected for kernel tag "
# Given any selection, torchgen writes no functionalization kernels.
_ONLY_IN_FULL = [b"TORCH_LIBRARY_IMPL_init_aten_Functionalize_"]


def _classes(graph: OperatorGraph) -> set[str]:
    return {name.rpartition(".")[2] for name in filter(is_class, graph.nodes)}


def clues(graph: OperatorGraph) -> BinaryClues:
    fixed = [name for name, node in graph.nodes.items() if not is_prunable(node)]
    tags = {name: node.tags for name, node in graph.nodes.items()}
    return BinaryClues(fixed, tags, _NO_CASE, _classes(graph), _ONLY_IN_FULL)


def contents_of(shipped: Shipped, graph: OperatorGraph) -> Contents | None:
    """A schema shows an operator. One of torchgen's also needs its kernel, which goes by name."""
    if shipped.operators.isdisjoint(graph.runtime.nodes):
        return None
    without_kernel = {
        name
        for name in shipped.operators & graph.nodes.keys()
        if any(k.is_generated and k.active and k.function for k in graph.nodes[name].kernels)
        and not shipped.has_string(name.partition("::")[2])
    }
    doubts = [
        verdict.unknown(
            f"the build has schemas without kernels, such as {name}, so it may also lack some that "
            "it seems to have",
            "verify against its selection instead, or run the model on it",
        )
        for name in sorted(without_kernel)[:1]
    ]
    classes = set(filter(shipped.has_string, _classes(graph)))
    has_every_dtype = _CASE_LEFT_OUT not in shipped.data
    return Contents(shipped.operators - without_kernel, classes, set(), has_every_dtype, (*doubts,))
