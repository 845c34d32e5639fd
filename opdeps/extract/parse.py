"""Runs libclang on one file. This runs in a worker process, because libclang can crash or hang."""

import ctypes
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from opdeps.errors import OpdepsError, ParserFailed
from opdeps.extract import clang, symbols
from opdeps.extract.memo import Memo
from opdeps.model.facts import Failure, UnitFacts
from opdeps.project.command import is_c_source
from opdeps.project.layout import Layout
from opdeps.support import recursion

_KEEP_GOING = 0x200
_FOR_PRECOMPILING = 0x02 | 0x10
_ERROR = 3
_CRASHED = 2
_QUIET = ("-w", "-Wno-everything", "-ferror-limit=0", "-fno-spell-checking")
_MISSING = re.compile(r"'(.+)' file not found")
_SHOWN_ERRORS = 5


@contextmanager
def _parsed(source: str, arguments: list[str], options: int) -> Iterator[ctypes.c_void_p]:
    # Excluding the precompiled header's declarations is also what lists template instances.
    index, unit = clang.create_index(1, 0), ctypes.c_void_p()
    words = [os.fsencode(word) for word in (*arguments, *_QUIET)]
    array = (ctypes.c_char_p * len(words))(*words)
    try:
        status = clang.parse(
            index, os.fsencode(source), array, len(words), None, 0, options, ctypes.byref(unit)
        )
        if status == _CRASHED:
            raise ParserFailed("libclang crashed on this file")
        if status:
            doubtful = [w for w in arguments if w.startswith(("-std=", "-m", "-x"))]
            raise ParserFailed(
                "libclang could not start on this file; check that it can be read, and that "
                f"clang 18 knows {' '.join(doubtful) or 'its flags'}; a flag after `--` overrides"
            )
        yield unit
    finally:
        if unit:
            clang.dispose_unit(unit)
        clang.dispose_index(index)


def _included_files(unit: ctypes.c_void_p) -> list[str]:
    handles: list[int] = []
    visitor = clang.InclusionVisitor(lambda file, *_: handles.append(file))
    clang.visit_inclusions(unit, visitor, None)
    return sorted({os.path.abspath(clang.file_name(handle)) for handle in set(handles)})


def _failures(unit: ctypes.c_void_p, source: str, layout: Layout) -> list[Failure]:
    found = []
    for index in range(clang.diagnostic_count(unit)):
        diagnostic = clang.diagnostic(unit, index)
        if clang.diagnostic_severity(diagnostic) < _ERROR:
            continue
        file, line = clang.file_and_line(clang.diagnostic_location(diagnostic))
        name = layout.display(os.path.abspath(clang.file_name(file)) if file else source)
        message = clang.diagnostic_text(diagnostic)
        for folder in (*layout.torch, *layout.system, layout.root):
            message = message.replace(folder.rstrip(os.sep) + os.sep, "")
        message = os.fsencode(message).decode(errors="backslashreplace")
        missing = _MISSING.match(message)
        kind, header = ("missing-header", missing[1]) if missing else ("parse-error", "")
        found.append(Failure(kind, name, line if file else 0, message, header))
    # What follows a missing header is only its echo.
    found = list(dict.fromkeys([failure for failure in found if failure.header] or found))
    if len(found) > _SHOWN_ERRORS:
        last = found[_SHOWN_ERRORS]
        message = f"and {len(found) - _SHOWN_ERRORS} more errors, from here on"
        found[_SHOWN_ERRORS:] = [Failure("parse-error", last.file, last.line, message)]
    return found


@recursion.up_to(100_000)  # The walk goes as deep as the longest chain of calls.
def read_unit(
    source: str,
    arguments: list[str],
    name: str,
    layout: Layout,
    *,
    walk: bool = True,
    memo: Memo | None = None,
) -> tuple[UnitFacts, list[str]]:
    """Return the unit's facts, as far as it parses, and the files that it read."""
    with _parsed(source, arguments, _KEEP_GOING) as unit:
        result, failures = UnitFacts(), _failures(unit, source, layout)
        is_cxx = not is_c_source(source, arguments)
        if walk:
            memo = memo if memo and not failures else Memo()  # Errors make code vanish.
            result = symbols.extract(clang.unit_cursor(unit), name, source, layout, is_cxx, memo)
        result.failures = failures
        return result, _included_files(unit)


def precompile(header: str, arguments: list[str], output: str, layout: Layout) -> list[str] | None:
    """Precompile a header. Return the files that it read, or None if it has errors."""
    arguments = [*arguments, "-xc++-header", "-fpch-instantiate-templates"]
    with _parsed(header, arguments, _FOR_PRECOMPILING) as unit:
        if _failures(unit, header, layout) or clang.save_unit(unit, os.fsencode(output), 0):
            return None
        return _included_files(unit)


_PROBE = """
struct From { operator int() const; };
struct To { To(From); };
struct Step { void operator++(); bool operator!=(Step); int operator*(); };
struct Range { Step begin(); Step end(); };
struct Base { Base(); };
int first(), captured(), registered();
template <class T> struct Derived : T { static inline int member = registered(); };
template struct Derived<Base>;
struct Pair {};
template <int> int get(Pair);
namespace std {
template <class> struct tuple_size { static const int value = 1; };
template <decltype(sizeof 0), class> struct tuple_element { using type = int; };
}
void f(Range range) {
  To hidden[] = {From()};
  for (int i : range) { switch (first(); i) {} }
  [n = captured()] {};
  Derived<Base> derived;
  auto [only] = Pair();
}
"""
_PROBE_CALLS = "To::To Step::operator++ Range::end first captured Base::Base registered get"


@cache
def self_check() -> None:
    """Confirm that the hidden calls are found. See `opdeps.extract.hidden`."""
    with tempfile.TemporaryDirectory() as folder:
        source = os.path.join(folder, "probe.cpp")
        with open(source, "w", encoding="utf-8") as file:
            file.write(_PROBE)
        found, _ = read_unit(source, ["-std=c++17"], "probe", Layout(folder))
    names = {symbol.name for symbol in found.symbols}
    if not names.issuperset(_PROBE_CALLS.split()):
        raise OpdepsError(
            "this build of libclang would hide calls from the analysis; "
            "run `pip install --force-reinstall libclang==18.1.1` under a 64-bit Python"
        )
