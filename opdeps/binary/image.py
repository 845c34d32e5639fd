"""A binary for one architecture, whatever its format. Big tables are numpy arrays."""

import functools
import mmap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Data = bytes | mmap.mmap

PADDING = "[headers and padding]"
ARM64, X86_64 = "arm64", "x86-64"
NO_INTS: Ints = np.zeros(0, np.int64)
_LONGEST_STRING = 1 << 14
MAX_LOADED_BYTES = 1 << 40  # With the zeros that take no room in the file. Sums stay in 64 bits.
# Text may be shared: names end in one another, and local symbols repeat. Real files use theirs
# less than twice over.
MAX_TEXT_REUSE, _FREE_NAME_BYTES = 8, 256
MAX_SECTIONS = 10_000  # An ELF object may have more. A linked file has about 40.
_STEP = 1 << 22


class Unreadable(Exception):
    """A file breaks its format. The message says how, and leaves out the file's name."""


class OnlyDebugData(Unreadable):
    """A file has the symbols and debug data of a binary, without its code."""


class Untraceable(Exception):
    """The references in an intact binary cannot be followed. The message says why."""


def ints(values: Any) -> Ints:
    return np.asarray(values).astype(np.int64, copy=False)


def signed(address: int) -> int:
    """An unsigned 64-bit address as an int64 array holds it."""
    return (address + (1 << 63)) % (1 << 64) - (1 << 63)


def joined(parts: Iterable[Any]) -> Ints:
    return np.concatenate([NO_INTS, *map(ints, parts)])


def distinct(values: Ints, *, is_sorted: bool = False) -> Ints:
    """The distinct values, sorted. `np.unique` hashes first, which takes several times as long."""
    values = values if is_sorted else np.sort(values)
    return ints(values[np.append(True, values[1:] != values[:-1])[: len(values)]])


def stable_argsort(values: Ints) -> Ints:
    """A stable `argsort`. Sorting each value with its index packed in is several times faster."""
    bits = len(values).bit_length()
    if not len(values) or max(-int(values.min()), int(values.max())) >> (62 - bits):
        return np.argsort(values, kind="stable")
    packed = values << bits
    packed |= np.arange(len(values))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def release(data: Data) -> None:
    """Give back the memory that reading a file took. Its pages come back if they are read again."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        data.madvise(mmap.MADV_DONTNEED)


def table(data: Data, dtype: Any, offset: int, size: int) -> NDArray[Any]:
    """The records in `size` bytes, without a copy."""
    if size and not 0 <= offset <= offset + size <= len(data):
        raise Unreadable("one of its tables lies beyond its end")
    return np.frombuffer(data, dtype, size // np.dtype(dtype).itemsize, offset if size else 0)


def raw_string(data: Data, offset: int) -> bytes:
    return data[offset : max(data.find(b"\0", offset), offset)]


def string(data: Data, offset: int) -> str:
    return raw_string(data, offset).decode(errors="backslashreplace")


def names_in(data: Data, offset: int, size: int, indices: Any) -> Ints:
    """The offsets in `data` of names in the string table at `offset`.

    Each ends inside the table, and all of them can be read in time and memory in proportion to it.
    """
    if not len(indices := ints(indices)):
        return NO_INTS
    text, starts, total = table(data, np.uint8, offset, size), np.sort(indices), 0
    for at in range(0, size, _STEP):
        ends = np.flatnonzero(text[at : at + _STEP] == 0) + at
        if len(ends):
            count = np.searchsorted(starts, ends[-1], "right")
            total += int((ends[np.searchsorted(ends, starts[:count])] - starts[:count]).sum())
            starts = starts[count:]
    if len(starts):
        raise Unreadable("a name lies beyond the end of its table")
    if total > (limit := MAX_TEXT_REUSE * size + _FREE_NAME_BYTES * len(indices)):
        raise Unreadable(
            f"its names overlap to make {total:,} bytes, and the limit for its size is {limit:,}"
        )
    return ints(indices + offset)


def require_apart(offsets: Ints, sizes: Ints, file_bytes: int, what: str) -> None:
    """Refuse parts that lie outside the file, or that add up to more than it.

    Reading them all is then no more work than reading the file once.
    """
    is_outside = (offsets < 0) | (sizes < 0) | (sizes > file_bytes - offsets)
    if (is_outside & (sizes != 0)).any():
        raise Unreadable(f"a {what} lies beyond its end")
    if sizes.sum(dtype=float) > file_bytes:
        raise Unreadable(f"its {what}s overlap")


def require_few_sections(count: int) -> None:
    if count > MAX_SECTIONS:
        raise Unreadable(f"it has {count:,} sections, and the limit is {MAX_SECTIONS:,}")


def require_loadable(sizes: Ints) -> None:
    if (sizes < 0).any() or sizes.sum(dtype=float) > MAX_LOADED_BYTES:
        raise Unreadable(f"its sections take more memory than the limit of {MAX_LOADED_BYTES:,}")


def covering(starts: Ints, ends: Ints, addresses: Ints) -> Ints:
    """For each address, the index of the sorted range that has it, or -1."""
    if not len(starts):
        return np.full(len(addresses), -1)
    index = np.searchsorted(starts, addresses, "right") - 1
    return np.where(addresses < ends[index], index, -1)


@dataclass
class Regions:
    """The loaded sections, by address. One that takes no room in the file has the offset -1.

    `names` are their rows in `Image.sections`.
    """

    starts: Ints
    ends: Ints
    offsets: Ints
    is_code: Mask
    names: Sequence[str] = ()

    @classmethod
    def of(
        cls, starts: Any, sizes: Any, offsets: Any, is_code: Any, names: Sequence[str] = ()
    ) -> "Regions":
        """Sort the sections of a file by address, and leave out the empty ones."""
        starts, sizes = ints(starts), ints(sizes)
        require_loadable(sizes)
        if (starts + sizes < starts).any():
            raise Unreadable("a section lies beyond the last address")
        order = np.argsort(starts, kind="stable")
        order = order[sizes[order] > 0]
        kinds = np.asarray(is_code, bool)[order]
        names = [names[index] for index in order.tolist()] if names else ()
        return cls(starts[order], (starts + sizes)[order], ints(offsets)[order], kinds, names)

    def index(self, addresses: Ints) -> Ints:
        return covering(self.starts, self.ends, addresses)

    def file_offsets(self, addresses: Ints) -> Ints:
        """The offset in the file of each address, or -1 for one that is not in the file."""
        index = self.index(addresses)
        offsets = np.append(self.offsets, -1)[index]
        return np.where(offsets < 0, -1, offsets + addresses - np.append(self.starts, 0)[index])

    def stored(self, *, code: bool) -> Iterator[tuple[int, int, int]]:
        """The address, file offset and size of each section of code, or of data."""
        wanted = (self.is_code == code) & (self.offsets >= 0)
        columns = (self.starts, self.offsets, self.ends - self.starts)
        return zip(*(column[wanted].tolist() for column in columns), strict=True)


class SymbolTable(NamedTuple):
    """A linked file's symbols as it lists them, in the form that `Symbols.of` takes."""

    data: Data
    starts: Ints
    sizes: Ints
    names: Ints


@dataclass
class Symbols:
    """A binary's functions and variables, as address ranges with names.

    They are sorted, and cut so that none overlaps the next. `names` are offsets into `data`.
    """

    data: Data
    starts: Ints
    ends: Ints
    names: Ints

    @classmethod
    def of(cls, data: Data, regions: Regions, starts: Ints, sizes: Ints, names: Ints) -> "Symbols":
        """Sort and cut raw symbols.

        Aliases count once. A size of -1 reaches as far as it can.
        """
        region = regions.index(starts)
        order = np.lexsort((-sizes, starts))
        order = order[(region[order] >= 0) & (sizes[order] != 0)]
        order = order[np.diff(starts[order], prepend=-1) != 0]
        starts, sizes, limits = starts[order], sizes[order], regions.ends[region[order]]
        limits[:-1] = np.minimum(limits[:-1], starts[1:])
        ends = np.where(sizes < 0, limits, starts + np.minimum(sizes, limits - starts))
        return cls(data, starts, ends, names[order])

    def name(self, index: int) -> str:
        return string(self.data, int(self.names[index]))

    def name_at(self, address: int) -> str:
        """The name of the symbol that starts exactly at an address, or ""."""
        index = int(self.starts.searchsorted(address))
        return (
            self.name(index) if index < len(self.starts) and self.starts[index] == address else ""
        )

    def containing(self, text: bytes) -> Ints:
        """The indices of the symbols that have `text` in their names."""
        return named(self.data, self.names, text)


def named(data: Data, names: Ints, text: bytes) -> Ints:
    """The indices of the names that contain `text`, found without decoding any."""
    if not len(names):
        return NO_INTS
    begins, hits = [], []
    position, end = int(names.min()), data.find(b"\0", int(names.max()))
    while (position := data.find(text, position, end)) >= 0:
        begins.append(data.rfind(b"\0", 0, position) + 1)
        hits.append(position + 1)
        position = data.find(b"\0", position)
    return np.flatnonzero(covering(ints(begins), ints(hits), names) >= 0)


class References(NamedTuple):
    """References from one address to another. A jump to another function counts as a call."""

    sources: Ints
    targets: Ints
    is_call: Mask

    @classmethod
    def of(cls, sources: Any, targets: Any, *, is_call: Any = False) -> "References":
        return cls(ints(sources), ints(targets), np.broadcast_to(is_call, len(sources)))

    @classmethod
    def union(cls, parts: "Iterable[References]") -> "References":
        columns = zip(cls.of([], []), *parts, strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    def where(self, wanted: Mask | Ints) -> "References":
        return References(self.sources[wanted], self.targets[wanted], self.is_call[wanted])


@dataclass
class Links:
    """What a linker would know when it drops dead code. All positions are addresses.

    `units` are the starts and ends of what it keeps or drops whole: functions and objects.
    `overheads` are bytes in other tables, such as relocations, that an address brings with it.
    `imports` are the slots that the loader fills in, and their names' offsets in the data.
    `overhead_tables` are the sections that hold the overheads, and how many of their bytes do.
    `entry` is the one of the `initializers` that is a program's entry point, if there is one.
    """

    references: References
    units: tuple[Ints, Ints]
    initializers: Ints
    exports: Ints
    imports: tuple[Ints, Ints] = (NO_INTS, NO_INTS)
    cuts: Ints = field(default_factory=lambda: NO_INTS)  # More places where a unit begins.
    overheads: list[tuple[Ints, Ints]] = field(default_factory=list)
    overhead_tables: list[tuple[list[str], int]] = field(default_factory=list)
    entry: Ints = field(default_factory=lambda: NO_INTS)


@dataclass
class Image:
    """A library, executable or set of objects, for one architecture.

    `sections` add up to what is shipped, and `kept` has the offsets and sizes of those bytes.
    `trace` finds the references in it, when they are wanted; `trace_with` does so with other
    symbols. `build_id` is the GNU build id or the Mach-O UUID, if it has one.
    """

    data: Data
    format: str
    arch: str
    sections: dict[str, int]
    kept: list[tuple[int, int]]
    regions: Regions
    symbols: Symbols
    trace: Callable[[], Links]
    is_stripped: bool = False
    is_linked: bool = True
    header_bytes: int = 0  # The part of its padding row that is headers.
    build_id: str = ""
    trace_with: Callable[[Symbols], Links] | None = None

    @functools.cached_property
    def is_macho(self) -> bool:
        """Whether it is Mach-O or an archive of that, where sections are named with a segment."""
        return any(name.startswith("__") and "," in name for name in self.sections)

    @property
    def shipped(self) -> int:
        return sum(self.sections.values())

    def with_symbols(self, table: SymbolTable) -> "Image":
        """The same linked binary, with the symbols that another file has for it."""
        if not self.trace_with or not len(table.names):
            return self
        # The names of its imports stay valid if the other file's names come after its own bytes.
        first, end = int(table.names.min()), table.data.find(b"\0", int(table.names.max())) + 1
        data = b"\0".join([self.data, table.data[first:end]])
        names = table.names - first + len(self.data) + 1
        symbols = Symbols.of(data, self.regions, table.starts, table.sizes, names)
        trace = functools.partial(self.trace_with, symbols)
        return replace(self, symbols=symbols, trace=trace, is_stripped=False)

    def strings(self, addresses: Ints) -> list[bytes]:
        """The C string at each address; empty where the file has none."""
        strings, room = [], MAX_TEXT_REUSE * len(self.data)
        for offset in self.regions.file_offsets(addresses).tolist():
            end = self.data.find(b"\0", offset, offset + _LONGEST_STRING) if offset >= 0 else -1
            strings.append(self.data[offset:end] if end >= 0 else b"")
            if (room := room - len(strings[-1])) < 0:
                raise Untraceable(f"its strings overlap to make {MAX_TEXT_REUSE} times its size")
        return strings


def words(data: Data, dtype: str, offsets: Ints) -> Ints:
    """The integer at each offset, aligned or not; 0 outside the file."""
    count = len(data) - np.dtype(dtype).itemsize + 1
    inside = (offsets >= 0) & (offsets < count)
    view: NDArray[Any] = np.ndarray((count,), dtype, data, 0, (1,))
    return ints(view[offsets * inside]) * inside
