"""The code between a unit's declarations that a directive left out, and what it may change."""

import re
from collections import defaultdict
from collections.abc import Iterator

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.kinds import K
from opdeps.runtimes.executorch.backends.vulkan import sources
from opdeps.runtimes.executorch.backends.vulkan.analysis.statements import Statements
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import Definition, Unit
from opdeps.runtimes.executorch.backends.vulkan.code import ir

_QUOTED_INCLUDE = re.compile(r"#\s*include(?!\s*<)")
_TYPE_IN_TEXT = re.compile(
    r"\busing\s+(\w+)\s*=|\btypedef\b[^;]*?(\w+)\s*;|\b(?:struct|class|union)\s+(\w+)[^;(]*\{"
)
_TYPES = K.ALIASES | K.RECORDS | {K.CLASS_TEMPLATE}


def note_skipped_code(unit: Unit, declarations: list[Cursor]) -> None:
    """Fill in the unit's `skipped`, given its outermost declarations."""
    parsed = defaultdict[str, set[int]](set)
    for each in _with_members(declarations):
        if each.kind not in K.RECORDS or not clang.children(each):
            first, last = clang.lines_of(each)
            parsed[unit.path_of(each)].update(range(first, last + 1))
    for path, text in unit.texts.items():
        unit.skipped[path] = list(text.skipped(0, text.last_line, parsed[path]).values())


def _with_members(declarations: list[Cursor]) -> Iterator[Cursor]:
    for each in declarations:
        yield each
        yield from _with_members(clang.children(each) if each.kind in K.RECORDS else [])


def code_at_load(unit: Unit, declarations: list[Cursor]) -> Definition | None:
    """What another build may run at any time. None if the unit is the same in every build."""
    lowering = Statements(unit, unit.source)
    body: list[ir.Statement] = [*lowering.by_names("\n".join(unit.skipped.get(unit.source, ())), 0)]
    if any(f"/{sources.RUNTIME}/" in path for path in unit.texts):  # It can name the backend.
        body += map(ir.Undefined, _beyond_following(unit, declarations))
    function = ir.Function(unit.layout.display(unit.source), 1, 0, body)
    return Definition(function, sorted(lowering.writes), False, []) if body else None


def _beyond_following(unit: Unit, declarations: list[Cursor]) -> Iterator[str]:
    """A phrase for each difference between builds that may change the meaning of any code."""
    for path, code in unit.skipped.items():
        if _QUOTED_INCLUDE.search("\n".join(code)):
            yield f"what {unit.layout.display(path)} includes under an #if"
    skipped = "\n".join(each for code in unit.skipped.values() for each in code)
    declared_again = {"".join(match) for match in _TYPE_IN_TEXT.findall(skipped)}
    for each in filter(unit.path_of, _with_members(declarations)):
        name, written = (
            clang.spelling(each),
            unit.texts[unit.path_of(each)].text(*clang.lines_of(each)),
        )
        if each.kind == K.FIELD:  # What follows its name is not its type.
            written = written.partition(name or ";")[0]
        has_macro = each.kind in K.ALIASES | {K.FIELD} and unit.varying_macros(written)
        if has_macro or (each.kind in _TYPES and name in declared_again):
            yield f"the type of {name} in other builds"
