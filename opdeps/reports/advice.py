"""Says what would make a selection smaller."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.advice import Advice
from opdeps.runtimes.lite.closure import Selection
from opdeps.support.amount import rounded

_EXAMPLES, _ROWS = 3, 10


class Saving(NamedTuple):
    """What goes with one change. `operators` is None if it is not about those."""

    bytes: int | None
    operators: Sequence[str] | None = None


def lines(advice: Advice, chosen: Selection) -> list[str]:
    by_root = {name: Saving(advice.bytes.get(name), gone) for name, gone in advice.roots.items()}
    by_option = {
        f"--assume {word}": Saving(advice.bytes.get(word), gone)
        for word, gone in advice.assumptions.items()
    }
    by_option |= {f"--dtypes {words}": Saving(size) for words, size in advice.for_dtypes.items()}
    found = ranking("Without the root", by_root) + ranking("With the option", by_option)
    if unusual := [name for name in chosen.on if not conditions.BY_NAME[name].is_usual]:
        found += ["", "Calls are kept for:"]
        found += [f"  {conditions.BY_NAME[n].meaning}: {chosen.on[n].reason}" for n in unusual]
    return found


def ranking(title: str, savings: Mapping[str, Saving]) -> list[str]:
    """A table of the largest savings. `title` heads the column of their names."""
    rows = [f"{'Saves about':>11}  {'Operators':>9}  {title}"]
    for name, (size, gone) in sorted(savings.items(), key=lambda row: -(row[1].bytes or 0))[:_ROWS]:
        others = [each for each in gone or () if each != name]
        examples = ", ".join(others[:_EXAMPLES] + (["..."] if others[_EXAMPLES:] else []))
        figures = "" if size is None else rounded(size), "" if gone is None else f"{len(gone):,}"
        rows.append(f"{figures[0]:>11}  {figures[1]:>9}  {name}" + (examples and f"  ({examples})"))
    return ["", *rows] if savings else []
