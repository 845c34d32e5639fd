"""Describes estimated sizes. Each is marked as an estimate, and names the build that it is from."""

from collections.abc import Mapping, Sequence
from typing import Any

from opdeps.core.estimator import Estimator, kept_cases
from opdeps.core.growth import Growth
from opdeps.core.parts import BACKEND, DTYPE_CASE, OPERATOR, Part, operator
from opdeps.core.selection import Selection
from opdeps.reports.document import Code, Line
from opdeps.runtimes.runtime import Runtime
from opdeps.support.amount import rounded
from opdeps.support.text import count, first_few, listed

_EXAMPLES = 3
_AND_MORE = " plus what has no figure"
_ALL_DTYPES = "It counts every dtype, since switches are only read in arm64 code."


def of_selection(costs: Estimator, selection: Selection, runtime: Runtime) -> list[str]:
    parts, stock = (
        [*map(operator, selection.operators), *selection.other_parts],
        runtime.stock_build,
    )
    uncounted, size = costs.uncounted(parts), costs.size(selection)
    full = f"{rounded(costs.full_size({*parts, *stock.parts}))} for a full build of {costs.build}"
    text = f"Estimated size: about {rounded(size)}{_AND_MORE if uncounted else ''}"
    if _has_backend(uncounted):
        text = f"Estimated size: not known. What has a figure takes about {rounded(size)}"
    lines = [f"{text}, against {full}.", *map("".join, _uncounted(uncounted))]
    if stock.compression:
        lines += _as_shipped(costs, selection, runtime, "at least" if uncounted else "about")
    if not costs.has_dtypes and kept_cases(selection) is not None:
        lines.append(_ALL_DTYPES)
    return lines


def _as_shipped(costs: Estimator, selection: Selection, runtime: Runtime, about: str) -> list[str]:
    """The compressed size, and the size with all that the stock build adds to the selection.

    A table of the user's own already counts whatever bindings and interfaces their build has.
    """
    stock, size = runtime.stock_build, costs.size(selection)
    compressed = costs.compressed_size(selection, stock.compression)
    lines = [f"Compressed in a package, that is {about} {rounded(compressed)}."]
    if not costs.is_bundled:
        return lines
    interfaces = [each for each in stock.interfaces if each.word not in selection.stated.assumed]
    backends = [
        part
        for part in sorted(stock.parts - selection.kept.keys())
        if part.kind == BACKEND and not runtime.shows_every_backend(selection)
    ]
    added = costs.size(selection, also=backends) - size
    added += stock.bindings_size + sum(each.size for each in interfaces)
    names = listed(["the JNI layer", *map(str, backends), *(each.title for each in interfaces)])
    packed = rounded(compressed + round(added * stock.compression[""]))
    lines.append(
        f"{stock.title} adds {names}: that makes {about} {rounded(size + added)}, or {packed} "
        "compressed."
    )
    if words := ",".join(each.word for each in interfaces):
        lines.append(f"If the app calls no such interface, pass --assume {words}.")
    return lines


def of_growth(growth: Growth) -> list[Line]:
    change = rounded(growth.change, signed=True)
    sizes = f"about {change}, to {rounded(growth.after)}" if growth.change else "no change"
    if growth.uncounted_growth and growth.change > 0 and not _has_backend(growth.uncounted):
        sizes += _AND_MORE
    elif growth.uncounted:
        sizes = "not known"
    lines: list[Line] = [
        [f"Estimated size: {sizes}, going by a build of ", Code(growth.build), "."]
    ]
    return lines + _uncounted(growth.uncounted) + ([] if growth.has_dtypes else [[_ALL_DTYPES]])


def _has_backend(parts: Sequence[Part]) -> bool:
    """One may well be larger than all the rest, so no total means anything without it."""
    return any(part.kind == BACKEND for part in parts)


def _uncounted(parts: Sequence[Part]) -> list[Line]:
    if not parts:
        return []
    parts = sorted(parts, key=lambda part: part.kind == OPERATOR)  # A backend is larger.
    names = [span for part in parts[:_EXAMPLES] for span in (", ", Code(part.name))][1:]
    more = [f" {text}" for text in first_few(parts, shown=_EXAMPLES)[_EXAMPLES:]]
    remedy = [", which that build lacks; ", Code("opdeps costs"), " records your own."]
    return [["There is no figure for ", *names, *more, *remedy]]


def of_versions(
    costs: Estimator, selection: Selection, by_version: Mapping[str, Selection]
) -> list[str]:
    """For a selection that suits any version, a line on what naming each one would save."""
    lines, size = [], costs.size(selection)
    for name, alone in by_version.items():
        # One version's graph may not say which dtypes it needs, so those count as the selection's.
        alone = alone.filled_from(selection)
        gone = [operator(each) for each in selection.operators if each not in alone.operators]
        cases = len(selection.of_kind(DTYPE_CASE)) - len(alone.of_kind(DTYPE_CASE))
        saved = [count(len(gone), "operator")] if gone else []
        saved += [count(cases, "dtype case")] if cases > 0 else []
        if (less := size - costs.size(alone)) > 0:
            saved.append(f"{'at least' if costs.uncounted(gone) else 'about'} {rounded(less)}")
        lines.append(f"  --runtime {name} would save {', '.join(saved) or 'nothing'}")
    return lines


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
        "parts": [
            {**part._asdict(), "bytes": size}
            for part, size in growth.by_part.items()
            if part not in growth.uncounted
        ],
        "uncounted": [part.name for part in growth.uncounted],
    }
