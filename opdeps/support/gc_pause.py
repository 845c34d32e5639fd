"""Keeping Python's cycle collector from work that frees nothing."""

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
    """A command builds or loads a graph, and ends. Collecting that would take up to seconds."""
    gc.disable()
    atexit.register(gc.freeze)
