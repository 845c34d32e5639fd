"""Finds why a part is kept, or why it is not.

Where operators call each other, the answer is a chain of calls in the graph. For any other part it
comes from the reasons that the selection has.
"""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opdeps.core import dtypes, parts, reach
from opdeps.core.graph import model, solve
from opdeps.core.graph.operator_graph import Hop, OperatorGraph
from opdeps.core.graph.rules import Condition, Trigger
from opdeps.core.opname import base_of, respelt
from opdeps.core.parts import Part, Reason
from opdeps.core.selection import Selection
from opdeps.core.selection_options import SelectionOptions
from opdeps.support.errors import OpdepsError, did_you_mean


@dataclass(frozen=True)
class CallChain:
    """The hops to an operator, and the view of the graph that has them. It is false if empty."""

    graph: OperatorGraph
    hops: Sequence[Hop] = ()

    def __bool__(self) -> bool:
        return bool(self.hops)

    def conditions(self) -> list[Condition]:
        """Those that all have to be on for the chain to run."""
        names = {n for hop in self.hops for n in self.graph.conditions(hop.caller, hop.callee)}
        return [each for each in self.graph.rules.conditions if each.name in names]


class CalledOperator(NamedTuple):
    """The best chain to one operator, with the conditions that are `on`.

    It `is_from_selection` if the chain starts at one of the selection's roots.
    """

    name: str
    chain: CallChain
    on: Mapping[str, Trigger]
    is_from_selection: bool


def called_operators(
    graph: OperatorGraph,
    selection: Selection | None,
    options: SelectionOptions,
    operator: str,
    source: str | None,
) -> list[CalledOperator]:
    """The chain to each operator that a name stands for: from `source`, or else from the roots."""
    own = [name for name, node in graph.top.nodes.items() if node.kind != model.SYMBOL]
    sources = nodes_named(graph, source) if source else []
    searches = [sources] if source else [own] if graph.user else [[model.BASE], own]
    on = reach.solved(selection, graph).on if selection else {}
    given = dict.fromkeys(on, "") if selection else graph.rules.stated_by(options)
    on = solve.solve(graph, sources, given).on | on
    if selection and not source:
        searches.insert(0, [*reach.roots(selection, graph), model.BASE, model.ROOT])
    targets, operator = nodes_named(graph, operator), _spelling(graph, operator)
    # The JIT has a bare `aten::add`, for numbers, and that is seldom what is being asked about.
    if graph.is_primitive(operator):
        family = dict.fromkeys([*targets, *graph.overloads(operator)])
        targets = [t for t in family if graph.shortest_chain(searches[-1], t)] or targets
    found = []
    for target in targets:
        # What the operator itself turns on is no reason for it.
        others = [name for name, trigger in on.items() if trigger.maker != target]
        chain = best_chain(graph, others, searches, target)
        is_from_roots = bool(chain) and chain.hops[0].caller in searches[0]
        found.append(CalledOperator(target, chain, on, is_from_roots))
    return found


def best_chain(
    graph: OperatorGraph, on: Collection[str], searches: list[list[str]], target: str
) -> CallChain:
    """A chain to `target` from the first group of `searches` that has one.

    One that can run under the conditions in `on` is best, and then one that needs just one more.
    """
    # If one of the usual conditions is off, that was the user's doing.
    likeliest = [c.name for c in sorted(graph.rules.conditions, key=lambda c: not c.is_usual)]
    for sources in (each for each in searches if graph.shortest_chain(each, target)):
        views = (graph.under({*on, more}) for more in ("", *likeliest) if more not in on)
        for view in itertools.chain(views, [graph]):
            if hops := view.shortest_chain(sources, target):
                return CallChain(view, hops)
    return CallChain(graph)


def _spelling(graph: OperatorGraph, name: str) -> str:
    """A name as the graph spells it. A class's name has dots too, and is left as it is."""
    return name if name in graph or model.is_class(name) else respelt(name)


def nodes_named(graph: OperatorGraph, name: str) -> list[str]:
    """The node that a person means by a name or, if there is none, the name's overloads."""
    name = _spelling(graph, name)
    if found := [name] if name in graph else graph.overloads(name):
        return found
    operators = graph.operators()
    hint = did_you_mean(name, operators) or did_you_mean(f"aten::{name}", operators)
    raise OpdepsError(f"nothing in the graph registers or calls {name}{hint}")


def operators_named(name: str, known: set[str]) -> list[str]:
    """A name without an overload stands for all of them, and `aten::` may be left out."""
    names = {respelt(name), f"aten::{name}"}
    return sorted(names & known or {each for each in known if base_of(each) in names})


def dtype_cases(
    selection: Selection, operators: Collection[str] | None, tag: str = ""
) -> list[tuple[Part, Reason]]:
    """The kept cases that have the tag, or that the operators need. With None for those, all."""
    return [
        (part, reason)
        for part, reasons in selection.kept.items()
        if part.kind == parts.DTYPE_CASE
        for reason in reasons
        if operators is None
        or (reason.by and reason.by.name in operators)
        or parts.tag_and_dtype(part)[0] == tag
    ]


def trails(selection: Selection, name: str) -> list[list[tuple[Part, Reason]]]:
    """For each of the `other_parts` with this name: the part, what needs that, and so on."""
    found = []
    for start in (part for part in selection.other_parts if part.name == name):
        trail, part = dict[Part, Reason](), start
        while part in selection.kept and part not in trail:
            trail[part] = selection.reason(part)
            part = trail[part].by or part
        found.append(list(trail.items()))
    return found


def as_dtype(word: str) -> str | None:
    """ScalarType's name, if the word is any name of a dtype."""
    try:
        return dtypes.parse(word)
    except ValueError:
        return None
