"""Keeps a mistyped output name from costing the user a file."""

from pathlib import Path

from opdeps.errors import OpdepsError
from opdeps.graph import store
from opdeps.inputs.lists import WRITTEN_BY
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


def refuse_to_overwrite_others_work(companion: Path, named: Path) -> None:
    """Raise unless a file that the user did not name is new, or is one that opdeps wrote."""
    if companion == named:
        raise OpdepsError(f"{named} is the name of a file that goes beside it; choose another")
    if companion.is_file() and WRITTEN_BY not in from_bytes(companion.read_bytes()):
        raise OpdepsError(
            f"{companion} would be written beside {named}, but opdeps did not write the one that "
            "is there; move it, or choose another folder"
        )
