"""The JSON files that opdeps writes. Each has a `format` and a `version`, and may be in xz."""

import io
import lzma
from pathlib import Path
from typing import TypeVar

import msgspec

from opdeps.support import format_versions
from opdeps.support.errors import Malformed, OpdepsError
from opdeps.support.text import from_bytes

_XZ_MAGIC = b"\xfd7zXZ\x00"
_HEAD_BYTES = 1024
_MAX_UNPACKED_BYTES = 512 << 20


class Heading(msgspec.Struct):
    """The first two fields of every such file."""

    format: str
    version: int


_Document = TypeVar("_Document", bound=Heading)


class OtherFormat(Malformed):
    """The file is not of the kind that was asked for."""


def _content(file: io.BufferedReader, most_bytes: int) -> bytes:
    return (lzma.LZMAFile(file) if file.peek().startswith(_XZ_MAGIC) else file).read(most_bytes)


def format_of(path: Path) -> str | None:
    """Which of these files it is, going by its start alone, so that a damaged one counts too."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = from_bytes(_content(file, _HEAD_BYTES))
    except (OSError, EOFError, lzma.LZMAError):
        return None
    return format_in(head)


def format_in(text: str) -> str | None:
    """As `format_of`, for a file's text."""
    name = text[:_HEAD_BYTES].partition('"format"')[2].lstrip(": \t\n").partition('"')[2]
    return name.partition('"')[0] if name.startswith("opdeps-") else None


def read_text(path: Path, most_bytes: int = _MAX_UNPACKED_BYTES) -> str:
    """Raise FileNotFoundError if there is no such file, and Malformed if it does not unpack."""
    try:
        with path.open("rb") as file:
            data = _content(file, most_bytes + 1)
    except (lzma.LZMAError, EOFError) as error:
        raise Malformed(str(error)) from error
    if len(data) > most_bytes:
        raise OpdepsError(
            f"{path} unpacks to more than the limit of {most_bytes >> 20} MiB; name the file that "
            "opdeps wrote"
        )
    return from_bytes(data)


def decode(path: Path, text: str, shape: type[_Document], newest: Heading) -> _Document:
    """The document, if it has the format of `newest` and no later version. Else raise Malformed."""

    def require_readable(heading: Heading) -> None:
        if heading.format != newest.format:
            raise OtherFormat(heading.format)
        format_versions.require(path, heading.version, newest.version)

    try:
        try:
            document = msgspec.json.decode(text, type=shape)
        except msgspec.ValidationError:  # Another format, or a later version, would explain that.
            require_readable(msgspec.json.decode(text, type=Heading))
            raise
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise Malformed(str(error)) from error
    require_readable(document)
    return document
