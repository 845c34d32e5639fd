"""Reads a unit's preprocessor lines, without clang, to plan its parse.

No fact about the program comes from here. The scan only finds which heavy PyTorch headers the unit
is sure to include and which macros it sets first, so that they can be precompiled; which headers
are missing; and which files, if they appeared, would change what an #include means.
"""

import os
import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from opdeps import torch_api
from opdeps.paths import Layout
from opdeps.project.command import Command

_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*([^\n]*)", re.MULTILINE)
_HEADER = re.compile(r'[<"]([^>"]+)[>"]')
_PROBE = re.compile(r'__has_include\s*\(\s*([<"][^>"]+[>"])')
_MACRO = re.compile(r"\w*")
_HARMLESS_PRAGMA = re.compile(r"once|(GCC|clang) diagnostic|warning|message|omp|unroll|comment")
_HEAVY = frozenset(header for group in torch_api.HEAVY_HEADERS for header in group)


class _Directive(NamedTuple):
    """`certain` is false under an #if, other than an include guard, or inside braces."""

    word: str
    rest: str
    certain: bool


class Macro(NamedTuple):
    """`line` is None where the macro's value at the heavy header cannot be told."""

    name: str
    line: str | None


@dataclass
class Scan:
    """`heavy` maps a header to how many `macros` come before it."""

    heavy: dict[str, int] = field(default_factory=dict)
    macros: list[Macro] = field(default_factory=list)
    missing: list[tuple[str, str]] = field(default_factory=list)  # Header and includer.
    absent: set[str] = field(default_factory=set)
    opaque: bool = False  # Something came up that makes hoisting any later header unsafe.


def _without_comment(match: re.Match[str]) -> str:
    return " " if match[0][0] in "/R" else match[0]


def _directives(path: str) -> list[_Directive]:
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            text = _COMMENT_OR_LITERAL.sub(_without_comment, file.read().replace("\\\n", ""))
    except OSError:
        return []  # Clang will report it.
    matches = list(_DIRECTIVE.finditer(text))
    words = [(match[1], match[2].strip()) for match in matches]
    guard = next((i for i, (word, _) in enumerate(words) if word != "pragma"), 0)
    is_guarded = (
        [word for word, _ in words[guard : guard + 2]] == ["ifndef", "define"]
        and words[guard][1] == words[guard + 1][1].partition(" ")[0]
        and words[-1][0] == "endif"
    )
    found: list[_Directive] = []
    conditions: list[bool] = []
    braces = position = 0
    for index, (match, (word, rest)) in enumerate(zip(matches, words, strict=True)):
        code = text[position : match.start()]
        braces, position = braces + code.count("{") - code.count("}"), match.end()
        if word.startswith("if"):
            conditions.append(is_guarded and index == guard)
        elif word.startswith("el") and conditions:
            conditions[-1] = False
        elif word == "endif" and conditions and conditions.pop() and index < len(words) - 1:
            # What looked like a guard was `#ifndef X`, `#define X`, `#endif`.
            found = [directive._replace(certain=False) for directive in found]
        found.append(_Directive(word, rest, all(conditions) and not braces))
    return found


class Scanner:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._directives = cache(_directives)
        self._is_file = cache(os.path.isfile)
        self._exists = cache(os.path.exists)

    def scan(self, command: Command) -> Scan:
        scan, seen = Scan(), set[tuple[str, bool]]()
        folders = command.search_path()
        for header in command.forced:
            self._include(f'"{header}"', command.source, True, folders, scan, seen)
        self._file(command.source, True, folders, scan, seen)
        return scan

    def _file(
        self,
        path: str,
        reached: bool,
        folders: list[tuple[str, str]],
        scan: Scan,
        seen: set[tuple[str, bool]],
    ) -> None:
        if (path, reached) in seen or not self._is_file(path):
            return
        is_first = not seen
        seen.add((path, reached))
        # PyTorch's own headers may come in any order, whatever they define.
        ours = is_first or not self._layout.torch_folder(path)
        for word, rest, certain in self._directives(path):
            if word in ("include", "import"):
                self._include(rest, path, reached and certain, folders, scan, seen)
            elif not ours:
                continue
            elif word in ("define", "undef"):
                name = _MACRO.findall(rest)[0]
                known = word == "define" and reached and certain
                scan.macros.append(Macro(name, f"#define {rest}" if known else None))
            elif word == "pragma":
                scan.opaque |= not _HARMLESS_PRAGMA.match(rest)
            elif word in ("if", "elif"):
                for probe in _PROBE.findall(rest):
                    self._resolve(probe, path, folders, scan)

    def _include(
        self,
        written: str,
        includer: str,
        certain: bool,
        folders: list[tuple[str, str]],
        scan: Scan,
        seen: set[tuple[str, bool]],
    ) -> None:
        match = _HEADER.match(written)
        if not match:  # A macro names the header.
            scan.opaque = True
            return
        path = self._resolve(match[0], includer, folders, scan)
        if path is None:
            scan.missing += [(match[1], includer)] if certain else []
        elif match[1] in _HEAVY and self._layout.torch_folder(path):
            if certain and not scan.opaque:
                scan.heavy.setdefault(match[1], len(scan.macros))
        elif not self._layout.system_folder(path):
            # Deep inside PyTorch there is nothing to learn but a heavy header.
            if not self._layout.torch_folder(path) or (certain and not scan.heavy):
                self._file(path, certain, folders, scan, seen)

    def _resolve(
        self, written: str, includer: str, folders: list[tuple[str, str]], scan: Scan
    ) -> str | None:
        quoted = written[0] == '"'
        places = [os.path.dirname(includer)] if quoted else []
        places += [folder for flag, folder in folders if quoted or flag != "-iquote"]
        for folder in places:
            path = os.path.normpath(os.path.join(folder, written[1:-1]))
            if self._is_file(path):
                return path
            if not self._exists(path) and not self._layout.system_folder(path):
                scan.absent.add(path)
        return None
