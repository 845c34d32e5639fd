"""Reads a unit's preprocessor lines, without clang, to plan its parse.

No fact about the program comes from here. The scan only finds which heavy PyTorch headers the unit
is sure to include and which macros it sets first, so that they can be precompiled; which headers
are missing; which files, if they appeared, would change what an #include means; and which files
need a unit of their own.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from opdeps.cxx.project.command import Command
from opdeps.cxx.project.heavy_headers import HEAVY_HEADERS
from opdeps.cxx.project.layout import Layout
from opdeps.files.file_names import SOURCE_SUFFIXES
from opdeps.support.reachability import reachable
from opdeps.support.text import from_bytes

_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*([^\n]*)", re.MULTILINE)
_HEADER = re.compile(r'[<"]([^>"]+)[>"]')
_PROBE = re.compile(r'__has_include\s*\(\s*([<"][^>"]+[>"])')
_REGISTRATION = re.compile(
    r"^[^#\n]*\b(?:(?:STABLE_|EXECU)?TORCH_LIBRARY\w*\s*\(|RegisterOperators\b[\s\w]*[({])",
    re.MULTILINE,
)
_INCLUDED_SOURCE = re.compile(
    rb'include\s*"[^"\n]*(?:%s)"' % b"|".join(re.escape(s.encode()) for s in SOURCE_SUFFIXES)
)
_MACRO = re.compile(r"\w*")
_HARMLESS_PRAGMA = re.compile(
    r"once|(GCC|clang) (diagnostic|system_header)|warning|message|omp|unroll|comment"
)


class _Directive(NamedTuple):
    """A preprocessor line. `certain` is false inside braces, and under an #if that may not hold."""

    word: str
    rest: str
    certain: bool


class Macro(NamedTuple):
    """A #define or #undef. `line` is None if the value that later headers see is not known."""

    name: str
    line: str | None


@dataclass
class Scan:
    """What a unit's preprocessor lines show.

    `heavy` maps each of PyTorch's costly headers that it includes to how many `macros` come first.
    `direct` does so for all of PyTorch's headers that the project's own files name.
    """

    macros: list[Macro] = field(default_factory=list)
    missing: list[tuple[str, str]] = field(default_factory=list)  # Header and includer.
    absent: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)  # The source, and the project's headers.
    opaque: bool = False  # Something came up that makes hoisting any later header unsafe.
    direct: dict[str, int] = field(default_factory=dict)
    # For each #include of PyTorch's: a search for the heavy headers in it, and its position.
    torch_includes: list[tuple[Callable[[], list[str]], int]] = field(default_factory=list)

    @cached_property
    def heavy(self) -> dict[str, int]:
        """The heavy headers. They are found on first use, as a cached unit never needs them."""
        return {name: at for within, at in reversed(self.torch_includes) for name in within()}


def _without_comment(match: re.Match[str]) -> str:
    return " " if match[0][0] in "/R" else match[0]


def content_of(path: str) -> bytes:
    """A file's bytes, or none if it cannot be read."""
    try:
        return Path(path).read_bytes() if os.path.isfile(path) else b""
    except OSError:
        return b""  # Clang will report it.


def _code(content: bytes) -> str:
    return _COMMENT_OR_LITERAL.sub(_without_comment, from_bytes(content).replace("\\\n", ""))


def registers_operators(header: str) -> bool:
    """Whether a header seems to register operators, other than in a macro that it defines."""
    content = content_of(header)
    may = b"TORCH_LIBRARY" in content or b"RegisterOperators" in content
    return may and _REGISTRATION.search(_code(content)) is not None


def code_of(path: str) -> str:
    """A file's text without its comments."""
    return _code(content_of(path))


def sure_includes(path: str) -> list[str]:
    """The names that a file includes or imports under no #if."""
    return [
        match[1]
        for word, rest, certain in _directives(_lines(path), frozenset())
        if word in ("include", "import") and certain and (match := _HEADER.match(rest))
    ]


def included_sources(path: str) -> list[str]:
    """The sources that a file is sure to include, as one of a unity build does."""
    written = sure_includes(path) if _INCLUDED_SOURCE.search(content_of(path)) else []
    paths = ((name, os.path.join(os.path.dirname(path), name)) for name in written)
    return [
        os.path.realpath(file)
        for name, file in paths
        if name.endswith(SOURCE_SUFFIXES) and (os.path.isabs(name) or os.path.isfile(file))
    ]


def _lines(path: str) -> list[_Directive]:
    """Each directive, with `certain` false only inside braces."""
    text = code_of(path)
    found, braces, position = [], 0, 0
    for match in _DIRECTIVE.finditer(text):
        code = text[position : match.start()]
        braces, position = braces + code.count("{") - code.count("}"), match.end()
        found.append(_Directive(match[1], match[2].strip(), not braces))
    return found


def _directives(lines: list[_Directive], defined: frozenset[str]) -> list[_Directive]:
    """Mark as uncertain each line under an #if that may not hold. An include guard holds.

    `defined` are the macros that the command line sets.
    """
    words = [(line.word, line.rest) for line in lines]
    guard = next((i for i, (word, _) in enumerate(words) if word != "pragma"), 0)
    is_guarded = (
        [word for word, _ in words[guard : guard + 2]] == ["ifndef", "define"]
        and words[guard][1] == words[guard + 1][1].partition(" ")[0]
        and words[-1][0] == "endif"
    )
    # PyTorch's wheels put every header in `#if usable ... #else #error ... #endif`.
    must_hold = [word for word, _ in words[-3:]] == ["else", "error", "endif"]
    found: list[_Directive] = []
    conditions: list[bool | None] = []  # For each open #if, whether we are in it; None if unknown.
    for index, (word, rest, is_outermost) in enumerate(lines):
        # What looked like a guard may be `#ifndef X`, `#define X`, `#endif`.
        leaves_guard = (is_guarded or must_hold) and len(conditions) == 1
        if leaves_guard and word.startswith(("el", "endif")):
            if index < len(words) - (3 if must_hold else 1):
                found = [directive._replace(certain=False) for directive in found]
                is_guarded = must_hold = False
                conditions[-1] = None
        if word.startswith("if"):
            is_guard = (is_guarded or must_hold) and index == guard
            is_known = word in ("ifdef", "ifndef") and rest in defined
            conditions.append(is_guard or (word == "ifdef" if is_known else None))
        elif word.startswith("el") and conditions:
            conditions[-1] = True if word == "else" and conditions[-1] is False else None
        elif word == "endif" and conditions:
            conditions.pop()
        found.append(_Directive(word, rest, all(conditions) and is_outermost))
    return found


def _defined(options: tuple[str, ...]) -> frozenset[str]:
    last = {_MACRO.findall(word[2:])[0]: word[1] for word in options if word[:2] in ("-D", "-U")}
    return frozenset(name for name, flag in last.items() if flag == "D")


class _Search:
    """One include path. Many units share it, so it remembers where each header was found."""

    def __init__(
        self, folders: tuple[tuple[str, str], ...], defined: frozenset[str], layout: Layout
    ) -> None:
        self.defined = defined
        self._folders = folders
        self._layout = layout
        self.resolve = cache(self._resolve)

    def _resolve(self, written: str, beside: str) -> tuple[str | None, list[str]]:
        """Return the header, and the files that would have been preferred to it."""
        quoted = written[0] == '"'
        places = [beside] if quoted else []
        places += [folder for flag, folder in self._folders if quoted or flag != "-iquote"]
        absent: list[str] = []
        for folder in places:
            path = os.path.normpath(os.path.join(folder, written[1:-1]))
            if os.path.isfile(path):
                return path, absent
            if not os.path.exists(path) and not self._layout.system_folder(path):
                absent.append(path)
        return None, absent


class Scanner:
    """Scans units. It reads each header only once, so make one for each run."""

    def __init__(self, layout: Layout) -> None:
        lines = cache(_lines)
        self._directives = cache(lambda path, defined: _directives(lines(path), defined))
        self._search = cache(partial(_Search, layout=layout))
        self._is_torch = cache(layout.torch_folder)
        self._is_system = cache(layout.system_folder)
        self._heavy_within = cache(self._find_heavy)
        self._sure_includes = cache(self._find_sure_includes)

    def _find_heavy(self, search: _Search, name: str, path: str) -> list[str]:
        """The heavy headers that one of PyTorch's is sure to include, however indirectly.

        PyTorch's own headers may come in any order, so what they define is of no concern.
        """
        within = reachable([(name, path)], lambda header: self._sure_includes(search, header[1]))
        return sorted({name for name, _ in within} & HEAVY_HEADERS.keys())

    def _find_sure_includes(self, search: _Search, path: str) -> set[tuple[str, str]]:
        found = set()
        for word, rest, certain in self._directives(path, search.defined):
            if word == "include" and certain and (match := _HEADER.match(rest)):
                beside = os.path.dirname(path) if rest[0] == '"' else ""
                header = search.resolve(match[0], beside)[0]
                if header and self._is_torch(header):
                    found.add((match[1], header))
        return found

    def scan(self, command: Command) -> Scan:
        """Follow a unit's #includes through the project's own files."""
        scan, seen = Scan(), set[tuple[str, bool]]()
        search = self._search(tuple(command.search_path()), _defined(command.options))

        def read(path: str, reached: bool) -> None:
            if (path, reached) in seen:
                return
            seen.add((path, reached))
            scan.files.add(path)
            for word, rest, certain in self._directives(path, search.defined):
                if word in ("include", "import"):
                    include(rest, path, reached and certain)
                elif word in ("define", "undef"):
                    known = word == "define" and reached and certain
                    line = f"#define {rest}" if known else None
                    scan.macros.append(Macro(_MACRO.findall(rest)[0], line))
                    scan.opaque |= word == "undef" and rest in search.defined
                elif word == "pragma":
                    scan.opaque |= not _HARMLESS_PRAGMA.match(rest)
                elif word in ("if", "elif"):
                    for probe in _PROBE.findall(rest):
                        scan.absent.update(search.resolve(probe, os.path.dirname(path))[1])

        def include(written: str, includer: str, certain: bool) -> None:
            match = _HEADER.match(written)
            if not match:  # A macro names the header.
                scan.opaque = True
                return
            beside = os.path.dirname(includer) if written[0] == '"' else ""
            path, absent = search.resolve(match[0], beside)
            scan.absent.update(absent)
            if path is None:
                scan.missing += [(match[1], includer)] if certain else []
            elif self._is_torch(path):
                if certain and not scan.opaque:
                    within = partial(self._heavy_within, search, match[1], path)
                    scan.torch_includes.append((within, len(scan.macros)))
                    if search.resolve(f"<{match[1]}>", "")[0] == path:
                        scan.direct.setdefault(match[1], len(scan.macros))
            elif not self._is_system(path):
                read(path, certain)

        for header in command.forced:
            include(f'"{header}"', command.source, True)
        if os.path.isfile(command.source):
            read(command.source, True)
        return scan
