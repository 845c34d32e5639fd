"""Text as it comes from files, and small pieces of what opdeps says."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_QUOTED_LENGTH = 100
_SEVERITY = re.compile(r"(?:^|: )(note|warning|error): ")


def from_bytes(data: bytes) -> str:
    """UTF-8 or, as PowerShell writes it, UTF-16. Other bytes stay as they do in a file's name."""
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        text = data.decode("utf-16", errors="replace")
    else:
        text = data.decode("utf-8-sig", errors="surrogateescape")
    return re.sub(r"\r\n?", "\n", text) if "\r" in text else text


def quoted(value: object) -> str:
    """A value from a user's file, cut short for a message."""
    shown = repr(value)
    return shown if len(shown) <= _QUOTED_LENGTH else f"{shown[:_QUOTED_LENGTH]}..."


def severity(line: str) -> str | None:
    match = _SEVERITY.search(line)
    return match[1] if match else None


def printable(line: str) -> str:
    """File names and string literals come from the analysed code, and may hold anything."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], line)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
