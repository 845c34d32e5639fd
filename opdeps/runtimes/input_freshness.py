"""Takes the fingerprint of a selection's inputs, and later finds what has changed."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from opdeps.core.fingerprint import OF_NAMES, Fingerprint
from opdeps.core.inputs import Input, SelectionFile
from opdeps.files import instruction_names
from opdeps.runtimes import reader
from opdeps.support.errors import OpdepsError, Unrelated

CHANGED, GONE, NEW = "has changed", "is gone", "is new"


class Change(NamedTuple):
    """An input that is not as it was. `how` is CHANGED, GONE or NEW."""

    path: str
    how: str


def fingerprint_of(inputs: Iterable[Input]) -> Fingerprint:
    """An earlier selection passes on the digests that it recorded, and not today's."""
    inherited, own = Fingerprint(), Fingerprint()
    for source in inputs:
        if isinstance(source, SelectionFile):
            inherited |= source.recorded.inputs
        if source.folder:
            own |= Fingerprint(folders=[os.path.abspath(source.folder)])
        if _is_followed(source) and source.path.is_file():
            own |= Fingerprint({os.path.abspath(source.path): _digest(source)})
    return inherited | own


def _is_followed(source: Input) -> bool:
    """A selection is not, since the one that extends it may take its place."""
    return not isinstance(source, SelectionFile) or (source.is_list and not source.recorded.is_ours)


def _digest(source: Input) -> str:
    if isinstance(source, SelectionFile):
        return OF_NAMES + hashlib.sha256(" ".join(source.names).encode()).hexdigest()
    return _digest_of_file(source.path)


def _digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def changes(recorded: Fingerprint) -> list[Change]:
    """The paths start at the current folder."""
    return [Change(os.path.relpath(path), how) for path, how in _changes(recorded)]


def _changes(recorded: Fingerprint) -> Iterator[tuple[Path, str]]:
    for path, digest in ((Path(name), digest) for name, digest in recorded.files.items()):
        if not path.is_file():
            yield path, GONE
        elif digest != _digest_now(path, is_list=digest.startswith(OF_NAMES)):
            yield path, CHANGED
    for folder in filter(Path.is_dir, map(Path, recorded.folders)):
        unrecorded = (file for file in reader.files_in(folder) if str(file) not in recorded.files)
        yield from ((file, NEW) for file in unrecorded if _would_be_an_input(file))


def _digest_now(path: Path, *, is_list: bool) -> str | None:
    if not is_list:
        return _digest_of_file(path)
    try:
        source = reader.read(path)
    except OpdepsError:
        return None
    instruction_names.remove_from(source)
    return _digest(source)


def _would_be_an_input(file: Path) -> bool:
    try:
        return _is_followed(reader.read(file, is_named=False))
    except OpdepsError as error:
        return not isinstance(error, Unrelated)
