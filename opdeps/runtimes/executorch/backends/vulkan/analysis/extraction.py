"""The extractor: turns what one parsed file defines, and all that this refers to, into `ir`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import ParsedUnit
from opdeps.cxx.tree.kinds import K
from opdeps.runtimes.executorch.backends.vulkan import sources
from opdeps.runtimes.executorch.backends.vulkan.analysis import types
from opdeps.runtimes.executorch.backends.vulkan.analysis.definitions import definition_of
from opdeps.runtimes.executorch.backends.vulkan.analysis.statements import Statements
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import Definition, Unit, UnitCode
from opdeps.runtimes.executorch.backends.vulkan.code import ir

_QUOTED_INCLUDE = re.compile(r"#\s*include(?!\s*<)")
_SCOPES = (K.NAMESPACE, K.LINKAGE_SPEC, K.UNEXPOSED_DECL)


def extract(parsed: ParsedUnit) -> UnitCode:
    unit, code = Unit(parsed), UnitCode({}, [], [])
    outermost = list(_outermost(unit, parsed.cursor))
    _note_skipped_code(unit, outermost)
    by_name = defaultdict(list)
    for each in (member for cursor in outermost for member in _with_members(cursor)):
        is_here = unit.path_of(each) == unit.source
        by_name[clang.spelling(each)].append(each)
        is_variable = each.kind == K.VAR and clang.is_definition(each)
        if (is_variable and (is_here or _has_call(each))) or _is_free_comparison(each):
            unit.at_load.add(unit.key_of(each))
        elif each.kind in K.FUNCTIONS and is_here:
            unit.key_of(each)
    if unit.skipped.get(unit.source) or _files_with_skipped_includes(unit):
        unit.at_load.add(key := f"code for other builds#{unit.layout.display(unit.source)}")
        code.definitions[key] = _unparsed(unit)
    done = set[str]()
    while pending := [key for key in (*code.definitions, *unit.wanted) if key not in done]:
        for key in pending:
            done.add(key)
            if definition := code.definitions.get(key) or definition_of(unit, unit.wanted[key]):
                code.definitions[key] = definition
                nodes = ir.walk(definition.function.body)
                for name in (each.name for each in nodes if isinstance(each, ir.ByName)):
                    for each in by_name.pop(name, ()):
                        unit.key_of(each)
    code.registrations, code.at_load = sorted(set(unit.registrations)), sorted(unit.at_load)
    return code


def _outermost(unit: Unit, scope: Cursor) -> Iterator[Cursor]:
    """The declarations in the own files that are not inside a class or a function."""
    for each in filter(unit.path_of, clang.children(scope)):
        yield from _outermost(unit, each) if each.kind in _SCOPES else [each]


def _with_members(declaration: Cursor) -> Iterator[Cursor]:
    if declaration.kind in K.FUNCTIONS or declaration.kind in (K.VAR, K.FUNCTION_TEMPLATE):
        yield declaration
    elif declaration.kind in K.RECORDS or declaration.kind in K.TEMPLATES | {K.FRIEND}:
        yield from (
            each for member in clang.children(declaration) for each in _with_members(member)
        )


def _is_free_comparison(declaration: Cursor) -> bool:
    """Any algorithm or container may call such an operator, with no call that shows it."""
    is_defined = declaration.kind == K.FUNCTION and clang.is_definition(declaration)
    return bool(is_defined and clang.spelling(declaration) in types.COMPARISONS)


def _has_call(cursor: Cursor) -> bool:
    return cursor.kind == K.CALL or any(map(_has_call, clang.children(cursor)))


def _note_skipped_code(unit: Unit, declarations: list[Cursor]) -> None:
    """Find the code that a directive left out, apart from that inside of functions."""
    parsed = defaultdict[str, set[int]](set)
    for each in (inner for cursor in declarations for inner in _parsed_parts(cursor)):
        first, last = clang.lines_of(each)
        parsed[unit.path_of(each)].update(range(first, last + 1))
    for path, text in unit.texts.items():
        unit.skipped[path] = list(text.skipped(0, text.last_line, parsed[path]).values())


def _parsed_parts(declaration: Cursor) -> list[Cursor]:
    members = clang.children(declaration) if declaration.kind in K.RECORDS else []
    return [each for member in members for each in _parsed_parts(member)] or [declaration]


def _files_with_skipped_includes(unit: Unit) -> list[str]:
    """In a unit that can name the backend, such a file may have other definitions of anything."""
    if not any(f"/{sources.RUNTIME}/" in path for path in unit.texts):
        return []
    return [path for path, code in unit.skipped.items() if _QUOTED_INCLUDE.search("\n".join(code))]


def _unparsed(unit: Unit) -> Definition:
    """Another build may run this code at any time."""
    lowering, files = Statements(unit, unit.source), _files_with_skipped_includes(unit)
    body: list[ir.Statement] = [
        *lowering.by_names("\n".join(unit.skipped.get(unit.source, ())), 0),
        *(ir.Undefined(f"what {unit.layout.display(f)} includes under an #if") for f in files),
    ]
    function = ir.Function(unit.layout.display(unit.source), 1, 0, body)
    return Definition(function, sorted(lowering.writes), is_users=False, fields_used=[])
