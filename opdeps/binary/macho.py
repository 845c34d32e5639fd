"""A Mach-O library, executable or object file. lief reads its load commands and fix-ups."""

from collections import Counter
from typing import Any

import lief
import numpy as np

from opdeps.binary import code, image, objects
from opdeps.binary.image import Data, Image, Ints, Links, References, Regions, ints, joined

LINK_DATA = "[symbols and link data]"
_SYMBOL = [("name", "<u4"), ("type", "u1"), ("section", "u1"), ("flags", "<u2")]
_DEBUGGING, _PRIVATE, _KIND, _DEFINED, _EXTERNAL = 0xE0, 0x10, 0x0E, 0x0E, 0x01
_ARCHITECTURES = {"ARM64": image.ARM64, "X86_64": image.X86_64, "ARM": "armv7", "X86": "x86"}
_CODE, _NOT_LOADED = 0x80000400, 0x02000000
_EMPTY = ("ZEROFILL", "GB_ZEROFILL", "THREAD_LOCAL_ZEROFILL")
_POINTER_TABLES = ("NON_LAZY_SYMBOL_POINTERS", "LAZY_SYMBOL_POINTERS")
_ADDRESS_BITS = (1 << 48) - 1  # A type's name may have a flag in the top bit.
_CALL = 2
# The relocations that are no reference by themselves: half of a pair, or a modifier of the next.
_PARTIAL = {image.ARM64: (1, 3, 5, 10), image.X86_64: (5,)}


class MachO:
    """The file that takes `size` bytes from `base`. Offsets are made relative to `data`."""

    def __init__(self, data: Data, base: int, size: int) -> None:
        lief.logging.disable()
        self._whole = lief.MachO.parse(data[base : base + size])
        if not self._whole or not (parsed := self._whole.at(0)):
            raise image.Unreadable("its load commands cannot be read")
        if any(each.file_offset + each.file_size > size for each in parsed.segments):
            raise image.Unreadable("a segment lies beyond its end")
        self.data, self._base, self._size = data, base, size
        self._parsed: Any = parsed
        header = self._parsed.header
        cpu = getattr(header.cpu_type, "name", f"machine {header.cpu_type}")
        self.arch: str = _ARCHITECTURES.get(cpu, cpu)
        self._kind = getattr(header.file_type, "name", "")
        self.is_object = self._kind == "OBJECT"
        self._sections: list[Any] = [
            s for s in self._parsed.sections if not int(s.flags) & _NOT_LOADED
        ]
        self._regions = Regions.of(
            [section.virtual_address for section in self._sections],
            [section.size for section in self._sections],
            [-1 if _type(s) in _EMPTY else s.offset + base for s in self._sections],
            [int(section.flags) & _CODE != 0 for section in self._sections],
        )
        dtype = np.dtype([*_SYMBOL, ("value", "<u8" if header.is_64bit else "<u4")])
        self._symbols, self._names = np.zeros(0, dtype), image.NO_INTS
        if command := self._parsed.symbol_command:
            length = command.numberof_symbols * dtype.itemsize
            self._symbols = image.table(data, dtype, base + command.symbol_offset, length)
            self._names = ints(self._symbols["name"]) + base + command.strings_offset
        types = self._symbols["type"]
        self._is_defined = types & (_DEBUGGING | _KIND) == _DEFINED
        self._is_global = types & (_DEBUGGING | _EXTERNAL) == _EXTERNAL
        self._addresses = np.where(self._is_defined, ints(self._symbols["value"]), -1)

    def _rows(self) -> Counter[str]:
        rows: Counter[str] = Counter()
        for section in (each for each in self._sections if _type(each) not in _EMPTY):
            rows[f"{section.segment_name},{section.name}"] += section.size
        return +rows

    def _of_type(self, *types: str) -> list[Any]:
        return [section for section in self._sections if _type(section) in types]

    def _sizes(self) -> Ints:
        """A symbol reaches to the next one. The assembler's labels are no symbols."""
        is_label = image.words(self.data, "<u4", self._names) == int.from_bytes(b"ltmp", "little")
        return -ints(self._is_defined & ~is_label)

    def linked(self) -> Image:
        symbols = image.Symbols.of(
            self.data, self._regions, self._addresses, self._sizes(), self._names
        )
        link_data = self._parsed.get_segment("__LINKEDIT")
        rest = link_data.file_size if link_data else 0
        rows, saved = self._rows(), min(self._saved_by_strip(), rest)
        rows[image.PADDING] = self._size - rest - rows.total()
        rows[LINK_DATA] = rest - saved
        if rows[image.PADDING] < 0:
            raise image.Unreadable("its sections overlap")
        kept = [(self._base, self._size - saved)]
        is_stripped = not (self._is_defined & ~self._is_global).any()

        def trace() -> Links:
            return self._trace(symbols)

        return Image(
            self.data, "Mach-O", self.arch, rows, kept, self._regions, symbols, trace, is_stripped
        )

    def _saved_by_strip(self) -> int:
        """Xcode strips a library's local symbols, and an executable's global ones too."""
        kept = self._is_global & ~(self._is_defined & (self._kind == "EXECUTE"))
        if kept.all():
            return 0
        strings = sum(len(image.string(self.data, name)) + 1 for name in self._names[kept].tolist())
        saved = int((~kept).sum()) * self._symbols.itemsize
        return saved + max(int(self._parsed.symbol_command.strings_size) - strings, 0)

    def _trace(self, symbols: image.Symbols) -> Links:
        code.require_support(self.arch)
        parsed, regions, start = self._parsed, self._regions, self._parsed.imagebase
        listed = parsed.function_starts.functions if parsed.function_starts else []
        starts = image.distinct(joined([symbols.starts, ints(listed) + start]))
        units = image.Symbols.of(self.data, regions, starts, np.full(len(starts), -1), starts)
        stubs = self._of_type("SYMBOL_STUBS")
        stub_starts = ints([section.virtual_address for section in stubs])
        stub_ends = stub_starts + ints([section.size for section in stubs])
        found = code.scan(self.data, self.arch, regions, starts, stub_starts, stub_ends)

        rebased = [(each.address, getattr(each, "target", 0)) for each in parsed.relocations]
        places, targets = np.array(rebased, np.uint64).reshape(-1, 2).astype(np.int64).T
        in_place = image.words(self.data, "<i8", regions.file_offsets(places))
        pointers = References.of(places, np.where(targets, targets, in_place) & _ADDRESS_BITS)
        known = {
            image.string(self.data, int(self._names[index])): int(index)
            for index in np.flatnonzero(self._is_global)
        }
        bound = [
            (each.address, known[each.symbol.name])
            for each in parsed.bindings
            if each.has_symbol and each.symbol.name in known
        ]
        slots, bound_to = ints(bound).reshape(-1, 2).T
        tables = self._of_type(*_POINTER_TABLES)
        run = [s.virtual_address for s in self._of_type("MOD_INIT_FUNC_POINTERS")]
        run += [parsed.entrypoint] if parsed.has_entrypoint else []
        offsets = [self._words(section) + start for section in self._of_type("INIT_FUNC_OFFSETS")]
        weak = References.of(slots, self._addresses[bound_to]).where(self._is_defined[bound_to])
        return Links(
            References.union([found, pointers, weak, self._handlers()]),
            (units.starts, units.ends),
            joined([run, *offsets]),
            self._addresses[self._is_defined & self._is_global & (self._kind != "EXECUTE")],
            imports=(slots, self._names[bound_to]),
            cuts=joined(np.arange(0, each.size, 8) + each.virtual_address for each in tables),
        )

    def _words(self, section: Any) -> Ints:
        return ints(image.table(self.data, "<u4", self._base + section.offset, section.size))

    def _handlers(self) -> References:
        """__unwind_info has a list of functions with the tables of their exception handlers."""
        pairs = image.NO_INTS
        for words in (self._words(s) for s in self._sections if s.name == "__unwind_info"):
            if len(words) > 6 and words[6]:
                pages = words[words[5] // 4 :][: 3 * words[6]].reshape(-1, 3)
                pairs = words[pages[0, 2] // 4 : pages[-1, 2] // 4] + self._parsed.imagebase
        return References.of(pairs[::2], pairs[1::2])

    def unit(self) -> objects.Unit:
        # lief's objects are let go, since an archive may have a thousand members.
        data, arch = self.data, self.arch
        tables = [
            (s.virtual_address, self._base + s.relocation_offset, 8 * s.numberof_relocations)
            for s in self._sections
            if s.name != "__eh_frame"
        ]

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
            self._rows(),
            self._regions,
            self._addresses,
            self._sizes(),
            self._names,
            self._is_global,
            self._is_global & (self._symbols["type"] & _PRIVATE == 0),
            ints([section.virtual_address for section in self._of_type("MOD_INIT_FUNC_POINTERS")]),
            relocations,
        )


def _type(section: Any) -> str:
    return str(getattr(section.type, "name", ""))
