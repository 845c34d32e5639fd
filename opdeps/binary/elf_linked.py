"""An ELF shared library or executable."""

from collections.abc import Iterator
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opdeps.binary import code, elf, elf_packed, image
from opdeps.binary.cursor import require_room
from opdeps.binary.elf import Elf
from opdeps.binary.image import Image, Ints, Links, References, Regions, Symbols, ints, joined

_RELATIVE = {image.X86_64: (8, 37), image.ARM64: (1027, 1032)}
_JUMP_SLOT = {image.X86_64: 7, image.ARM64: 1026}
_PACKED = (elf_packed.ANDROID, *elf_packed.RELR)
_SEARCH_TABLE = b"\x01\x1b\x03\x3b"  # How every linker starts an .eh_frame_hdr.
_OMITTED = 0xFF
_SMALLEST_GAP = 256  # Less code than this between two functions may be padding.
_SYMBOL_BYTES, _VERSION_BYTES = 24, 2


def read(file: Elf) -> Image:
    """The image of a linked ELF file. Its references are found only when they are asked for."""
    loaded = file.is_loaded
    image.require_few_sections(len(loaded))
    if file.is_code.any() and (file.offsets[file.is_code] < 0).all():
        raise image.OnlyDebugData("it has only the debug data of one")
    columns = (file.addresses, file.sizes, file.offsets, file.is_code)
    starts, sizes, offsets, is_code = (column[loaded] for column in columns)
    regions = Regions.of(starts, sizes, offsets, is_code, list(compress(file.names, loaded)))
    table = file.symbol_table()
    symbols = Symbols.of(file.data, regions, table.starts, table.sizes, table.names)
    sections, kept = file.stripped()
    trace_with = partial(_trace, file, regions)
    return Image(
        file.data,
        "ELF",
        file.arch,
        sections,
        kept,
        regions,
        symbols,
        partial(trace_with, symbols),
        file.is_stripped,
        header_bytes=file.header_bytes(),
        build_id=file.build_id(),
        trace_with=trace_with,
    )


def _trace(file: Elf, regions: Regions, symbols: Symbols) -> Links:
    code.require_support(file.arch, is_64_bit=file.width == 8)
    if file.kind != elf.SHARED:
        raise image.Untraceable("it is not position-independent; link it with -pie")
    if not len(regions.starts):
        raise image.Untraceable("it has no section headers")
    functions, function_ends, frame_bytes, handlers = _unwind_frames(file, regions)
    stubs = [n for n, name in enumerate(file.names) if name.startswith((".plt", ".iplt"))]
    unnamed = image.covering(symbols.starts, symbols.ends, functions) < 0
    unnamed &= ~np.isin(functions, file.addresses[stubs])  # One frame describes all the stubs.
    starts = joined([symbols.starts, functions[unnamed]])
    order = np.argsort(starts, kind="stable")
    units = starts[order], joined([symbols.ends, function_ends[unnamed]])[order]

    exported, names = file.symbols(elf.DYNSYM)
    relocations = np.concatenate(list(_relocations(file, regions)))
    places, symbol = ints(relocations["offset"]), ints(relocations["symbol"])
    values, is_defined = (
        np.append(file.values(exported), 0),
        np.append(file.is_defined(exported), 0),
    )
    is_relative = np.isin(relocations["type"], _RELATIVE[file.arch])
    targets = np.where(is_relative, relocations["addend"], values[symbol])
    is_call = relocations["type"] == _JUMP_SLOT[file.arch]
    pointers = References(places, targets, is_call).where(is_relative | (is_defined[symbol] > 0))
    if file.is_stripped:
        units = _with_frameless_functions(file, regions, units, stubs, pointers.targets)

    # A jump may land anywhere in a stub, or in the part of a function that gcc moved away.
    cold = symbols.containing(b".cold")
    open_starts = joined([symbols.starts[cold], file.addresses[stubs]])
    open_ends = joined([symbols.ends[cold], (file.addresses + file.sizes)[stubs]])
    in_code = code.scan(file.data, file.arch, regions, units[0], open_starts, open_ends)

    imported = np.flatnonzero((symbol > 0) & (is_defined[symbol] == 0))
    first_uses = imported[np.unique(symbol[imported], return_index=True)[1]]
    exports = np.flatnonzero(is_defined)
    record_bytes = _SYMBOL_BYTES + (_VERSION_BYTES if ".gnu.version" in file.names else 0)
    symbol_bytes = record_bytes + _name_lengths(file, names)
    relocation_tables = [n for n in file.of_type(elf.RELA, *_PACKED) if file.is_loaded[n]]
    relocation_bytes = file.sizes[relocation_tables].sum() // max(len(places), 1)
    overheads = {
        (".eh_frame", ".eh_frame_hdr"): (functions, frame_bytes),
        tuple(file.names[n] for n in relocation_tables): (
            places,
            np.full(len(places), relocation_bytes),
        ),
        (".dynsym", ".dynstr", ".gnu.version"): (
            joined([places[first_uses], values[exports]]),
            symbol_bytes[joined([symbol[first_uses], exports])],
        ),
    }

    run = file.of_type(*elf.INITIALIZERS)
    run += [n for n, name in enumerate(file.names) if name in (".init", ".fini", ".ctors")]
    tables = [n for n, name in enumerate(file.names) if name.startswith(".got")]
    tables = [n for n in tables if file.offsets[n] >= 0]
    slots = (np.arange(0, file.sizes[n], 8) + file.addresses[n] for n in tables)
    return Links(
        References.union([in_code, pointers, handlers]),
        units,
        joined([file.addresses[run], [image.signed(file.entry)]]),
        values[exports],
        imports=(places[imported], names[symbol[imported]]),
        cuts=joined([*slots, _handler_ends(file, regions, handlers.targets)]),
        overheads=list(overheads.values()),
        overhead_tables=[
            ([name for name in names if name in file.names], int(sizes.sum()))
            for names, (_, sizes) in overheads.items()
        ],
        entry=ints([image.signed(file.entry)] if file.entry else []),
    )


def _with_frameless_functions(
    file: Elf, regions: Regions, units: tuple[Ints, Ints], stubs: list[int], pointed_at: Ints
) -> tuple[Ints, Ints]:
    """The units, and the functions between them, as a build without unwinding tables has."""
    is_open = regions.is_code & ~np.isin(regions.starts, file.addresses[stubs])
    starts = image.distinct(joined([units[1], regions.starts[is_open]]))
    starts = starts[np.append(is_open, False)[regions.index(starts)]]
    starts = starts[image.covering(*units, starts) < 0]
    limits = image.distinct(joined([units[0], regions.ends, starts]))
    ends = limits[np.searchsorted(limits, starts, "right")]
    if not (ends - starts >= _SMALLEST_GAP).any():
        return units
    found = code.functions_within(file.data, file.arch, regions, starts, ends, pointed_at)
    limits = ends[image.covering(starts, ends, found)]
    limits[:-1] = np.minimum(limits[:-1], found[1:])
    order = np.argsort(all_starts := joined([units[0], found]), kind="stable")
    return all_starts[order], joined([units[1], limits])[order]


def _name_lengths(file: Elf, names: Ints) -> Ints:
    """The bytes that each name takes in its string table.

    That is its distance from the next name, since the end of one may serve as another.
    """
    starts = image.distinct(names)
    last = [len(image.string(file.data, int(start))) + 1 for start in starts[-1:]]
    return joined([np.diff(starts), last])[np.searchsorted(starts, names)]


def _unwind_frames(file: Elf, regions: Regions) -> tuple[Ints, Ints, Ints, References]:
    """Each function's start, end and bytes of unwinding data, and where its handlers are listed.

    These are all there is to tell one function from the next in a stripped file.
    """
    entries = np.zeros((0, 2), np.int64)
    if ".eh_frame_hdr" in file.names:
        section = file.names.index(".eh_frame_hdr")
        header = file.records(section, "<i4")
        if header[:1].tobytes() == _SEARCH_TABLE:
            entries = ints(header[3 : 3 + 2 * int(header[2])]).reshape(-1, 2)
            entries = entries + file.addresses[section]
    starts, frames = entries.T
    offsets = regions.file_offsets(frames)

    def field(offset: int, dtype: str) -> Ints:
        return image.words(file.data, dtype, offsets + offset)

    # After its length, owner, start and size, a frame may have one 4-byte or 8-byte pointer.
    distance = field(17, "<i4") * np.isin(field(16, "u1"), (4, 8))
    handlers = References.of(starts, frames + 17 + distance).where(distance != 0)
    return starts, starts + field(12, "<u4"), field(0, "<u4") + 12, handlers


def _handler_ends(file: Elf, regions: Regions, tables: Ints) -> Ints:
    """Where each table of exception handlers ends.

    lld keeps the tables of most dead functions, so one cannot be taken to reach to the next live
    one.
    """
    starts = regions.file_offsets(tables)
    has_types = image.words(file.data, "u1", starts + 1) != _OMITTED
    # The number here is the distance to the end: of the types, or else of the call sites.
    at = starts + np.where(has_types, 2, 3)
    word = image.words(file.data, "<u4", at)
    length = 1 + (word >> 7 & 1) + (word >> 7 & word >> 15 & 1)
    value = word & 0x7F | word >> 1 & 0x3F80 | word >> 2 & 0x1FC000
    ends = tables + (at - starts) + length + (value & (1 << 7 * length) - 1)
    return ints(ends + 3 & ~3)


def _relocations(file: Elf, regions: Regions) -> Iterator[NDArray[Any]]:
    dtype, size, total = file.relocations(0).dtype, len(file.data), 0
    yield np.zeros(0, dtype)
    for section in (n for n in file.of_type(elf.RELA, *_PACKED) if file.is_loaded[n]):
        if file.types[section] == elf.RELA:
            records = file.relocations(section)
        elif file.types[section] == elf_packed.ANDROID:
            packed = file.records(section, np.uint8).tobytes()
            records = np.frombuffer(elf_packed.android(packed, size), dtype)
        else:
            places = elf_packed.relr(file.records(section, "<u8"), size)
            records = np.zeros(len(places), dtype)
            records["offset"], records["type"] = places, _RELATIVE[file.arch][0]
            # RELR leaves the address in the place that it relocates.
            records["addend"] = image.words(file.data, "<i8", regions.file_offsets(places))
        require_room(total := total + len(records), size)
        yield records
