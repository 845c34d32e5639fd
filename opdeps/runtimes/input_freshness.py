"""Takes the fingerprint of a selection's inputs, and later finds what has changed."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from opdeps.core import fingerprint
from opdeps.core.fingerprint import Fingerprint
from opdeps.core.inputs import Input, Kind, Unrelated
from opdeps.files import instruction_names
from opdeps.runtimes.reader import InputReader, files_in
from opdeps.support.errors import OpdepsError

CHANGED, GONE, NEW = "has changed", "is gone", "is new"


class Change(NamedTuple):
    """An input that is not as it was. `how` is CHANGED, GONE or NEW."""

    path: str
    how: str


def fingerprint_of(inputs: Iterable[Input]) -> Fingerprint:
    """An earlier selection passes on the digests that it recorded, and not today's."""
    inherited, own = Fingerprint(), Fingerprint()
    for source in inputs:
        inherited |= source.fingerprint
        if source.folder:
            own |= Fingerprint(folders=[os.path.abspath(source.folder)])
        if _is_followed(source) and source.path.is_file():
            own |= Fingerprint({os.path.abspath(source.path): _digest(source)})
    return inherited | own


def _is_followed(source: Input) -> bool:
    """A selection is not, since the one that extends it may take its place."""
    return source.kind != Kind.SELECTION and not source.is_ours


def _digest(source: Input) -> str:
    if source.is_model:
        return fingerprint.digest_of_file(source.path)
    return fingerprint.digest_of_names(str(root.name) for root in source.operators)


def changes(recorded: Fingerprint, reader: InputReader) -> list[Change]:
    """The paths start at the current folder."""
    return [Change(os.path.relpath(path), how) for path, how in _changes(recorded, reader)]


def _changes(recorded: Fingerprint, reader: InputReader) -> Iterator[tuple[Path, str]]:
    for path, digest in ((Path(name), digest) for name, digest in recorded.files.items()):
        if not path.is_file():
            yield path, GONE
        elif digest != _digest_now(path, reader, is_list=digest.startswith(fingerprint.OF_NAMES)):
            yield path, CHANGED
    for folder in filter(Path.is_dir, map(Path, recorded.folders)):
        unrecorded = (file for file in files_in(folder) if str(file) not in recorded.files)
        yield from ((file, NEW) for file in unrecorded if _would_be_an_input(file, reader))


def _digest_now(path: Path, reader: InputReader, *, is_list: bool) -> str | None:
    if not is_list:
        return fingerprint.digest_of_file(path)
    try:
        source = reader.read(path)
    except OpdepsError:
        return None
    instruction_names.remove_from(source)
    return _digest(source)


def _would_be_an_input(file: Path, reader: InputReader) -> bool:
    try:
        return _is_followed(reader.read(file, is_named=False))
    except OpdepsError as error:
        return not isinstance(error, Unrelated)
