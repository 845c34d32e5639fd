"""The extractor: turns one parsed file, and its own headers, into `ir.UnitCode`."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from opdeps.cxx.conditionals import Conditionals
from opdeps.cxx.macros import Macros
from opdeps.cxx.project.layout import is_within
from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import ParsedUnit
from opdeps.cxx.tree.kinds import K
from opdeps.runtimes.executorch.backends.xnnpack import sources
from opdeps.runtimes.executorch.backends.xnnpack.analysis import ir, skipped_code
from opdeps.runtimes.executorch.backends.xnnpack.analysis.statements import Lowering

_SCOPES = (K.NAMESPACE, K.LINKAGE_SPEC, K.UNEXPOSED_DECL)
_CODE = K.FUNCTIONS | K.TEMPLATES | K.RECORDS | {K.VAR}
_FUNCTION_IN_TEXT = re.compile(r"^(\w[^(){};]*?)\b(\w+)\s*\([^(){};]*\)\s*\{", re.MULTILINE)
_UNPLACED = "code for other builds"
_BUILD_SETTINGS = r"XNN_(ARCH|ENABLE|PLATFORM)_\w+"


def extract(unit: ParsedUnit) -> ir.UnitCode:
    return _Extraction(unit).code()


class _Extraction:
    """It lowers all that the source defines, and what that names in XNNPACK's own headers."""

    def __init__(self, unit: ParsedUnit) -> None:
        self._unit = unit
        backend = os.path.join(unit.layout.root, sources.BACKEND)
        folder = backend if is_within(unit.source, backend) else os.path.dirname(unit.source)
        paths = {
            handle: os.path.abspath(clang.file_name(handle))
            for handle in clang.files_of(unit.cursor)
        }
        self._own_paths = {
            handle: path for handle, path in paths.items() if is_within(path, folder)
        }
        self._texts = {
            path: _read(path, os.stat(path).st_mtime_ns) for path in self._own_paths.values()
        }
        self._macros = Macros(self._texts.values(), _BUILD_SETTINGS)
        self._declared: dict[str, list[Cursor]] = defaultdict(list)
        self._add_declarations(unit.cursor)

    def _add_declarations(self, scope: Cursor) -> None:
        for each in clang.children(scope):
            if path := self._own_paths.get(clang.file_and_line(clang.location(each))[0]):
                if each.kind in _SCOPES:
                    self._add_declarations(each)
                else:
                    self._declared[path].append(each)

    def code(self) -> ir.UnitCode:
        source, code = self._unit.source, ir.UnitCode([], {})
        pending = [(source, each) for each in self._declared[source] if _has_code(each)]
        in_headers = defaultdict(list)
        for path, cursors in self._declared.items():
            for each in filter(_has_code, cursors if path != source else ()):
                in_headers[clang.spelling(each)].append((path, each))
        code.definitions += [
            each for path in self._texts for each in self._skipped_definitions(path)
        ]
        unplaced = self._skipped_text(source)
        blob = ir.Definition(
            _UNPLACED, self._unit.layout.display(source), 0, False, self._effects(unplaced)
        )
        named = blob.names_used() | {
            name for each in code.definitions for name in each.names_used()
        }
        pending += [each for name in sorted(named) for each in in_headers.pop(name, ())]
        for path, cursor in pending:
            definition = self._lowered(path, cursor, code)
            code.definitions.append(definition)
            names = definition.names_used()
            pending += [each for name in sorted(names) for each in in_headers.pop(name, ())]
            named |= names
        # Only skipped code can call these, perhaps by a name that a macro puts together.
        unused = {d.name for d in code.definitions if not (d.is_external or d.is_included)} - named
        blob.body += [ir.Mention(name, 0) for name in sorted(unused)]
        code.definitions.append(blob)
        declared = (each for cursors in self._declared.values() for each in cursors)
        records = sorted(
            {clang.spelling(d) for d in declared if d.kind in K.RECORDS and _has_code(d)}
        )
        for node in ir.walk([each.body for each in code.definitions]):
            if isinstance(node, ir.UnseenWrite):
                node.records = records
        return code

    def _lowered(self, path: str, cursor: Cursor, code: ir.UnitCode) -> ir.Definition:
        """It also adds the enums that it uses to the `code`."""
        file = self._unit.layout.display(path)
        lowering = Lowering(cursor, file, self._texts[path], self._macros, is_cxx=self._unit.is_cxx)
        definition = lowering.definition()
        definition.is_included = path != self._unit.source
        if lowering.has_skipped_code:
            definition.body.insert(0, ir.Mention(_UNPLACED, definition.line))
        for enum in lowering.expressions.enums:
            if (name := clang.spelling(enum)) not in code.enums:
                members = (each for each in clang.children(enum) if each.kind == K.ENUMERATOR)
                code.enums[name] = {clang.spelling(m): clang.enumerator_value(m) for m in members}
        return definition

    def _skipped_text(self, path: str) -> str:
        """The code between a file's declarations that a directive left out."""
        spans, text = map(clang.lines_of, self._declared[path]), self._texts[path]
        parsed = {line for first, last in spans for line in range(first, last + 1)}
        return "\n".join(text.skipped(0, text.last_line, parsed).values())

    def _effects(self, skipped: str) -> list[ir.Statement]:
        return skipped_code.effects(f"{skipped}\n{self._macros.bodies_in(skipped)}", 0, ())

    def _skipped_definitions(self, path: str) -> Iterator[ir.Definition]:
        """The functions that another build defines, perhaps in place of one that was parsed."""
        text, file = self._skipped_text(path), self._unit.layout.display(path)
        found = list(_FUNCTION_IN_TEXT.finditer(text))
        for number, match in enumerate(found, start=1):
            body = text[match.end() : found[number].start() if found[number:] else None]
            is_included = path != self._unit.source
            is_external = not (is_included or "static" in match[1].split())
            effects = [*self._effects(body), *([] if is_included else [ir.Mention(_UNPLACED, 0)])]
            yield ir.Definition(
                match[2], file, -number, is_external, effects, is_included=is_included
            )


@cache  # Most units have the same headers.
def _read(path: str, _time_of_change: int) -> Conditionals:
    return Conditionals(Path(path))


def _has_code(declaration: Cursor) -> bool:
    is_defined = declaration.kind == K.VAR or clang.is_definition(declaration)
    return declaration.kind in _CODE and bool(is_defined)
