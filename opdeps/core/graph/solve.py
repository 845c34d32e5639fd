"""Finds which conditions are on, and so what is needed. Each can lead to more of the other."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from opdeps.core import parts
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.graph.rules import Trigger
from opdeps.core.parts import Reason


class Solution(NamedTuple):
    """All that is needed, as `OperatorGraph.closure` gives it, and the conditions that are on."""

    callers: dict[str, str]
    on: dict[str, Trigger]


def solve(graph: OperatorGraph, roots: Iterable[str], given: Mapping[str, str]) -> Solution:
    """Close the roots, and turn on each condition that something in the closure can bring about.

    `given` holds the conditions that are on from the start, each with the reason.
    """
    starts = [*roots, model.BASE, model.ROOT]
    on = {name: Trigger(reason) for name, reason in given.items()}
    while True:
        callers, off = graph.closure(starts, on), graph.rules.off(on)
        # One at a time, so that the nearest cause of each is found with all earlier ones on.
        new = next((each for each in _made(graph, callers, off) if each[0] in off), None)
        if not new:  # What else is made, such as a dtype, opens no call, and so is added last.
            return Solution(callers, dict(reversed(list(_made(graph, callers, off)))) | on)
        on[new[0]] = new[1]


def _made(
    graph: OperatorGraph, callers: Mapping[str, str], off: frozenset[str]
) -> Iterator[tuple[str, Trigger]]:
    for name, caller in callers.items():
        maker = caller if name.startswith(model.SYMBOL_PREFIX) else name
        node = graph.nodes.get(name)
        made = [c for c, ways in node.makes.items() if model.open_way(ways, off)] if node else []
        made += filter(None, [graph.rules.turned_on_by(name)])
        yield from ((condition, Trigger(f"{maker} can make one", maker)) for condition in made)


def operators_of(
    graph: OperatorGraph, roots: Mapping[str, Reason], solution: Solution
) -> dict[str, Reason]:
    """The operators of a solution that a build can have, sorted, each with the reason for it."""
    own = graph.own_nodes.values()
    asked = {*roots, *(name for node in own for name in (*node.edges, *node.classes))}
    return {
        name: roots.get(name) or Reason(parts.of_node(solution.callers[name]))
        for name in sorted(filter(model.is_operator, solution.callers))
        if name in graph.nodes or name in asked or not name.startswith(graph.rules.absent_prefixes)
    }
