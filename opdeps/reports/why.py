"""Explains why an operator is needed."""

from opdeps.errors import OpdepsError, did_you_mean
from opdeps.graph import model
from opdeps.graph.network import Hop, Network
from opdeps.opname import OpName

_MEANINGS = {
    model.ROOT: "an exported symbol",
    model.BASE: "code that runs whatever the model",
}


def matching(network: Network, name: str) -> list[str]:
    """The node of that name or, if there is none, its overloads."""
    if name in network:
        return [name]
    operators = [known for known in network.names() if model.is_operator(known)]
    if overloads := [known for known in operators if OpName.parse(known).base == name]:
        return overloads
    hint = did_you_mean(name, operators) or did_you_mean(f"aten::{name}", operators)
    raise OpdepsError(f"nothing in the graph registers or calls {name}{hint}")


def chain_lines(hops: list[Hop]) -> list[str]:
    first = hops[0].caller
    lines = [f"{first} ({_MEANINGS[first]})" if first in _MEANINGS else first]
    for hop in hops:
        lines += [f"    {step.file}:{step.line}  {step.function}" for step in hop.chain]
        if not hop.chain:
            lines.append("    takes an object of this class")
        if not hop.callee.startswith(model.SYMBOL_PREFIX):
            lines.append(f"-> {hop.callee}")
    return lines


def registration_lines(network: Network, name: str) -> list[str]:
    lines = [f"{name} is registered at"]
    for kernel in network.graph.nodes[name].kernels:
        key = f" for {kernel.key}" if kernel.key else ""
        what = f"{kernel.function}{key}" if kernel.function or key else "schema"
        unused = "" if kernel.active else " (not in this build)"
        lines.append(f"    {kernel.file}:{kernel.line}  {what.strip()}{unused}")
    return lines
