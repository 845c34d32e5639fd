"""Breaks down the bytes that are no operator's: those kept in any case, and the unattributed."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from opdeps.binary import image
from opdeps.binary.image import Image, ints
from opdeps.binary.size import components, keepers
from opdeps.binary.size.retention import Retention

_LARGEST_ALIGNMENT = 256  # A wider gap between two sections is there to reach the next page.
_Sizes = defaultdict[str, Counter[str]]


class Part(NamedTuple):
    """A named share of some bytes. Its `parts`, if it has any, add up to it, largest first."""

    name: str
    bytes: int
    parts: "list[Part]"


def always_and_rest(retention: Retention, rest_bytes: int) -> tuple[list[Part], list[Part]]:
    """The parts of what is kept whatever the operators, and of the unattributed `rest_bytes`."""
    pieces, kept = retention.pieces, keepers.find(retention)
    is_reached = retention.edges.reach(ints(list(retention.operators.values())), retention.always)
    classified = components.classify(pieces, kept.edges, retention.always | ~is_reached)

    always: _Sizes = defaultdict(Counter)
    nodes = np.flatnonzero(retention.always & (kept.weights > 0))
    for node, keeper, size in np.stack([nodes, kept.sole[nodes], kept.weights[nodes]], 1).tolist():
        component, member = classified.get(node, (components.NO_SYMBOL, ""))
        if keeper >= 0:
            always[kept.names[keeper]][component] += size
        else:
            always[f"shared: {component}"][member] += size

    rest: _Sizes = defaultdict(Counter)
    sections = _outside_pieces(pieces.binary)
    # These are reached only if they were left aside, for want of hidden visibility.
    is_exported = retention.edges.reach(pieces.at(pieces.links.exports), is_reached)
    nodes = np.flatnonzero(~is_reached & (kept.weights > 0))
    regions, names = pieces.binary.regions.index(pieces.starts[nodes]), pieces.binary.regions.names
    for node, region, size in np.stack([nodes, regions, kept.weights[nodes]], 1).tolist():
        if node in classified or is_exported[node]:
            component, member = classified.get(node, (components.NO_SYMBOL, ""))
            why = "only exported" if is_exported[node] else "unreferenced"
            rest[f"{why}: {component}"][member] += size
        else:
            sections[names[region] if region >= 0 else image.PADDING] += size
    for name, size in _padding(pieces.binary, sections.pop(image.PADDING, 0)).items():
        rest[name][""] += size
    for tables, handed_out in pieces.links.overhead_tables:
        if tables:  # Their entries went to the pieces that they describe.
            sections[" + ".join(tables)] = sum(sections.pop(n, 0) for n in tables) - handed_out
    for name, size in sections.items():
        rest[name if name.startswith("[") else f"section {name}"][""] += max(size, 0)
    _force_total(rest, rest_bytes)
    return _parts(always), _parts(rest)


def _outside_pieces(binary: Image) -> Counter[str]:
    """The shipped bytes that are not loaded, by section."""
    sizes, regions = Counter(binary.sections), binary.regions
    stored = (regions.ends - regions.starts) * (regions.offsets >= 0)
    for name, size in zip(regions.names, stored.tolist(), strict=True):
        sizes[name] -= size
    return sizes


def _padding(binary: Image, total: int) -> dict[str, int]:
    """Split the `total` bytes that are in no section."""
    regions = binary.regions
    order = np.argsort(regions.offsets)
    order = order[regions.offsets[order] >= 0]
    offsets, sizes = regions.offsets[order], (regions.ends - regions.starts)[order]
    gaps = offsets[1:] - (offsets + sizes)[:-1]
    headers = min(binary.header_bytes, total := max(total, 0))
    pages = total - headers - int(gaps[(gaps > 0) & (gaps < _LARGEST_ALIGNMENT)].sum())
    pages = pages if pages >= _LARGEST_ALIGNMENT else 0
    return {
        "headers": headers,
        "padding of segments to whole pages": pages,
        "padding between sections": total - headers - pages,
    }


def _force_total(sizes: _Sizes, total: int) -> None:
    """Make the sizes add up to `total`, at the expense of the largest.

    The overheads of pieces are estimates, and may come to more than the tables that hold them.
    """
    excess = sum(each.total() for each in sizes.values()) - total
    leaves = [(size, name, key) for name, each in sizes.items() for key, size in each.items()]
    for size, name, key in sorted(leaves, reverse=True) if excess else ():
        taken = min(size, excess)
        sizes[name][key] -= taken
        excess -= taken


def _parts(sizes: Mapping[str, Counter[str]]) -> list[Part]:
    def largest_first(parts: list[Part]) -> list[Part]:
        return sorted((part for part in parts if part.bytes), key=lambda p: (-p.bytes, p.name))

    return largest_first(
        [
            Part(name, inner.total(), largest_first([Part(*n, []) for n in inner.items() if n[0]]))
            for name, inner in sizes.items()
        ]
    )
