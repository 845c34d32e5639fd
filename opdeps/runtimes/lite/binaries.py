"""What the strings and symbols in a build of the lite interpreter say about it."""

from opdeps.core import parts, verdict
from opdeps.core.costs import BinaryClues
from opdeps.core.graph.model import is_class
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.parts import NO_REASON
from opdeps.core.reach import is_prunable
from opdeps.core.selection import Selection, kept_of
from opdeps.core.selection_options import SelectionOptions
from opdeps.runtimes.component import Shipped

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


def contents_of(shipped: Shipped, graph: OperatorGraph) -> Selection | None:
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
    operators = dict.fromkeys(sorted(shipped.operators - without_kernel), NO_REASON)
    classes = dict.fromkeys(filter(shipped.has_string, _classes(graph)), NO_REASON)
    prunes_dtypes = _CASE_LEFT_OUT in shipped.data
    return Selection(
        kept=kept_of(parts.OPERATOR, operators) | kept_of(parts.CUSTOM_CLASS, classes),
        pruned=frozenset({parts.OPERATOR, parts.CUSTOM_CLASS}),
        unrecorded=frozenset([parts.DTYPE_CASE] if prunes_dtypes else []),
        doubts=tuple(doubts),
        # A selection of dtypes also leaves out the calls that only complex tensors need.
        options=SelectionOptions(assumed=("no-complex",)) if prunes_dtypes else None,
    )
