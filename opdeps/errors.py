"""The exceptions that cross module borders."""

import difflib
from collections.abc import Iterable


class OpdepsError(Exception):
    """A run that cannot finish. The message names the cause and the next step."""


class ParserFailed(Exception):
    """libclang gave no syntax tree for a file. That is a finding about one unit, not the end."""


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.75) -> str:
    """Return `; did you mean ...?` for the closest known words, or an empty string."""
    close = difflib.get_close_matches(word, sorted(known), n=3, cutoff=cutoff)
    return f"; did you mean {' or '.join(close)}?" if close else ""
