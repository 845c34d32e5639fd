"""What would make a selection smaller."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from opdeps.graph import model
from opdeps.graph.network import Network
from opdeps.inputs.records import Input
from opdeps.model import conditions
from opdeps.select import selection
from opdeps.select.selection import Selection

_ROOTS = 10


class Advice(NamedTuple):
    """The operators that would go without each root, and with each further assumption."""

    roots: dict[str, list[str]]
    assumptions: dict[str, list[str]]


def find(
    network: Network, roots: Mapping[str, str], inputs: list[Input], chosen: Selection
) -> Advice:
    def saved(other: Selection) -> list[str]:
        return sorted(chosen.operators.keys() - other.operators.keys())

    def without(name: str) -> Selection:
        rest = {root: why for root, why in roots.items() if root != name}
        return selection.close(network, rest, premises, inputs)

    premises = chosen.premises
    words = [word for word in conditions.ASSUMPTIONS if word not in premises.assumed]
    stricter = [(word,) for word in words] + ([tuple(words)] if words[1:] else [])
    assumptions = {
        ",".join(more): saved(
            selection.close(
                network, roots, premises._replace(assumed=premises.assumed + more), inputs
            )
        )
        for more in stricter
    }
    costs = {name: saved(without(name)) for name in _suspects(network, roots, chosen)}
    worst = sorted((n for n in costs if costs[n][1:]), key=lambda name: (-len(costs[name]), name))
    return Advice({name: costs[name] for name in worst[:_ROOTS]}, assumptions)


def _suspects(network: Network, roots: Mapping[str, str], chosen: Selection) -> set[str]:
    """The roots with the most behind them, and those that lead to a condition's maker."""
    starts, view = [*roots, model.BASE, model.ROOT], network.under(chosen.on)
    dominators, callers = view.dominators(starts, chosen.operators), view.closure(starts)

    def first(name: str, before: Mapping[str, str]) -> str:
        while before.get(name):
            name = before[name]
        return name

    behind = Counter(first(name, dominators) for name in dominators)
    found = {name for name, _ in behind.most_common(2 * _ROOTS)}
    return (found | {first(origin.maker, callers) for origin in chosen.on.values()}) & roots.keys()
