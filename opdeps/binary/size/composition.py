"""Shares all of a binary's bytes out among a runtime's components, and a few rows of its own."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from opdeps.binary import image, macho
from opdeps.binary.embedded import Embedded
from opdeps.binary.image import Image, Ints, Links, Mask, References, ints, joined
from opdeps.binary.size import labels
from opdeps.binary.size.components import (
    NO_NAMESPACE,
    NO_SYMBOL,
    component_and_member,
    source_name,
)
from opdeps.binary.size.pieces import Pieces
from opdeps.binary.size.retention import Retention
from opdeps.core.components import ComponentClue

ONLY_EXPORTED, EXPORT_TABLES = "Code that only exports keep", "Export tables"
OVERHEAD, UNNAMED = "Headers and padding", "[no name]"
_EXPORT_SECTIONS = frozenset(
    {".dynsym", ".dynstr", ".gnu.hash", ".hash", ".gnu.version", macho.LINK_DATA}
)
# These are for the loader and the unwinder, and no code refers to them.
_OVERHEAD_SECTIONS = (
    *(".note", ".dynamic", ".interp", ".gnu.version_", ".eh_frame", ".rel"),
    *("__TEXT,__unwind_info", "__TEXT,__eh_frame"),
)


@dataclass
class Share:
    """The bytes of one row, by what they are: a namespace, an operator or a kind of GPU program.

    `files` counts those programs. `selectable` are the bytes that only operators keep, and
    `unselected` those of them that no selected operator does.
    """

    parts: Counter[str] = field(default_factory=Counter)
    files: Counter[str] = field(default_factory=Counter)
    selectable: int = 0
    unselected: int = 0

    @property
    def bytes(self) -> int:
        return self.parts.total()


@dataclass
class Composition:
    """A binary's `shares` by the name of their row. They add up to what is shipped.

    `exports` has, by component, the bytes of the export tables that describe it. Unless the binary
    `is_traced`, only symbols and embedded files tell its components.
    """

    clues: Sequence[ComponentClue]
    shares: dict[str, Share]
    exports: Counter[str]
    is_traced: bool


def without_references(binary: Image) -> Links:
    """For a binary whose code cannot be followed."""
    units = binary.symbols.starts, binary.symbols.ends
    return Links(References.of([], []), units, image.NO_INTS, image.NO_INTS)


def compose(
    retention: Retention,
    clues: Sequence[ComponentClue],
    embedded: Sequence[Embedded],
    selected: Collection[str],
    *,
    is_traced: bool,
) -> Composition | None:
    """None if the binary has no sign of the runtime. `selected` are operators."""
    pieces, edges, binary = retention.pieces, retention.edges, retention.pieces.binary
    label = labels.of_nodes(retention, clues)
    if not (label > 0).any() and not embedded:  # The first is the language's own library.
        return None
    names = [*(each.name for each in clues), UNNAMED]
    weights = _weights(retention)
    roots = _lasting_roots(retention, np.array([*(c.is_internal for c in clues), False])[label])
    lasting = edges.reach(roots)
    operators = retention.operators
    is_live = edges.reach(ints(list(operators.values())), lasting)
    is_selected = edges.reach(ints([n for op, n in operators.items() if op in selected]), lasting)

    shares: defaultdict[str, Share] = defaultdict(Share)
    for each in embedded:
        inside = each.bytes_within(pieces.starts, np.append(pieces.starts[1:], pieces.starts[-1]))
        inside = np.minimum(inside, weights[: len(pieces)])
        weights[: len(pieces)] -= inside
        counts = np.bincount(pieces.at(each.starts), minlength=len(pieces))
        for piece in np.flatnonzero(inside).tolist():
            share = shares[each.kind if label[piece] == labels.NONE else names[label[piece]]]
            share.parts[each.kind] += int(inside[piece])
            share.files[each.kind] += int(counts[piece])
    nodes = np.flatnonzero(weights)
    columns = (label, weights, is_live, lasting, is_selected)
    for part, number, size, live, lasts, is_wanted in zip(
        _part_names(retention, nodes, lasting), *(c[nodes].tolist() for c in columns), strict=True
    ):
        if not live:
            shares[ONLY_EXPORTED].parts[f"{names[number]}: {part}"] += size
            continue
        share = shares[names[number]]
        share.parts[part] += size
        share.selectable += 0 if lasts else size
        share.unselected += 0 if is_wanted else size

    tables = Counter({n: size for n, size in binary.sections.items() if n in _EXPORT_SECTIONS})
    shares[EXPORT_TABLES].parts = tables
    rest = binary.shipped - sum(share.bytes for share in shares.values())
    if rest < 0:
        raise image.Untraceable("its tables account for more bytes than it has")
    shares[OVERHEAD].parts[OVERHEAD] = rest
    exports = _export_bytes(pieces, label, names, tables.total())
    return Composition(clues, {n: s for n, s in shares.items() if s.bytes}, exports, is_traced)


def _weights(retention: Retention) -> Ints:
    """Each node's bytes, with its relocations and unwinding data but not its exported name."""
    pieces, weights = retention.pieces, retention.weights.copy()
    links, regions = pieces.links, pieces.binary.regions
    is_table = [n in _EXPORT_SECTIONS or n.startswith(_OVERHEAD_SECTIONS) for n in regions.names]
    is_table += [False] * (len(regions.starts) - len(is_table))
    for (addresses, sizes), (tables, _) in zip(
        links.overheads, links.overhead_tables, strict=False
    ):
        if _EXPORT_SECTIONS.intersection(tables):
            np.subtract.at(weights, pieces.at(addresses), sizes)
    weights[: len(pieces)][np.array([*is_table, True])[regions.index(pieces.starts)]] = 0
    return np.maximum(weights, 0)


def _lasting_roots(retention: Retention, is_internal: Mask) -> Ints:
    """What a build keeps with no operator, once it no longer exports its internal components.

    A piece that nothing is seen to keep may have a reference that was missed, so it is among them.
    """
    pieces = retention.pieces
    started, exports = pieces.at(pieces.links.initializers), pieces.at(pieces.links.exports)
    if not pieces.binary.is_linked:
        exports = image.NO_INTS
    is_seen = retention.edges.reach(joined([started, exports, list(retention.operators.values())]))
    return joined([started, exports[~is_internal[exports]], np.flatnonzero(~is_seen)])


def _part_names(retention: Retention, nodes: Ints, lasting: Mask) -> list[str]:
    """For each of the nodes, the one operator that keeps it, or else its namespace."""
    pieces, binary, operators = retention.pieces, retention.pieces.binary, retention.operators
    symbols, names = binary.symbols, list(operators)
    sole = retention.edges.into(~lasting).sole(ints([*operators.values()]), np.arange(len(names)))
    indices = np.full(len(sole), -1)
    indices[: len(pieces)] = pieces.symbol_indices()

    def namespace(index: int) -> str:
        if index < 0:
            return NO_SYMBOL
        return component_and_member(source_name(binary, symbols.name(index)))[0] or NO_NAMESPACE

    pairs = zip(sole[nodes].tolist(), indices[nodes].tolist(), strict=True)
    return [names[operator] if operator >= 0 else namespace(index) for operator, index in pairs]


def _export_bytes(pieces: Pieces, label: Ints, names: list[str], total: int) -> Counter[str]:
    """The exports' share of the `total` of their tables, going by the lengths of their names."""
    links, sizes = pieces.links, Counter[str]()
    addresses = joined([links.exports, links.imports[0]])
    lengths = np.ones(len(addresses), np.int64)
    for entries, (tables, _) in zip(links.overheads, links.overhead_tables, strict=False):
        if _EXPORT_SECTIONS.intersection(tables):
            addresses, lengths = entries
    is_export, whole = np.isin(addresses, links.exports), int(lengths.sum()) or 1
    numbers = label[pieces.at(addresses[is_export])]
    for number, length in zip(numbers.tolist(), lengths[is_export].tolist(), strict=True):
        sizes[names[number]] += length
    return Counter({name: size * total // whole for name, size in sizes.items()})
