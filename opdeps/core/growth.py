"""The estimated bytes between two selections, shared out among the causes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opdeps.core import estimator
from opdeps.core.changes import Cause, Changes, wider_dtypes
from opdeps.core.estimator import Estimator, Tally
from opdeps.core.parts import Part, operator
from opdeps.core.selection import Selection


@dataclass(frozen=True)
class Growth:
    """An estimate of two builds' sizes, from the tables of `build`.

    `for_dtypes` is what more dtypes add to the old operators. `by_cause` has what each new
    operator that a cause names adds with all that it brings, and `by_operator` what each adds
    itself, and `by_part` what each other part adds. `by_whole_kind` has the bytes of each kind
    that only the new build keeps whole. In all, shared code counts once.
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
    by_whole_kind: Mapping[str, int]
    uncounted: Sequence[Part]
    uncounted_growth: Sequence[Part]
    has_dtypes: bool

    @property
    def change(self) -> int:
        return self.after - self.before


def can_differ(old: Selection, new: Selection) -> bool:
    """Whether builds of the two may differ in size."""
    first, second = (
        (s.operators.keys(), s.unlisted, s.other_parts.keys(), s.pruned, estimator.kept_cases(s))
        for s in _comparable(old, new)
    )
    return first != second


def _comparable(old: Selection, new: Selection) -> tuple[Selection, Selection]:
    """What one side did not record counts as the other's, or it would show as growth or saving."""
    return old.filled_from(new), new.filled_from(old)


def between(costs: Estimator, old: Selection, new: Selection, changes: Changes) -> Growth:
    has_more_dtypes = changes.added.dtypes or wider_dtypes(old, new)
    old, new = _comparable(old, new)
    old_cases, new_cases = estimator.kept_cases(old), estimator.kept_cases(new)
    old_parts = costs.built_parts(old)
    before = costs.tally(old_parts, old_cases).size
    widened = costs.tally(old_parts, estimator.either(old_cases, new_cases))
    causes = {c.operator: _operators(c) for c in reversed(changes.added.causes) if c.is_new}
    by_cause, by_operator = _shared_out(widened, causes), dict[str, int]()
    tally = widened.copy()
    for name in by_cause:
        by_operator |= _shared_out(tally, {each.name: [each] for each in causes[name]})
        tally.add(causes[name])
    by_part = {part: tally.add([part]) for part in changes.added.parts}
    by_whole_kind = {
        kind: tally.add(part for part in costs.built_parts(new) if part.kind == kind)
        for kind in changes.added.whole_kinds
    }
    added, removed = ([*map(operator, each.operators), *each.parts] for each in changes)
    users = {reason.by for case in changes.added.dtypes for reason in new.kept[case] if reason.by}
    grown = list(dict.fromkeys([*added, *sorted(users)]))
    return Growth(
        costs.build,
        before,
        costs.size(new),
        widened.size - before if has_more_dtypes else 0,
        by_cause,
        by_operator,
        by_part,
        by_whole_kind,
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
