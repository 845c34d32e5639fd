"""Object files, alone or in an archive, laid end to end and joined by name as a linker would."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opdeps.binary import code, elf, image
from opdeps.binary.elf import Elf
from opdeps.binary.image import Data, Image, Ints, Links, Mask, References, Regions, ints, joined

_GROUP = re.compile(r"\.(?:data\.rel\.ro|note\.gnu\.\w+|ARM\.\w+|[^.]+)")
_CALLS = {image.X86_64: (4,), image.ARM64: (282, 283)}
_PAGE_HALF = (275, 311)  # The adrp of a pair, which may be far from where the address is used.
_SLOT_BYTES = 8
_ADDRESS_BITS = 60


class Relocations(NamedTuple):
    """An object file's relocations. Each target is a symbol's index, and a distance from it."""

    places: Ints
    symbols: Ints
    addends: Ints
    is_call: Mask


@dataclass
class Unit:
    """One object file. Its addresses start at 0, and an undefined symbol's is -1.

    `handlers` are references that no relocation gives in the direction that keeps them alive.
    """

    arch: str
    sections: Counter[str]
    regions: Regions
    addresses: Ints
    sizes: Ints
    names: Ints
    is_global: Mask
    is_exported: Mask
    initializers: Ints
    relocations: Callable[[], tuple[Relocations, References]]


def from_elf(file: Elf) -> Unit:
    """An ELF object file, in the form that `combine` takes."""
    sizes = file.sizes * file.is_loaded
    ends = np.cumsum(sizes + _SLOT_BYTES)
    starts = ends - sizes
    sections: Counter[str] = Counter()
    groups = [match[0] if (match := _GROUP.match(name)) else name for name in file.names]
    for group, size in zip(groups, (sizes * (file.offsets >= 0)).tolist(), strict=True):
        if size:
            sections[group] += size
    records, names = file.symbols(elf.SYMTAB)
    section_indices = file.section_indices(records)
    addresses = np.where(
        file.is_loaded[section_indices], starts[section_indices] + file.values(records), -1
    )
    is_global = records["info"] >> 4 != 0

    def relocations() -> tuple[Relocations, References]:
        parts, handlers = [], []
        for section in file.of_type(elf.RELA):
            if not file.is_loaded[target_section := int(file.sections["info"][section])]:
                continue
            rows = file.relocations(section)
            if file.arch == image.ARM64:
                rows = rows[~np.isin(rows["type"], _PAGE_HALF)]
            # x86-64 counts from the end of the instruction.
            bias = 4 if file.is_code[target_section] and file.arch == image.X86_64 else 0
            symbols = ints(rows["symbol"])
            addends = (rows["addend"] + bias) * (records["info"][symbols] == elf.SECTION_SYMBOL)
            if (
                file.names[target_section] == ".eh_frame"
            ):  # A function is followed by its handlers' table.
                targets, is_code = (
                    addresses[symbols] + addends,
                    file.is_code[section_indices[symbols]],
                )
                pairs = References.of(targets[:-1], targets[1:])
                handlers.append(pairs.where(is_code[:-1] & ~is_code[1:]))
            else:
                is_call = np.isin(rows["type"], _CALLS[file.arch])
                parts.append((rows["offset"] + starts[target_section], symbols, addends, is_call))
        places, symbols, addends, calls = (joined(part[n] for part in parts) for n in range(4))
        return Relocations(places, symbols, addends, calls > 0), References.union(handlers)

    return Unit(
        file.arch,
        sections,
        Regions.of(starts, sizes, file.offsets, file.is_code, groups),
        addresses,
        ints(records["size"]) * file.is_defined(records),
        names,
        is_global,
        is_global & (records["other"] & 3 == 0),
        starts[file.of_type(*elf.INITIALIZERS)],
        relocations,
    )


def combine(data: Data, format_name: str, units: list[Unit]) -> Image:
    """One image of several object files, which must be for the same architecture."""
    spans = [int(unit.regions.ends.max(initial=0)) + _SLOT_BYTES for unit in units]
    if any((unit.regions.starts < 0).any() for unit in units) or sum(spans) >> _ADDRESS_BITS:
        raise image.Unreadable("a section lies beyond the last address")
    *bases, end = np.cumsum([_SLOT_BYTES, *spans]).tolist()
    placed = list(zip(units, bases, strict=True))
    regions = Regions(
        joined(unit.regions.starts + base for unit, base in placed),
        joined(unit.regions.ends + base for unit, base in placed),
        joined(unit.regions.offsets for unit in units),
        joined(unit.regions.is_code for unit in units) > 0,
        [name for unit in units for name in unit.regions.names],
    )
    addresses = joined(np.where(u.addresses < 0, -1, u.addresses + base) for u, base in placed)
    names = joined(unit.names for unit in units)
    symbols = image.Symbols.of(data, regions, addresses, joined(u.sizes for u in units), names)

    def trace() -> Links:
        code.require_support(units[0].arch)
        is_global = joined(unit.is_global for unit in units) > 0
        resolved = _resolve(data, addresses, names, is_global, end)
        parts, first = [], 0
        for unit, base in placed:
            rows, handlers = unit.relocations()
            targets = resolved[first : first + len(unit.names)][rows.symbols] + rows.addends
            parts.append(References(rows.places + base, targets, rows.is_call))
            parts.append(References.of(handlers.sources + base, handlers.targets + base))
            first += len(unit.names)
        is_exported = joined(unit.is_exported for unit in units) > 0
        undefined = resolved >= end
        return Links(
            References.union(parts),
            (symbols.starts, symbols.ends),
            joined(unit.initializers + base for unit, base in placed),
            resolved[is_exported & (addresses >= 0)],
            imports=(resolved[undefined], names[undefined]),
        )

    sections: Counter[str] = Counter()
    for unit in units:
        sections.update(unit.sections)
    stored = (*regions.stored(code=True), *regions.stored(code=False))
    kept = [(offset, size) for _, offset, size in stored]
    arch = units[0].arch
    return Image(data, format_name, arch, sections, kept, regions, symbols, trace, is_linked=False)


def _resolve(data: Data, addresses: Ints, names: Ints, is_global: Mask, end: int) -> Ints:
    """The first definition of a name wins. A name with none gets a slot from `end` onwards."""
    indices = np.flatnonzero(is_global)
    texts = [image.string(data, offset) for offset in names[indices].tolist()]
    known: dict[str, int] = {}
    for text, address in zip(texts, addresses[indices].tolist(), strict=True):
        if address >= 0:
            known.setdefault(text, address)
    resolved = addresses.copy()
    resolved[indices] = [known.setdefault(text, end + _SLOT_BYTES * len(known)) for text in texts]
    return resolved
