"""Turns what the inputs ask for into exact names in the graph.

PyTorch's generators accept a misspelt name without a word, so every name is checked here.
"""

from opdeps.error_lists import first_few
from opdeps.errors import OpdepsError, did_you_mean
from opdeps.graph import model
from opdeps.graph.network import Network
from opdeps.inputs.records import Input, Kind, Root
from opdeps.model.opname import OpName

_REMEDY = (
    "for a custom operator or class, run `opdeps analyze` on its sources; for another version of "
    "PyTorch, pass --runtime; --allow-incomplete keeps a name without what it calls"
)


def resolve(network: Network, inputs: list[Input], *, allow_unknown: bool) -> dict[str, str]:
    """Map each root operator and class to the reason for it."""
    named: dict[str, str] = {}
    implied: dict[str, str] = {}
    unknown: dict[str, str] = {}
    for each in sorted(inputs, key=lambda each: each.path.name, reverse=True):
        if each.keeps_all_operators:
            raise OpdepsError(
                f"{each.path} has include_all_operators, which leaves nothing to select; "
                "give the models instead"
            )
        names = _classes(network, each)
        unknown |= {name: str(each.path) for name in names if name not in network.nodes}
        # A model's names are never misspelt, so one in PyTorch's namespaces is another version's.
        excused = _pytorchs_namespaces(network) if each.is_model else set()
        for root in each.operators:
            exact = _exact(network, each, root)
            if exact[0] not in network.nodes and root.name.namespace not in excused:
                unknown[exact[0]] = root.source
            names += exact
        named |= dict.fromkeys(names, f"in {each.path.name}")
        implied |= {name: f"for {each.path.name}: {why}" for name, why in each.implied.items()}
    if unknown and not allow_unknown:
        lines = first_few(
            list(unknown),
            lambda name: f"{unknown[name]}: nothing registers {name}{hint(network, name)}",
        )
        raise OpdepsError("\n".join([*lines, _REMEDY]))
    return implied | named


def widened(network: Network, inputs: list[Input]) -> dict[str, int]:
    """The bare names in lists that stand for several overloads, and for how many."""
    roots = ((each, root) for each in inputs if each.kind == Kind.LIST for root in each.operators)
    found = {str(root.name): _exact(network, each, root) for each, root in roots}
    return {name: len(exact) for name, exact in found.items() if exact != [name]}


def _exact(network: Network, source: Input, root: Root) -> list[str]:
    name = str(root.name)
    if root.name.overload or (source.is_model and not root.all_overloads):
        return [name]
    overloads = network.overloads(name)
    if root.all_overloads or name not in network.nodes:
        return overloads or [name]
    # The JIT has a bare `aten::add` for two numbers, but a person who writes that means tensors.
    for_tensors = source.kind == Kind.LIST and not all(map(network.is_primitive, overloads))
    return overloads if for_tensors and network.is_primitive(name) else [name]


def _classes(network: Network, source: Input) -> list[str]:
    if source.kind != Kind.SELECTION:
        return sorted(source.classes)
    known, found = sorted(filter(model.is_class, network.nodes)), []
    for bare in sorted(source.classes):
        found += [n for n in known if n.endswith(f".{bare}")] or [model.CLASS_PREFIX + bare]
    return found


def _pytorchs_namespaces(network: Network) -> set[str]:
    return {name.partition("::")[0] for name in (network.pytorch or network.graph).nodes}


def hint(network: Network, name: str) -> str:
    if model.is_class(name):
        return did_you_mean(name, filter(model.is_class, network.nodes), cutoff=0.95)
    parsed = OpName.parse(name)
    overloads = [known for known in network.overloads(parsed.base) if known in network.nodes]
    if overloads:
        return did_you_mean(name, overloads, cutoff=0)
    operators = list(filter(model.is_operator, network.nodes))
    siblings = [known for known in operators if known.startswith(f"{parsed.namespace}::")]
    return did_you_mean(name, siblings or operators, cutoff=0.8)
