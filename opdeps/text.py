"""Small pieces of what opdeps says."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def printable(line: str) -> str:
    """File names and string literals come from the analysed code, and may hold anything."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], line)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
