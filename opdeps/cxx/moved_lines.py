"""Reuses a linked graph after an edit that only moved lines.

Most edits change no reference, yet they give everything below them another line number. Linking
only asks whether two places are the same, and which comes first. So if the facts differ in nothing
but line numbers, and those keep their order, the new graph is the old one with the new numbers.
"""

from collections import defaultdict
from itertools import pairwise

import msgspec

from opdeps.cxx import facts
from opdeps.cxx.parsing import cache
from opdeps.files import graph_store

_UINT64 = b"\xcf"  # In MessagePack, this is followed by the eight bytes of the number.
_FILE_BYTES, _LINE_BYTES = 5, 3  # See Note [Places].


class UnitLines(msgspec.Struct):
    """The lines of a unit's source `file` that its facts mention, in order.

    `shape` is a digest of the facts, with each such line replaced by its position in that list.
    """

    file: str
    lines: list[int]
    shape: bytes


def _start_of_places(file: str) -> bytes:
    return _UINT64 + facts.place(facts.file_id(file), 0).to_bytes(8)[:_FILE_BYTES]


def of_unit(file: str, encoded_facts: bytes) -> UnitLines:
    """Separate a unit's line numbers from the rest of its facts.

    The facts are searched as bytes, since decoding and walking them takes seconds.
    """
    head, *pieces = encoded_facts.split(_start_of_places(file))
    endings = sorted({piece[:_LINE_BYTES] for piece in pieces})
    ranks = {ending: b"<%d>" % rank for rank, ending in enumerate(endings)}
    shape = head + b"".join(ranks[piece[:_LINE_BYTES]] + piece[_LINE_BYTES:] for piece in pieces)
    lines = [facts.split_place(int.from_bytes(ending))[1] for ending in endings]
    return UnitLines(file, lines, cache.digest(shape))


def renumbered(
    graph: bytes, before: list[UnitLines], now: list[UnitLines], encoded_facts: list[bytes]
) -> bytes | None:
    """The encoded graph of units with the same shapes, or None if they have to be linked again."""
    moves: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for old, new in zip(before, now, strict=True):
        moves[new.file].update(zip(old.lines, new.lines, strict=True))
    for file, pairs in moves.items():
        if all(old == new for old, new in pairs):
            continue
        # A file may be parsed with several sets of flags, and may be included by another.
        keeps_order = all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(sorted(pairs)))
        start = _start_of_places(file)
        others = (each for unit, each in zip(now, encoded_facts, strict=True) if unit.file != file)
        if not keeps_order or any(start in each for each in others):
            return None
        if not (moved := graph_store.with_moved_lines(graph, file, dict(pairs))):
            return None
        graph = moved
    return graph
