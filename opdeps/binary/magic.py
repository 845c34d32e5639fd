"""The first bytes of each kind of binary, and the slices of a universal one."""

import struct

from opdeps.binary import image
from opdeps.binary.image import Data

HEAD_BYTES = 8
ARCHIVE, THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
MACHO = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe")
BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
MOST_SLICES = 30  # A Java class starts as a universal binary does, with a larger number.
_UNIVERSAL = {b"\xca\xfe\xba\xbe": ">8xII4x", b"\xca\xfe\xba\xbf": ">8xqq8x"}


def is_universal(head: bytes) -> bool:
    return head[:4] in _UNIVERSAL and 0 < int.from_bytes(head[4:HEAD_BYTES]) <= MOST_SLICES


def slices(data: Data) -> list[tuple[int, int]]:
    """The offset and size of each slice of a universal binary. Any other file is one slice."""
    if not is_universal(head := data[:HEAD_BYTES]):
        return [(0, len(data))]
    record = struct.Struct(_UNIVERSAL[head[:4]])
    places = [record.unpack_from(data, HEAD_BYTES + n * record.size) for n in range(head[-1])]
    offsets, sizes = image.ints(places).T
    image.require_apart(offsets, sizes, len(data), "slice")
    return places
