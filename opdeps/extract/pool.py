"""Worker processes that end with their parent, and that can be killed without ending the run."""

import os
import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext
from multiprocessing.synchronize import RLock
from typing import Any

import pebble

from opdeps.extract import worker
from opdeps.support import signals

_FROM_OUTSIDE = (-signal.SIGTERM, -getattr(signal, "SIGKILL", signal.SIGTERM))


def was_killed(error: BaseException) -> bool:
    """As by the kernel when memory is short. Unlike a crash, that is not the job's doing."""
    is_signal = isinstance(error, pebble.ProcessExpired) and error.exitcode in _FROM_OUTSIDE
    return is_signal or isinstance(error, BrokenExecutor)


class _Context(SpawnContext):
    """Pebble drops its locks before it stops a worker. One that is starting would miss them."""

    def __init__(self) -> None:
        self._locks: list[RLock] = []

    def RLock(self) -> RLock:
        self._locks.append(super().RLock())
        return self._locks[-1]


class Pool:
    """It starts with the first job, and again if it has broken."""

    def __init__(self, workers: int, timeout: float) -> None:
        self._workers, self._timeout = workers, timeout
        self._context = _Context()
        self._pool: pebble.ProcessPool | None = None

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        try:
            if self._pool:
                return self._pool.schedule(function, list(arguments), timeout=self._timeout)
        except RuntimeError:
            self.close()
        worker.prepare_environment()
        if os.name == "posix":  # Starting it lets signals through again, so that is done first.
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
