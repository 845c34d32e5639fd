"""Finds files that are kept as arrays of bytes in C or C++, as `xxd -i` writes them."""

import re
from collections.abc import Iterator
from functools import cache

from opdeps.support.text import from_bytes

SUFFIXES = (".h", ".hh", ".hpp", ".inc", ".c", ".cc", ".cpp", ".cxx", ".m", ".mm")
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_NUMBER = re.compile(r"-?(?:0[xX][0-9a-fA-F]{1,2}|\d{1,4})(?=[uU]?\b)")
_ARRAY = re.compile(rf"(?<![\w.])(?:{_NUMBER.pattern}[uU]?\s*+(?:,\s*+|(?=}})|\Z)){{16,}}+")
_PROBED_CHARACTERS = 1024


def starting_with(start: re.Pattern[bytes], source: bytes) -> Iterator[bytes]:
    """The content of each array whose first bytes match."""
    for array in _ARRAY.finditer(_COMMENT.sub("", from_bytes(source))):
        if start.match(_content(array[0][:_PROBED_CHARACTERS])):
            yield _content(array[0])


def _content(numbers: str) -> bytes:
    return bytes(_byte(match[0]) for match in _NUMBER.finditer(numbers))


@cache
def _byte(number: str) -> int:
    is_octal = re.fullmatch(r"-?0[0-7]+", number)
    return int(number, 16 if "x" in number.lower() else 8 if is_octal else 10) % 256
