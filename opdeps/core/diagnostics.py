"""What a command has to say besides its result: notes, warnings, errors and progress."""

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

_Result = TypeVar("_Result")


class Severity(enum.IntEnum):
    """A note needs no action. A warning deserves some, but the result holds.

    Whatever could make a result wrong is an error, or a finding of that result, and never exits 0.
    """

    NOTE = 0
    WARNING = 1
    ERROR = 2

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Diagnostic:
    """One note, warning or error.

    `location` is a file or `file:line`, `remedy` is the next step, and `details` are further lines,
    such as a chain of calls. Each may be empty. `is_about_coverage` marks a warning that some
    sources were left out, or were not parsed as their build compiles them.
    """

    severity: Severity
    message: str
    location: str = ""
    remedy: str = ""
    details: tuple[str, ...] = ()
    is_about_coverage: bool = False

    @property
    def text(self) -> str:
        """The message, followed by the remedy."""
        separator = " " if self.message.endswith(".") else "; "
        return separator.join(filter(None, (self.message, self.remedy)))

    def __str__(self) -> str:
        """One line, as a compiler writes it."""
        return ": ".join(filter(None, (self.location, str(self.severity), self.text)))


def note(message: str, remedy: str = "") -> Diagnostic:
    return Diagnostic(Severity.NOTE, message, remedy=remedy)


def warning(message: str, remedy: str = "") -> Diagnostic:
    return Diagnostic(Severity.WARNING, message, remedy=remedy)


def error(message: str, remedy: str = "") -> Diagnostic:
    return Diagnostic(Severity.ERROR, message, remedy=remedy)


class Listener(NamedTuple):
    """Callbacks for a caller that cannot wait for the command to end.

    `on_progress` is given a label, the steps that are done, and the total.
    """

    on_diagnostic: Callable[[Diagnostic], None] = lambda diagnostic: None
    on_progress: Callable[[str, int, int], None] = lambda label, done, total: None


SILENT = Listener()


class Outcome(NamedTuple, Generic[_Result]):
    """What a command returns."""

    result: _Result
    diagnostics: tuple[Diagnostic, ...]


class Reporter:
    """Collects the diagnostics of one command, and passes each to a listener as it arises."""

    def __init__(self, listener: Listener = SILENT) -> None:
        self.listener = listener
        self._diagnostics: list[Diagnostic] = []

    def report(self, *diagnostics: Diagnostic) -> None:
        for diagnostic in diagnostics:
            self._diagnostics.append(diagnostic)
            self.listener.on_diagnostic(diagnostic)

    def note(self, message: str, remedy: str = "") -> None:
        self.report(note(message, remedy))

    def warn(self, message: str, remedy: str = "") -> None:
        self.report(warning(message, remedy))

    def admits(self, errors: Iterable[Diagnostic], *, allow_incomplete: bool) -> bool:
        """Report the errors, as warnings if the user allows them. Return whether to go on."""
        errors, severity = list(errors), Severity.WARNING if allow_incomplete else Severity.ERROR
        self.report(*(replace(each, severity=severity) for each in errors))
        return allow_incomplete or not errors

    def outcome(self, result: _Result, remarks: Iterable[Diagnostic] = ()) -> Outcome[_Result]:
        """`remarks` belong to the result and are shown with it, so the listener is not told."""
        return Outcome(result, (*self._diagnostics, *remarks))
