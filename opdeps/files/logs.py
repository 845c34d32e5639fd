"""Reads a crash log of any length in bounded memory."""

import itertools
from collections import deque
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from opdeps.support.text import from_chunks, with_plain_line_ends

_CHUNK_BYTES = 64 << 10
_OVERLAP = 4 << 10  # More than any message is long, so that a cut hides none.
_CHUNKS_OF_A_SHORT_LOG, _MOST_KEPT = 32, 64


class Excerpt(NamedTuple):
    """If it `is_cut`, the log has more stretches of interest before these."""

    text: str
    is_cut: bool = False


def read(file: BinaryIO, is_of_interest: Callable[[str], object]) -> Excerpt:
    """All of a short log. Of a long one, the last stretches that are of interest."""
    pieces = from_chunks(iter(lambda: file.read(_CHUNK_BYTES), b""))
    start = list(itertools.islice(pieces, _CHUNKS_OF_A_SHORT_LOG))
    if len(start) < _CHUNKS_OF_A_SHORT_LOG:
        return Excerpt(with_plain_line_ends("".join(start)))
    kept, number, tail = deque[str](maxlen=_MOST_KEPT), 0, ""
    for piece in itertools.chain(start, pieces, ["\n"]):
        text = tail + piece
        tail = text[-_OVERLAP:]
        # A line that is cut could name another operator. The next stretch has it whole.
        stretch = with_plain_line_ends(text)
        stretch = stretch[: stretch.rfind("\n") + 1] or stretch
        if is_of_interest(stretch):
            kept.append(stretch)
            number += 1
    return Excerpt("\n".join(kept), number > _MOST_KEPT)
