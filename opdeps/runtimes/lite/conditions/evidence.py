"""The conditions that the contents of models, lists and earlier selections turn on."""

from collections.abc import Iterable, Sequence

from opdeps.core import dtypes
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.selection import Selection
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.conditions import constants, origins
from opdeps.runtimes.lite.models.model import TorchModel

_UNUSUAL = {each.name for each in conditions.TABLE if not each.is_usual}


def shown_by(
    graph: OperatorGraph, inputs: Iterable[Input], *, are_dtypes_stated: bool = False
) -> dict[str, str]:
    """Each condition with the reason.

    If the user has stated the dtypes, one that a model computes is taken to be among them.
    """
    found: dict[str, str] = {}
    for each in sorted(inputs, key=lambda each: each.path.name, reverse=True):
        name, operators = each.path.name, [str(root.name) for root in each.operators]
        if isinstance(each, SelectionFile):
            found |= of_selection(graph, name, each.recorded, operators)
        elif isinstance(each, TorchModel):
            found |= _of_operators(graph, name, operators)
            found |= _of_model(graph, each, are_dtypes_stated)
    return found


def of_selection(
    graph: OperatorGraph, name: str, selection: Selection, operators: Sequence[str]
) -> dict[str, str]:
    """If it records its conditions, its operators are no sign of what the models have."""
    if selection.conditions is None:
        return _of_operators(graph, name, operators)
    found = {each: f"it was on for {name}" for each in selection.conditions if each in _UNUSUAL}
    kept = map(dtypes.condition_of, set[str]().union(*selection.dtypes_by_tag.values()))
    return found | dict.fromkeys(filter(None, kept), f"{name} keeps such a dtype")


def _of_operators(graph: OperatorGraph, name: str, operators: Sequence[str]) -> dict[str, str]:
    needs = ((needed_by(graph, operator), operator) for operator in reversed(operators))
    return {condition: f"{name} calls {operator}" for condition, operator in needs if condition}


def _of_model(graph: OperatorGraph, model: TorchModel, are_dtypes_stated: bool) -> dict[str, str]:
    found, name = {}, model.path.name
    for request in reversed(constants.requests(model, graph.arguments)):
        operator = request.call.operator
        if request.is_constant:
            found[request.turns_on] = f"{name} asks {operator} for one"
        elif not (are_dtypes_stated and request.turns_on in dtypes.FOR_CONDITION):
            found[request.turns_on] = f"{name} computes what it asks {operator} for"
    stored = filter(None, map(dtypes.condition_of, model.dtypes))
    return found | dict.fromkeys((*stored, *model.stored), f"{name} stores one")


def needed_by(graph: OperatorGraph, operator: str) -> str | None:
    """The condition without which nobody would call an operator."""
    if condition := origins.told_by(operator):
        return condition
    kernels = graph.nodes[operator].kernels if operator in graph.nodes else []
    keys = {kernel.key for kernel in kernels if kernel.active and kernel.function}
    needs = {origins.of_key(key) for key in keys if key != origins.FACTORY_KEY}
    return None if None in needs else min(_UNUSUAL.intersection(needs), default=None)
