"""Runs libclang on one file. This runs in a worker process, because libclang can crash or hang."""

import ctypes
import importlib
import os
import re

from opdeps.cxx.facts import Failure, UnitFacts
from opdeps.cxx.project.command import CALL_EXTRACTOR, is_c_source
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.tree import clang
from opdeps.cxx.tree.memo import Memo
from opdeps.support import recursion

_ERROR = 3
_MISSING = re.compile(r"'(.+)' file not found")
_SHOWN_ERRORS = 5


def _included_files(unit: ctypes.c_void_p) -> list[str]:
    handles: list[int] = []
    visitor = clang.InclusionVisitor(lambda file, *_: handles.append(file))
    clang.visit_inclusions(unit, visitor, None)
    return sorted({os.path.abspath(clang.file_name(handle)) for handle in set(handles)})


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


@recursion.up_to(100_000)  # The walk goes as deep as the longest chain of calls.
def read_unit(
    source: str,
    arguments: list[str],
    name: str,
    layout: Layout,
    *,
    walk: bool = True,
    memo: Memo | None = None,
    extractor: str = CALL_EXTRACTOR,
) -> tuple[UnitFacts, list[str]]:
    """Return the unit's facts, as far as it parses, and the files that it read."""
    with clang.parsed(source, arguments, clang.KEEP_GOING) as unit:
        result, failures = UnitFacts(), _failures(unit, source, layout)
        is_cxx = not is_c_source(source, arguments)
        if walk:
            memo = memo if memo and not failures else Memo()  # Errors make code vanish.
            extract = importlib.import_module(extractor).extract
            result = extract(clang.unit_cursor(unit), name, source, layout, is_cxx, memo)
        result.failures = failures
        return result, _included_files(unit)


def precompile(header: str, arguments: list[str], output: str, layout: Layout) -> list[str] | None:
    """Precompile a header. Return the files that it read, or None if it has errors."""
    arguments = [*arguments, "-xc++-header", "-fpch-instantiate-templates"]
    with clang.parsed(header, arguments, clang.FOR_PRECOMPILING) as unit:
        if _failures(unit, header, layout) or clang.save_unit(unit, os.fsencode(output), 0):
            return None
        return _included_files(unit)
