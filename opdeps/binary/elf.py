"""ELF's tables, and what is left of a file after `strip`."""

import struct
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opdeps.binary import image
from opdeps.binary.image import Data, Ints, Mask, Unreadable, ints

MAGIC = b"\x7fELF"
OBJECT, SHARED = 1, 3
SYMTAB, RELA, NOBITS, REL, DYNSYM, SYMTAB_SHNDX = 2, 4, 8, 9, 11, 18
INITIALIZERS = (14, 15, 16)  # .init_array, .fini_array and .preinit_array.
SECTION_SYMBOL = 3
_NOTE, _BUILD_ID = 7, (3, b"GNU\0")
_MOST_NOTES = 100  # In one section. Linkers give each kind of note a section of its own.

_ARCHITECTURES = {3: "x86", 40: "armv7", 62: image.X86_64, 183: image.ARM64, 243: "riscv"}
_LOADED, _CODE, _THREAD_LOCAL = 0x2, 0x4, 0x400
_DATA_SYMBOL, _FUNCTION, _INDIRECT_FUNCTION = 1, 2, 10
_RESERVED_INDEX, _ESCAPE_INDEX = 0xFF00, 0xFFFF
_SHORTEST_HEADER = 52
_MOST_ADDED_BY_STRIP = 1 << 16  # It may align a section that was not.
_DEBUG = (".debug", ".zdebug", ".stab", ".gdb_index", ".gnu.debuglto_", ".line")

# W is an address or a size, which has the width of the file's class.
_SECTION = "name:u4 type:u4 flags:W address:W offset:W size:W link:u4 info:u4 align:W entry:W"
_SYMBOL = {
    4: "name:u4 value:W size:W info:u1 other:u1 section:u2",
    8: "name:u4 info:u1 other:u1 section:u2 value:W size:W",
}
_RELOCATION = "offset:i8 type:u4 symbol:u4 addend:i8"


class Elf:
    """The header and section table of an ELF file.

    The file takes `size` bytes of `data` from `base`, or all the rest. Offsets in its tables are
    made relative to `data`.
    """

    def __init__(self, data: Data, base: int = 0, size: int | None = None) -> None:
        self.data, size = data, len(data) - base if size is None else size
        if size < _SHORTEST_HEADER:
            raise Unreadable("it ends within its header")
        if data[base + 4] not in (1, 2):
            raise Unreadable("it is neither 32-bit nor 64-bit")
        self.width = 4 * data[base + 4]
        self._order = ">" if data[base + 5] == 2 else "<"
        fields = "HHIQQQI6H" if self.width == 8 else "HHIIIII6H"
        header = struct.unpack_from(self._order + fields, data, base + 16)
        self.kind, machine, _, self.entry, _, start, _, own, step, segments, _, count, names = (
            header
        )
        self._leading_bytes = own + step * segments
        self.arch = _ARCHITECTURES.get(machine, f"machine {machine}")
        self._record = self._dtype(_SECTION)
        if start:  # Numbers that are too large for the file's header are in the first section's.
            first = image.table(data, self._record, base + start, self._record.itemsize)
            count = count or int(first["size"][0])
            names = int(first["link"][0]) if names == _ESCAPE_INDEX else names
        if start + count * self._record.itemsize > size:
            raise Unreadable("one of its tables lies beyond its end")
        self.sections = image.table(data, self._record, base + start, count * self._record.itemsize)
        is_real = np.arange(count) > 0  # Section 0 is a placeholder, whatever it holds.
        self.types, self.sizes = (ints(self.sections[n]) * is_real for n in ("type", "size"))
        self.addresses, offsets = ints(self.sections["address"]), ints(self.sections["offset"])
        stored = self.types != NOBITS
        image.require_apart(offsets[stored], self.sizes[stored], size, "section")
        image.require_loadable(self.sizes)
        self.offsets = np.where(stored, offsets.clip(0, size) + base, -1)
        self._names = int(names)
        flags = self.sections["flags"] * is_real
        self.is_code: Mask = flags & _CODE != 0
        # .tbss has addresses, but they are those of the sections after it.
        self.is_loaded: Mask = (flags & _LOADED != 0) & (stored | (flags & _THREAD_LOCAL == 0))

    def _dtype(self, fields: str) -> np.dtype[Any]:
        pairs = (field.split(":") for field in fields.replace("W", f"u{self.width}").split())
        return np.dtype([(name, self._order + kind) for name, kind in pairs])

    @cached_property
    def names(self) -> list[str]:
        if not self._names:
            return [""] * len(self.sections)
        offsets = self._names_in(self._names, self.sections["name"])
        return [image.string(self.data, offset) for offset in offsets.tolist()]

    def _names_in(self, section: int, indices: NDArray[Any]) -> Ints:
        if not len(indices):
            return image.NO_INTS
        if section >= len(self.sections):
            raise Unreadable("its names are in a section that it does not have")
        offset, size = int(self.offsets[section]), int(self.sizes[section])
        return image.names_in(self.data, offset, size, indices)

    def of_type(self, *types: int) -> list[int]:
        return [int(index) for index in np.flatnonzero(np.isin(self.types, types))]

    def records(self, section: int, dtype: Any) -> NDArray[Any]:
        return image.table(self.data, dtype, int(self.offsets[section]), int(self.sizes[section]))

    def relocations(self, section: int) -> NDArray[Any]:
        """The records of a RELA section. Only for a 64-bit, little-endian file."""
        return self.records(section, self._dtype(_RELOCATION))

    def symbols(self, kind: int) -> tuple[NDArray[Any], Ints]:
        """The records of one symbol table, and the offsets of their names."""
        dtype = self._dtype(_SYMBOL[self.width])
        for section in self.of_type(kind):
            records = self.records(section, dtype)
            return records, self._names_in(int(self.sections["link"][section]), records["name"])
        return np.zeros(0, dtype), image.NO_INTS

    def section_indices(self, symbols: NDArray[Any]) -> Ints:
        """The index of the section that defines each symbol, or 0."""
        numbers = ints(symbols["section"])
        section_indices = np.where(numbers < _RESERVED_INDEX, numbers, 0)
        for section in self.of_type(SYMTAB_SHNDX):
            if len(wide := self.records(section, self._order + "u4")) == len(symbols):
                section_indices = np.where(numbers == _ESCAPE_INDEX, wide, section_indices)
        return section_indices

    def values(self, symbols: NDArray[Any]) -> Ints:
        """The symbols' addresses, without the lowest bit by which ARM marks a Thumb function."""
        is_thumb = (symbols["info"] & 15 == _FUNCTION) & (self.arch == "armv7")
        return ints(symbols["value"]) & ~ints(is_thumb)

    def is_defined(self, symbols: NDArray[Any]) -> Mask:
        """Whether each symbol is a function or a variable that this file defines."""
        kinds = (_DATA_SYMBOL, _FUNCTION, _INDIRECT_FUNCTION)
        mask: Mask = np.isin(symbols["info"] & 15, kinds) & (self.section_indices(symbols) > 0)
        return mask

    @property
    def is_stripped(self) -> bool:
        return not self.of_type(SYMTAB)

    def symbol_table(self) -> image.SymbolTable:
        """A linked file's functions and variables. A stripped one has only those it exports."""
        records, names = self.symbols(DYNSYM if self.is_stripped else SYMTAB)
        wanted = self.is_defined(records)
        starts, sizes = self.values(records)[wanted], ints(records["size"])[wanted]
        return image.SymbolTable(self.data, starts, sizes, names[wanted])

    def build_id(self) -> str:
        """The GNU build id in hexadecimal, or "" if there is none."""
        header = struct.Struct(self._order + "3I")
        for section in self.of_type(_NOTE)[:_MOST_NOTES]:
            notes, at = self.records(section, np.uint8).tobytes(), 0
            for _ in range(_MOST_NOTES):
                if at + header.size > len(notes):
                    break
                owner_bytes, size, kind = header.unpack_from(notes, at)
                owner = at + header.size
                content = owner + owner_bytes + -owner_bytes % 4
                if (kind, notes[owner:content]) == _BUILD_ID:
                    return notes[content : content + size].hex()
                at = content + size + -size % 4
        return ""

    def stripped(self) -> tuple[dict[str, int], list[tuple[int, int]]]:
        """The sections of a linked file, and their places, as GNU strip would leave them."""
        names, sizes, offsets = self.names, self.sizes.tolist(), self.offsets.tolist()
        dropped = self._dropped_by_strip()
        kept = [n for n in range(1, len(names)) if n not in dropped and offsets[n] >= 0]
        total, places = len(self.data), [(0, len(self.data))]
        if dropped:
            left = sorted(names[n][::-1] for n in range(len(names)) if n not in dropped)
            # A name that is the end of another shares its bytes.
            alone = [a for a, b in zip(left, [*left[1:], "\0"], strict=True) if not b.startswith(a)]
            if not self.is_loaded[self._names]:
                sizes[self._names] = 1 + sum(len(name) + 1 for name in alone)
            total = max((offsets[n] + sizes[n] for n in kept if self.is_loaded[n]), default=0)
            places = [(0, total)]
            for n in (n for n in kept if not self.is_loaded[n]):
                total += -total % max(int(self.sections["align"][n]), 1) + sizes[n]
                places.append((offsets[n], sizes[n]))
            total += -total % self.width + len(left) * self._record.itemsize
        if total > len(self.data) + _MOST_ADDED_BY_STRIP:
            raise Unreadable("a section is aligned to beyond its end")
        rows: Counter[str] = Counter()
        for n in kept:
            rows[names[n]] += sizes[n]
        if rows.total() > total:
            raise Unreadable("its sections overlap")
        rows = +rows
        rows[image.PADDING] += total - rows.total()
        return dict(rows), places

    def header_bytes(self) -> int:
        """The size of the file's, the segments' and the sections' headers, after `strip`."""
        sections = len(self.sections) - len(self._dropped_by_strip())
        return int(self._leading_bytes + sections * self._record.itemsize)

    def _dropped_by_strip(self) -> set[int]:
        dropped = set(self.of_type(SYMTAB, SYMTAB_SHNDX, RELA, REL))
        dropped |= {int(self.sections["link"][n]) for n in self.of_type(SYMTAB)} - {0, self._names}
        dropped |= {n for n, name in enumerate(self.names) if name.startswith(_DEBUG)}
        return {n for n in dropped if not self.is_loaded[n]}
