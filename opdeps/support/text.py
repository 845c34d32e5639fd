"""Text as it comes from files, and small pieces of what opdeps says."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import webencodings

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_QUOTED_LENGTH = 100
SHOWN = 20  # The most items in a message, since an input can make a list any length.
_Item = TypeVar("_Item")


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
    return with_plain_line_ends(text)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def from_chunks(chunks: Iterable[bytes]) -> Iterator[str]:
    """As `from_bytes`, for a file that may not fit in memory. Line endings stay as they are."""
    pieces: Iterator[str] = webencodings.iter_decode(chunks, "utf-8", errors="opdeps.escape")[0]
    return pieces


def quoted(value: object) -> str:
    """A value from a user's file, cut short for a message."""
    shown = repr(value)
    return shown if len(shown) <= _QUOTED_LENGTH else f"{shown[:_QUOTED_LENGTH]}..."


def printable(line: str) -> str:
    """Escape control characters, which file names and the analysed code's strings may hold."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], line)


def plural(noun: str) -> str:
    return f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}{'e' * noun.endswith('s')}s"


def count(number: int, noun: str) -> str:
    """A number and its noun: `1 operator`, `1,200 operators`."""
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def first_few(
    items: Sequence[_Item], describe: Callable[[_Item], str] = str, shown: int = SHOWN
) -> list[str]:
    """The first items, and `and N more` for the rest. Only those that are shown are described."""
    more = [f"and {len(items) - shown:,} more"] if len(items) > shown else []
    return [*map(describe, items[:shown]), *more]


def listed(names: Sequence[str]) -> str:
    """Names as a sentence has them: `a, b and c`."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def some_of(names: Sequence[str], shown: int = SHOWN) -> str:
    """As `first_few`, on one line: `a, b and 3 more`."""
    words = first_few(names, shown=shown)
    return " ".join([", ".join(words[:shown]), *words[shown:]])
