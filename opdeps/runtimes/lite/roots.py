"""Turns what the inputs ask for into exact names in the graph.

PyTorch's generators accept a misspelt name without a word, so every name is checked here.
"""

from opdeps.core import parts
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Model, Root, SelectionFile, is_list
from opdeps.core.opname import OpName
from opdeps.core.parts import Reason
from opdeps.runtimes.lite.models.model import TorchModel
from opdeps.support.errors import OpdepsError, did_you_mean
from opdeps.support.text import first_few

_REMEDY = (
    "for a custom operator or class, run `opdeps analyze` on its sources; for another version of "
    "PyTorch, pass --runtime; --allow-incomplete keeps a name without what it calls"
)


def resolve(graph: OperatorGraph, inputs: list[Input], *, allow_unknown: bool) -> dict[str, Reason]:
    """Map each root operator and class to the reason for it."""
    named: dict[str, Reason] = {}
    implied: dict[str, Reason] = {}
    unknown: dict[str, str] = {}
    for each in sorted(inputs, key=lambda each: each.path.name, reverse=True):
        if isinstance(each, SelectionFile) and each.recorded.keeps_whole(parts.OPERATOR):
            raise OpdepsError(
                f"{each.path} has include_all_operators, which leaves nothing to select; "
                "give the models instead"
            )
        names = _classes(graph, each)
        unknown |= {name: str(each.path) for name in names if name not in graph.nodes}
        # A model's names are never misspelt, so one in PyTorch's namespaces is another version's.
        excused = graph.runtime_namespaces if isinstance(each, Model) else set()
        for root in each.operators:
            exact = _exact(graph, each, root)
            if exact[0] not in graph.nodes and root.name.namespace not in excused:
                unknown[exact[0]] = root.location
            names += exact
        named |= dict.fromkeys(names, each.reason)
        if isinstance(each, TorchModel):
            implied |= {name: each.reason._replace(note=why) for name, why in each.implied.items()}
    if unknown and not allow_unknown:
        lines = first_few(
            list(unknown),
            lambda name: f"{unknown[name]}: nothing registers {name}{_hint(graph, name)}",
        )
        raise OpdepsError("\n".join([*lines, _REMEDY]))
    return implied | named


def widened(graph: OperatorGraph, inputs: list[Input]) -> dict[str, int]:
    """The bare names in lists that stand for several overloads, and for how many."""
    roots = ((each, root) for each in inputs if is_list(each) for root in each.operators)
    found = {str(root.name): _exact(graph, each, root) for each, root in roots}
    return {name: len(exact) for name, exact in found.items() if exact != [name]}


def _exact(graph: OperatorGraph, source: Input, root: Root) -> list[str]:
    name = str(root.name)
    if root.name.overload or (isinstance(source, Model) and not root.all_overloads):
        return [name]
    overloads = graph.overloads(name)
    if root.all_overloads or name not in graph.nodes:
        return overloads or [name]
    # The JIT has a bare `aten::add` for two numbers, but a person who writes that means tensors.
    for_tensors = is_list(source) and not all(map(graph.is_primitive, overloads))
    return overloads if for_tensors and graph.is_primitive(name) else [name]


def _classes(graph: OperatorGraph, source: Input) -> list[str]:
    """A selection names them without their namespaces, so it stands for all of that name."""
    if not isinstance(source, SelectionFile):
        return sorted(source.classes) if isinstance(source, TorchModel) else []
    known, found = sorted(filter(model.is_class, graph.nodes)), []
    for bare in source.recorded.class_names:
        found += [n for n in known if n.endswith(f".{bare}")] or [model.CLASS_PREFIX + bare]
    return found


def _hint(graph: OperatorGraph, name: str) -> str:
    if model.is_class(name):
        return did_you_mean(name, filter(model.is_class, graph.nodes), cutoff=0.95)
    parsed = OpName.parse(name)
    overloads = [known for known in graph.overloads(parsed.base) if known in graph.nodes]
    if overloads:
        return did_you_mean(name, overloads, cutoff=0)
    operators = list(filter(model.is_operator, graph.nodes))
    siblings = [known for known in operators if known.startswith(f"{parsed.namespace}::")]
    return did_you_mean(name, siblings or operators, cutoff=0.8)
