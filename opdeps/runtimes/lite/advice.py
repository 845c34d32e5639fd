"""What would make a selection smaller."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opdeps.core import dtypes
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.listing import Listing
from opdeps.core.selection_options import SelectionOptions
from opdeps.runtimes.lite import closure, conditions
from opdeps.runtimes.lite.closure import Selection

_ROOTS = 10
_USUAL_DTYPES = ("Float",)
Weigh = Callable[[Listing], int]  # The estimated bytes of a build.


class Advice(NamedTuple):
    """The operators that would go without each root, and with each further assumption.

    `bytes` has the estimated saving of each, and `for_dtypes` that of --dtypes, by its value.
    """

    roots: dict[str, list[str]]
    assumptions: dict[str, list[str]]
    bytes: Mapping[str, int] = {}
    for_dtypes: Mapping[str, int] = {}


def find(
    graph: OperatorGraph,
    roots: Mapping[str, str],
    inputs: list[Input],
    chosen: Selection,
    weigh: Weigh | None = None,
) -> Advice:
    def close(kept: Mapping[str, str], stated: SelectionOptions) -> Selection:
        return closure.close(graph, kept, stated, inputs)

    def size(each: Selection) -> int:
        return weigh(Listing.of(Path(), each)) if weigh else 0

    premises, whole = chosen.premises, size(chosen)
    words = [word for word in conditions.ASSUMPTIONS if word not in premises.assumed]
    stricter = [(word,) for word in words] + ([tuple(words)] if words[1:] else [])
    assuming = {
        ",".join(more): close(roots, premises._replace(assumed=premises.assumed + more))
        for more in stricter
    }
    without = {
        name: close({root: why for root, why in roots.items() if root != name}, premises)
        for name in _suspects(graph, roots, chosen, weigh)
    }
    smaller = assuming | without
    gone = {n: sorted(chosen.operators.keys() - s.operators.keys()) for n, s in smaller.items()}
    saved = {name: whole - size(each) for name, each in smaller.items()}
    worst = sorted(without, key=lambda name: (-saved[name], -len(gone[name]), name))
    worst = [name for name in worst if saved[name] or gone[name][1:]][:_ROOTS]
    for_dtypes = {}
    if weigh and not premises.dtypes:
        typed = close(roots, premises._replace(dtypes=_USUAL_DTYPES))
        if typed.tags and not typed.unknown_dtype:
            for_dtypes[",".join(map(dtypes.written, _USUAL_DTYPES))] = whole - size(typed)
    by_root, by_assumption = ({name: gone[name] for name in each} for each in (worst, assuming))
    return Advice(by_root, by_assumption, saved if weigh else {}, for_dtypes)


def _suspects(
    graph: OperatorGraph, roots: Mapping[str, str], chosen: Selection, weigh: Weigh | None
) -> set[str]:
    """The roots with the most operators or bytes behind them, and those behind a condition."""
    starts, view = [*roots, model.BASE, model.ROOT], graph.under(chosen.on)
    dominators, callers = view.dominators(starts, chosen.operators), view.closure(starts)

    def first(name: str, before: Mapping[str, str]) -> str:
        while before.get(name):
            name = before[name]
        return name

    behind = Counter(first(name, dominators) for name in dominators)
    found = {name for name, _ in behind.most_common(2 * _ROOTS)}
    if weigh:
        listing, heads = Listing.of(Path(), chosen), {n: first(n, dominators) for n in callers}

        def size_without(root: str) -> tuple[int, str]:
            kept = {name: why for name, why in listing.reasons.items() if heads[name] != root}
            return weigh(replace(listing, reasons=kept)), root

        found.update(sorted(roots, key=size_without)[: 2 * _ROOTS])
    return (found | {first(origin.maker, callers) for origin in chosen.on.values()}) & roots.keys()
