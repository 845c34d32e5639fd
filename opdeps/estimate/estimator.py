"""Adds up what a selection keeps in cost tables."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from opdeps.estimate.table import EVERY_DTYPE, Costs, CostTable, class_tag
from opdeps.model import dtypes
from opdeps.select.listing import Listing

# Each tag's dtypes, as the bits of a `Case`. None if a build keeps every case.
KeptCases = Mapping[str, int] | None
_BITS = {name: 1 << number for number, name in enumerate(dtypes.ALL)}


def kept_cases(listing: Listing) -> KeptCases:
    by_tag = listing.kernel_metadata if listing.dtypes is None else listing.dtypes
    if by_tag is None:
        return None
    kept = {tag: sum(_BITS.get(name, 0) for name in set(names)) for tag, names in by_tag.items()}
    return kept | {class_tag(name): EVERY_DTYPE for name in listing.custom_classes}


def either(first: KeptCases, second: KeptCases) -> KeptCases:
    """The cases that one or the other keeps."""
    if first is None or second is None:
        return None
    return {tag: first.get(tag, 0) | second.get(tag, 0) for tag in (*first, *second)}


class Tally:
    """The size of a build, to which operators are added. Shared code counts for the first."""

    def __init__(self, binaries: Sequence[Costs], kept: KeptCases) -> None:
        self._binaries, self._kept = binaries, kept
        self._seen: list[set[int]] = [set() for _ in binaries]
        self.size = sum(self._visit(number, [0]) for number in range(len(binaries)))

    def add(self, operators: Iterable[str]) -> int:
        """Return the bytes that they add."""
        names, added = list(operators), 0
        for number, costs in enumerate(self._binaries):
            added += self._visit(number, [costs.operators.get(name, 0) for name in names])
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
    """Estimates from one table, or from several whose binaries all ship together."""

    def __init__(self, tables: Sequence[CostTable]) -> None:
        self._binaries = [costs for table in tables for costs in table.binaries]
        self.build = " and ".join(table.build for table in tables)
        self.has_dtypes = all(costs.has_dtypes for costs in self._binaries)

    @cached_property
    def full_size(self) -> int:
        return sum(sum(costs.sizes) for costs in self._binaries)

    def tally(self, operators: Iterable[str], kept: KeptCases) -> Tally:
        tally = Tally(self._binaries, kept)
        tally.add(operators)
        return tally

    def size(self, listing: Listing) -> int:
        return self.tally(self.built_operators(listing), kept_cases(listing)).size

    def built_operators(self, listing: Listing) -> list[str]:
        """Those that are listed, and those that the build keeps in any case."""
        known = (name for costs in self._binaries for name in costs.operators)
        return [*listing.reasons, *(name for name in known if name.startswith(listing.unlisted))]

    def uncounted(self, operators: Iterable[str]) -> list[str]:
        """Those that no table has."""
        return [n for n in operators if not any(n in costs.operators for costs in self._binaries)]
