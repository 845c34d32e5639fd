"""A Mach-O library, executable or object file."""

import struct
import uuid
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from opdeps.binary import code, image, objects
from opdeps.binary.cursor import Cursor
from opdeps.binary.image import Data, Image, Ints, Links, References, Regions, ints, joined
from opdeps.binary.macho_fixups import Fixups, Segment
from opdeps.binary.magic import ARCHIVE

LINK_DATA = "[symbols and link data]"
_SYMBOL = [("name", "<u4"), ("type", "u1"), ("section", "u1"), ("flags", "<u2")]
_DEBUGGING, _PRIVATE, _KIND, _DEFINED, _EXTERNAL = 0xE0, 0x10, 0x0E, 0x0E, 0x01
_ARCHITECTURES = {
    0x100000C: image.ARM64,
    0x1000007: image.X86_64,
    0x200000C: "arm64_32",
    12: "armv7",
    7: "x86",
}
_VARIANTS = {(0x100000C, 2): "arm64e", (0x1000007, 8): "x86-64h"}  # By CPU type and subtype.
_OBJECT, _EXECUTABLE, _DSYM = 1, 2, 10
_CODE, _NOT_LOADED = 0x80000400, 0x02000000
# Types of section.
_EMPTY, _POINTER_TABLES = (0x01, 0x0C, 0x12), (0x06, 0x07)
_STUBS, _INITIALIZERS, _INITIALIZER_OFFSETS = 0x08, 0x09, 0x16
# Load commands. Those of a segment have the layouts of its header and of its sections.
_SEGMENTS = {
    0x01: ("<8x16s4I8xI4x", "<16s16s3I4x3I8x"),
    0x19: ("<8x16sqQQQ8xI4x", "<16s16sqqI4x3I12x"),
}
_SYMBOLS, _THREAD, _DYLD_INFO, _FUNCTION_STARTS, _MAIN, _CHAINS = 2, 5, 0x22, 0x26, 0x28, 0x34
_UUID, _REQUIRED = 0x1B, 0x80000000
_PROGRAM_COUNTER = {image.ARM64: 32, image.X86_64: 16}  # Its place among a thread's registers.
MAX_COMMANDS = 10_000
_ADDRESS_BITS = (1 << 48) - 1  # A type's name may have a flag in the top bit.
_CALL = 2
# The relocations that are no reference by themselves: half of a pair, or a modifier of the next.
_PARTIAL = {image.ARM64: (1, 3, 5, 10), image.X86_64: (5,)}


class _Section(NamedTuple):
    name: str
    segment: str
    address: int
    size: int
    offset: int
    relocations: int
    relocation_count: int
    flags: int

    @property
    def full_name(self) -> str:
        return f"{self.segment},{self.name}"

    @property
    def type(self) -> int:
        return self.flags & 0xFF


class MachO:
    """The load commands, sections and symbols of a Mach-O file.

    The file takes `size` bytes of `data` from `base`. Offsets are made relative to `data`.
    """

    def __init__(self, data: Data, base: int, size: int) -> None:
        self.data, self._base, self._size = data, base, size
        magic, cpu, self._kind, count, length = struct.unpack("<II4xIII4x", self._bytes(0, 28))
        self._is_64_bit = bool(magic & 1)
        self.arch: str = _ARCHITECTURES.get(cpu, f"machine {cpu}")
        self.is_object: bool = self._kind == _OBJECT
        self._commands: dict[int, bytes] = {}
        self._segments: list[Segment] = []
        self._sections: list[_Section] = []
        header_size = 32 if self._is_64_bit else 28
        self._header_bytes = header_size + length
        for kind, command in _commands(self._bytes(header_size, length), count):
            if kind not in _SEGMENTS:
                self._commands.setdefault(kind & ~_REQUIRED, command)
            elif self._kind != _DSYM:  # A dSYM lists its binary's sections, but lacks their bytes.
                self._add_segment(command, *_SEGMENTS[kind])
        sections = self._sections
        stored = ints([(s.offset, s.size) for s in sections if s.type not in _EMPTY]).reshape(-1, 2)
        image.require_apart(stored[:, 0], stored[:, 1], size, "section")
        self._regions = Regions.of(
            [section.address for section in sections],
            [section.size for section in sections],
            [-1 if s.type in _EMPTY else s.offset + base for s in sections],
            [section.flags & _CODE != 0 for section in sections],
            [section.full_name for section in sections],
        )
        dtype = np.dtype([*_SYMBOL, ("value", "<u8" if self._is_64_bit else "<u4")])
        symbols, count, names, self._names_size = self._fields(_SYMBOLS, "4I")
        self._require(symbols, count * dtype.itemsize)
        self._require(names, self._names_size)
        self._symbols = image.table(data, dtype, base + symbols, count * dtype.itemsize)
        self._names = image.names_in(data, base + names, self._names_size, self._symbols["name"])
        types = self._symbols["type"]
        self._is_defined = types & (_DEBUGGING | _KIND) == _DEFINED
        self._is_global = types & (_DEBUGGING | _EXTERNAL) == _EXTERNAL
        self._addresses = np.where(self._is_defined, ints(self._symbols["value"]), -1)

    def _require(self, offset: int, size: int, what: str = "one of its tables") -> None:
        if size and offset + size > self._size:
            raise image.Unreadable(f"{what} lies beyond its end")

    def _bytes(self, offset: int, size: int) -> bytes:
        self._require(offset, size)
        return self.data[self._base + offset : self._base + offset + size]

    def _fields(self, command: int, layout: str) -> tuple[int, ...]:
        """The fields of a load command, or zeros if the file has no such command."""
        record = struct.Struct(f"<8x{layout}")
        return record.unpack_from(self._commands.get(command, bytes(record.size)))

    def _add_segment(self, command: bytes, header: str, section: str) -> None:
        name, address, _, offset, size, count = struct.unpack_from(header, command)
        self._require(offset, size, "a segment")
        self._segments.append(Segment(_text(name), address, self._base + offset, size))
        image.require_few_sections(len(self._sections) + count)
        first, step = struct.calcsize(header), struct.calcsize(section)
        for at in range(first, first + count * step, step):
            name, segment, *numbers = struct.unpack_from(section, command, at)
            if not (record := _Section(_text(name), _text(segment), *numbers)).flags & _NOT_LOADED:
                self._sections.append(record)

    def _segment(self, name: str) -> Segment:
        return next((s for s in self._segments if s.name == name), Segment(name, 0, 0, 0))

    def _section_sizes(self) -> Counter[str]:
        rows: Counter[str] = Counter()
        for section in (each for each in self._sections if each.type not in _EMPTY):
            rows[section.full_name] += section.size
        return +rows

    def _of_type(self, *types: int) -> list[_Section]:
        return [section for section in self._sections if section.type in types]

    def _symbol_sizes(self) -> Ints:
        """The size of each symbol: -1, to reach to the next one, or 0 if it is not defined here.

        The assembler's labels also get 0, since they are no symbols.
        """
        is_label = image.words(self.data, "<u4", self._names) == int.from_bytes(b"ltmp", "little")
        return -ints(self._is_defined & ~is_label)

    @property
    def is_stripped(self) -> bool:
        return self._kind != _DSYM and not (self._is_defined & ~self._is_global).any()

    def symbol_table(self) -> image.SymbolTable:
        return image.SymbolTable(self.data, self._addresses, self._symbol_sizes(), self._names)

    def build_id(self) -> str:
        """The UUID as Apple's tools print it, or "" if there is none."""
        content = self._commands.get(_UUID, b"")[8:]
        return str(uuid.UUID(bytes=content)).upper() if len(content) == 16 and any(content) else ""

    def linked(self) -> Image:
        """The image of a library or an executable."""
        if self._kind == _DSYM:
            raise image.OnlyDebugData("it has only the debug data of one")
        symbols = image.Symbols.of(
            self.data, self._regions, self._addresses, self._symbol_sizes(), self._names
        )
        rest = self._segment("__LINKEDIT").file_size
        rows, saved = self._section_sizes(), min(self._saved_by_strip(), rest)
        rows[image.PADDING] = self._size - rest - rows.total()
        rows[LINK_DATA] = rest - saved
        if rows[image.PADDING] < 0:
            raise image.Unreadable("its sections overlap")
        kept = [(self._base, self._size - saved)]
        return Image(
            self.data,
            "Mach-O",
            self.arch,
            rows,
            kept,
            self._regions,
            symbols,
            partial(self._trace, symbols),
            self.is_stripped,
            header_bytes=self._header_bytes,
            build_id=self.build_id(),
            trace_with=self._trace,
        )

    def _saved_by_strip(self) -> int:
        """The bytes that stripping removes.

        Xcode strips a library's local symbols, and an executable's global ones too.
        """
        kept = self._is_global & ~(self._is_defined & (self._kind == _EXECUTABLE))
        if kept.all():
            return 0
        strings = sum(len(image.string(self.data, name)) + 1 for name in self._names[kept].tolist())
        saved = int((~kept).sum()) * self._symbols.itemsize
        return saved + max(self._names_size - strings, 0)

    def _trace(self, symbols: image.Symbols) -> Links:
        code.require_support(self.arch, is_64_bit=self._is_64_bit)
        regions, start = self._regions, self._segment("__TEXT").address
        fixups = self._fixups(start)
        (places, targets), (slots, bound_to) = fixups.rebased(), fixups.bound()
        in_place = image.words(self.data, "<i8", regions.file_offsets(places))
        pointers = References.of(places, np.where(targets, targets, in_place) & _ADDRESS_BITS)
        offsets = [self._words(section) + start for section in self._of_type(_INITIALIZER_OFFSETS)]
        stubs = self._of_type(_STUBS)
        stub_starts = ints([section.address for section in stubs])
        stub_ends = stub_starts + ints([section.size for section in stubs])
        functions = self._function_starts() + start
        if self.is_stripped and not len(functions):  # Not every linker lists them.
            is_open = regions.is_code & ~np.isin(regions.starts, stub_starts)
            ranges = regions.starts[is_open], regions.ends[is_open]
            taken = joined([pointers.targets, *offsets])
            functions = code.functions_within(self.data, self.arch, regions, *ranges, taken)
        starts = image.distinct(joined([symbols.starts, functions]))
        sizes = np.full(len(starts), -1)
        if self.is_stripped and symbols.data is self.data:
            # Nameless data may follow an exported object, so only its uses tell where that ends.
            sizes[~np.append(regions.is_code, True)[regions.index(starts)]] = 0
        units = image.Symbols.of(self.data, regions, starts, sizes, starts)
        in_code = code.scan(self.data, self.arch, regions, starts, stub_starts, stub_ends)

        tables = self._of_type(*_POINTER_TABLES)
        run = [section.address for section in self._of_type(_INITIALIZERS)] + self._entry(start)
        weak = References.of(slots, self._addresses[bound_to]).where(self._is_defined[bound_to])
        return Links(
            References.union([in_code, pointers, weak, self._handlers(start)]),
            (units.starts, units.ends),
            joined([run, *offsets]),
            self._addresses[self._is_defined & self._is_global & (self._kind != _EXECUTABLE)],
            imports=(slots, self._names[bound_to]),
            cuts=joined([starts, *(np.arange(0, each.size, 8) + each.address for each in tables)]),
            entry=ints(self._entry(start)),
        )

    def _function_starts(self) -> Ints:
        """Where each function starts, as a distance from the file's header."""
        cursor = Cursor(self._bytes(*self._fields(_FUNCTION_STARTS, "II")), "function starts")
        steps = []
        while cursor and (step := cursor.number()):
            steps.append(image.signed(step))
        return np.cumsum(ints(steps))

    def _entry(self, start: int) -> list[int]:
        if _MAIN in self._commands:
            return [image.signed(start + self._fields(_MAIN, "Q")[0])]
        if _THREAD in self._commands:
            return [*self._fields(_THREAD, f"{8 + 8 * _PROGRAM_COUNTER[self.arch]}xq")]
        return []

    def _fixups(self, start: int) -> Fixups:
        known = {
            image.raw_string(self.data, int(self._names[index])): index
            for index in np.flatnonzero(self._is_global).tolist()
        }
        fixups = Fixups(self.data, self._segments, known, self._size, start)
        places = self._fields(_DYLD_INFO, "8I")
        rebases, binds, weak, lazy = map(self._bytes, places[::2], places[1::2])
        fixups.run_rebases(rebases)
        for program, is_lazy in ((binds, False), (weak, False), (lazy, True)):
            fixups.run_binds(program, is_lazy=is_lazy)
        if chains := self._bytes(*self._fields(_CHAINS, "II")):
            fixups.follow_chains(chains)
        return fixups

    def _words(self, section: _Section) -> Ints:
        return ints(image.table(self.data, "<u4", self._base + section.offset, section.size))

    def _handlers(self, start: int) -> References:
        """References from functions to their tables of exception handlers, from __unwind_info."""
        pairs = image.NO_INTS
        for words in (self._words(s) for s in self._sections if s.name == "__unwind_info"):
            if len(words) > 6 and words[6]:
                pages = words[words[5] // 4 :][: 3 * words[6]].reshape(-1, 3)
                pairs = words[pages[0, 2] // 4 : pages[-1, 2] // 4] + start
        return References.of(pairs[::2], pairs[1::2])

    def unit(self) -> objects.Unit:
        """An object file, in the form that `objects.combine` takes."""
        data, arch = self.data, self.arch
        tables = [
            (s.address, self._base + s.relocations, 8 * s.relocation_count)
            for s in self._sections
            if s.name != "__eh_frame"
        ]
        _, offsets, sizes = ints(tables).reshape(-1, 3).T
        image.require_apart(offsets - self._base, sizes, self._size, "relocation table")

        def relocations() -> tuple[objects.Relocations, References]:
            parts = [(at, image.table(data, "<u4", offset, size)) for at, offset, size in tables]
            places = joined(ints(rows[::2]) + address for address, rows in parts)
            fields = joined(rows[1::2] for _, rows in parts)
            wanted = (fields >> 27 & 1 != 0) & ~np.isin(fields >> 28, _PARTIAL[arch])
            places, fields = places[wanted], fields[wanted]
            rows = objects.Relocations(places, fields & 0xFFFFFF, 0 * places, fields >> 28 == _CALL)
            return rows, References.of([], [])

        return objects.Unit(
            arch,
            self._section_sizes(),
            self._regions,
            self._addresses,
            self._symbol_sizes(),
            self._names,
            self._is_global,
            self._is_global & (self._symbols["type"] & _PRIVATE == 0),
            ints([section.address for section in self._of_type(_INITIALIZERS)]),
            relocations,
        )


def _commands(data: bytes, count: int) -> Iterator[tuple[int, bytes]]:
    if count > MAX_COMMANDS:
        raise image.Unreadable(f"it has {count:,} load commands, and the limit is {MAX_COMMANDS:,}")
    at = 0
    for _ in range(count):
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        if not 8 <= size <= len(data) - at:
            raise image.Unreadable("its load commands cannot be read")
        yield int.from_bytes(data[at : at + 4], "little"), data[at : at + size]
        at += size
    if data[at:].strip(b"\0"):
        raise image.Unreadable("it has more load commands than its header counts")


def _text(name: bytes) -> str:
    return name.partition(b"\0")[0].decode(errors="backslashreplace")


def variant_in(data: Data, base: int, size: int) -> str:
    """The name of a slice's architecture, if that is a variant of another one. Otherwise empty.

    An archive goes by its first Mach-O member.
    """
    is_archive = data[base : base + len(ARCHIVE)] == ARCHIVE
    start = data.find(b"\xcf\xfa\xed\xfe", base, base + (size if is_archive else 4))
    return "" if start < 0 else _VARIANTS.get(struct.unpack_from("<IB", data, start + 4), "")
