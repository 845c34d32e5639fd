"""Describes a new selection: what it has, and what would make it smaller."""

from collections import Counter
from collections.abc import Mapping

from opdeps.core import parts
from opdeps.core.advice import Advice, Saving
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.selection import Selection
from opdeps.runtimes.runtime import Runtime
from opdeps.support.amount import rounded
from opdeps.support.text import count

_EXAMPLES, _ROWS = 3, 10


def summary(runtime: Runtime, graph: OperatorGraph, selection: Selection) -> str:
    """A few words, such as `2 operators and 5 dtype cases, for ExecuTorch 1.4.1`."""
    listed = sum(not name.startswith(runtime.primitive_prefixes) for name in selection.operators)
    operators, version = count(listed, "operator"), f"{runtime.title} {graph.runtime_version}"
    if graph.top.has_dispatcher:
        return (
            f"{operators}, closed for {version}{' and the analysed sources' if graph.user else ''}"
        )
    kinds = Counter(p.kind for p in selection.other_parts if p.kind != parts.KERNEL_LIBRARY)
    others = (count(number, parts.kind_in_words(kind)) for kind, number in kinds.items())
    cases = count(len(selection.of_kind(parts.DTYPE_CASE)), "dtype case")
    return f"{', '.join([operators, *others])} and {cases}, for {version}"


def advice(savings: Advice, graph: OperatorGraph, selection: Selection) -> list[str]:
    """The text of --advice."""
    lines = [line for title, each in savings.items() if each for line in _ranking(title, each)]
    on = selection.conditions or {}
    if unusual := [
        each for each in graph.rules.conditions if each.name in on and not each.is_usual
    ]:
        lines += [
            "",
            "Calls are kept for:",
            *(f"  {c.meaning}: {on[c.name].reason}" for c in unusual),
        ]
    return lines


def _ranking(title: str, savings: Mapping[str, Saving]) -> list[str]:
    """A table of the largest savings. `title` heads the column of their names."""
    rows = ["", f"{'Saves about':>11}  {'Operators':>9}  {title}"]
    for name, (size, gone) in sorted(savings.items(), key=lambda row: -row[1].bytes)[:_ROWS]:
        others = [each for each in gone or () if each != name]
        examples = ", ".join(others[:_EXAMPLES] + (["..."] if others[_EXAMPLES:] else []))
        number = "" if gone is None else f"{len(gone):,}"
        rows.append(f"{rounded(size):>11}  {number:>9}  {name}" + (examples and f"  ({examples})"))
    return rows
