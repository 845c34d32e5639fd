"""Closes a set of operators over the graph, and writes it as PyTorch's SelectiveBuilder YAML."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from opdeps.graph import model
from opdeps.graph.network import Network

# Note [Every operator is a root]
# Only roots reach TORCH_OPERATOR_WHITELIST, so an operator registered through TORCH_SELECTIVE_*
# is compiled out if it is listed as a mere dependency. torchgen ignores the flag for ATen's
# kernels, so setting it everywhere costs nothing. All three flags are spelt out because torchgen
# reads a missing one as true, and `include_all_overloads: true` stops the build.
_FLAGS = "is_root_operator: true, is_used_for_training: false, include_all_overloads: false"


@dataclass(frozen=True)
class Selection:
    """`unknown` lists the operators and PyTorch symbols whose own needs the graph lacks."""

    operators: tuple[str, ...]
    unknown: tuple[str, ...]


def close(network: Network, roots: Iterable[str]) -> Selection:
    needed = network.closure([*roots, model.BASE])
    return Selection(
        tuple(sorted(filter(model.is_operator, needed))),
        tuple(sorted(name for name in needed if name not in network.graph.nodes)),
    )


def own_roots(graph: model.Graph) -> list[str]:
    """Everything that the analysed sources register or export."""
    return [model.ROOT, *graph.names(model.OPERATOR), *graph.names(model.CLASS)]


def render(selection: Selection, remarks: list[str]) -> str:
    """Provenance goes in comments: gen_oplist.py accepts no extra keys."""
    lines = [f"# {line}" for remark in remarks for line in textwrap.wrap(remark, 98)]
    # Without this, every dtype and custom class is compiled out.
    lines.append("include_all_non_op_selectives: true")
    lines.append("operators:" if selection.operators else "operators: {}")
    lines += [f"  {operator}: {{{_FLAGS}}}" for operator in selection.operators]
    return "\n".join([*lines, ""])
