"""Runs libclang on one file. This runs in a worker process, because libclang can crash or hang."""

import ctypes
import importlib
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from opdeps.cxx.facts import Failure
from opdeps.cxx.project.command import is_c_source
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.tree import clang
from opdeps.cxx.tree.context import ParsedUnit
from opdeps.support import recursion

_ERROR = 3
_MISSING = re.compile(r"'(.+)' file not found")
_SHOWN_ERRORS = 5


def _included_files(unit: ctypes.c_void_p) -> list[str]:
    handles = clang.files_of(clang.unit_cursor(unit))
    return sorted({os.path.abspath(clang.file_name(handle)) for handle in handles})


def _failures(unit: ctypes.c_void_p, source: str, layout: Layout) -> list[Failure]:
    failures = []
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
        failures.append(Failure(kind, name, line if file else 0, message, header))
    # If a header is missing, the other errors only follow from that.
    failures = list(dict.fromkeys([failure for failure in failures if failure.header] or failures))
    if len(failures) > _SHOWN_ERRORS:
        last = failures[_SHOWN_ERRORS]
        message = f"and {len(failures) - _SHOWN_ERRORS} more errors, from here on"
        failures[_SHOWN_ERRORS:] = [Failure("parse-error", last.file, last.line, message)]
    return failures


class Reading(NamedTuple):
    """What an extractor found in a unit, the unit's errors, and the files that clang read."""

    details: Any
    failures: list[Failure]
    files: list[str]


@recursion.up_to(100_000)  # The walk goes as deep as the longest chain of calls.
def read_unit(
    source: str,
    arguments: list[str],
    name: str,
    layout: Layout,
    extractor: str,
    precompiled: tuple[str, Iterable[str]] | None = None,
) -> Reading:
    """Parse a unit, and run the module `extractor` on as much of it as parses."""
    with clang.parsed(source, arguments, clang.KEEP_GOING) as unit:
        failures, is_cxx = _failures(unit, source, layout), not is_c_source(source, arguments)
        parsed = ParsedUnit(
            clang.unit_cursor(unit), name, source, layout, is_cxx, None if failures else precompiled
        )
        details = importlib.import_module(extractor).extract(parsed)
        return Reading(details, failures, _included_files(unit))


def errors_of(source: str, arguments: list[str], layout: Layout) -> list[Failure]:
    """Parse a unit only for its errors, without walking its tree."""
    with clang.parsed(source, arguments, clang.KEEP_GOING) as unit:
        return _failures(unit, source, layout)


def precompile(header: str, arguments: list[str], output: str, layout: Layout) -> list[str] | None:
    """Precompile a header. Return the files that it read, or None if it has errors."""
    arguments = [*arguments, "-xc++-header", "-fpch-instantiate-templates"]
    with clang.parsed(header, arguments, clang.FOR_PRECOMPILING) as unit:
        if _failures(unit, header, layout) or clang.save_unit(unit, os.fsencode(output), 0):
            return None
        return _included_files(unit)
