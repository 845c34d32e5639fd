"""What an argument of a call may be, as far as a program shows it."""

from collections.abc import Iterable
from dataclasses import dataclass

from opdeps.core import dtypes

BOOL, LONG, DOUBLE = map(dtypes.ALL.index, ("Bool", "Long", "Double"))


@dataclass(frozen=True)
class Tensor:
    """A tensor in a program, by the number of its dtype."""

    dtype: int
    is_empty: bool = False


@dataclass(frozen=True)
class Scalar:
    """A number in a program. It counts as Bool, Long or Double. `value` is None if not known."""

    dtype: int
    value: int | None = None


@dataclass(frozen=True)
class Items:
    """A list or a pair."""

    items: "tuple[Values, ...]"


@dataclass(frozen=True)
class OfDtypes:
    """An argument of any type, in a program whose tensors have only these dtypes."""

    dtypes: frozenset[int]


# A plain int is an enum or a boolean, and None is an empty optional.
Value = Tensor | Scalar | Items | OfDtypes | int | str | None
Values = frozenset[Value] | None  # All that it may be, or None for anything.


def union(alternatives: Iterable[Values]) -> Values:
    """All the values of several alternatives, or None if one of them may have any value."""
    values: frozenset[Value] = frozenset()
    for each in alternatives:
        if each is None:
            return None
        values |= each
    return values
