"""Output and exit codes. Results go to stdout; progress and warnings go to stderr."""

import contextlib
import io
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

import click

from opdeps.errors import OpdepsError
from opdeps.support.text import count as count
from opdeps.support.text import printable, severity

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


def summary(lines: Iterable[str]) -> None:
    result(() if _quiet() else lines)


def tell(lines: Iterable[str]) -> None:
    for line in lines:
        if severity(line) not in ("note", "warning")[: _quiet()]:
            click.echo(printable(line), err=True)


def warn(message: str) -> None:
    tell([f"warning: {message}"])


def warn_of_sources(message: str) -> None:
    """A report on the sources has to show this too, so it may ask to hold it."""
    held = click.get_current_context().meta.get("held")
    (tell if held is None else held.extend)([f"warning: {message}"])


def hold_warnings_of_sources(lines: list[str]) -> None:
    click.get_current_context().meta["held"] = lines


class Group(click.Group):
    """Turns whatever stops a command into a line and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with _terminable():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            tell(["opdeps: interrupted"])
            ctx.exit(_KILLED + signal.SIGINT)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # As in `opdeps export | head`.
            ctx.exit(_KILLED + _SIGPIPE)
        except OpdepsError as error:
            reason = str(error)
        except OSError as error:
            where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            reason = f"{where}{error.strerror or error}; check paths, permissions and free space"
        except MemoryError:
            reason = "out of memory; free some, or analyse with -j 1"
        tell(f"opdeps: error: {line}" for line in reason.split("\n"))
        ctx.exit(CANNOT_RUN)


@contextlib.contextmanager
def _terminable() -> Iterator[None]:
    """SIGTERM, with which CI cancels a job, unwinds as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_KILLED + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


class Progress:
    """One line that is rewritten on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._last = float("-inf")

    def __call__(self, label: str, done: int, total: int) -> None:
        if _quiet():
            return
        line = printable(f"[{done}/{total}] {label}")
        if self._is_terminal:
            width = shutil.get_terminal_size().columns - 1
            click.echo(f"\r\x1b[K{line[:width]}", err=True, nl=False)
        elif done == total or time.monotonic() - self._last > _LOG_INTERVAL_SECONDS:
            self._last = time.monotonic()
            click.echo(line, err=True)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        if self._is_terminal:
            click.echo("\r\x1b[K", err=True, nl=False)
