"""Opens the zip files that models and apps come in, trusting none of the sizes that they state."""

import os
import zipfile
import zlib
from typing import IO

MAX_DIRECTORY_BYTES = 32 << 20  # A member takes about 100.
# The other methods inflate without a bound, and neither PyTorch nor Android reads them.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_END, _END_BYTES, _LONGEST_COMMENT, _SEE_ZIP64 = b"PK\5\6", 22, 0xFFFF, 0xFFFF
_HEADER_BYTES, _UTF8 = 30, 0x800
_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError),
    RuntimeError,  # Encryption, or a later version of the format.
    *(ValueError, OverflowError, OSError),  # An offset that is no place in a file.
)


class Damaged(Exception):
    """A zip file cannot be read. The message says why, and leaves out the file's name."""


class TooManyMembers(Damaged):
    """Its directory is over the limit."""


class _Bounded:
    """A file that refuses to read an oversized directory, which zipfile asks for in one call."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.is_listed = file, False
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1, /) -> bytes:
        if size > MAX_DIRECTORY_BYTES and not self.is_listed:
            raise TooManyMembers(
                f"its list of members has {size:,} bytes, and the limit is {MAX_DIRECTORY_BYTES:,}"
            )
        return self._file.read(size)


class Zip:
    """A zip file whose directory has been checked. The caller still has to close `file`."""

    def __init__(self, file: IO[bytes]) -> None:
        bounded = _Bounded(file)
        try:
            self._zip = zipfile.ZipFile(bounded)
            self.members = self._zip.infolist()
            _check_directory(file, self.members)
        except _ERRORS as error:
            raise Damaged(f"{error!s:.200}") from error
        bounded.is_listed = True

    def read(self, member: zipfile.ZipInfo, first: int | None = None) -> bytes:
        """At most `member.file_size` bytes, whatever it would inflate to, or only its `first`."""
        if member.compress_type not in _METHODS:
            raise Damaged("it is compressed, but not with deflate")
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size + 1 if first is None else first)
        except _ERRORS as error:
            raise Damaged(f"{error!s:.200}" or "it ends too soon") from error


def _check_directory(file: IO[bytes], members: list[zipfile.ZipInfo]) -> None:
    """No checksum covers the directory, so a lost or renamed member would go unnoticed."""
    file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES - _LONGEST_COMMENT, 0))
    tail = file.read()
    end = tail.rindex(_END, 0, len(tail) - _END_BYTES + len(_END))
    stated = int.from_bytes(tail[end + 10 : end + 12], "little")
    if stated not in (len(members) & 0xFFFF, _SEE_ZIP64):
        raise Damaged(f"it lists {len(members):,} of its {stated:,} members")
    for member in members:
        name = member.orig_filename.encode("utf-8" if member.flag_bits & _UTF8 else "cp437")
        file.seek(member.header_offset)
        header = file.read(_HEADER_BYTES + len(name))
        if (header[26:28], header[_HEADER_BYTES:]) != (len(name).to_bytes(2, "little"), name):
            raise Damaged(f"{member.filename!r:.200} is not where its directory says")
