"""Finds the bytes that a program hands to a backend."""

from typing import NamedTuple

from opdeps.support.errors import Malformed
from opdeps.support.flatbuffer import Buffer

_DELEGATE_DATA, _SEGMENTS = 3, 4  # Field numbers of program.fbs.
_INLINE, _IN_SEGMENT = 0, 1
_PROGRAM_SIZE, _SEGMENTS_START = 16, 24  # Positions in the optional extended header.
_GRAPH_OFFSET, _GRAPH_SIZE = 10, 14  # Positions in a payload's optional header.


class Payload(NamedTuple):
    """One delegate's bytes: a `span` of the `program`. Nothing is copied, as it may be weights.

    `compile_specs` are the keys and values that the backend is given with them.
    """

    program: Buffer
    span: range
    compile_specs: tuple[tuple[str, bytes], ...] = ()

    def flatbuffer(self, header_magic: bytes, *identifiers: bytes) -> Buffer | None:
        """Its graph, behind a header or not. None unless that has one of the `identifiers`."""
        data, start, stop = self.program.data, self.span.start, self.span.stop
        if data[start + 4 : start + 8] == header_magic:
            size = self.program.number("I", start + _GRAPH_SIZE)
            start += self.program.number("I", start + _GRAPH_OFFSET)
            if start + size > stop:
                raise Malformed("a delegate's header puts its graph beyond its end")
            stop = start + size
        is_known = data[start + 4 : start + 8] in identifiers
        return Buffer(data, range(start, stop)) if is_known else None


def in_program(buffer: Buffer) -> dict[tuple[int, int], Payload]:
    """By the location and index that a delegate's reference can have. Raise if any is cut short."""
    program = buffer.root()
    inline = enumerate(program.tables(_DELEGATE_DATA))
    spans = {(_INLINE, index): block.items(0, item_size=1) for index, block in inline}
    if buffer.data[8:12] == b"eh00":
        buffer.require(0, buffer.number("Q", _PROGRAM_SIZE))
        base = buffer.number("Q", _SEGMENTS_START)
        for index, segment in enumerate(program.tables(_SEGMENTS)):
            if size := segment.number(1, "Q"):
                buffer.require(start := base + segment.number(0, "Q"), size)
                spans[_IN_SEGMENT, index] = range(start, start + size)
    return {key: Payload(buffer, span) for key, span in spans.items()}
