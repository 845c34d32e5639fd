"""Turns the names that people write for ExecuTorch's operators into those that its build takes."""

from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Root, is_list
from opdeps.core.opname import OpName


def resolve(graph: OperatorGraph, source: Input) -> None:
    """Respell a list. A name that stands for no kernel stays as it is, to be reported."""
    if is_list(source):
        source.operators = [each for root in source.operators for each in _exact(graph, root)]


def _exact(graph: OperatorGraph, root: Root) -> list[Root]:
    name = root.name
    # Kernel YAMLs and log lines leave `aten::` out, so `add.out` is not `out` in a namespace `add`.
    is_bare = root.all_overloads and not graph.overloads(name.base)
    if is_bare and graph.overloads(f"aten::{name.namespace}"):
        name = OpName("aten", name.namespace, name.name)
    # Every kernel has an overload, so a name without one can only mean them all.
    overloads = [] if name.overload else graph.overloads(name.base)
    return [
        root._replace(name=each, all_overloads=False)
        for each in (map(OpName.parse, overloads) if overloads else [name])
    ]
