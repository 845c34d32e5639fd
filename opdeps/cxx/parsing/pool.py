"""Worker processes that end with their parent, and that can be killed without ending the run."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, MutableMapping
from concurrent.futures import BrokenExecutor, Future
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess
from multiprocessing.synchronize import RLock
from types import ModuleType
from typing import Any

import pebble

from opdeps.cxx.parsing import worker
from opdeps.support import signals

_KILLED_EXIT_CODES = (-signal.SIGTERM, -getattr(signal, "SIGKILL", signal.SIGTERM))
_STARTING = threading.Lock()


def was_killed(error: BaseException) -> bool:
    """Whether a worker was killed from outside, as when memory is short, and did not crash."""
    is_signal = isinstance(error, pebble.ProcessExpired) and error.exitcode in _KILLED_EXIT_CODES
    return is_signal or isinstance(error, BrokenExecutor)


class _Worker(SpawnProcess):
    """A process that any Python program can start, and that leaves that program as it was."""

    def start(self) -> None:
        # multiprocessing takes these settings from the parent's globals, and has no arguments for
        # them. It would run the parent's script again, and refuse a parent that is itself a daemon.
        with _STARTING, contextlib.ExitStack() as restore:
            for settings, name, value in (
                (sys.modules, "__main__", ModuleType("__main__")),
                (vars(multiprocessing.current_process())["_config"], "daemon", False),
                *((os.environ, name, value) for name, value in worker.environment().items()),
            ):
                restore.enter_context(_overridden(settings, name, value))
            super().start()


@contextlib.contextmanager
def _overridden(settings: MutableMapping[str, Any], name: str, value: object) -> Iterator[None]:
    before = settings.get(name)
    settings[name] = value
    try:
        yield
    finally:
        if before is None:
            del settings[name]
        else:
            settings[name] = before


class _Context(SpawnContext):
    """Starts `_Worker`s, and keeps the pool's locks alive.

    Pebble drops its locks before it stops a worker. One that is still starting would miss them.
    """

    Process = _Worker

    def __init__(self) -> None:
        self._locks: list[RLock] = []

    def RLock(self) -> RLock:
        self._locks.append(super().RLock())
        return self._locks[-1]


class Pool:
    """A pool of workers. It starts with the first job, and starts again if it has broken."""

    def __init__(self, workers: int, timeout: float) -> None:
        self._workers, self._timeout = workers, timeout
        self._context = _Context()
        self._pool: pebble.ProcessPool | None = None

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        """Run a function in a worker. The future fails if the worker crashes or times out."""
        try:
            if self._pool:
                return self._pool.schedule(function, list(arguments), timeout=self._timeout)
        except RuntimeError:
            self.close()
        if os.name == "posix":  # Starting it lets signals through again, so that is done first.
            with _STARTING, _overridden(os.environ, "PYTHONSAFEPATH", "1"):
                resource_tracker.ensure_running()
        with signals.held():  # A worker that is still starting would answer with a traceback.
            self._pool = pebble.ProcessPool(
                max_workers=self._workers,
                initializer=worker.start,
                context=self._context,
            )
            return self._pool.schedule(function, list(arguments), timeout=self._timeout)

    def close(self) -> None:
        if self._pool:
            with signals.held():
                self._pool.stop()  # type: ignore[no-untyped-call]
                self._pool.join()
                self._pool = None
