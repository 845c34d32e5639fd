"""Diagnostics as lines of text that carry their severity, such as `warning: ...`."""

import re
from collections.abc import Callable, Iterable

from opdeps.model.diagnostics import Diagnostic, Listener, Reporter, Severity

Tell = Callable[[Iterable[str]], None]
_SEVERITY = re.compile(r"(?:^|: )(note|warning|error): ")


def severity(line: str) -> str | None:
    match = _SEVERITY.search(line)
    return match[1] if match else None


def as_lines(diagnostics: Iterable[Diagnostic]) -> list[str]:
    return [line for each in diagnostics for line in (str(each), *each.details)]


def as_diagnostic(line: str) -> Diagnostic:
    is_warning = line.startswith("warning: ")
    message = line.removeprefix("warning: " if is_warning else "note: ")
    return Diagnostic(Severity.WARNING if is_warning else Severity.NOTE, message)


def reporter_for(tell: Tell) -> Reporter:
    return Reporter(Listener(lambda diagnostic: tell(as_lines([diagnostic]))))
