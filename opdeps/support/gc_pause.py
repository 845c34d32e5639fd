"""Pauses Python's garbage collector during work that leaves no garbage to collect."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """For code that makes many objects and frees few, where scanning them only costs time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def for_one_command() -> None:
    """Switch it off for a process that loads one graph and exits. That saves up to seconds."""
    gc.disable()
    atexit.register(gc.freeze)
