"""Room for code that nests as deep as the C++ that it follows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def up_to(depth: int) -> Iterator[None]:
    """The limit is put back, since it keeps a deep JSON file from ending the process."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, depth))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
