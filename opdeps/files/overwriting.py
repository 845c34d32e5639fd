"""Keeps a mistyped output name from costing the user a file.

An output may only replace a file that is empty, or that opdeps wrote for the same purpose.
"""

import json
import re
from pathlib import Path

from opdeps.files import cost_table, file_names, graph_store, json_files
from opdeps.files.selection_comments import WRITTEN_BY
from opdeps.support import format_versions
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes

_HEAD_BYTES = 1024
_OUR_HEADING = re.compile(rf"\A\s*((#|//).*\n)?(#|//) {WRITTEN_BY}")
_SOURCE_ENDINGS = (
    *file_names.SOURCE_SUFFIXES,
    *file_names.HEADER_SUFFIXES,
    *file_names.FRAGMENT_SUFFIXES,
    *file_names.GPU_SUFFIXES,
    *file_names.OTHER_SUFFIXES,
    ".toml",
    ".py",
    "CMakeLists.txt",
)
_DATA_ENDINGS = (".cmake", ".yaml", ".yml", ".json")


def head_of(path: Path) -> str:
    """A file's start, or nothing if there is nothing to lose."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return from_bytes(file.read(_HEAD_BYTES)).strip()
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}; name another file") from error


def _refusal(path: Path, head: str) -> OpdepsError:
    what = "was not written by opdeps for this purpose"
    if "\0" in head:
        what = "is a model or another binary file"
    elif kind := json_files.format_of(path):
        what = f"is an {kind} file"
    elif path.name.endswith(_SOURCE_ENDINGS):
        what = "is a source or a settings file"
    return OpdepsError(f"{path} {what}, and is left as it is; move it, or name another file")


def is_our_selection(path: Path) -> bool:
    """Whether the file starts as every selection does that has room for a comment."""
    return _OUR_HEADING.match(head_of(path)) is not None


def require_replaceable_by_selection(path: Path) -> None:
    if (head := head_of(path)) and not _OUR_HEADING.match(head):
        raise _refusal(path, head)


def require_replaceable_by(path: Path, kind: str) -> None:
    """Raise unless the file is new or empty, or has the stamp of that kind of output."""
    if (head := head_of(path)) and not format_versions.has_stamp(head, kind):
        raise _refusal(path, head)


def require_replaceable_by_graph(path: Path) -> None:
    """A graph that is too damaged to say what it is may be replaced too, as messages advise."""
    head = head_of(path)
    if head and json_files.format_of(path) != graph_store.FORMAT:
        try:
            json.loads(from_bytes(path.read_bytes()))
        except (ValueError, RecursionError):
            return
        raise _refusal(path, head)


def require_replaceable_by_cost_table(path: Path) -> None:
    if head_of(path) and json_files.format_of(path) != cost_table.FORMAT:
        raise OpdepsError(f"{path} exists and is not a cost table; give -o another name")


def refuse_to_append_to(path: Path) -> None:
    """Raise if lines of Markdown at its end would spoil the file."""
    head = head_of(path)
    is_code = path.name.endswith(_SOURCE_ENDINGS + _DATA_ENDINGS)
    if "\0" in head or (head and is_code) or json_files.format_of(path) or _OUR_HEADING.match(head):
        raise _refusal(path, head)
