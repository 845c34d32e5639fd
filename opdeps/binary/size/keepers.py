"""Finds the static initialiser, export or entry point that alone keeps each piece of a binary.

To a linker the table of initialisers is one root. Here each of its entries is a root of its own,
and so is each export. The operators are one more, since what they also use would stay without the
initialiser. A piece that only one of these roots reaches is what removing that root would save.
"""

import re
from typing import NamedTuple

import numpy as np

from opdeps.binary import image
from opdeps.binary.image import Ints, ints, joined
from opdeps.binary.size.components import source_name
from opdeps.binary.size.demangle import all_demangled
from opdeps.binary.size.pieces import Edges
from opdeps.binary.size.retention import Retention

ENTRY_POINT = "entry point"
_UNCALLED = "registrations that no initialiser calls"
# Clang names an initialiser after its file; gcc may take the file's first symbol instead.
_FILE_INITIALISER = re.compile(r"_GLOBAL__sub_[ID]_(?:\d{5}_\d+_)?(.+)")
_SERIAL_NUMBER = re.compile(r"\.\d+$")


class Keepers(NamedTuple):
    """For each node of a `Retention`, the index in `names` of its only keeper, or a negative one.

    In `edges` and `weights`, the operators that are not counted are part of what registers them.
    """

    names: list[str]
    sole: Ints
    edges: Edges
    weights: Ints


def find(retention: Retention) -> Keepers:
    """Find the one root, if there is just one, that keeps each piece whatever the operators."""
    pieces, operators = retention.pieces, ints(list(retention.operators.values()))
    # A function that is not itself kept cannot stand for what it registers.
    is_own = ~np.isin(retention.sources, operators) & retention.always[pieces.sources]
    sources = np.where(is_own, pieces.sources, retention.sources)
    weights = _with_registrations_returned(retention)

    started = image.distinct(pieces.at(pieces.links.initializers))
    entry = pieces.at(pieces.links.entry)
    tables = started[~pieces.is_code[started]]
    is_listed = np.isin(sources, tables)
    listed, table_of = pieces.targets[is_listed], sources[is_listed]
    # Each initialiser takes its slot in the table with it, and that slot's relocation.
    is_kept = retention.always[listed]
    slots = weights[table_of] // np.bincount(table_of)[table_of] * is_kept
    np.add.at(weights, listed, slots)
    np.subtract.at(weights, table_of, slots)
    edges = Edges(len(weights), sources[~is_listed], pieces.targets[~is_listed])

    initialisers = np.setdiff1d(joined([started[pieces.is_code[started]], listed]), entry)
    exports = image.distinct(pieces.at(pieces.links.exports))
    exports = exports[: 0 if retention.exported else None]
    roots = joined([initialisers, exports, entry, tables])
    uncalled = retention.roots[~edges.reach(roots)[retention.roots]]
    uncalled = uncalled[np.isin(uncalled, sources) | (weights[uncalled] > 0)]
    labels = [
        *_labels(retention, "initialiser", initialisers),
        *_labels(retention, "export", exports),
        *[ENTRY_POINT] * len(entry),
        *["table of initialisers"] * len(tables),
        *[_UNCALLED] * len(uncalled),
    ]
    names = sorted(set(labels))
    numbers = {name: number for number, name in enumerate(names)}
    sole = edges.sole(joined([roots, uncalled]), ints([numbers[label] for label in labels]))
    sole[edges.reach(operators)] = -1
    return Keepers(names, sole, edges, weights)


def _with_registrations_returned(retention: Retention) -> Ints:
    """The weights, with the code that registers an uncounted operator back in its function."""
    weights, counted = retention.weights.copy(), set(retention.operators.values())
    for (piece, index), claimed in retention.registered.code.items():
        node = len(retention.pieces) + index
        if node not in counted and retention.always[piece]:
            size = min(max(claimed, 0), weights[node])
            weights[node] -= size
            weights[piece] += size
    return weights


def _labels(retention: Retention, kind: str, roots: Ints) -> list[str]:
    """What to call each root. Those with the same label count as one."""
    binary = retention.pieces.binary
    symbols = map(binary.symbols.name_at, retention.pieces.starts[roots].tolist())
    names = [_SERIAL_NUMBER.sub("", source_name(binary, symbol)) for symbol in symbols]
    names = [match[1] if (match := _FILE_INITIALISER.fullmatch(n)) else n for n in names]
    return [f"{kind} {n}" if n else f"{kind}s with no symbol" for n in all_demangled(names)]
