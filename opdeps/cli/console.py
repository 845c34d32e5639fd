"""Output and exit codes. Results go to stdout; progress and warnings go to stderr."""

import contextlib
import io
import os
import shutil
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from opdeps.core.diagnostics import Diagnostic, Listener, Severity
from opdeps.support import interrupts
from opdeps.support.errors import OpdepsError, UsageError, system_errors_explained
from opdeps.support.text import printable

if TYPE_CHECKING:
    from opdeps.reports.report import Report

FINDING, CANNOT_RUN = 1, 2
_KILLED, _SIGPIPE = 128, 13  # A shell adds the number of the signal.
_LOG_INTERVAL_SECONDS = 10


def result(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(line))


def set_quiet(level: int) -> None:
    click.get_current_context().meta["quiet"] = level


def _quiet() -> int:
    level: int = click.get_current_context().meta.get("quiet", 0)
    return level


def is_quiet() -> bool:
    return _quiet() > 0


def summary(lines: Iterable[str]) -> None:
    result(() if _quiet() else lines)


def aside(lines: Iterable[str]) -> None:
    """Print to stderr, where it does not mix with the result."""
    for line in lines:
        click.echo(printable(line), err=True)


def show(*diagnostics: Diagnostic) -> None:
    """Print diagnostics. Each -q hides one more severity: first notes, and then warnings."""
    for diagnostic in diagnostics:
        if diagnostic.severity >= min(_quiet(), Severity.ERROR):
            aside([str(diagnostic), *diagnostic.details])


def show_report(report: "Report", form: str) -> None:
    result(report.lines(form))
    show(*report.remarks)


LISTENER = Listener(show)


@contextlib.contextmanager
def listener_with_progress() -> Iterator[Listener]:
    """As LISTENER, which prints diagnostics as they arise, but it shows progress too."""
    with Progress() as progress:

        def on_diagnostic(diagnostic: Diagnostic) -> None:
            progress.clear()
            show(diagnostic)

        yield Listener(on_diagnostic, progress)


@contextlib.contextmanager
def usage_errors(ctx: click.Context | None = None) -> Iterator[None]:
    """Have a mistake in the arguments shown with the command's usage, as click shows its own."""
    try:
        yield
    except UsageError as error:
        if error.option:
            raise click.BadParameter(str(error), ctx, param_hint=error.option) from error
        raise click.UsageError(str(error), ctx) from error


class Command(click.Command):
    """One of opdeps's commands."""

    def invoke(self, ctx: click.Context) -> Any:
        with usage_errors(ctx):
            return super().invoke(ctx)


class Group(click.Group):
    """Lists commands by job, and turns whatever stops one into a line and an exit status."""

    @cached_property
    def _headings(self) -> dict[str, str]:
        return {}

    def add_section(self, heading: str, summaries: dict[click.Command, str]) -> None:
        for command, summary in summaries.items():
            command.short_help = summary
            self.add_command(command)
            self._headings[str(command.name)] = heading

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width, sections = max(map(len, self.commands), default=0), defaultdict(list)
        for name, command in self.commands.items():
            row = name.ljust(width), command.get_short_help_str()
            sections[self._headings.get(name, "Other commands")].append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with _terminable(), system_errors_explained():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            aside([interrupts.MESSAGE])
            ctx.exit(interrupts.STATUS)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # As in `opdeps export | head`.
            ctx.exit(_KILLED + _SIGPIPE)
        except OpdepsError as error:
            aside(f"opdeps: error: {line}" for line in str(error).split("\n"))
            ctx.exit(CANNOT_RUN)


@contextlib.contextmanager
def _terminable() -> Iterator[None]:
    """SIGTERM, with which CI cancels a job, unwinds as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_KILLED + number))
    try:
        with interrupts.unwinding():
            yield
    finally:
        signal.signal(signal.SIGTERM, before)


class Progress:
    """One line that is rewritten on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._is_on_screen = False
        self._last = float("-inf")

    def __call__(self, label: str, done: int, total: int) -> None:
        if _quiet():
            return
        line = printable(f"[{done}/{total}] {label}")
        if self._is_terminal:
            width = shutil.get_terminal_size().columns - 1
            click.echo(f"\r\x1b[K{line[:width]}", err=True, nl=False)
            self._is_on_screen = True
        elif done == total or time.monotonic() - self._last > _LOG_INTERVAL_SECONDS:
            self._last = time.monotonic()
            click.echo(line, err=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        if self._is_on_screen:
            click.echo("\r\x1b[K", err=True, nl=False)
            self._is_on_screen = False
