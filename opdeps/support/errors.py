"""The exceptions that cross module borders."""

import contextlib
import difflib
import os
from collections.abc import Iterable, Iterator


class OpdepsError(Exception):
    """A run that cannot finish. The message names the cause and the next step."""


class UsageError(OpdepsError):
    """A command's arguments are wrong by themselves. `option` is the flag at fault, if one is."""

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class Malformed(Exception):
    """A file breaks its format. The message says how, and leaves out the file's name."""


class Unrelated(OpdepsError):
    """A file is neither a model nor an operator list."""


class ParserFailed(Exception):
    """libclang gave no syntax tree for a file. That is a finding about one unit, not the end."""


@contextlib.contextmanager
def system_errors_explained() -> Iterator[None]:
    """Turn a failure of the file system, or a lack of memory, into an OpdepsError."""
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has stopped, as in `opdeps export | head`, which is no fault.
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        remedy = "check paths, permissions and free space"
        raise OpdepsError(f"{where}{error.strerror or error}; {remedy}") from error
    except MemoryError as error:
        raise OpdepsError("out of memory; free some, or analyse with -j 1") from error


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.75) -> str:
    """Return `; did you mean ...?` for the closest known words, or an empty string."""
    close = difflib.get_close_matches(word, sorted(known), n=3, cutoff=cutoff)
    return f"; did you mean {' or '.join(close)}?" if close else ""
