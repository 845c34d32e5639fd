"""What a selection for ExecuTorch would save without each operator or input, or with an option."""

from collections import Counter
from collections.abc import Callable

from opdeps.core.advice import Advice, Saving, SizeOf
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.runtimes.executorch import stock_build
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.executorch.kernels.lookup import kernels_of

SelectFor = Callable[[list[Input]], Selection]


def of(
    graph: OperatorGraph,
    inputs: list[Input],
    selection: Selection,
    select_for: SelectFor,
    size_of: SizeOf,
) -> Advice:
    optimized = [
        name
        for name in selection.operators
        if any(each.library == libraries.OPTIMIZED.name for each in kernels_of(graph).of(name))
    ]
    by_operator = {
        name: Saving.between(selection, selection.without_operator(name), size_of)
        for name in selection.operators
    }
    slower = stock_build.savings_at_cost_of_speed(selection, optimized, size_of)
    return {
        "Without the operator": by_operator,
        "Without the input": _by_input(inputs, selection, select_for, size_of)
        if inputs[1:]
        else {},
        "With the option": stock_build.savings_by_assuming(selection),
        "With the build setting, which costs speed": slower,
    }


def _by_input(
    inputs: list[Input], selection: Selection, select_for: SelectFor, size_of: SizeOf
) -> dict[str, Saving]:
    """An input costs the parts that no other needs.

    Only one that alone keeps something whole, such as a backend, takes a selection for the rest.
    """
    alone = [select_for([each]) for each in inputs]
    kinds = frozenset[str]().union(*(each.pruned for each in alone))
    wholes = [{*(kinds - each.pruned), *each.unlisted} for each in alone]
    users = Counter(part for each in alone for part in each.kept)
    keepers = Counter(kind for each in wholes for kind in each)
    savings = {}
    for source, own, whole in zip(inputs, alone, wholes, strict=True):
        saving = Saving(0, [])
        if any(keepers[kind] == 1 for kind in whole):
            others = select_for([each for each in inputs if each is not source])
            saving = Saving.between(selection, others, size_of)
        elif only_its := [part for part in own.kept if users[part] == 1]:
            saving = Saving.between(selection, selection.without(only_its), size_of)
        savings[str(source.path)] = saving
    return savings
