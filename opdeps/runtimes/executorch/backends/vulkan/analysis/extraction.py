"""The extractor: turns what one parsed file defines, and all that this refers to, into `ir`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import ParsedUnit
from opdeps.cxx.tree.kinds import K
from opdeps.runtimes.executorch.backends.vulkan.analysis import other_builds
from opdeps.runtimes.executorch.backends.vulkan.analysis.definitions import definition_of
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import Unit, UnitCode
from opdeps.runtimes.executorch.backends.vulkan.code import ir

_SCOPES = (K.NAMESPACE, K.LINKAGE_SPEC, K.UNEXPOSED_DECL)


def extract(parsed: ParsedUnit) -> UnitCode:
    unit, code = Unit(parsed), UnitCode({}, [], [])
    outermost = list(_outermost(unit, parsed.cursor))
    other_builds.note_skipped_code(unit, outermost)
    by_name = defaultdict(list)
    for each in (member for cursor in outermost for member in _with_members(cursor)):
        is_here = unit.path_of(each) == unit.source
        by_name[clang.spelling(each)].append(each)
        is_variable = each.kind == K.VAR and clang.is_definition(each)
        if (is_variable and (is_here or _has_call(each))) or _is_free_operator(each):
            unit.at_load.add(unit.key_of(each))
        elif each.kind in K.FUNCTIONS and (is_here or clang.spelling(each) == "operator()"):
            unit.key_of(each)
    if unparsed := other_builds.code_at_load(unit, outermost):
        unit.at_load.add(key := f"code for other builds#{unit.layout.display(unit.source)}")
        code.definitions[key] = unparsed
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


def _is_free_operator(declaration: Cursor) -> bool:
    """Any algorithm, container or stream may call one, with no call that shows it."""
    is_defined = declaration.kind == K.FUNCTION and clang.is_definition(declaration)
    return bool(is_defined and re.match(r"operator\W", clang.spelling(declaration)))


def _has_call(cursor: Cursor) -> bool:
    return cursor.kind == K.CALL or any(map(_has_call, clang.children(cursor)))
