"""Collects the names in a model, each once.

A pickle's memo and a flatbuffer's offsets let a small file repeat a long name any number of times.
"""

from collections.abc import Iterable

from opdeps.core.inputs import Input, Root
from opdeps.core.opname import OpName
from opdeps.support.errors import Malformed

MAX_NAMES = 100_000  # PyTorch has about 3,000 operators.
MAX_NAME_LENGTH = 1024


class Operators:
    """Adds operators to a model, each once, within limits on their number and length."""

    def __init__(self, model: Input) -> None:
        self._model = model
        self._seen: set[tuple[str, str]] = set()

    def add(self, name: object, overload: object = "") -> None:
        if not (isinstance(name, str) and isinstance(overload, str)):
            raise Malformed("an operator's name is not text")
        require_short(len(name) + len(overload), MAX_NAME_LENGTH, "an operator's name")
        if (name, overload) not in self._seen:
            self._seen.add((name, overload))
            require_few(len(self._seen), "operators")
            try:
                parsed = OpName.parse(full_name(name, overload))
            except ValueError as error:
                raise Malformed(f"its operator {error}") from error
            self._model.operators.append(Root(parsed, str(self._model.path)))


def full_name(name: str, overload: str) -> str:
    return f"{name}.{overload}" if overload else name


def require_short(length: int, limit: int, what: str) -> None:
    if length > limit:
        raise Malformed(f"{what} has {length:,} characters, and the limit is {limit:,}")


def require_few(count: int, what: str) -> None:
    if count > MAX_NAMES:
        raise Malformed(f"it has more {what} than the limit of {MAX_NAMES:,}")


def require_listed(used: Iterable[int], count: int, what: str) -> None:
    """Refuse a method whose instructions use an index beyond its list of `count` entries."""
    for index in used:
        if not 0 <= index < count:
            raise Malformed(f"a method calls {what} number {index:,}, and lists only {count:,}")
