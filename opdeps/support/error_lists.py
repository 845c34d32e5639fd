"""Keeps a message short when the input can make its list of mistakes any length."""

from collections.abc import Callable, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")

SHOWN = 20


def first_few(items: Sequence[_Item], describe: Callable[[_Item], str] = str) -> list[str]:
    """The first few, and how many more there are. `describe` is only called for those shown."""
    more = [f"and {len(items) - SHOWN:,} more"] if len(items) > SHOWN else []
    return [*map(describe, items[:SHOWN]), *more]


def joined(names: Sequence[str]) -> str:
    """As `first_few`, on one line."""
    return ", ".join(first_few(names))
