"""Drops the symbols of a unit that can lead to no operator."""

from collections import defaultdict

from opdeps.cxx import torch_api
from opdeps.cxx.tree.declarations import Decl
from opdeps.runtimes.lite.conditions import predicates
from opdeps.runtimes.lite.extract.context import LiteContext
from opdeps.runtimes.lite.extract.facts import Flag, Symbol
from opdeps.support.reachability import reachable

_KNOWN_BY_NAME = frozenset({*predicates.MAKERS, *torch_api.RUNS_UNSEEN_OPERATORS})


def is_dead_end(context: LiteContext, decl: Decl) -> bool:
    """Whether it is already plain that `without_dead_ends` will drop the declaration."""
    symbol = context.symbols[decl]
    return decl in context.finished and not (symbol.refs or matters_itself(symbol))


def without_dead_ends(symbols: list[Symbol]) -> list[Symbol]:
    """Drop library code that can lead to no operator, which is most of it."""
    callers: dict[int, list[int]] = defaultdict(list)
    for symbol in symbols:
        for target, _, _ in symbol.refs:
            callers[target].append(symbol.key)
    needed = (symbol.key for symbol in symbols if matters_itself(symbol))
    live = set(reachable(needed, callers.__getitem__))
    kept = [symbol for symbol in symbols if symbol.key in live]
    for symbol in kept:
        symbol.refs = [ref for ref in symbol.refs if ref[0] in live]
    return kept


def matters_itself(symbol: Symbol) -> bool:
    """Whether a symbol must be kept even if it refers to nothing that is kept."""
    flags = symbol.flags
    if symbol.body or flags & (Flag.VIRTUAL | Flag.EXPORTED) or symbol.name in _KNOWN_BY_NAME:
        return True
    if flags & Flag.SYSTEM:
        return False
    if flags & Flag.TORCH and flags & Flag.DEFINED:
        if flags & Flag.DATA:
            return bool(flags & Flag.MUTABLE)
        return bool(flags & Flag.CALLS_POINTER) or not flags & Flag.SHARED
    return True
