"""What is known about one parsed file, and what is taken from it."""

import hashlib
import os
import re
from functools import cache
from pathlib import Path

import msgspec

from opdeps.cxx.conditionals import Conditionals, identifiers_in
from opdeps.cxx.macros import Macros
from opdeps.cxx.project.layout import is_within
from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.context import ParsedUnit
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan import sources
from opdeps.runtimes.executorch.backends.vulkan.code import ir
from opdeps.support.reachability import reachable

_FUNCTION_IN_TEXT = re.compile(r"\b(\w+)\s*\([^{};]*\)[\s\w]*\{")
_KEYWORDS = frozenset({"if", "for", "while", "switch", "catch"})
# The bodies of macros that bring no value which is followed: attributes, and Vulkan's formats.
_HARMLESS = re.compile(r"\s*((__attribute__|__declspec)\s*\(.*\)|\[\[.*\]\]|VK_FORMAT_\w+)\s*")


class Definition(msgspec.Struct, array_like=True):
    """A function, with the `writes` that it may make to objects.

    Each write names a field, a class for all its fields, or a function for what that returns a
    reference to. It comes second in a pair. The first is empty, or else names a function or a
    field that only holds a reference: the write takes place if there is one through that.
    """

    function: ir.Function
    writes: list[tuple[str, str]]
    is_users: bool
    fields_used: list[str]


class Registration(msgspec.Struct, array_like=True, frozen=True, order=True):
    operator: str
    function: str
    file: str
    line: int


class UnitCode(msgspec.Struct):
    """`at_load` has the keys of what may run for any program, as a global's initialiser does."""

    definitions: dict[str, Definition] = {}
    registrations: list[Registration] = []
    at_load: list[str] = []


def line_of(cursor: Cursor) -> int:
    return clang.file_and_line(clang.location(cursor))[1]


def qualified_name(declaration: Cursor) -> str:
    """With its class, and with no namespace."""
    owner = clang.parent(declaration)
    is_member = owner.kind in K.RECORDS or owner.kind == K.CLASS_TEMPLATE
    name = clang.spelling(declaration)
    return f"{clang.spelling(owner)}::{name}" if is_member else name


def parameter_name(function: Cursor, position: int) -> str:
    """What stands for a reference parameter among the `writes`."""
    return f"{qualified_name(function)}({position})"


def _identity(declaration: Cursor) -> str:
    """A function's USR would not do: clang 18 lets a `const` on a parameter change it."""
    if declaration.kind not in K.FUNCTIONS or clang.is_instance(declaration):
        return str(clang.usr(declaration))
    scope = clang.parent(declaration)
    signature = clang.type_spelling(clang.type_of(declaration))
    return f"{clang.usr(scope)} {clang.spelling(declaration)} {signature}"


class Unit:
    """Its own files are those of the backend and of the user. Only their code is followed.

    `wanted` collects the declarations that the code so far refers to, by key.
    """

    def __init__(self, parsed: ParsedUnit) -> None:
        self.source, self.layout = parsed.source, parsed.layout
        paths = {h: os.path.abspath(clang.file_name(h)) for h in clang.files_of(parsed.cursor)}
        self._paths = {h: path for h, path in paths.items() if self._is_own_file(path)}
        self.texts = {path: _read(path, os.stat(path).st_mtime_ns) for path in self._paths.values()}
        self.macros = Macros(self.texts.values())
        self.wanted: dict[str, Cursor] = {}
        self.at_load: set[str] = set()
        self.registrations: list[Registration] = []
        self.skipped: dict[str, list[str]] = {}  # By file, the code outside of any declaration.
        self._varying: dict[int, bool] = {}  # By declaration, what `may_vary` gave.

    def _is_own_file(self, path: str) -> bool:
        return f"/{sources.RUNTIME}/" in path or self.is_users_file(path)

    def is_users_file(self, path: str) -> bool:
        is_in_project = is_within(path, self.layout.root) and not self.layout.is_library(path)
        return is_in_project and f"/{sources.RUNTIME}/" not in self.source + path

    def path_of(self, declaration: Cursor) -> str:
        """Nothing unless it is in one of the own files."""
        return self._paths.get(clang.file_and_line(clang.location(declaration))[0], "")

    def is_own_class(self, type_: Type) -> bool:
        return type_.kind == T.RECORD and bool(self.path_of(clang.type_declaration(type_)))

    def key_of(self, declaration: Cursor) -> str:
        """That of a function, a global variable or a class's implicit constructor."""
        defined = clang.definition_or_self(declaration)
        is_private = not clang.is_external(defined) and self.path_of(defined) == self.source
        identity = _identity(defined) + (self.layout.display(self.source) if is_private else "")
        digest = hashlib.sha256(os.fsencode(identity)).hexdigest()[:10]
        self.wanted.setdefault(key := f"{qualified_name(defined)}#{digest}", defined)
        return key

    def varying_macros(self, code: str) -> set[str]:
        """Those in some code that another build may expand to other code."""
        return {name for name in self.macros.varying_in(code) if not self._is_harmless(name)}

    def _is_harmless(self, macro: str) -> bool:
        """Strings are left out of a body, so a blank one only counts beside a harmless one."""
        bodies = [each for each in self.macros.bodies_of(macro) if each.strip()]
        if not bodies:
            return not self.macros.bodies_of(macro)
        return all(map(_HARMLESS.fullmatch, bodies))

    def may_vary(self, cursor: Cursor) -> bool:
        """Whether a declaration or an expression may have another value in another build."""
        if not (path := self.path_of(cursor)):
            return False
        text, (first, last) = self.texts[path], clang.lines_of(cursor)
        if text.is_conditional(first) or text.directives_in(first, last):
            return True
        return bool(self.varying_macros(text.text(first, last))) or self.names_varying(cursor)

    def names_varying(self, cursor: Cursor) -> bool:
        """Whether some code names an enumerator or a global variable that `may_vary`."""
        if cursor.kind == K.DECL_REF:
            target = clang.referenced(cursor)
            is_global = target.kind == K.VAR and clang.has_global_storage(target) == 1
            if is_global or target.kind == K.ENUMERATOR:
                # An enumerator's value depends on those before it.
                declaration = target if is_global else clang.parent(target)
                if declaration.decl not in self._varying:
                    self._varying[declaration.decl] = False  # It may name itself.
                    self._varying[declaration.decl] = self.may_vary(declaration)
                return self._varying[declaration.decl]
        return any(map(self.names_varying, clang.children(cursor)))

    def other_overloads(self, code: str) -> list[str]:
        """The skipped code that defines a function which some code names."""
        names = identifiers_in(code) - _KEYWORDS
        stretches = (each for of_file in self.skipped.values() for each in of_file)
        return [s for s in stretches if not names.isdisjoint(_FUNCTION_IN_TEXT.findall(s))]

    def names_behind(self, code: str) -> set[str]:
        """All that some unparsed code may name, through macros and other unparsed functions."""

        def leads_to(text: str) -> list[str]:
            return [self.macros.bodies_in(text), *self.other_overloads(text)]

        return identifiers_in(" ".join(reachable([code], leads_to)))


@cache  # Most units have the same headers.
def _read(path: str, _time_of_change: int) -> Conditionals:
    return Conditionals(Path(path))
