"""Where a model's work runs, and what has left its delegates since an earlier version."""

import enum
from collections.abc import Mapping
from typing import NamedTuple


class Delegated(NamedTuple):
    """What a model hands to one backend: so many `pieces`, with so many `operations` in all.

    The latter is None if opdeps cannot see into them.
    """

    pieces: int
    operations: int | None = None


class Workload(NamedTuple):
    """A model's work by backend, and its calls of the runtime's CPU `kernels` by operator.

    `kernels` leaves out the operators that no backend would take.
    """

    backends: Mapping[str, Delegated] = {}
    kernels: Mapping[str, int] = {}


class Shift(enum.StrEnum):
    """How a model's use of its delegates has changed. The values are as JSON spells them."""

    LOST = "lost"  # It has no delegate any more.
    TO_CPU = "moved-to-cpu"
    TO_BACKEND = "moved-to-backend"
    MORE_ON_CPU = "more-on-cpu"  # Nothing shows that a delegate did this work before.


class Move(NamedTuple):
    """Work that has left the backends in `sources`, for those in `targets` or for the CPU.

    `kernels` has the operators that are called more often, with their calls before and now.
    """

    shift: Shift
    sources: list[str]
    targets: list[str]
    kernels: dict[str, tuple[int, int]]


def move_between(old: Workload, new: Workload) -> Move | None:
    """None if the model had no delegate, or if they do all that they did and the CPU no more."""
    if not old.backends:
        return None
    calls = {name: (old.kernels.get(name, 0), now) for name, now in sorted(new.kernels.items())}
    more = {name: (before, now) for name, (before, now) in calls.items() if now > before}
    if not new.backends:
        return Move(Shift.LOST, sorted(old.backends), [], more)
    shrunk, grown = _doing_more(old, new), _doing_more(new, old)
    if shrunk and grown:
        return Move(Shift.TO_BACKEND, shrunk, grown, more)
    # An operator that falls out of the middle of a delegate cuts it in two. The conversions at the
    # new ends may then outnumber the operations that have left.
    split = [
        name
        for name, before in old.backends.items()
        if name in new.backends and new.backends[name].pieces > before.pieces
    ]
    if more and (shrunk or split):
        return Move(Shift.TO_CPU, sorted({*shrunk, *split}), [], more)
    if sum(new.kernels.values()) > sum(old.kernels.values()):
        return Move(Shift.MORE_ON_CPU, [], [], more)
    return None


def _doing_more(ours: Workload, theirs: Workload) -> list[str]:
    """The backends that only our side has, or to which it is known to hand more operations."""

    def does_more(name: str) -> bool:
        if name not in theirs.backends:
            return True
        own, other = ours.backends[name].operations, theirs.backends[name].operations
        return own is not None and other is not None and own > other

    return sorted(filter(does_more, ours.backends))
