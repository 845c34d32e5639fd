"""A binary as a graph of the pieces that a linker keeps or drops."""

import numpy as np

from opdeps.binary import image
from opdeps.binary.image import Image, Ints, Links, Mask, ints, joined

_MOST_PADDING = 64
MAX_DEPTH = 10_000  # Each level of a search has a fixed cost. PyTorch's library has under 100.


class Pieces:
    """A binary cut into pieces, with the size of each and the references between them.

    A piece is a function, an object, or nameless data from one used address to the next.

    `references` are sorted by source; `sources` and `targets` are the pieces at their ends.
    """

    def __init__(self, binary: Image, links: Links) -> None:
        self.binary, self.links = binary, links
        regions, (starts, ends) = binary.regions, links.units
        image.release(binary.data)
        self.references = links.references.where(image.stable_argsort(links.references.sources))
        by_target = image.stable_argsort(self.references.targets)
        targets = self.references.targets[by_target]
        used = image.distinct(targets, is_sorted=True)
        is_apart = np.append(starts[1:], ends[-1:] + _MOST_PADDING) - ends >= _MOST_PADDING
        cuts = [[-1], starts, ends[is_apart], regions.starts, regions.ends, links.cuts]
        cuts += [links.imports[0], used[image.covering(starts, ends, used) < 0]]
        self.starts = image.distinct(np.maximum(joined(cuts), -1))
        self.first_references, self.sources = self._runs(self.references.sources)
        self.targets = np.empty_like(targets)
        self.targets[by_target] = self._runs(targets)[1]
        region = regions.index(self.starts)
        self.is_code: Mask = np.append(regions.is_code, False)[region]
        is_stored = np.append(regions.offsets, -1)[region] >= 0
        self.weights: Ints = np.diff(self.starts, append=self.starts[-1]) * is_stored
        for addresses, sizes in links.overheads:
            np.add.at(self.weights, self.at(addresses), sizes)

    def __len__(self) -> int:
        return len(self.starts)

    def at(self, addresses: Ints) -> Ints:
        """The piece that has each address."""
        return np.maximum(np.searchsorted(self.starts, addresses, "right") - 1, 0)

    def _runs(self, addresses: Ints) -> tuple[Ints, Ints]:
        """Where each piece's share of some sorted addresses begins, and the piece of each."""
        bounds = joined([[0], np.searchsorted(addresses, self.starts[1:]), [len(addresses)]])
        return bounds, np.repeat(np.arange(len(self)), np.diff(bounds))

    def symbol_indices(self) -> Ints:
        """The symbol that each piece starts at, or -1.

        Mach-O's symbols have no sizes, so in a stripped file each seems to cover what follows it.
        """
        starts = self.binary.symbols.starts
        return image.covering(starts, starts + 1, self.starts)

    def mask(self, indices: Ints) -> Mask:
        mask = np.zeros(len(self), bool)
        mask[indices] = True
        return mask


class Edges:
    """A directed graph over numbers, searched a whole level at a time."""

    def __init__(
        self, count: int, sources: Ints, targets: Ints, *, is_sorted: bool = False
    ) -> None:
        self._count = count
        if not is_sorted:
            pairs = image.distinct(sources << 32 | targets)
            sources, targets = pairs >> 32, pairs & 0xFFFFFFFF
        self._sources, self._targets = sources, targets
        self._first = joined([[0], np.cumsum(np.bincount(self._sources, minlength=count))])

    def into(self, nodes: Mask) -> "Edges":
        """Only the edges that lead to these nodes."""
        wanted = nodes[self._targets]
        return Edges(self._count, self._sources[wanted], self._targets[wanted], is_sorted=True)

    def _leaving(self, nodes: Ints) -> Ints:
        counts = self._first[nodes + 1] - self._first[nodes]
        ends = np.cumsum(counts)
        return ints(np.repeat(self._first[nodes] - ends + counts, counts) + np.arange(counts.sum()))

    def reach(self, roots: Ints, known: Mask | None = None, *, is_bounded: bool = True) -> Mask:
        """What the roots reach, added to what is `known` to be reached."""
        seen = np.zeros(self._count, bool) if known is None else known.copy()
        depth = 0
        while len(roots := image.distinct(roots[~seen[roots]])):
            if is_bounded:
                _require_shallow(depth := depth + 1)
            seen[roots] = True
            roots = self._targets[self._leaving(roots)]
        return seen

    def least(self, roots: Ints, labels: Ints, none: int) -> Ints:
        """For each node, the least label of the roots that reach it. `none` is above them all."""
        best = np.full(self._count, none)
        np.minimum.at(best, roots, labels)
        depth = 0
        while len(roots):
            _require_shallow(depth := depth + 1)
            edges = self._leaving(roots)
            targets, offered = self._targets[edges], best[self._sources[edges]]
            is_better = offered < best[targets]
            np.minimum.at(best, targets[is_better], offered[is_better])
            roots = image.distinct(targets[is_better])
        return best

    def sole(self, roots: Ints, labels: Ints) -> Ints:
        """For each node, the one label of the roots that reach it; -1 if there is not just one."""
        least = self.least(roots, labels, int(labels.max(initial=0)) + 1)
        return np.where(least == -self.least(roots, -labels, 1), least, -1)


def _require_shallow(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise image.Untraceable(f"a chain of references is longer than the limit of {MAX_DEPTH:,}")
