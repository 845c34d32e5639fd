"""Finds which conditions are on, and so what is needed. Each can lead to more of the other."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from opdeps.core import dtypes
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.conditions import constants, origins


class Origin(NamedTuple):
    """Why a condition is on. `maker` is the operator or class that turns it on, if one does."""

    reason: str
    maker: str = ""


class Solution(NamedTuple):
    """All that is needed, as `OperatorGraph.closure` gives it, and the conditions that are on."""

    callers: dict[str, str]
    on: dict[str, Origin]


def solve(graph: OperatorGraph, roots: Iterable[str], given: Mapping[str, str]) -> Solution:
    """Close the roots, and turn on each condition that something in the closure can bring about.

    `given` holds the conditions that are on from the start, each with the reason.
    """
    starts = [*roots, model.BASE, model.ROOT]
    on = {name: Origin(reason) for name, reason in given.items()}
    while True:
        callers = graph.closure(starts, on)
        # One at a time, so that the nearest cause of each is found with all earlier ones on.
        made = ((name, origin) for name, origin in _made(graph, callers, on) if name not in on)
        new = next(((name, origin) for name, origin in made if not dtypes.made(name)), None)
        if not new:  # No call depends on a dtype, so these are added last.
            return Solution(callers, dict(reversed(list(_made(graph, callers, on)))) | on)
        on[new[0]] = new[1]


def _made(
    graph: OperatorGraph, callers: Mapping[str, str], on: Mapping[str, Origin]
) -> Iterator[tuple[str, Origin]]:
    for name, caller in callers.items():
        maker = caller if name.startswith(model.SYMBOL_PREFIX) else name
        node = graph.nodes.get(name)
        made = [c for c, ways in node.makes.items() if model.open_way(ways, on)] if node else []
        made += filter(None, [origins.made_by(name)])
        yield from ((condition, Origin(f"{maker} can make one", maker)) for condition in made)


def shown_by(
    graph: OperatorGraph, inputs: Iterable[Input], *, are_dtypes_stated: bool = False
) -> dict[str, str]:
    """The conditions that the contents of models and lists turn on, each with the reason.

    If the user has stated the dtypes, one that a model computes is taken to be among them.
    """
    found: dict[str, str] = {}
    for each in sorted(inputs, key=lambda each: each.path.name, reverse=True):
        name = each.path.name
        if each.conditions is not None:  # Its dependencies are no sign of what the models have.
            unusual = (c for c in each.conditions if not conditions.BY_NAME[c].is_usual)
            found |= dict.fromkeys(unusual, f"it was on for {name}")
            kept = filter(None, map(dtypes.condition_of, set().union(*each.tags.values())))
            found |= dict.fromkeys(kept, f"{name} keeps such a dtype")
            continue
        for root in reversed(each.operators):
            if condition := needed_by(graph, str(root.name)):
                found[condition] = f"{name} calls {root.name}"
        for request in reversed(constants.requests(each, graph.arguments)):
            operator = request.call.operator
            if request.is_constant:
                found[request.turns_on] = f"{name} asks {operator} for one"
            elif not (are_dtypes_stated and request.turns_on in dtypes.FOR_CONDITION):
                found[request.turns_on] = f"{name} computes what it asks {operator} for"
        stored = filter(None, map(dtypes.condition_of, each.dtypes))
        found |= dict.fromkeys((*stored, *each.stored), f"{name} stores one")
    return found


def needed_by(graph: OperatorGraph, operator: str) -> str | None:
    """The condition without which nobody would call an operator."""
    if condition := origins.told_by(operator):
        return condition
    node = graph.nodes.get(operator)
    keys = (
        {kernel.key for kernel in node.kernels if kernel.active and kernel.function} if node else ()
    )
    needs = {origins.of_key(key) for key in keys if key != origins.FACTORY_KEY}
    unusual = sorted(c for c in needs if c and not conditions.BY_NAME[c].is_usual)
    return None if None in needs or not unusual else unusual[0]
