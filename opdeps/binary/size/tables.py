"""A binary's bytes as rows that add up to what it ships, alone or against an earlier build."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from opdeps.binary.size.breakdown import Part
from opdeps.binary.size.components import NO_SYMBOL
from opdeps.binary.size.demangle import all_demangled
from opdeps.binary.size.measure import Measured
from opdeps.binary.size.ownership import ALWAYS, REST
from opdeps.support.text import count

SECTION, SYMBOL, OPERATOR = "section", "symbol", "operator"
CAUSE, COMPONENT = "cause", "component"
KINDS = (SECTION, SYMBOL, OPERATOR, CAUSE)  # Those that `rows` makes. `savings` has the components.
OPERATORS = "[operators]"


class Row(NamedTuple):
    """One row of a size table. `base` is its size in the earlier build.

    `is_group` marks a row that is not a single section, symbol, operator or cause. A cause is
    `within` a row of the operator table, and its `parts`, if it has any, add up to it.
    """

    name: str
    bytes: int
    base: int | None = None
    is_group: bool = False
    retained: int | None = None
    shared: int | None = None
    within: str | None = None
    parts: "list[Row] | None" = None


def rows(kind: str, new: Measured | None, old: Measured | None, top: int) -> list[Row] | None:
    """The rows of one kind of table, or None if its sizes are not known.

    It shows the `top` largest or, with `old`, the most changed. A `top` of 0 shows all.
    """
    if kind == SYMBOL and new and not old:
        return _largest_symbols(new, top)
    if kind == CAUSE:
        return _causes(new, old, top)
    sides = [_sizes(kind, each) if each else ({}, {}) for each in (new, old)]
    if sides[0] is None or sides[1] is None:
        return None
    (now, rest), (before, old_rest) = sides[0], sides[1]
    names = [name for name in {*now, *before} if not old or now.get(name) != before.get(name)]
    names.sort(key=lambda name: (-abs(now.get(name, 0) - before.get(name, 0)), name))
    shown = names[: top or None]

    def row(name: str, size: int, base: int, *, is_group: bool) -> Row:
        return Row(name, size, base if old else None, is_group)

    table = [row(n, now.get(n, 0), before.get(n, 0), is_group=n[:1] == "[") for n in shown]
    if others := len({*now, *before}) - len(shown):
        sums = (sum(side.values()) - sum(side.get(n, 0) for n in shown) for side in (now, before))
        table.append(row(_others(others, kind), *sums, is_group=True))
    table += [
        row(n, rest.get(n, 0), old_rest.get(n, 0), is_group=True) for n in {**rest, **old_rest}
    ]
    labels = all_demangled(shown) if kind == SYMBOL else shown
    for index, each in enumerate(table[: len(shown)]):
        if kind == SYMBOL:
            table[index] = each._replace(name=labels[index])
        elif kind == OPERATOR and new and (owners := new.ownership):
            retained, shared = owners.retained[each.name], owners.shared(each.name)
            table[index] = each._replace(retained=retained, shared=shared)
    return table


def _causes(new: Measured | None, old: Measured | None, top: int) -> list[Row] | None:
    """The `top` parts of each of the two rows that are no operator's, and one row for the rest."""
    if any(each and not each.ownership for each in (new, old)):
        return None
    now, before = (b.ownership.breakdown() if b and b.ownership else {} for b in (new, old))
    table = [
        row._replace(within=within)
        for within in (ALWAYS, REST)
        for row in _part_rows(now.get(within, []), before.get(within, []) if old else None, top)
    ]
    size = (new.image.shipped if new else 0) - sum(row.bytes for row in table)
    base = old.image.shipped - sum(row.base or 0 for row in table) if old else None
    return [*table, Row(OPERATORS, size, base, is_group=True)]


def _part_rows(new: Sequence[Part], old: Sequence[Part] | None, top: int) -> list[Row]:
    """The `top` largest parts or, with `old`, the most changed, and a row for the others."""
    now, before, absent = {p.name: p for p in new}, {p.name: p for p in old or ()}, Part("", 0, [])
    pairs = {name: (now.get(name, absent), before.get(name, absent)) for name in {*now, *before}}
    changes = {name: abs(ours.bytes - theirs.bytes) for name, (ours, theirs) in pairs.items()}
    table = []
    for name in sorted(filter(changes.get, pairs), key=lambda n: (-changes[n], n))[: top or None]:
        ours, theirs = pairs.pop(name)
        base, old_parts = (None, None) if old is None else (theirs.bytes, theirs.parts)
        parts = _part_rows(ours.parts, old_parts, top) if ours.parts or old_parts else None
        table.append(Row(name, ours.bytes, base, parts=parts))
    if pairs:
        size, base = (
            sum(part.bytes for part in side) for side in zip(*pairs.values(), strict=True)
        )
        name = _others(len(pairs), "part")
        table.append(Row(name, size, None if old is None else base, is_group=True))
    return table


def _others(number: int, kind: str) -> str:
    return f"[{count(number, f'other {kind}')}]"


def _sizes(kind: str, binary: Measured) -> tuple[Mapping[str, int], Mapping[str, int]] | None:
    """The named rows, and those that are always shown after them."""
    if kind == SECTION:
        return binary.image.sections, {}
    if kind == OPERATOR:
        return (binary.ownership.own, binary.ownership.others) if binary.ownership else None
    sizes, by_name = binary.symbol_sizes(), Counter[str]()
    for index in np.flatnonzero(sizes).tolist():
        by_name[binary.image.symbols.name(index)] += int(sizes[index])
    return by_name, _without_symbol(binary, by_name.total())


def _largest_symbols(binary: Measured, top: int) -> list[Row]:
    """The rows of the `top` largest symbols. Only the names that are shown are read."""
    sizes, symbols = binary.symbol_sizes(), binary.image.symbols
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    shown = order[: top or None]
    table = list(map(Row, all_demangled(map(symbols.name, shown.tolist())), sizes[shown].tolist()))
    if others := len(order) - len(table):
        table.append(Row(_others(others, SYMBOL), int(sizes[order[top:]].sum()), is_group=True))
    rest = _without_symbol(binary, int(sizes.sum()))
    return [*table, *(Row(name, size, is_group=True) for name, size in rest.items())]


def _without_symbol(binary: Measured, named_bytes: int) -> dict[str, int]:
    """The bytes that no symbol covers: those of each kind of GPU program, and then the rest."""
    symbols, sizes = binary.image.symbols, {}
    for each in binary.embedded:
        named = each.bytes_within(symbols.starts, symbols.ends).sum()
        if size := int((each.ends - each.starts).sum() - named):
            sizes[f"[{each.kind}]"] = size
    return sizes | {NO_SYMBOL: binary.image.shipped - named_bytes - sum(sizes.values())}
