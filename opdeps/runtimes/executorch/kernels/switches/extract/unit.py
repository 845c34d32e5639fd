"""Turns a parsed unit into `SwitchFacts`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from opdeps.cxx.facts import MANGLED_PREFIXES
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import Context, ParsedUnit
from opdeps.cxx.tree.declarations import ASSEMBLY_WORD, INITIALIZER, Decl
from opdeps.cxx.tree.kinds import K, T
from opdeps.files.file_names import SOURCE_SUFFIXES
from opdeps.runtimes.executorch.kernels.switches.extract import api_names
from opdeps.runtimes.executorch.kernels.switches.extract.bodies import Bodies
from opdeps.runtimes.executorch.kernels.switches.extract.function import FunctionReader, Unit
from opdeps.runtimes.executorch.kernels.switches.extract.success import SuccessReader
from opdeps.runtimes.executorch.kernels.switches.facts import Function, Place, SwitchFacts
from opdeps.runtimes.executorch.kernels.switches.terms import UNLINKED, Terms
from opdeps.support.text import from_bytes

_CODE = K.FUNCTIONS | K.OBJC_METHODS | {K.VAR}
_CONTAINERS = K.RECORDS | K.OBJC_CLASSES | {K.NAMESPACE, K.LINKAGE_SPEC, K.UNEXPOSED_DECL, K.FRIEND}
_COMMENT_OR_MACRO = re.compile(
    r"//.*|/\*(?s:.*?)\*/|^[ \t]*#[ \t]*define(?:.*\\\n)*.*", re.MULTILINE
)
_SWITCH = re.compile(r"\bET_SWITCH_\w+ *\(")
_CONDITIONAL = re.compile(r"\s*#\s*(if|endif)")
_INCLUDE_GUARD = re.compile(r"\A[^#]*#\s*ifndef\s+(\w+)\s+#\s*define\s+\1\b")
_HOLDS_DTYPES = re.compile(r"\b(Tensor|ScalarType|EValue)\b")


def extract(unit: ParsedUnit) -> SwitchFacts:
    """The functions of a parsed unit that may lead to a dtype switch or register a kernel."""
    context = Context(unit)
    context.symbol_names.merge_variable_aliases()
    return _UnitReader(context, unit.layout, unit.source).read(context.top_level)


class _UnitReader:
    """Reads a unit's own functions and, on demand, each other function that those need."""

    def __init__(self, context: Context, layout: Layout, source: str) -> None:
        self._declarations, self._layout, self._source = context.declarations, layout, source
        self._unit = Unit(context, Bodies(context), Terms(), self._number, self._locate)
        self._facts = SwitchFacts(self._unit.terms.items)
        self._decls: list[Decl] = []
        self._numbers: dict[Decl, int] = {}
        self._file_names: dict[int, str] = {}
        self._searched_terms: set[int] = set()

    def read(self, top_level: list[Cursor]) -> SwitchFacts:
        roots = list(dict.fromkeys(self._roots(top_level)))
        self._unit.bodies.explore(roots)
        wanted, done = list(map(self._number, roots)), set()
        for number in wanted:
            if number not in done:
                done.add(number)
                wanted += self._read_function(number)
        for root in map(self._facts.functions.__getitem__, map(self._number, roots)):
            root.is_in_source = True
        self._facts.uncompiled = self._uncompiled()
        self._facts.casts_const_away = self._unit.bodies.any_casts_const_away()
        return self._facts

    def _roots(self, cursors: list[Cursor]) -> Iterator[Decl]:
        """The functions that the unit's own file defines, and all that runs when it is loaded."""
        for cursor in cursors:
            if cursor.kind not in _CONTAINERS and cursor.kind not in _CODE:
                continue
            is_in_source = self._locate(cursor).file.endswith(SOURCE_SUFFIXES)
            is_in_source |= self._locate(cursor).file == self._layout.display(self._source)
            if self._declarations.locate(cursor)[1] and not is_in_source:
                continue
            if cursor.kind in _CONTAINERS:
                yield from self._roots(clang.children(cursor))
            elif clang.is_definition(cursor) and not self._declarations.of(cursor).is_dependent:
                decl = self._declarations.of(cursor)
                if cursor.kind == K.VAR:
                    yield self._declarations.synthetic(decl, INITIALIZER)
                elif is_in_source and not (decl.scope and decl.scope.is_closure):
                    yield decl

    def _locate(self, cursor: Cursor) -> Place:
        file, line = clang.written_at(clang.location(cursor))
        if file not in self._file_names:
            path = os.path.abspath(clang.file_name(file)) if file else ""
            self._file_names[file] = self._layout.display(path) if file else "<built-in>"
        return Place(self._file_names[file], line)

    def _number(self, decl: Decl) -> int:
        if decl not in self._numbers:
            self._numbers[decl] = len(self._decls)
            self._decls.append(decl)
            self._facts.functions.append(Function(decl.name, self._locate(decl.cursor)))
        return self._numbers[decl]

    def _read_function(self, number: int) -> list[int]:
        """Fill in the function's facts. Return the numbers of the functions that those need."""
        decl, function = self._decls[number], self._facts.functions[number]
        if decl.kind == ASSEMBLY_WORD:  # Only a C function can be found by its symbol.
            function.key = decl.name.lstrip("_")
            function.may_be_missed = decl.name.startswith(MANGLED_PREFIXES)
            return []
        types = clang.parameter_types(decl.cursor) if decl.kind in K.FUNCTIONS else []
        if decl.kind in K.FUNCTIONS and clang.is_external(decl.cursor):
            # Overloads may share a key. A mangled name would differ between standard libraries.
            function.key = "" if decl.is_lambda else f"{decl.name}/{len(types)}"
        spellings = list(map(clang.type_spelling, types))
        function.takes_context = api_names.CONTEXT_TYPE in "".join(spellings[:1])
        function.pointers = [at for at, type_ in enumerate(types) if type_.kind == T.POINTER]
        function.runs_at_load = decl.kind == INITIALIZER
        if not (body := self._unit.bodies.of(decl)):
            takes_dtypes = any(map(_HOLDS_DTYPES.search, spellings))
            function.may_be_missed = takes_dtypes and not (
                decl.origin or clang.is_pure(decl.cursor)
            )
            return []
        if decl.name == api_names.CHECK or decl.name in api_names.REGISTERING:
            return []
        if decl not in self._unit.bodies.explored:
            self._unit.bodies.explore([decl])
        reader = FunctionReader(self._unit, body).read_function()
        on_success = SuccessReader(self._unit, body).read_function()
        function.succeeds, function.result_on_success = on_success.returned, on_success.result
        function.is_defined, function.place = True, self._locate(body.definition.cursor)
        function.is_weak = self._unit.bodies.is_weak(decl)
        function.parameters = list(map(clang.spelling, body.parameters()))
        function.on_exit, function.result = reader.on_exit, reader.result
        function.written = reader.written
        function.switches, function.calls = reader.switches, list(dict.fromkeys(reader.calls))
        self._facts.registrations += reader.registrations
        used = [*function.on_exit, function.result, function.succeeds, function.result_on_success]
        used += function.written.values()
        used += [term for s in function.switches for term in (s.tag, s.dtype, s.guard)]
        used += [term for call in function.calls for term in (call.guard, *call.arguments)]
        registered = [number for each in reader.registrations for number in each.functions]
        return [*(call.callee for call in function.calls), *registered, *self._named_in(used)]

    def _named_in(self, terms: list[int]) -> Iterator[int]:
        for index in terms:
            if index not in self._searched_terms:
                self._searched_terms.add(index)
                term = self._facts.terms[index]
                terms += term.parts
                if term.operation in UNLINKED and isinstance(term.detail, int):
                    yield term.detail

    def _uncompiled(self) -> list[Place]:
        """The switches in the text that were not met, such as those under another #if.

        A header's functions may be unused, so there only the switches under an #if count.
        """
        cursors = (decl.cursor for decl in self._decls)
        own = (cursor for cursor in cursors if not self._declarations.locate(cursor)[1])
        files = {clang.written_at(clang.location(cursor))[0] for cursor in own}
        written = set()
        for path in {self._source, *(os.path.abspath(clang.file_name(f)) for f in files if f)}:
            lines = _switch_lines(Path(path), only_conditional=path != self._source)
            written |= {Place(self._layout.display(path), line) for line in lines}
        met = {switch.place for function in self._facts.functions for switch in function.switches}
        return sorted(written - met)


def _switch_lines(file: Path, *, only_conditional: bool) -> Iterator[int]:
    """The numbers of the lines that have a switch. An include guard is no condition."""
    text = from_bytes(file.read_bytes())
    depth = -1 if _INCLUDE_GUARD.search(text) else 0
    code = _COMMENT_OR_MACRO.sub(lambda match: "\n" * match[0].count("\n"), text)
    for number, line in enumerate(code.split("\n"), 1):
        if directive := _CONDITIONAL.match(line):
            depth += -1 if directive[1] == "endif" else 1
        elif _SWITCH.search(line) and (depth > 0 or not only_conditional):
            yield number
