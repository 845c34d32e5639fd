"""The estimated bytes between two selections, shared out among the causes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opdeps.core import estimator
from opdeps.core.changes import Cause, Changes, wider_dtypes
from opdeps.core.estimator import Estimator, KeptCases, Tally
from opdeps.core.listing import Listing
from opdeps.core.parts import Part, operator


@dataclass(frozen=True)
class Growth:
    """An estimate of two builds' sizes, from the tables of `build`.

    `for_dtypes` is what more dtypes add to the old operators. `by_cause` has what each new
    operator that a cause names adds with all that it brings, and `by_operator` what each adds
    itself, and `by_part` what each backend or kernel library adds. In all, shared code counts once.
    `uncounted` are the changed parts that no table has, and `uncounted_growth` those of them that
    are new or keep more dtypes.
    """

    build: str
    before: int
    after: int
    for_dtypes: int
    by_cause: Mapping[str, int]
    by_operator: Mapping[str, int]
    by_part: Mapping[Part, int]
    uncounted: Sequence[Part]
    uncounted_growth: Sequence[Part]
    has_dtypes: bool

    @property
    def change(self) -> int:
        return self.after - self.before


def _cases(old: Listing, new: Listing) -> tuple[KeptCases, KeptCases]:
    """Dtypes that were not recorded count as today's, or an old saving would hide any growth."""
    return estimator.kept_cases(old if old.has_dtypes else new), estimator.kept_cases(new)


def _parts(listing: Listing, other: Listing) -> set[Part]:
    """Parts that were not recorded count as the other side's, and not as none."""
    return set((other.parts if listing.parts is None else listing.parts) or ())


def can_differ(old: Listing, new: Listing) -> bool:
    old_cases, new_cases = _cases(old, new)
    has_same_operators = old.reasons.keys() == new.reasons.keys() and old.unlisted == new.unlisted
    return not has_same_operators or old_cases != new_cases or _parts(old, new) != _parts(new, old)


def between(costs: Estimator, old: Listing, new: Listing, changes: Changes) -> Growth:
    old_cases, new_cases = _cases(old, new)
    old_parts = [*costs.built_parts(old), *_parts(old, new)]
    before = costs.tally(old_parts, old_cases).size
    widened = costs.tally(old_parts, estimator.either(old_cases, new_cases))
    causes = {c.operator: _operators(c) for c in reversed(changes.added.causes) if c.is_new}
    by_cause, by_operator = _shared_out(widened, causes), dict[str, int]()
    tally = widened.copy()
    for name in by_cause:
        by_operator |= _shared_out(tally, {each.name: [each] for each in causes[name]})
        tally.add(causes[name])
    added, removed = ([*map(operator, each.operators), *each.parts] for each in changes)
    users = (new.dtype_users.get((case.tag, case.dtype), ()) for case in changes.added.dtypes)
    grown = list(dict.fromkeys([*added, *map(operator, filter(None, sorted(set().union(*users))))]))
    return Growth(
        costs.build,
        before,
        costs.size(new, also=_parts(new, old)),
        widened.size - before if changes.added.dtypes or wider_dtypes(old, new) else 0,
        by_cause,
        by_operator,
        {part: tally.add([part]) for part in changes.added.parts},
        costs.uncounted([*grown, *removed]),
        costs.uncounted(grown),
        costs.has_dtypes or old_cases == new_cases is None,
    )


def _operators(cause: Cause) -> list[Part]:
    return [operator(name) for name in (cause.operator, *(hop.callee for hop in cause.brings))]


def _shared_out(start: Tally, additions: Mapping[str, list[Part]]) -> dict[str, int]:
    """The bytes of each addition, if the one that alone would cost most is made first."""
    alone = {name: start.copy().add(operators) for name, operators in additions.items()}
    tally = start.copy()
    return {n: tally.add(additions[n]) for n in sorted(alone, key=lambda n: (-alone[n], n))}
