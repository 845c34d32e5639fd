"""Room for code that nests as deep as the C++ that it follows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def up_to(depth: int) -> Iterator[None]:
    """Raise Python's recursion limit for one block.

    It is put back afterwards, because it keeps a deeply nested JSON file from crashing the process.
    """
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, depth))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
