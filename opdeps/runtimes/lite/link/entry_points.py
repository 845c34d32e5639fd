"""Finds the functions that nothing analysed refers to, but that other code can call.

Sources that were not analysed may call any external function, even one that the library hides, and
so may Dart or Swift. One that the sources use themselves is taken to be there for that use, or
every kernel would be a root. With C linkage and in sight of the app, it is an entry point even so.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import networkx as nx

from opdeps.cxx.facts import Use
from opdeps.runtimes.lite.extract.facts import Flag, Symbol
from opdeps.support.reachability import reachable


class EntryPoints(NamedTuple):
    """The keys of those functions and variables: the `visible` ones, and those a build hides."""

    visible: list[int]
    hidden: list[int]


def find(symbols: Mapping[int, Symbol], is_root: Callable[[Symbol], bool]) -> EntryPoints:
    """The external definitions that are there for code outside the analysis.

    `is_root` tells which functions the settings keep anyway.
    """
    linkable = [s for s in symbols.values() if s.flags & Flag.LINKABLE and not is_root(s)]
    if not linkable:
        return EntryPoints([], [])
    uses = _uses(symbols)
    # A table that is only filled at load time has no reader among the sources.
    tables = {s.key for s in linkable if s.flags & Flag.DATA and s.flags & Flag.MUTABLE}
    for key in _run_at_load(symbols) if tables else ():
        uses.remove_edges_from([(key, table) for table in uses[key] if table in tables])
    always = Flag.EXPORTED | Flag.LOAD_TIME | Flag.UNEXPLAINED
    _remove_reached(uses, (key for key, s in symbols.items() if s.flags & always or is_root(s)))
    shown = [s for s in linkable if not s.flags & Flag.HIDDEN]
    visible = [s.key for s in shown if s.flags & Flag.C_LINKAGE and not s.flags & Flag.DATA]
    _remove_reached(uses, visible)
    visible += _outermost(uses, [symbol.key for symbol in shown])
    _remove_reached(uses, visible)
    return EntryPoints(visible, _outermost(uses, [symbol.key for symbol in linkable]))


def _uses(symbols: Mapping[int, Symbol]) -> "nx.DiGraph[int]":
    uses: nx.DiGraph[int] = nx.DiGraph()
    uses.add_nodes_from(symbols)
    for key, symbol in symbols.items():
        uses.add_edges_from((key, to) for to, use, _ in symbol.refs if use != Use.OFFER)
        uses.add_edges_from((method, key) for method in symbol.overrides)
    return uses


def _run_at_load(symbols: Mapping[int, Symbol]) -> list[int]:
    def callees(key: int) -> Iterable[int]:
        return (to for to, use, _ in symbols[key].refs if use == Use.CALL and to in symbols)

    return reachable((key for key, s in symbols.items() if s.flags & Flag.LOAD_TIME), callees)


def _reached(uses: "nx.DiGraph[int]", starts: Iterable[int]) -> list[int]:
    return reachable((key for key in starts if key in uses), uses.successors)


def _remove_reached(uses: "nx.DiGraph[int]", starts: Iterable[int]) -> None:
    uses.remove_nodes_from(_reached(uses, starts))


def _outermost(uses: "nx.DiGraph[int]", candidates: list[int]) -> list[int]:
    """The candidates that no other leads to. Those that call each other all count."""
    groups = nx.condensation(uses.subgraph(_reached(uses, candidates)))
    group_of = groups.graph["mapping"]
    return [key for key in candidates if key in group_of and not groups.in_degree(group_of[key])]
