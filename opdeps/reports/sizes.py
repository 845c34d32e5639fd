"""Describes binaries' sizes, and what about them should worry the user."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from opdeps.binary.size import tables
from opdeps.binary.size.measure import Measured
from opdeps.binary.size.savings import Savings
from opdeps.binary.size.tables import Row
from opdeps.core import reach
from opdeps.core.diagnostics import Diagnostic, note, warning
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.selection import Selection
from opdeps.reports import components
from opdeps.reports.document import Block, Code, Heading, Paragraph, Table
from opdeps.support.errors import OpdepsError
from opdeps.support.text import count, some_of

_LONGEST_NAME = 120
_SHOWN_NAMES = 5
_SHOWN_PARTS, _LEAST_SHARE_WITH_PARTS = 3, 0.05


class Entry(NamedTuple):
    """One library, in either build or both, and its tables by kind.

    `savings` has the components of the new build and of the old, if they are known for each.
    """

    new: Measured | None
    old: Measured | None
    tables: Mapping[str, list[Row]]
    savings: tuple[Savings | None, Savings | None] | None = None
    top: int = 0

    @property
    def either(self) -> Measured:
        found = self.new or self.old
        assert found
        return found


def _file_key(binary: Measured) -> tuple[str, str]:
    return binary.found.abi, PurePosixPath(binary.found.member).name


def _keyed(
    binaries: list[Measured], repeated: set[tuple[str, str]]
) -> dict[tuple[str, str], Measured]:
    """Each library by its ABI and its file's name, or its path where that name is `repeated`.

    The path leaves out the folders that all are in, which an .ipa has and its .app does not.
    """
    members = [each.found.member.lstrip("/") for each in binaries]
    top = posixpath.commonpath(members or [""]) + "/"
    keyed = {}
    for each in binaries:
        abi, name = key = _file_key(each)
        keyed[abi, each.found.member.removeprefix(top) if key in repeated else name] = each
    return keyed


def entries(
    new: list[Measured],
    old: list[Measured] | None,
    kinds: Sequence[str],
    top: int,
    savings_of: Callable[[Measured], Savings | None] = lambda _: None,
) -> list[Entry]:
    uses = Counter(map(_file_key, new)) | Counter(map(_file_key, old or []))
    repeated = {key for key, number in uses.items() if number > 1}
    now, before = _keyed(new, repeated), _keyed(old or [], repeated)
    if old and not now.keys() & before.keys():
        if len(new) > 1 or len(old) > 1:
            raise OpdepsError(
                f"{new[0].path} and {old[0].path} have no library and ABI in common; "
                "give --base an earlier build of the same thing"
            )
        before = dict.fromkeys(now, old[0])
    found = []
    for key in sorted(now.keys() | before.keys()):
        ours, theirs = now.get(key), before.get(key)
        rows = {
            kind: tables.rows(kind, ours, theirs, top) for kind in kinds if kind in tables.KINDS
        }
        sides = savings_of(ours) if ours else None, savings_of(theirs) if theirs else None
        is_known = bool(sides[0]) == bool(ours) and bool(sides[1]) == bool(theirs)
        is_known &= tables.COMPONENT in kinds
        shown = {kind: each for kind, each in rows.items() if each}
        found.append(Entry(ours, theirs, shown, sides if is_known else None, top))
    return found


def _sum(binaries: Sequence[Measured | None]) -> tuple[int, int, int]:
    """Shipped, compressed and stored bytes."""
    there = [each for each in binaries if each]
    stored = sum(each.found.stored for each in there)
    return sum(b.image.shipped for b in there), sum(b.compressed for b in there), stored


def _by_abi(found: list[Entry]) -> dict[str, list[Entry]]:
    abis = sorted({entry.either.found.abi for entry in found})
    return {abi: [entry for entry in found if entry.either.found.abi == abi] for abi in abis}


def _figures(group: list[Entry], *, is_diff: bool) -> list[str]:
    now, before = _sum([e.new for e in group]), _sum([e.old for e in group])
    changes = [f" ({a - b:+,})" if is_diff else "" for a, b in zip(now, before, strict=True)]
    return [f"{size:,}{change}" for size, change in zip(now, changes, strict=True)]


def blocks(found: list[Entry], *, is_diff: bool) -> list[Block]:
    parts: list[Block] = []
    if found[0].either.found.member:
        rows = []
        for abi, group in _by_abi(found).items():
            rows += [[*_figures([e], is_diff=is_diff), Code(e.either.found.member)] for e in group]
            rows.append([*_figures(group, is_diff=is_diff), Code(f"[all for {abi}]")])
        parts.append(Heading([Code(found[0].either.path)]))
        parts.append(Table(["Shipped", "Compressed", "In the package", "Library"], rows))
    for entry in found:
        binary = entry.either
        shipped, compressed, _ = _figures([entry], is_diff=is_diff)
        kind = f"{binary.image.format}, {binary.image.arch}"
        what = "shipped" if binary.image.is_linked else "of code and data"
        state = "" if entry.new else " It is only in the base."
        if entry.new and not binary.found.member:
            state = f" The file has {binary.found.file_bytes:,}."
        about = "about " if binary.is_estimate else ""
        parts.append(Heading([Code(binary.name), f" ({kind})"]))
        parts.append(
            Paragraph([[f"{shipped} bytes {what}, {about}{compressed} compressed.{state}"]])
        )
        if entry.savings:
            parts += components.blocks(*entry.savings, is_diff=is_diff)
        for table, rows_of_table in entry.tables.items():
            is_causes = table == tables.CAUSE
            parts.append(_causes(rows_of_table) if is_causes else _table(table, rows_of_table))
    return parts


def _total(name: str, rows: list[Row]) -> Row:
    base = None if rows[0].base is None else sum(row.base or 0 for row in rows)
    return Row(name, sum(row.bytes for row in rows), base, is_group=True)


def _numbers(row: Row, total: Row) -> list[str]:
    """A row's bytes, and its change or else its share."""
    if row.base is None:
        return [f"{row.bytes:,}", f"{row.bytes / (total.bytes or 1):.1%}"]
    return [f"{row.bytes:,}", f"{row.bytes - row.base:+,}"]


def _shortened(name: str) -> Code:
    return Code(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "...")


def _causes(rows: list[Row]) -> Table:
    """Each row of the operator table, then its causes, and under a large cause its main parts."""
    total = _total("[total]", rows)
    moved = sum(abs(row.bytes - (row.base or 0)) for row in rows if row.within)
    lines = []
    for within, group in groupby(rows, lambda row: row.within):
        causes = list(group)
        lines.append((0, _total(within or causes[0].name, causes)))
        for cause in causes if within else ():
            lines.append((1, cause))
            parts = [part for part in cause.parts or () if not part.is_group]
            if abs(cause.bytes - (cause.base or 0)) >= _LEAST_SHARE_WITH_PARTS * moved:
                lines += [(2, part) for part in parts[:_SHOWN_PARTS]]
    cells = [
        [*_numbers(row, total), _shortened(". " * depth + row.name)]
        for depth, row in [*lines, (0, total)]
    ]
    return Table(["Bytes", "Share" if total.base is None else "Change", "Cause"], cells)


def _table(kind: str, rows: list[Row]) -> Table:
    total, cells = _total("[total]", rows), []
    for row in [*rows, total]:
        extra_sizes = (row.retained, row.shared) if kind == tables.OPERATOR else ()
        more = ["" if size is None else f"{size:,}" for size in extra_sizes]
        cells.append([*_numbers(row, total), *more, _shortened(row.name)])
    second = "Share" if total.base is None else "Change"
    if kind == tables.OPERATOR:
        return Table(["Own bytes", second, "With its needs", "Shared", "Operator"], cells)
    return Table(["Bytes", second, kind.capitalize()], cells)


def data(found: list[Entry], *, is_diff: bool) -> dict[str, Any]:
    def figures(group: list[Entry]) -> dict[str, Any]:
        keys = ("shipped", "compressed", "stored")[: 3 if group[0].either.found.member else 2]
        now, before = (
            dict(zip(keys, _sum(side), strict=False))
            for side in ([e.new for e in group], [e.old for e in group])
        )
        return now | ({"base": before} if is_diff else {})

    def describe(entry: Entry) -> dict[str, Any]:
        binary = entry.either
        return {
            "name": binary.name,
            "format": binary.image.format,
            "abi": binary.found.abi,
            "build_id": binary.image.build_id or None,
            "symbols_from": list(map(str, binary.found.symbols_from)),
            "file_bytes": entry.new and entry.new.found.file_bytes,
            **figures([entry]),
            "compressed_is_estimate": binary.is_estimate,
            **(
                components.data(*entry.savings, entry.top, is_diff=is_diff) if entry.savings else {}
            ),
            **{f"{kind}s": list(map(_row_data, rows)) for kind, rows in entry.tables.items()},
        }

    abis = {abi: figures(group) for abi, group in _by_abi(found).items()}
    return {"abis": abis, "binaries": list(map(describe, found))}


def _row_data(row: Row) -> dict[str, Any]:
    fields = row._asdict() | {"parts": [_row_data(part) for part in row.parts or ()] or None}
    return {key: value for key, value in fields.items() if value is not None}


def still_stripped(binaries: Sequence[Measured]) -> Iterator[Diagnostic]:
    """A note on the binaries that none of the given symbols were for."""
    stripped = (each for each in binaries if each.image.is_stripped and not each.symbols_applied)
    if names := [f"{each.name} ({each.found.abi})" for each in stripped]:
        yield note(
            f"no symbols were given for {some_of(names, _SHOWN_NAMES)}, so only exported ones "
            "have rows"
        )


def diagnostics(
    binary: Measured, graph: OperatorGraph, selection: Selection | None
) -> Iterator[Diagnostic]:
    """What is wrong with a binary, or limits what its figures mean."""
    name = binary.name
    if not binary.image.is_linked:
        yield warning(
            f"{name} is not linked, so its size is not the app's: a linker drops its dead and "
            "duplicate code.",
            "Measure the shared library or the app",
        )
    if binary.found.unstripped:
        yield warning(f"{name} ships {binary.found.unstripped:,} bytes of symbols and debug data")
    prunable, fixed = reach.unselected(selection, binary.held, graph) if selection else ([], [])
    if selection and prunable:
        yield warning(
            f"{name} has {count(len(prunable), 'operator')} outside {selection.path}, so its build "
            f"ignored that selection or used another: {some_of(prunable, _SHOWN_NAMES)}"
        )
    if selection and fixed:
        yield warning(
            f"{name} has {count(len(fixed), 'operator')} outside {selection.path} that no "
            f"build can leave out, for want of TORCH_SELECTIVE_SCHEMA: "
            f"{some_of(fixed, _SHOWN_NAMES)}"
        )
    if binary.composition and not binary.composition.is_traced:
        yield note(f"only symbols tell the components of {name}, since its code was not followed")
    if binary.untraced and (binary.held or not binary.found.member):
        yield note(f"{name} is not broken down by operator: {binary.untraced}")
    # A selection for a runtime with components hides their exports, and so does drop those bytes.
    if binary.ownership and binary.ownership.exported and not binary.composition:
        yield note(
            f"{name} exports most of its operators' code. The operator rows say what they would "
            "cost with -fvisibility=hidden; as it is, the linker keeps "
            f"{binary.ownership.exported:,} of those bytes in any case"
        )
