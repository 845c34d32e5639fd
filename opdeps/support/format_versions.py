"""Format versions. A file that PyTorch's tools also read can have its own only in a comment."""

import re
from pathlib import Path

from opdeps.support.errors import OpdepsError

SELECTION, OP_DEPS, DOT, REPORT = "selection", "op-deps", "dot", "report"
_CURRENT = {SELECTION: 1, OP_DEPS: 1, DOT: 1, REPORT: 1}
_STAMP = re.compile(r"^# *Format: opdeps-([\w-]+), version (\d{1,9})\.", re.MULTILINE)


def stamp(kind: str) -> str:
    """The text of a file's first comment."""
    return f"Format: opdeps-{kind}, version {_CURRENT[kind]}."


def has_stamp(text: str, kind: str) -> bool:
    """Whether the text has the stamp of that kind of file, of any version."""
    return f"Format: opdeps-{kind}, version " in text


def kind_of(path: Path, text: str) -> str | None:
    """What a YAML file says that it is. Raise if it is too new to be read."""
    match = _STAMP.search(text)
    if match and match[1] in _CURRENT:
        require(path, int(match[2]), _CURRENT[match[1]])
    return match[1] if match else None


class TooNew(OpdepsError):
    """A later opdeps wrote the file."""


def require(path: Path, version: int, newest: int) -> None:
    """Raise unless a file's format version is one that this opdeps reads."""
    if version > newest:
        raise TooNew(
            f"{path} has format version {version}, and this opdeps reads versions up to {newest}; "
            "upgrade opdeps"
        )
    if version < 1:
        raise OpdepsError(f"{path} has format version {version}, which no opdeps has; restore it")
