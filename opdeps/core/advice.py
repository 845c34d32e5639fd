"""What a selection would save if something were left out of it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from opdeps.core.selection import Selection

SizeOf = Callable[[Selection], int]  # The estimated bytes of a build.


class Saving(NamedTuple):
    """What goes with one change. `operators` is None if the change is not about those."""

    bytes: int
    operators: Sequence[str] | None = None

    @classmethod
    def between(cls, whole: Selection, smaller: Selection, size_of: SizeOf) -> "Saving":
        gone = sorted(whole.operators.keys() - smaller.operators.keys())
        return cls(size_of(whole) - size_of(smaller), gone)


Advice = Mapping[str, Mapping[str, Saving]]  # For each kind of change, the saving of each one.
