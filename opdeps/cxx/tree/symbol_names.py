"""Finds the functions and variables that code names by their symbols, and not through C++.

The attributes `alias`, `weakref` and `ifunc` do that, as do `asm` labels, `#pragma weak` and
assembly. libclang has only their text. So each is read as a set of words, and a word stands for
every one of the project's declarations that may have it as its symbol. In

    extern "C" { static void* pick() { ... } }
    void run() __attribute__((ifunc("pick")));

`run` has no body, and its word "pick" makes a call of it a call of `pick`. A word of assembly that
no declaration has may still be another unit's symbol, which only the linker can tell.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from opdeps.cxx.tree import clang, project_code
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl, Declarations
from opdeps.cxx.tree.kinds import K
from opdeps.cxx.tree.project_code import ProjectCode
from opdeps.support.text import from_bytes

_ATTRIBUTE = re.compile(r'(?:\(\(|gnu::)(alias|weakref|ifunc)\("([^"]+)"\)')
_WEAK_PRAGMA = re.compile(r'(?:pragma\s+|_Pragma\s*\(\s*")weak\s+(\w+)(?:\s*=\s*(\w+))?')
_ASSEMBLY = re.compile(r'\b_*asm\b[\w ]*\("((?:[^"\\]|\\.)*)"')
_ESCAPE, _WORD = re.compile(r"\\."), re.compile(r"\w+")


class SymbolNames:
    """The project's declarations in one unit, by the names that the linker knows them by."""

    def __init__(
        self, declarations: Declarations, code: ProjectCode, top_level: list[Cursor]
    ) -> None:
        self._declarations, self._code, self._top_level = declarations, code, top_level

    def targets(self, decl: Decl) -> list[Decl]:
        """What a function without a body, or a variable, is another name for."""
        has_attributes = any(map(clang.has_attributes, self._cursors(decl)))
        if not (has_attributes or self._assembly or self._local_labels):
            return []
        own = self._symbol(decl)
        named = self._named([name for _, name in self._attributes(decl)])
        for words in (each for each in self._assembly if own in map(_bare, each)):
            named += self._named_by_assembly(words, decl.cursor)
        if has_attributes:  # The pragma leaves one that is not printed.
            named += self._named(to for name, to in self._weak_pragmas if name == decl.spelling)
        # Through a label, two declarations share a symbol. If both are external, they share a key.
        if own in self._local_labels:
            named += self._named([own])
        return [each for each in dict.fromkeys(named) if each is not decl]

    def is_redirected(self, decl: Decl) -> bool:
        """Whether an attribute makes it stand for another symbol, known to us or not."""
        return bool(self._attributes(decl))

    def is_weak(self, function: Decl) -> bool:
        """Whether it is a weak symbol, so that another unit's definition may be the one to run."""
        cursors = [function.cursor, clang.definition_or_self(function.cursor)]
        if not (attributes := " ".join(filter(None, map(project_code.attributes, cursors)))):
            return False  # Even the pragma leaves one, though it is not printed.
        return "weak" in attributes or function.spelling in dict(self._weak_pragmas)

    def aliases(self) -> list[Decl]:
        """The functions that are defined as other names, for other units to call too."""
        defined = set(self._code.definitions)
        return [f for f in self._code.functions if f not in defined and self.targets(f)]

    def resolvers(self) -> list[Decl]:
        """The functions that an `ifunc` names. The loader runs them."""
        attributes = (each for f in self._code.functions for each in self._attributes(f))
        return self._named([name for attribute, name in attributes if attribute == "ifunc"])

    def in_assembly(self, function: Cursor) -> list[Decl]:
        """What the `asm` statements in a function name."""
        return self._named_by_assembly(_words_of_assembly(function), function)

    def merge_variable_aliases(self) -> None:
        """Make each variable that is another name for one the same declaration as that one."""
        for variable in (each for each in self._code.entities if each.kind == K.VAR):
            cursors = self._cursors(variable)
            if any(map(clang.has_attributes, cursors)) and not any(
                clang.is_valid(clang.initializer(cursor)) for cursor in cursors
            ):
                for target in [each for each in self.targets(variable) if each.kind == K.VAR][:1]:
                    self._declarations.merge(cursors, target)

    def _cursors(self, decl: Decl) -> list[Cursor]:
        return self._code.redeclarations(decl) or [decl.cursor]

    def _symbol(self, decl: Decl) -> str:
        return _bare(clang.mangled_name(self._cursors(decl)[-1]))

    def _attributes(self, decl: Decl) -> list[tuple[str, str]]:
        texts = map(project_code.attributes, self._cursors(decl))
        return [attribute for text in texts for attribute in _ATTRIBUTE.findall(text)]

    def _named(self, words: Iterable[str]) -> list[Decl]:
        return [decl for word in words for decl in self._by_symbol.get(_bare(word), ())]

    def _named_by_assembly(self, words: list[str], at: Cursor) -> list[Decl]:
        undeclared = (word for word in words if _bare(word) not in self._by_symbol)
        return self._named(words) + [self._declarations.assembly_word(w, at) for w in undeclared]

    @cached_property
    def _by_symbol(self) -> dict[str, list[Decl]]:
        found = defaultdict(list)
        for decl in self._code.entities:
            names = {self._symbol(decl)}
            if not clang.is_external(decl.cursor):  # In `extern "C"`, it also has its plain name.
                names.add(decl.spelling)
            for name in set(map(_bare, names)) - {""}:
                found[name].append(decl)
        return found

    @cached_property
    def _local_labels(self) -> set[str]:
        """The symbols that `asm` labels give to declarations without external linkage."""
        local = (decl for decl in self._code.entities if not clang.is_external(decl.cursor))
        return {
            self._symbol(decl)
            for decl in local
            if any("asm(" in project_code.attributes(each) for each in self._cursors(decl))
        }

    @cached_property
    def _assembly(self) -> list[list[str]]:
        """The words of each `asm` outside a function."""
        cursors, found = list(self._top_level), []
        for cursor in cursors:
            if cursor.kind in _HOLD_ASSEMBLY and not self._declarations.locate(cursor)[1]:
                cursors += (inner := clang.children(cursor))
                if not inner and (words := _words_of_assembly(cursor)):
                    found.append(words)
        return found

    @cached_property
    def _weak_pragmas(self) -> list[tuple[str, str]]:
        paths = self._declarations.project_files(self._top_level[0]) if self._top_level else []
        texts = (from_bytes(Path(path).read_bytes()) for path in paths)
        return [pair for text in texts for pair in _WEAK_PRAGMA.findall(text)]


_HOLD_ASSEMBLY = (K.NAMESPACE, K.LINKAGE_SPEC, K.UNEXPOSED_DECL)


def _bare(symbol: str) -> str:
    """Apple's symbols have one more underscore."""
    return symbol.lstrip("_")


def _words_of_assembly(declaration: Cursor) -> list[str]:
    text = " ".join(_ASSEMBLY.findall(clang.pretty_printed(declaration, None)))
    return _WORD.findall(_ESCAPE.sub(" ", text))
