"""The estimated bytes between two selections, shared out among the causes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opdeps.estimate import estimator
from opdeps.estimate.estimator import Estimator, KeptCases, Tally
from opdeps.gate.changes import Cause, Changes
from opdeps.model import dtypes
from opdeps.select.listing import Listing


@dataclass(frozen=True)
class Growth:
    """An estimate of two builds' sizes, from the tables of `build`.

    `for_dtypes` is what more dtypes add to the old operators. `by_cause` has what each new
    operator that a cause names adds with all that it brings, and `by_operator` what each adds
    itself. In both, shared code counts once, for the costliest. `uncounted` are the changed
    operators that no table has.
    """

    build: str
    before: int
    after: int
    for_dtypes: int
    by_cause: Mapping[str, int]
    by_operator: Mapping[str, int]
    uncounted: Sequence[str]
    has_dtypes: bool

    @property
    def change(self) -> int:
        return self.after - self.before


def _cases(old: Listing, new: Listing) -> tuple[KeptCases, KeptCases]:
    """Dtypes that were not recorded count as today's, or an old saving would hide any growth."""
    return estimator.kept_cases(old if old.has_dtypes else new), estimator.kept_cases(new)


def can_differ(old: Listing, new: Listing) -> bool:
    old_cases, new_cases = _cases(old, new)
    has_same_operators = old.reasons.keys() == new.reasons.keys() and old.unlisted == new.unlisted
    return not has_same_operators or old_cases != new_cases


def between(costs: Estimator, old: Listing, new: Listing, changes: Changes) -> Growth:
    old_cases, new_cases = _cases(old, new)
    old_operators = costs.built_operators(old)
    before = costs.tally(old_operators, old_cases).size
    widened = costs.tally(old_operators, estimator.either(old_cases, new_cases))
    causes = {c.operator: _operators(c) for c in reversed(changes.added.causes) if c.is_new}
    by_cause, by_operator = _shared_out(widened, causes), dict[str, int]()
    tally = widened.copy()
    for operator in by_cause:
        by_operator |= _shared_out(tally, {name: [name] for name in causes[operator]})
        tally.add(causes[operator])
    return Growth(
        costs.build,
        before,
        costs.size(new),
        widened.size - before if _has_more_dtypes(old, new, changes) else 0,
        by_cause,
        by_operator,
        costs.uncounted([*changes.added.operators, *changes.removed.operators]),
        costs.has_dtypes or old_cases == new_cases is None,
    )


def _has_more_dtypes(old: Listing, new: Listing, changes: Changes) -> bool:
    """Not so if there are only more tags, for new operators, with the dtypes of all the others."""
    before, now = (
        {name for names in each.kernel_metadata.values() for name in names}
        if each.kernel_metadata
        else set(dtypes.ALL)
        for each in (old, new)
    )
    is_widened = old.dtypes is not None and new.dtypes is None
    return bool(changes.added.dtypes or now - before) or is_widened


def _operators(cause: Cause) -> list[str]:
    return [cause.operator, *(hop.callee for hop in cause.brings)]


def _shared_out(start: Tally, additions: Mapping[str, list[str]]) -> dict[str, int]:
    """The bytes of each addition, if the one that alone would cost most is made first."""
    alone = {name: start.copy().add(operators) for name, operators in additions.items()}
    tally = start.copy()
    return {n: tally.add(additions[n]) for n in sorted(alone, key=lambda n: (-alone[n], n))}
