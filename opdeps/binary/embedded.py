"""Finds the GPU programs that a binary carries among its data, by their own formats."""

import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opdeps.binary.image import Data, Image, Ints, ints, joined

SPIRV, METAL = "SPIR-V shaders", "Metal libraries"
_SPIRV_MAGIC, _SPIRV_HEADER_BYTES = 0x07230203, 20
# The first word of an instruction has its length in words, and then its opcode.
_CAPABILITY, _FUNCTION, _FUNCTION_END = 2 << 16 | 17, 5 << 16 | 54, 1 << 16 | 56
_LINE, _NO_LINE = 4 << 16 | 8, 1 << 16 | 317
_WORD = struct.Struct("<I")
_METAL_HEADER = struct.Struct("<16xQQ56x")  # The file's size, and where its functions are listed.


class Embedded(NamedTuple):
    """The files of one format in a binary, as sorted ranges of addresses."""

    kind: str
    starts: Ints
    ends: Ints

    def bytes_within(self, starts: Ints, ends: Ints) -> Ints:
        """How many of its bytes each range of addresses has."""
        return self._bytes_below(ends) - self._bytes_below(starts)

    def _bytes_below(self, addresses: Ints) -> Ints:
        begun = np.searchsorted(self.starts, addresses, "right")
        total = joined([[0], np.cumsum(self.ends - self.starts)])[begun]
        return ints(total - np.where(begun, np.maximum(self.ends[begun - 1] - addresses, 0), 0))


def _spirv_end(data: Data, start: int, limit: int) -> tuple[int, bool]:
    """A module does not record its length. It ends with its last function."""
    at, end, unpack = start + _SPIRV_HEADER_BYTES, 0, _WORD.unpack_from
    if at + 4 > limit or unpack(data, at)[0] != _CAPABILITY:
        return start + 4, False
    while at + 4 <= limit:
        (word,) = unpack(data, at)
        is_over = at == end and word not in (_FUNCTION, _LINE, _NO_LINE)
        if is_over or word == _SPIRV_MAGIC or not word >> 16:
            break
        at += word >> 16 << 2
        if word == _FUNCTION_END:
            end = at
    return end or at, bool(end)


def _metal_end(data: Data, start: int, limit: int) -> tuple[int, bool]:
    if start + _METAL_HEADER.size <= limit:
        size, functions = _METAL_HEADER.unpack_from(data, start)
        if _METAL_HEADER.size <= functions < size <= limit - start:
            return start + size, True
    return start + 4, False


# Each function says how far it read, and whether that is a whole file.
_FORMATS: dict[bytes, tuple[str, Callable[[Data, int, int], tuple[int, bool]]]] = {
    _WORD.pack(_SPIRV_MAGIC): (SPIRV, _spirv_end),
    b"MTLB": (METAL, _metal_end),
}


def find(binary: Image) -> list[Embedded]:
    """An entry for each format that the binary has files of. No two files overlap."""
    data = binary.data
    places: dict[str, list[tuple[int, int]]] = {}
    last_end = None
    for address, offset, size in binary.regions.stored(code=False):
        if last_end is not None and address < last_end:  # Only in a damaged file.
            continue
        at, limit, last_end = offset, min(offset + size, len(data)), address + size
        upcoming = {magic: data.find(magic, at, limit) for magic in _FORMATS}
        while upcoming := {magic: start for magic, start in upcoming.items() if start >= 0}:
            magic = min(upcoming, key=upcoming.__getitem__)
            (kind, read), start = _FORMATS[magic], upcoming[magic]
            at, is_whole = read(data, start, limit)
            if is_whole:
                shift = address - offset
                places.setdefault(kind, []).append((start + shift, at + shift))
            upcoming |= {m: data.find(m, at, limit) for m, seen in upcoming.items() if seen < at}
    return [Embedded(kind, *ints(ranges).T) for kind, ranges in sorted(places.items())]
