"""Describes estimated sizes. Each is marked as an estimate, and names the build that it is from."""

from collections.abc import Sequence
from typing import Any

from opdeps.estimate.estimator import Estimator, kept_cases
from opdeps.gate.growth import Growth
from opdeps.reports.document import Code, Line
from opdeps.select.listing import Listing
from opdeps.support.amount import rounded

_EXAMPLES = 3
_ALL_DTYPES = "It counts every dtype, since switches are only read in arm64 code."


def of_selection(costs: Estimator, listing: Listing) -> list[str]:
    lines: list[Line] = [
        [
            f"Estimated size: about {rounded(costs.size(listing))}, against "
            f"{rounded(costs.full_size)} for a full build of {costs.build}."
        ],
        *_uncounted(costs.uncounted(listing.reasons)),
    ]
    if not costs.has_dtypes and kept_cases(listing) is not None:
        lines.append([_ALL_DTYPES])
    return ["".join(line) for line in lines]


def of_growth(growth: Growth) -> list[Line]:
    change = rounded(growth.change, signed=True)
    sizes = f"about {change}, to {rounded(growth.after)}" if growth.change else "no change"
    lines: list[Line] = [
        [f"Estimated size: {sizes}, going by a build of ", Code(growth.build), "."]
    ]
    return lines + _uncounted(growth.uncounted) + ([] if growth.has_dtypes else [[_ALL_DTYPES]])


def _uncounted(operators: Sequence[str]) -> list[Line]:
    if not operators:
        return []
    names = [span for name in operators[:_EXAMPLES] for span in (", ", Code(name))][1:]
    more = f" and {len(operators) - _EXAMPLES:,} more" if operators[_EXAMPLES:] else ""
    remedy = [", which that build lacks; ", Code("opdeps costs"), " records your own."]
    return [["The estimate leaves out ", *names, more, *remedy]]


def data(growth: Growth | None) -> dict[str, Any] | None:
    if not growth:
        return None
    return {
        "build": growth.build,
        "old": growth.before,
        "new": growth.after,
        "change": growth.change,
        "dtypes": growth.for_dtypes,
        "causes": growth.by_cause,
        "operators": growth.by_operator,
        "uncounted": growth.uncounted,
    }
