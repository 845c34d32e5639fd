"""Lists the project's own functions and variables in a unit, whether or not anything uses them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from opdeps.cxx.tree import clang, hidden
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl, Declarations
from opdeps.cxx.tree.kinds import K

CONTAINERS = K.RECORDS | {K.NAMESPACE, K.LINKAGE_SPEC, K.UNEXPOSED_DECL, K.FRIEND}
_CLEANUP = re.compile(r"(?:\(\(|gnu::)cleanup\(([^()]+)\)")


class ProjectCode:
    """The definitions outside PyTorch's and the system's headers, template instances included."""

    def __init__(self, declarations: Declarations, top_level: list[Cursor]) -> None:
        self._declarations, self._top_level = declarations, top_level

    @cached_property
    def _cursors(self) -> dict[Decl, list[Cursor]]:
        """Every declaration of each function and variable."""
        cursors, found = list(self._top_level), defaultdict(list)
        for cursor in cursors:
            kind = clang.as_variable(cursor).kind
            is_entity = kind in K.FUNCTIONS or kind == K.VAR
            if not (is_entity or kind in CONTAINERS) or self._declarations.locate(cursor)[1]:
                continue
            if not is_entity:
                cursors += clang.children(cursor)
            elif not (decl := self._declarations.of(cursor)).is_dependent:
                found[decl].append(cursor)
        return found

    @property
    def entities(self) -> list[Decl]:
        """Every function and variable, whether defined or only declared."""
        return list(self._cursors)

    @property
    def functions(self) -> list[Decl]:
        return [decl for decl in self._cursors if decl.kind != K.VAR]

    @cached_property
    def definitions(self) -> list[Decl]:
        return [d for d, each in self._cursors.items() if any(map(clang.is_definition, each))]

    def named_in_templates(self) -> Iterator[Decl]:
        """The functions that the project's templates name whatever their arguments."""
        cursors = [(cursor, False) for cursor in self._top_level]
        for cursor, is_in_template in cursors:
            if not is_in_template and self._declarations.locate(cursor)[1]:
                continue
            is_in_template |= cursor.kind in K.TEMPLATES
            if not is_in_template and cursor.kind in K.METHODS:
                is_in_template = self._declarations.of(cursor).is_dependent
            if is_in_template or cursor.kind in CONTAINERS:
                cursors += [(child, is_in_template) for child in clang.children(cursor)]
            if (
                cursor.kind in K.EXPRESSIONS
                and (named := clang.referenced(cursor)).kind in K.FUNCTIONS
            ):
                if not (function := self._declarations.of(named)).is_dependent:
                    yield function

    def redeclarations(self, function: Decl) -> list[Cursor]:
        return self._cursors.get(function, [])

    def free_functions(self, spelling: str) -> list[Decl]:
        return self._free_functions.get(spelling, [])

    @cached_property
    def _free_functions(self) -> dict[str, list[Decl]]:
        by_spelling = defaultdict(list)
        for function in (decl for decl in self._cursors if decl.kind == K.FUNCTION):
            by_spelling[function.spelling].append(function)
        return by_spelling

    def cleanup_functions(self, variable: Cursor) -> list[Decl]:
        """What a `cleanup` attribute may name. libclang only has its text."""
        names = (name.rpartition("::")[2] for name in _CLEANUP.findall(attributes(variable)))
        return [function for name in names for function in self.free_functions(name)]


def attributes(declaration: Cursor) -> str:
    """Text in which all of a declaration's attributes are written out, or "" if it has none."""
    if not clang.has_attributes(declaration):
        return ""
    text = clang.pretty_printed(declaration, None)
    return text if declaration.kind == K.VAR else text.partition("{\n")[0]


def is_used(decl: Decl) -> bool:
    """Whether the compiler found a use of it, however implicit, anywhere in the unit."""
    return hidden.is_used(decl.cursor)
