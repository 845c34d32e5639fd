"""Says what would make a selection smaller."""

from opdeps.model import conditions
from opdeps.select.advice import Advice
from opdeps.select.selection import Selection

_EXAMPLES = 3


def lines(advice: Advice, chosen: Selection) -> list[str]:
    found = []
    if advice.roots:
        found += ["", "Operators that would go without a root:"]
        found += [
            _row(name, [n for n in gone if n != name], len(gone))
            for name, gone in advice.roots.items()
        ]
    if advice.assumptions:
        found += ["", "Operators that would go with an assumption:"]
        found += [_row(f"--assume {w}", gone, len(gone)) for w, gone in advice.assumptions.items()]
    if unusual := [name for name in chosen.on if not conditions.BY_NAME[name].is_usual]:
        found += ["", "Calls are kept for:"]
        found += [f"  {conditions.BY_NAME[n].meaning}: {chosen.on[n].reason}" for n in unusual]
    return found


def _row(subject: str, names: list[str], total: int) -> str:
    examples = ", ".join(names[:_EXAMPLES] + (["..."] if names[_EXAMPLES:] else []))
    return f"{total:>6,}  {subject}" + (f"  ({examples})" if names else "")
