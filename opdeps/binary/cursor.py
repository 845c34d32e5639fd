"""Reads the streams of variable-length numbers in which both formats pack their relocations."""

from opdeps.binary.image import Unreadable

WORD = (1 << 64) - 1  # Sums wrap around: a step backwards is written as a very large one.
_LONGEST_NUMBER = 10


class Cursor:
    """A position in a stream of bytes. It is true while there is more to read.

    `what` names the stream in messages, in the plural.
    """

    def __init__(self, data: bytes, what: str) -> None:
        self._data, self._at, self.what = data, 0, what

    def __bool__(self) -> bool:
        return self._at < len(self._data)

    def byte(self) -> int:
        if self._at >= len(self._data):
            raise Unreadable(f"its {self.what} are cut short")
        self._at += 1
        return self._data[self._at - 1]

    def number(self, *, is_signed: bool = False) -> int:
        """Read a LEB128 number."""
        value = 0
        for shift in range(0, 7 * _LONGEST_NUMBER, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value - (0x80 << shift) if is_signed and byte & 0x40 else value
        raise Unreadable(f"its {self.what} have a number of over 64 bits")

    def string(self) -> bytes:
        start, end = self._at, self._data.find(b"\0", self._at)
        if end < 0:
            raise Unreadable(f"its {self.what} are cut short")
        self._at = end + 1
        return self._data[start:end]


def require_room(count: int, file_bytes: int) -> None:
    """Refuse more relocations than the file has room for pointers.

    A few bytes can state any number of relocations, but each is for a pointer in the file.
    """
    if count > file_bytes // 8:
        raise Unreadable(
            f"it has more relocations than the {file_bytes // 8:,} pointers that it has room for"
        )
