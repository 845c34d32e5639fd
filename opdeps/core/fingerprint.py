"""What a selection was made from, by content, so that a later change to that is noticed."""

import os
from collections.abc import Callable
from pathlib import Path

import msgspec

OF_NAMES = "names-"  # Starts the digest of a list, which is the same however the list is saved.


class Fingerprint(msgspec.Struct, frozen=True):
    """The digest of each input file, and the folders in which every model is an input.

    The paths are absolute. In a file, they start at that file's folder, so a project can be moved.
    """

    files: dict[str, str] = {}
    folders: list[str] = []

    def __or__(self, newer: "Fingerprint") -> "Fingerprint":
        files = dict(sorted((self.files | newer.files).items()))
        return Fingerprint(files, sorted({*self.folders, *newer.folders}))

    @property
    def models(self) -> dict[str, str]:
        """The `files` that are no lists."""
        return {path: each for path, each in self.files.items() if not each.startswith(OF_NAMES)}

    def relative_to(self, folder: Path) -> "Fingerprint":
        return self._with_paths(lambda path: Path(os.path.relpath(path, folder)).as_posix())

    def absolute_from(self, folder: Path) -> "Fingerprint":
        return self._with_paths(lambda path: os.path.normpath(folder / path))

    def _with_paths(self, change: Callable[[str], str]) -> "Fingerprint":
        files = {change(path): digest for path, digest in self.files.items()}
        return Fingerprint(files, list(map(change, self.folders)))
