"""Keeps a mistyped output name from costing the user a file."""

from pathlib import Path

from opdeps.errors import OpdepsError
from opdeps.graph import store
from opdeps.project.sources import SOURCE_SUFFIXES
from opdeps.support.text import from_bytes

_HEAD_BYTES = 1024


def refuse_to_overwrite(path: Path) -> None:
    """Raise if the path holds a model, a source or another file that no output should replace."""
    try:
        if not path.is_file():
            return
        with path.open("rb") as file:
            head = from_bytes(file.read(_HEAD_BYTES))
    except OSError:
        return
    if "\0" in head:
        what = "a model or another binary file"
    elif path.name.endswith((*SOURCE_SUFFIXES, ".toml", ".py")):
        what = "a source or a settings file"
    elif kind := store.format_of(path):
        what = f"an {kind} file"
    else:
        return
    raise OpdepsError(f"{path} is {what}, and is left as it is; name another file to write")
