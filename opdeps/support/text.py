"""Text as it comes from files, and small pieces of what opdeps says."""

import codecs
import re

import webencodings

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_QUOTED_LENGTH = 100


def _escape_bytes(error: UnicodeError) -> tuple[str, int]:
    """As Python's `surrogateescape` handler, which would raise on damaged UTF-16."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC80 | byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("opdeps.escape", _escape_bytes)


def from_bytes(data: bytes) -> str:
    """Decode a user's file: UTF-8 or, as PowerShell writes it, UTF-16, with any line ending.

    A byte that is not UTF-8 is kept as Python keeps it in a file's name, so such paths still open.
    """
    text, _ = webencodings.decode(data, "utf-8", errors="opdeps.escape")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def quoted(value: object) -> str:
    """A value from a user's file, cut short for a message."""
    shown = repr(value)
    return shown if len(shown) <= _QUOTED_LENGTH else f"{shown[:_QUOTED_LENGTH]}..."


def printable(line: str) -> str:
    """Escape control characters, which file names and the analysed code's strings may hold."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], line)


def count(number: int, noun: str) -> str:
    """A number and its noun: `1 operator`, `1,200 operators`."""
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
