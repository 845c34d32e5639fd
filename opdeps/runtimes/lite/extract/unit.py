"""Turns a parsed unit into `CallFacts`.

This module chooses the roots: the definitions that the unit contributes to the program. `symbols`
walks from them.
"""

from opdeps.cxx.facts import file_id, split_place
from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import ParsedUnit
from opdeps.cxx.tree.declarations import (
    INITIALIZER,
    Decl,
)
from opdeps.cxx.tree.kinds import K
from opdeps.cxx.tree.project_code import CONTAINERS
from opdeps.runtimes.lite.extract import (
    dead_ends,
    linkage,
    objective_c,
)
from opdeps.runtimes.lite.extract.context import LiteContext
from opdeps.runtimes.lite.extract.facts import CallFacts, Flag, Symbol
from opdeps.runtimes.lite.extract.memo import memo_for_unit
from opdeps.runtimes.lite.extract.symbols import SymbolWalk


def extract(unit: ParsedUnit) -> CallFacts:
    """The symbols of a parsed unit that may lead to an operator."""
    is_runtimes_own = unit.layout.torch_folder(unit.source) is not None
    main_file = file_id(unit.layout.display(unit.source))
    walk = SymbolWalk(LiteContext(unit), main_file, is_runtimes_own, memo_for_unit(unit))
    if not is_runtimes_own:
        walk.context.symbol_names.merge_variable_aliases()
    _visit_roots(walk, walk.context.top_level)
    if not is_runtimes_own:
        _visit_roots_without_syntax(walk)
    kept, files = dead_ends.without_dead_ends(walk.symbols), walk.context.declarations.files
    places = walk.places_in_bodies.union(*map(_places, kept))
    return CallFacts(
        kept, {file: files[file] for file in sorted({split_place(p)[0] for p in places})}
    )


def _places(symbol: Symbol) -> list[int]:
    ways = (way for each in (symbol.guards or {}).values() for way in each)
    return [symbol.place, *(ref[2] for ref in symbol.refs), *(place for _, place in ways)]


def _visit_roots(walk: SymbolWalk, cursors: list[Cursor]) -> None:
    """Visit the definitions among these cursors, and inside them, that the unit is there for."""
    for cursor in cursors:
        kind = cursor.kind
        if kind in K.OBJC_CLASSES:
            _visit_objective_c_class(walk, cursor)
        if kind not in CONTAINERS and kind not in K.FUNCTIONS and kind != K.VAR:
            continue
        place, origin = walk.context.declarations.locate(cursor)
        in_main_file = walk.is_source(place)
        if origin and not in_main_file:
            if kind == K.NAMESPACE and walk.is_runtimes_own and origin == Flag.TORCH:
                _visit_roots(walk, clang.children(cursor))
            elif walk.is_defined_in_torch_header(cursor, origin):
                walk.visit(walk.context.declarations.of(cursor))
        elif kind == K.UNEXPOSED_DECL and clang.spelling(cursor).startswith("["):
            _visit_structured_binding(walk, walk.context.declarations.of(cursor))
        elif kind in CONTAINERS:
            _visit_roots(walk, clang.children(cursor))
            if kind in K.RECORDS and not origin and clang.is_definition(cursor):
                _visit_class(walk, walk.context.declarations.of(cursor))
        elif clang.is_definition(cursor):
            if in_main_file or kind == K.VAR or linkage.is_shared_definition(cursor):
                if not (decl := walk.context.declarations.of(cursor)).is_dependent:
                    walk.visit(decl)


def _visit_roots_without_syntax(walk: SymbolWalk) -> None:
    """Add the project's aliases and resolvers, and what it uses in ways that we cannot see."""
    for alias in walk.context.symbol_names.aliases():
        walk.visit(alias)
    for resolver in walk.context.symbol_names.resolvers():
        walk.visit(resolver).flags |= Flag.LOAD_TIME
    count = len(walk.symbols)
    unexplained = walk.implicit_uses.find(walk.visit)
    for function in unexplained:
        walk.visit(function).flags |= Flag.UNEXPLAINED
    # Of all that was walked only for an explanation, keep what those functions need.
    extra = {symbol.key: symbol for symbol in walk.symbols[count:]}
    del walk.symbols[count:]
    queue = [function.key for function in unexplained]
    for key in queue:
        if symbol := extra.pop(key, None):
            walk.symbols.append(symbol)
            queue += [*(ref[0] for ref in symbol.refs), *walk.overriders.get(key, ())]
            queue += symbol.overrides


def _visit_structured_binding(walk: SymbolWalk, whole: Decl) -> None:
    walk.visit(walk.context.declarations.synthetic(whole, INITIALIZER)).flags |= Flag.LOAD_TIME


def _visit_objective_c_class(walk: SymbolWalk, cursor: Cursor) -> None:
    place, origin = walk.context.declarations.locate(cursor)
    if not origin or walk.is_source(place):
        members = clang.children(cursor)
        _visit_roots(walk, members)  # Plain functions and variables may stand among the methods.
        for member in filter(objective_c.is_entry_point, members):
            walk.visit(walk.context.declarations.of(member))


def _visit_class(walk: SymbolWalk, record: Decl) -> None:
    if record.is_dependent:
        return
    # `struct Op : Registered<Op>` may be all that brings a static initialiser into being.
    for owner in walk.context.records.ancestry(record):
        for member in walk.context.records.static_members(owner) if not owner.origin else ():
            definition = clang.definition(member.cursor)
            if clang.is_valid(definition) and clang.is_valid(clang.initializer(definition)):
                walk.visit(member)
    if linkage.is_exported(clang.definition(record.cursor)):
        walk.export_interface(record)
