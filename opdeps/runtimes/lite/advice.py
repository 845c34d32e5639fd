"""Finds the roots and options that make a selection for the lite interpreter large."""

from collections import Counter
from collections.abc import Mapping

from opdeps.core import dtypes, parts
from opdeps.core.advice import Advice, Saving, SizeOf
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.parts import Reason
from opdeps.core.selection import Selection
from opdeps.runtimes.lite import closure, conditions, roots

_ROOTS = 10
_USUAL_DTYPE = "Float"


def find(graph: OperatorGraph, inputs: list[Input], whole: Selection, size_of: SizeOf) -> Advice:
    named, options = roots.resolve(graph, inputs, allow_unknown=True), whole.stated
    by_root = {}
    for name in _suspects(graph, named, whole, size_of):
        others = {root: reason for root, reason in named.items() if root != name}
        saving = Saving.between(whole, closure.close(graph, others, options, inputs), size_of)
        if saving.bytes or len(saving.operators or ()) > 1:
            by_root[name] = saving
    by_option = {}
    words = [c.word for c in conditions.TABLE if c.is_usual and c.word not in options.assumed]
    for more in [(word,) for word in words] + ([tuple(words)] if words[1:] else []):
        smaller = closure.close(
            graph, named, options._replace(assumed=options.assumed + more), inputs
        )
        by_option[f"--assume {','.join(more)}"] = Saving.between(whole, smaller, size_of)
    if not options.dtypes:
        typed = closure.close(graph, named, options._replace(dtypes=(_USUAL_DTYPE,)), inputs)
        if typed.dtypes_by_tag and not closure.details_of(typed).unknown_dtype:
            saved = size_of(whole) - size_of(typed)
            by_option[f"--dtypes {dtypes.written(_USUAL_DTYPE)}"] = Saving(saved)
    largest = sorted(by_root, key=lambda name: (-len(by_root[name].operators or ()), name))
    return {"Without the root": {n: by_root[n] for n in largest}, "With the option": by_option}


def _suspects(
    graph: OperatorGraph, named: Mapping[str, Reason], whole: Selection, size_of: SizeOf
) -> set[str]:
    """The roots with the most operators or bytes behind them, and those behind a condition."""
    on = whole.conditions or {}
    starts, view = [*named, model.BASE, model.ROOT], graph.under(on)
    dominators, callers = view.dominators(starts, whole.operators), view.closure(starts)

    def first(name: str, before: Mapping[str, str]) -> str:
        while before.get(name):
            name = before[name]
        return name

    heads = {name: first(name, dominators) for name in whole.operators}

    def size_without(root: str) -> tuple[int, str]:
        return size_of(whole.without(parts.operator(n) for n in heads if heads[n] == root)), root

    behind = Counter(first(name, dominators) for name in dominators)
    found = {name for name, _ in behind.most_common(2 * _ROOTS)}
    found.update(sorted(named, key=size_without)[: 2 * _ROOTS])
    return (found | {first(trigger.maker, callers) for trigger in on.values()}) & named.keys()
