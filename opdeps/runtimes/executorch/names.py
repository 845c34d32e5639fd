"""Turns the names that people write for ExecuTorch's operators into those that its build takes."""

from opdeps.graph.network import Network
from opdeps.inputs.records import Input, Kind, Root
from opdeps.model.opname import OpName


def resolve(network: Network, source: Input) -> None:
    """Respell a list. A name that stands for no kernel stays as it is, to be reported."""
    if source.kind == Kind.LIST:
        source.operators = [each for root in source.operators for each in _exact(network, root)]


def _exact(network: Network, root: Root) -> list[Root]:
    name = root.name
    # Kernel YAMLs and log lines leave `aten::` out, so `add.out` is not `out` in a namespace `add`.
    is_bare = root.all_overloads and not network.overloads(name.base)
    if is_bare and network.overloads(f"aten::{name.namespace}"):
        name = OpName("aten", name.namespace, name.name)
    # Every kernel has an overload, so a name without one can only mean them all.
    overloads = [] if name.overload else network.overloads(name.base)
    return [
        root._replace(name=each, all_overloads=False)
        for each in (map(OpName.parse, overloads) if overloads else [name])
    ]
