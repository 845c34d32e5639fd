"""Reads flatbuffer tables by field number.

The flatbuffers package is not used, because in Python it checks no offset.

A flatbuffer has no checksum, and zeros read as an empty table or vector. So whatever no builder
writes is refused here, and each reader checks its operators against the instructions that use them.
"""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator

from opdeps.support.errors import Malformed

_MAX_TEXT_BYTES = 1 << 16
MAX_READS = 10_000_000  # A value in a model takes about 15, however large it is.
_TEXT_BYTES_PER_READ = 16


class Buffer:
    """A flatbuffer in a `span` of some data, by default in all of it. Positions are the data's.

    Every read is checked against its bounds and a budget of reads.
    """

    def __init__(self, data: mmap.mmap | bytes, span: range | None = None) -> None:
        self.data, self._span = data, range(len(data)) if span is None else span
        # Offsets may all lead to one table, so that a small file could take for ever to read.
        self._reads, self._most_reads = 0, min(1000 + 8 * len(self._span), MAX_READS)

    def root(self) -> Table:
        return Table(self, self.follow(self._span.start))

    def require(self, start: int, size: int) -> None:
        if start < self._span.start or start + size > self._span.stop:
            raise Malformed(f"it is cut short or damaged: it has no byte {start + size - 1:,}")
        self.charge(1)

    def is_aligned(self, at: int, size: int) -> bool:
        return (at - self._span.start) % size == 0

    def charge(self, reads: int) -> None:
        self._reads += reads
        if self._reads > self._most_reads:
            raise Malformed(
                "its tables refer to each other too many times; "
                f"the limit for its size is {self._most_reads:,} reads"
            )

    def number(self, code: str, at: int) -> int:
        """The number at a position. `code` is a format character of the struct module."""
        self.require(at, struct.calcsize(code))
        value: int = struct.unpack_from(f"<{code}", self.data, at)[0]
        return value

    def follow(self, at: int) -> int:
        """The position that the offset stored at `at` leads to."""
        distance = self.number("I", at)
        if not distance or not self.is_aligned(at + distance, 4):
            raise _damaged("offset", at)
        return at + distance

    def vector(self, at: int, item_size: int) -> range:
        """The position of each item."""
        size = self.number("I", at) * item_size
        self.require(at + 4, size)
        return range(at + 4, at + 4 + size, item_size)

    def text(self, at: int) -> str:
        span = self.vector(at, 1)
        self.require(span.stop, 1)
        if len(span) > _MAX_TEXT_BYTES:
            raise Malformed(
                f"it has a name of {len(span):,} bytes, and the limit is {_MAX_TEXT_BYTES:,}"
            )
        self.charge(len(span) // _TEXT_BYTES_PER_READ)
        if self.data.find(b"\0", span.start, span.stop + 1) != span.stop:  # A zero ends it.
            raise _damaged("name", at)
        return self.data[span.start : span.stop].decode(errors="replace")


class Table:
    """A table in a flatbuffer. A field that is absent reads as zero or as empty."""

    def __init__(self, buffer: Buffer, start: int) -> None:
        self._buffer, self._start = buffer, start
        self._layout = start - buffer.number("i", start)
        self._layout_size = buffer.number("H", self._layout)
        self._size = buffer.number("H", self._layout + 2)
        is_even = buffer.is_aligned(self._layout, 2) and self._layout_size % 2 == 0
        if min(self._layout_size, self._size) < 4 or not is_even:
            raise _damaged("table", start)
        buffer.require(start, self._size)

    def _find(self, field: int) -> int:
        entry = 4 + 2 * field
        offset = self._buffer.number("H", self._layout + entry) if entry < self._layout_size else 0
        if offset and not 4 <= offset < self._size:
            raise _damaged("table", self._start)
        return offset and self._start + offset

    def require(self, *fields: int) -> Table:
        """Refuse the table if it lacks a field that the writer always writes, even when empty."""
        if not all(map(self._find, fields)):
            raise _damaged("table", self._start)
        return self

    def _target(self, field: int) -> int:
        at = self._find(field)
        return at and self._buffer.follow(at)

    def number(self, field: int, code: str, default: int = 0) -> int:
        return self._buffer.number(code, at) if (at := self._find(field)) else default

    def words(self) -> tuple[int, ...]:
        """Each field as an unsigned number of four bytes, for a table that has no narrower ones."""
        return tuple(self.number(field, "I") for field in range(self._layout_size // 2 - 2))

    def boxed_number(self, field: int, code: str) -> int:
        """The first number in a struct that is a union's value."""
        return self._buffer.number(code, at) if (at := self._target(field)) else 0

    def tag(self, field: int) -> int:
        """A union's type, or 0 for none. Its value is in the next field."""
        tag = self.number(field, "B")
        if bool(tag) != bool(self._find(field + 1)):
            raise _damaged("table", self._start)
        return tag

    def text(self, field: int) -> str:
        return self._buffer.text(at) if (at := self._target(field)) else ""

    def short_text(self, field: int) -> str:
        """A text that may be of any length, or nothing if it is too long to be a name."""
        return self.text(field) if len(self.items(field, 1)) <= _MAX_TEXT_BYTES else ""

    def start_of_bytes(self, field: int) -> bytes:
        """A vector of bytes, cut off after the length of the longest name."""
        span = self.items(field, 1)[:_MAX_TEXT_BYTES]
        self._buffer.charge(len(span) // _TEXT_BYTES_PER_READ)
        return self._buffer.data[span.start : span.stop]

    def name(self, field: int) -> str:
        """A text field that must not be empty."""
        if not (text := self.text(field)):
            raise _damaged("table", self._start)
        return text

    def table(self, field: int) -> Table | None:
        return Table(self._buffer, at) if (at := self._target(field)) else None

    def items(self, field: int, item_size: int = 4) -> range:
        """Where a vector's items are. This checks that they are there, and reads none."""
        return self._buffer.vector(at, item_size) if (at := self._target(field)) else range(0)

    def records(self, field: int, layout: str) -> Iterator[tuple[int, ...]]:
        """A vector of numbers or of structs. `layout` is one of the struct module's."""
        items = self.items(field, struct.calcsize(f"<{layout}"))
        self._buffer.charge(len(items))
        return struct.iter_unpack(f"<{layout}", self._buffer.data[items.start : items.stop])

    def tables(self, field: int) -> Iterator[Table]:
        return (Table(self._buffer, at) for at in self._targets(field))

    def texts(self, field: int) -> Iterator[str]:
        return map(self._buffer.text, self._targets(field))

    def _targets(self, field: int) -> Iterator[int]:
        items = self.items(field)
        self._buffer.charge(len(items))  # In advance, to refuse a damaged count at once.
        return map(self._buffer.follow, items)


def _damaged(what: str, at: int) -> Malformed:
    return Malformed(f"the {what} at byte {at:,} is damaged")
