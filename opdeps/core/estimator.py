"""Adds up what a selection keeps in cost tables."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence

from opdeps.core import dtypes
from opdeps.core.costs import EVERY_DTYPE, Costs, CostTable, class_tag
from opdeps.core.parts import DTYPE_CASE, KERNEL_LIBRARY, Part, backend, operator
from opdeps.core.selection import Selection

# Each tag's dtypes, as the bits of a `Case`. None if a build keeps every case.
KeptCases = Mapping[str, int] | None
_BITS = {name: 1 << number for number, name in enumerate(dtypes.ALL)}


def kept_cases(selection: Selection) -> KeptCases:
    if DTYPE_CASE not in selection.pruned:
        return None
    kept = {
        tag: sum(map(_BITS.__getitem__, names)) for tag, names in selection.dtypes_by_tag.items()
    }
    return kept | {class_tag(name): EVERY_DTYPE for name in selection.class_names}


def either(first: KeptCases, second: KeptCases) -> KeptCases:
    """The cases that one or the other keeps."""
    if first is None or second is None:
        return None
    return {tag: first.get(tag, 0) | second.get(tag, 0) for tag in (*first, *second)}


class Tally:
    """The size of a build, to which parts are added. Shared code counts for the first."""

    def __init__(self, binaries: Sequence[Costs], kept: KeptCases) -> None:
        self._binaries, self._kept = binaries, kept
        self._seen: list[set[int]] = [set() for _ in binaries]
        self.size = sum(self._visit(number, [0]) for number in range(len(binaries)))

    def add(self, parts: Iterable[Part]) -> int:
        """Return the bytes that they add. `Estimator.uncounted` tells which have no figure."""
        parts, added = list(parts), 0
        for number, costs in enumerate(self._binaries):
            added += self._visit(number, [costs.group_of(part) or 0 for part in parts])
        self.size += added
        return added

    def copy(self) -> "Tally":
        other = copy.copy(self)
        other._seen = list(map(set, self._seen))
        return other

    def _visit(self, number: int, groups: list[int]) -> int:
        costs, seen, added = self._binaries[number], self._seen[number], 0
        while groups:
            if (group := groups.pop()) not in seen:
                seen.add(group)
                if self._is_compiled(costs, group):
                    added += costs.sizes[group]
                    groups += costs.keeps[group]
        return added

    def _is_compiled(self, costs: Costs, group: int) -> bool:
        if self._kept is None or not (case := costs.cases.get(group)):
            return True
        tags = (*costs.tag_sets[case.tags], dtypes.ANY_TAG)
        return any(self._kept.get(tag, 0) & case.dtypes for tag in tags)


class Estimator:
    """Estimates from one table, or from several whose binaries all ship together.

    If it `is_bundled`, the runtime's bytes come from opdeps's own table, and not from the user's.
    """

    def __init__(self, tables: Sequence[CostTable], *, is_bundled: bool = False) -> None:
        self.is_bundled = is_bundled
        self._binaries = [costs for table in tables for costs in table.binaries]
        self.build = " and ".join(table.build for table in tables)
        self.has_dtypes = all(costs.has_dtypes for costs in self._binaries)
        self._operators = [operator(name) for costs in self._binaries for name in costs.operators]
        self._others = [
            Part(kind, name)
            for costs in self._binaries
            for kind, groups in costs.parts.items()
            for name in groups
        ]

    def full_size(self, parts: Collection[Part]) -> int:
        """The size with no selection. Of the parts that take an option, it has only these."""
        parts = self._as_wholes(parts)
        everything, wanted = (
            self.tally([*self._operators, *each], None).size for each in (self._others, parts)
        )
        return sum(sum(costs.sizes) for costs in self._binaries) - everything + wanted

    def _as_wholes(self, parts: Collection[Part]) -> list[Part]:
        """The parts, with all that is inside those that are backends."""
        inside = (each for costs in self._binaries for each in costs.inside.items())
        kinds = {kind for kind, name in inside if backend(name) in parts}
        return [*parts, *(each for each in self._others if each.kind in kinds)]

    def kinds_inside(self, part: Part) -> set[str]:
        """The kinds of part inside a backend that have figures."""
        inside = (each for costs in self._binaries for each in costs.inside.items())
        return {kind for kind, name in inside if backend(name) == part}

    def tally(self, parts: Iterable[Part], kept: KeptCases) -> Tally:
        tally = Tally(self._binaries, kept)
        tally.add(parts)
        return tally

    def size(self, selection: Selection, also: Collection[Part] = ()) -> int:
        """The size of a build, as far as its parts have figures. It `also` has some, whole."""
        parts = [*self.built_parts(selection), *self._as_wholes(also)]
        return self.tally(parts, kept_cases(selection)).size

    def compressed_size(self, selection: Selection, shares: Mapping[str, float]) -> int:
        """`shares` has what compression leaves of some kinds of part and, under "", of the rest."""
        parts, kept = self.built_parts(selection), kept_cases(selection)
        rest, compressed = self.tally(parts, kept).size, 0.0
        for kind in filter(None, shares):
            parts = [part for part in parts if part.kind != kind]
            kept = {} if kind == DTYPE_CASE else kept
            without = self.tally(parts, kept).size
            rest, compressed = without, compressed + shares[kind] * (rest - without)
        return round(compressed + shares[""] * rest)

    def built_parts(self, selection: Selection) -> list[Part]:
        """Those that are selected, and those that the build keeps in any case.

        Dtype cases and custom classes are not among them, since `kept_cases` has those.
        """
        return [
            *map(operator, selection.operators),
            *(part for part in self._operators if part.name.startswith(selection.unlisted)),
            *selection.other_parts,
            *(part for part in self._others if selection.keeps_whole(part.kind)),
        ]

    def has_figure(self, part: Part) -> bool:
        return any(costs.group_of(part) is not None for costs in self._binaries)

    def uncounted(self, parts: Iterable[Part]) -> list[Part]:
        """Those that no table has. A kernel library's bytes are those of its operators."""
        return [p for p in parts if p.kind != KERNEL_LIBRARY and not self.has_figure(p)]
