"""Explains why an operator is needed, or why it is not."""

import itertools
from collections.abc import Collection, Mapping

from opdeps.core.graph import model, solve
from opdeps.core.graph.operator_graph import Hop, OperatorGraph
from opdeps.core.listing import Listing
from opdeps.core.opname import respelt
from opdeps.core.selection_options import NONE, SelectionOptions
from opdeps.reports.frames import without_lambdas
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.conditions import Condition
from opdeps.support.errors import OpdepsError, did_you_mean

# If one of the usual conditions is off, that was the user's doing.
_LIKELIEST = [each.name for each in sorted(conditions.TABLE, key=lambda each: not each.is_usual)]
_MEANINGS = {
    model.ROOT: "an exported symbol",
    model.BASE: "code that runs whatever the model",
}


def explain(
    graph: OperatorGraph,
    operator: str,
    source: str | None,
    listing: Listing | None = None,
    premises: SelectionOptions = NONE,
) -> list[str]:
    """The answer of `opdeps why`. It is empty if `source` does not need the operator."""
    operator, source = spelling(graph, operator), source and spelling(graph, source)
    own = [name for name, node in graph.top.nodes.items() if node.kind != model.SYMBOL]
    sources = matching(graph, source) if source else []
    searches = [sources] if source else [own] if graph.beneath else [[model.BASE], own]
    on = listing.solved(graph).on if listing else {}
    given = dict.fromkeys(on, "") if listing else premises.conditions()
    on = solve.solve(graph, sources, given).on | on
    if listing and not source:
        searches.insert(0, [*listing.roots(graph), model.BASE, model.ROOT])
    lines = []
    # The JIT has a bare `aten::add`, for numbers, and that is seldom what is being asked about.
    targets = matching(graph, operator)
    if graph.is_primitive(operator):
        family = dict.fromkeys([*targets, *graph.overloads(operator)])
        targets = [t for t in family if graph.shortest_chain(searches[-1], t)] or targets
    for target in targets:
        # What the operator itself turns on is no reason for it.
        others = [name for name, origin in on.items() if origin.maker != target]
        view, hops = best_chain(graph, others, searches, target)
        lines += chain_lines(hops, view) + condition_lines(view, hops, on) if hops else []
        if listing and not source:
            lines += _listing_lines(listing, target, bool(hops and hops[0].caller in searches[0]))
        if not source and target in graph.nodes and (not hops or not graph.beneath):
            lines += _registration_lines(graph, target)
            if target not in graph.top.nodes:
                lines.append("Your sources do not need it. To start elsewhere, use --from.")
        elif not source and not hops:
            lines.append(f"{target} is not registered, and your sources do not need it.")
    return lines


def spelling(graph: OperatorGraph, name: str) -> str:
    """A name as the graph spells it. A class's name has dots too, and is left as it is."""
    return name if name in graph or model.is_class(name) else respelt(name)


def best_chain(
    graph: OperatorGraph, on: Collection[str], searches: list[list[str]], target: str
) -> tuple[OperatorGraph, list[Hop]]:
    """A chain to `target` from the first group of `searches` that has one, and the view it is in.

    One that can run under the conditions in `on` is best, and then one that needs just one more.
    """
    for sources in (each for each in searches if graph.shortest_chain(each, target)):
        views = (graph.under({*on, more}) for more in ("", *_LIKELIEST) if more not in on)
        for view in itertools.chain(views, [graph]):
            if hops := view.shortest_chain(sources, target):
                return view, hops
    return graph, []


def _listing_lines(listing: Listing, name: str, is_reached: bool) -> list[str]:
    if name not in listing.reasons:
        why = "" if is_reached else ": nothing that is selected calls it"
        return [f"{name} is left out of {listing.path}{why}."] if model.is_operator(name) else []
    reason = "" if listing.caller(name) else listing.reasons[name]
    return [f"{name} is a root of {listing.path}: it is {reason}."] if reason[:3] == "in " else []


def closed_conditions(
    graph: OperatorGraph, hops: list[Hop], on: Collection[str]
) -> list[Condition]:
    return [each for each in _conditions(graph, hops) if each.name not in on]


def _conditions(graph: OperatorGraph, hops: list[Hop]) -> list[Condition]:
    names = {name for hop in hops for name in graph.conditions(hop.caller, hop.callee)}
    return [each for each in conditions.TABLE if each.name in names]


def switch(condition: Condition) -> str:
    """What the user can do to turn a condition on."""
    if not condition.is_usual:
        return f"add --with {condition.word}"
    typed = ", or add complex64 to --dtypes" if condition.name == "complex" else ""
    return f"drop --assume {condition.word}{typed}"


def condition_lines(
    graph: OperatorGraph, hops: list[Hop], on: Mapping[str, solve.Origin]
) -> list[str]:
    lines = []
    for each in _conditions(graph, hops):
        if origin := on.get(each.name):
            state = "is on" + (f": {origin.reason}" if origin.reason else "")
        else:
            state = f"is off, so the chain cannot run; to keep it, {switch(each)}"
        lines.append(f"The condition `{each.name}` ({each.meaning}) {state}.")
    return lines


def matching(graph: OperatorGraph, name: str) -> list[str]:
    """The node of that name or, if there is none, its overloads."""
    if found := [name] if name in graph else graph.overloads(name):
        return found
    operators = [known for known in graph.names() if model.is_operator(known)]
    hint = did_you_mean(name, operators) or did_you_mean(f"aten::{name}", operators)
    raise OpdepsError(f"nothing in the graph registers or calls {name}{hint}")


def chain_lines(hops: list[Hop], graph: OperatorGraph | None = None) -> list[str]:
    first = hops[0].caller
    lines = [f"{first} ({_MEANINGS[first]})" if first in _MEANINGS else first]
    needs: tuple[str, ...] = ()
    for hop in hops:
        needs += graph.conditions(hop.caller, hop.callee) if graph else ()
        lines += [
            f"    {step.file}:{step.line}  {step.function}" for step in without_lambdas(hop.chain)
        ]
        if not hop.chain:
            lines.append("    takes an object of this class")
        if not hop.callee.startswith(model.SYMBOL_PREFIX):
            only = f"  (only if {' and '.join(dict.fromkeys(needs))})" if needs else ""
            lines.append(f"-> {hop.callee}{only}")
            needs = ()
    return lines


def _registration_lines(graph: OperatorGraph, name: str) -> list[str]:
    lines = [f"{name} is registered at"]
    for kernel in graph.nodes[name].kernels:
        key = f" for {kernel.key}" if kernel.key else ""
        what = f"{kernel.function}{key}" if kernel.function or key else "schema"
        unused = "" if kernel.active else " (not in this build)"
        lines.append(f"    {kernel.file}:{kernel.line}  {what.strip()}{unused}")
    return lines
