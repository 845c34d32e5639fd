"""The compact forms of a 64-bit, little-endian ELF file's relocations."""

from array import array
from functools import partial

import numpy as np
from numpy.typing import NDArray

from opdeps.binary.cursor import WORD, Cursor, require_room
from opdeps.binary.image import Ints, Unreadable, ints

ANDROID, RELR = 0x60000002, (19, 0x6FFFFF00)  # Android had a type for RELR before ELF did.
_SAME_INFO, _SAME_STEP, _SAME_ADDEND, _HAS_ADDEND = 1, 2, 4, 8
_BITMAP_SLOTS = 63


def android(data: bytes, file_bytes: int) -> bytes:
    """Unpack Android's APS2 relocations into plain RELA records.

    They come in groups, which state once what their members have in common.
    """
    if data[:4] != b"APS2":
        raise Unreadable("its packed relocations are in no known form")
    number = partial(Cursor(data[4:], "packed relocations").number, is_signed=True)
    left, place, info, addend, rows = number(), number(), 0, 0, array("Q")
    require_room(left, file_bytes)
    while left > 0:
        count, flags = number(), number()
        if not 0 <= count <= left:
            raise Unreadable("its packed relocations disagree about their number")
        left -= count
        step = number() if flags & _SAME_STEP else 0
        info = number() if flags & _SAME_INFO else info
        if not flags & _HAS_ADDEND:
            addend = 0
        elif flags & _SAME_ADDEND:
            addend += number()
        for _ in range(count):
            place += step if flags & _SAME_STEP else number()
            info = info if flags & _SAME_INFO else number()
            addend += number() if flags & (_HAS_ADDEND | _SAME_ADDEND) == _HAS_ADDEND else 0
            rows.extend((place & WORD, info & WORD, addend & WORD))
    return np.asarray(rows, "<u8").tobytes()


def relr(words: NDArray[np.uint64], file_bytes: int) -> Ints:
    """The addresses that a RELR section relocates.

    An even word is an address, and an odd word is a bitmap of the slots that come next.
    """
    require_room(int(np.bitwise_count(words[words & 1 != 0] >> 1).sum()), file_bytes)
    indices, is_bitmap = np.arange(len(words)), words & 1 != 0
    last = np.maximum.accumulate(np.where(is_bitmap, 0, indices))
    starts = ints(words)[last] + 8 * np.where(
        is_bitmap, _BITMAP_SLOTS * (indices - last - 1) + 1, 0
    )
    bitmaps = np.where(is_bitmap, words >> 1, 1).astype("<u8")
    bits = np.flatnonzero(np.unpackbits(bitmaps.view(np.uint8), bitorder="little"))
    return ints(starts[bits >> 6] + 8 * (bits & 63))
