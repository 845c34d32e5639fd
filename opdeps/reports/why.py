"""Explains why an operator is needed."""

from opdeps.errors import OpdepsError, did_you_mean
from opdeps.graph import model
from opdeps.graph.network import Hop, Network

_MEANINGS = {
    model.ROOT: "an exported symbol",
    model.BASE: "code that runs whatever the model",
}


def explain(network: Network, operator: str, source: str | None) -> list[str]:
    """Empty only if `source` is given and does not need the operator."""
    own = [name for name, node in network.graph.nodes.items() if node.kind != model.SYMBOL]
    if source:
        searches = [_matching(network, source)]
    elif network.pytorch:
        searches = [own]
    else:
        searches = [[model.BASE], own]
    lines = []
    # The JIT has a bare `aten::add`, for numbers, and that is seldom what is being asked about.
    targets = _matching(network, operator)
    if network.is_primitive(operator):
        family = dict.fromkeys([*targets, *network.overloads(operator)])
        targets = [t for t in family if network.shortest_chain(searches[-1], t)] or targets
    for target in targets:
        chains = (network.shortest_chain(sources, target) for sources in searches)
        if hops := next(filter(None, chains), None):
            lines += chain_lines(hops)
        if not source and target in network.nodes and (not hops or not network.pytorch):
            lines += _registration_lines(network, target)
            if target not in network.graph.nodes:
                lines.append("Your sources do not need it. To start elsewhere, use --from.")
        elif not source and not hops:
            lines.append(f"{target} is not registered, and your sources do not need it.")
    return lines


def _matching(network: Network, name: str) -> list[str]:
    """The node of that name or, if there is none, its overloads."""
    if found := [name] if name in network else network.overloads(name):
        return found
    operators = [known for known in network.names() if model.is_operator(known)]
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


def _registration_lines(network: Network, name: str) -> list[str]:
    lines = [f"{name} is registered at"]
    for kernel in network.nodes[name].kernels:
        key = f" for {kernel.key}" if kernel.key else ""
        what = f"{kernel.function}{key}" if kernel.function or key else "schema"
        unused = "" if kernel.active else " (not in this build)"
        lines.append(f"    {kernel.file}:{kernel.line}  {what.strip()}{unused}")
    return lines
