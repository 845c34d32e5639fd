"""The pointers that dyld fills in, from either form that a 64-bit Mach-O file lists them in.

The older is a program for a small machine. The newer, from iOS 13.4, chains the pointers of each
page through their own spare bits. The numbers are those of loader.h and fixup-chains.h.
"""

import struct
from array import array
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from opdeps.binary import image
from opdeps.binary.cursor import WORD, Cursor, require_room
from opdeps.binary.image import Data, Ints, Unreadable, Untraceable

_POINTER = 8
_NO_CHAIN = 0xFFFF
_IMPORTS = {1: ("<u4", 1, 9), 2: ("<u4", 2, 9), 3: ("<u8", 2, 32)}  # Word, words, name's shift.
_PLAIN, _PLAIN_OFFSET, _SIGNED, _SIGNED_OFFSET, _SIGNED_WIDE = 2, 6, 1, 9, 12


class Segment(NamedTuple):
    """A segment of a Mach-O file. `offset` is relative to the data that the file is in."""

    name: str
    address: int
    offset: int
    file_size: int


class Fixups:
    """Collects the pointers that dyld rebases, or binds to a symbol.

    `symbols` has the index of each name that may be bound. Other names are left out.
    """

    def __init__(
        self,
        data: Data,
        segments: Sequence[Segment],
        symbols: Mapping[bytes, int],
        file_bytes: int,
        image_base: int,
    ) -> None:
        self._data, self._image_base, self._chained_pointers = data, image_base, 0
        self._segments, self._symbols, self._file_bytes = segments, symbols, file_bytes
        self._rebased, self._bound = array("Q"), array("Q")

    def rebased(self) -> tuple[Ints, Ints]:
        """The addresses of the rebased pointers, and their targets: 0 if the pointer holds it."""
        return _columns(self._rebased)

    def bound(self) -> tuple[Ints, Ints]:
        """The addresses of the bound pointers, and the indices of their symbols."""
        return _columns(self._bound)

    def _segment(self, index: int) -> Segment:
        if index >= len(self._segments):
            raise Unreadable("a relocation is in a segment that it does not have")
        return self._segments[index]

    def run_rebases(self, program: bytes) -> None:
        """Run the opcodes that list the pointers into the file itself."""
        cursor, place, total = Cursor(program, "relocations"), 0, 0
        while cursor and (byte := cursor.byte()) >> 4:
            opcode, small, count, skip = byte >> 4, byte & 15, 0, 0
            if opcode == 2:  # SET_SEGMENT_AND_OFFSET_ULEB
                place = self._segment(small).address + cursor.number()
            elif opcode in (3, 4):  # ADD_ADDR_ULEB, ADD_ADDR_IMM_SCALED
                place += cursor.number() if opcode == 3 else small * _POINTER
            elif opcode in (5, 6):  # DO_REBASE_IMM_TIMES, DO_REBASE_ULEB_TIMES
                count = small if opcode == 5 else cursor.number()
            elif opcode in (7, 8):  # DO_REBASE_ADD_ADDR_ULEB, DO_REBASE_ULEB_TIMES_SKIPPING_ULEB
                count, skip = 1 if opcode == 7 else cursor.number(), cursor.number()
            elif opcode != 1:  # SET_TYPE_IMM
                raise Unreadable(f"its relocations have the unknown opcode {byte:#x}")
            require_room(total := total + count, self._file_bytes)
            for _ in range(count):
                self._rebased.extend((place & WORD, 0))
                place += _POINTER + skip

    def run_binds(self, program: bytes, *, is_lazy: bool) -> None:
        """Run the opcodes that bind pointers to symbols.

        Lazy binding has a program for each pointer, so there the DONE opcode does not end the
        stream.
        """
        cursor, place, total, symbol = Cursor(program, "bindings"), 0, 0, None
        segment: Segment | None = None
        imports: list[int | None] | None = None  # arm64e had chains first, and started them here.
        while cursor and ((byte := cursor.byte()) >> 4 or is_lazy):
            opcode, small, count, skip = byte >> 4, byte & 15, 0, 0
            if opcode in (2, 6):  # SET_DYLIB_ORDINAL_ULEB, SET_ADDEND_SLEB
                cursor.number()
            elif opcode == 4:  # SET_SYMBOL_TRAILING_FLAGS_IMM
                symbol = self._symbols.get(cursor.string())
            elif opcode == 7:  # SET_SEGMENT_AND_OFFSET_ULEB
                place = (segment := self._segment(small)).address + cursor.number()
            elif opcode == 8:  # ADD_ADDR_ULEB
                place += cursor.number()
            elif opcode == 9 and imports is not None:
                imports.append(symbol)
            elif opcode in (9, 10):  # DO_BIND, DO_BIND_ADD_ADDR_ULEB
                count, skip = 1, 0 if opcode == 9 else cursor.number()
            elif opcode == 11:  # DO_BIND_ADD_ADDR_IMM_SCALED
                count, skip = 1, small * _POINTER
            elif opcode == 12:  # DO_BIND_ULEB_TIMES_SKIPPING_ULEB
                count, skip = cursor.number(), cursor.number()
            elif byte == 0xD0:  # THREADED_SET_BIND_ORDINAL_TABLE_SIZE_ULEB
                imports, _ = [], cursor.number()
            elif byte == 0xD1 and segment:  # THREADED_APPLY
                self._follow(segment, place - segment.address & WORD, _SIGNED, imports or [])
            elif opcode > 12:
                raise Unreadable(f"its bindings have the unknown opcode {byte:#x}")
            require_room(total := total + count, self._file_bytes)
            for _ in range(count):
                if symbol is not None:
                    self._bound.extend((place & WORD, symbol))
                place += _POINTER + skip

    def follow_chains(self, tables: bytes) -> None:
        """Collect the pointers of an LC_DYLD_CHAINED_FIXUPS command."""
        starts, imports, names, count, form, is_packed = struct.unpack_from("<4x6I", tables)
        if form not in _IMPORTS or is_packed:
            raise Untraceable("its imports are in a form that opdeps does not know")
        word, words, shift = _IMPORTS[form]
        rows = image.table(tables, word, imports, count * words * np.dtype(word).itemsize)
        offsets = image.names_in(tables, names, len(tables) - names, rows[::words] >> shift)
        symbols = [self._symbols.get(image.raw_string(tables, at)) for at in offsets.tolist()]
        (segments,) = struct.unpack_from("<I", tables, starts)
        entries, total = image.table(tables, "<u4", starts + 4, 4 * segments), 0
        for index in np.flatnonzero(entries).tolist():
            segment, at = self._segment(index), starts + int(entries[index])
            page_size, form, pages = struct.unpack_from("<4xHH12xH", tables, at)
            if form not in (_PLAIN, _PLAIN_OFFSET, _SIGNED, _SIGNED_OFFSET, _SIGNED_WIDE):
                raise Untraceable(f"its pointers have format {form}, which opdeps does not know")
            require_room(total := total + pages, self._file_bytes)
            for page, first in enumerate(image.table(tables, "<u2", at + 22, 2 * pages).tolist()):
                if first != _NO_CHAIN:
                    self._follow(segment, page * page_size + first, form, symbols)

    def _follow(
        self, segment: Segment, offset: int, form: int, imports: Sequence[int | None]
    ) -> None:
        while True:
            if offset + _POINTER > segment.file_size:
                raise Unreadable("a chain of pointers leaves its segment")
            self._chained_pointers += 1
            require_room(self._chained_pointers, self._file_bytes)
            (pointer,) = struct.unpack_from("<Q", self._data, segment.offset + offset)
            step, is_bound, value = _decode_pointer(pointer, form, self._image_base)
            place = segment.address + offset & WORD
            if not is_bound:
                self._rebased.extend((place, value & WORD))
            elif value >= len(imports):
                raise Unreadable("a pointer is bound to an import that it does not have")
            elif (symbol := imports[value]) is not None:
                self._bound.extend((place, symbol))
            if not step:
                return
            offset += step


def _decode_pointer(pointer: int, form: int, image_base: int) -> tuple[int, bool, int]:
    """The distance to the next pointer, whether this is an import, and its number or address."""
    if form in (_PLAIN, _PLAIN_OFFSET):
        step = 4 * (pointer >> 51 & 0xFFF)
        if pointer >> 63:
            return step, True, pointer & 0xFFFFFF
        base = image_base if form == _PLAIN_OFFSET else 0
        return step, False, (pointer & (1 << 36) - 1) + base
    step = 8 * (pointer >> 51 & 0x7FF)
    if pointer >> 62 & 1:
        return step, True, pointer & (0xFFFFFF if form == _SIGNED_WIDE else 0xFFFF)
    if pointer >> 63:
        return step, False, (pointer & 0xFFFFFFFF) + image_base
    base = 0 if form == _SIGNED else image_base
    return step, False, (pointer & (1 << 43) - 1) + base


def _columns(pairs: "array[int]") -> tuple[Ints, Ints]:
    values = image.ints(np.asarray(pairs, np.uint64))
    return values[::2], values[1::2]
