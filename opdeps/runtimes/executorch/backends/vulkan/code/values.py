"""What an expression may be worth: a set of possibilities, or None for anything at all.

Note [Objects never change]
An object has the fields that its constructor gave it, so a pointer to it is just that object. That
is sound because the analysis also lists each field that any code may write to afterwards. Where
the code that a program reaches does so, every read of that field gives an unknown value.
"""

import itertools
import operator
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

# A possibility is an integer, a string, a tuple of values for a list, or of a class below.
Value: TypeAlias = frozenset[Hashable] | None

ANY_TEXT = "\0"  # In a string, this stands for a piece that is not known.
LOWEST, HIGHEST = -(1 << 31), (1 << 31) - 1  # Beyond these, platforms differ.
NOTHING: frozenset[Hashable] = frozenset()  # The value of an expression that always throws.
YES, NO, EITHER = frozenset({1}), frozenset({0}), frozenset({0, 1})
_MOST_STRINGS, _MOST_PAIRS = 4096, 256


@dataclass(frozen=True, eq=False, slots=True)
class Instance:
    """An object of one of the backend's classes."""

    fields: dict[str, Value]


@dataclass(eq=False, slots=True)
class ValueRef:
    """The index of one of a graph's values. `contents` has what that may be, for each kind.

    Nothing is known about one that has no contents.
    """

    contents: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class FunctionPointer:
    function: str


@dataclass(frozen=True, slots=True)
class NameInProgram:
    """The name of any one of a program's calls."""


def exactly(possibility: Hashable) -> frozenset[Hashable]:
    return frozenset((possibility,))


def either(first: Value, second: Value) -> Value:
    if first is None or second is None or len(first) + len(second) > _MOST_STRINGS:
        return None
    return first if first is second else first | second


def union(values: Iterable[Value]) -> Value:
    result: Value = NOTHING
    for each in values:
        result = either(result, each)
    return result


def for_each(value: Value, kind: type, result_of: Callable[..., Value]) -> Value:
    """The union of the results for all possibilities. One of another kind gives anything."""
    if value is None:
        return None
    return union(result_of(each) if isinstance(each, kind) else None for each in value)


def truths(value: Value) -> frozenset[Hashable]:
    """Whether a condition can hold, and whether it can fail."""
    return for_each(value, int, lambda number: YES if number else NO) or EITHER


def joined(first: Value, second: Value) -> Value:
    """Two strings, one after the other."""
    starts, ends = (
        {each if isinstance(each, str) else ANY_TEXT for each in value or (None,)}
        for value in (first, second)
    )
    if len(starts) * len(ends) > _MOST_STRINGS:
        ends = {ANY_TEXT}
    return frozenset(start + end for start in starts for end in ends)


def are_same_text(first: Value, second: Value) -> Value:
    def compare(one: Hashable, other: Hashable) -> Value:
        is_known = isinstance(one, str) and isinstance(other, str) and ANY_TEXT not in one + other
        return exactly(int(one == other)) if is_known else EITHER

    return _pairwise(first, second, compare)


def converted(value: Value, low: int, high: int) -> Value:
    """A number that its new type cannot hold becomes unknown."""

    def fits(each: Hashable) -> bool:
        if isinstance(each, int):
            return low <= each <= high
        return isinstance(each, ValueRef) and high == HIGHEST

    return value if value is not None and all(map(fits, value)) else None


def _quotient(left: int, right: int) -> int:
    """C++ rounds towards zero."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_COMPARISONS = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt},
    **{"<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _quotient},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"min": min, "max": max},
    "%": lambda left, right: left - right * _quotient(left, right),
}


def computed(symbol: str, first: Value, second: Value) -> Value:
    """The result of a binary operator on integers."""

    def compare(left: Hashable, right: Hashable) -> Value:
        # An index is not known, but it is above any negative number, which stands for "none".
        if isinstance(left, ValueRef) and isinstance(right, int):
            left = 0 if right < 0 or (right == 0 and symbol in ("<", ">=")) else left
        elif isinstance(right, ValueRef) and isinstance(left, int) and left < 0:
            right = 0
        if not (isinstance(left, int) and isinstance(right, int)):
            return EITHER
        return YES if _COMPARISONS[symbol](left, right) else NO

    def calculate(left: Hashable, right: Hashable) -> Value:
        if not (isinstance(left, int) and isinstance(right, int)) or (symbol in "/%" and not right):
            return None
        return converted(exactly(_ARITHMETIC[symbol](left, right)), LOWEST, HIGHEST)

    if symbol in _COMPARISONS:
        return _pairwise(first, second, compare) or EITHER
    return _pairwise(first, second, calculate) if symbol in _ARITHMETIC else None


def _pairwise(
    first: Value, second: Value, result_of: Callable[[Hashable, Hashable], Value]
) -> Value:
    if first is None or second is None or len(first) * len(second) > _MOST_PAIRS:
        return None
    return union(itertools.starmap(result_of, itertools.product(first, second)))


def item_of(items: Value, index: Value) -> Value:
    """An index that is out of range gives anything."""

    def pick(values: tuple[Value, ...]) -> Value:
        if index is None:
            return union(values) or None
        return for_each(index, int, lambda at: values[at] if 0 <= at < len(values) else None)

    return for_each(items, tuple, pick)
