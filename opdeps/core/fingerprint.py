"""What a selection was made from, by content, so that a later change to that is noticed."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

OF_NAMES = "names-"  # Starts the digest of a list, which is the same however the list is saved.
_FOLDER = "folder"
_COMMENT = re.compile(r'^# Input: ([\w-]+) (".*")[ \t]*$', re.MULTILINE)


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


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of_names(names: Iterable[str]) -> str:
    return OF_NAMES + hashlib.sha256(" ".join(sorted(set(names))).encode()).hexdigest()


def as_comments(fingerprint: Fingerprint, file: Path) -> list[str]:
    """The lines by which a YAML file records it."""
    stored = fingerprint.relative_to(file.resolve().parent)
    entries = [*stored.files.items(), *((folder, _FOLDER) for folder in stored.folders)]
    return [f"# Input: {digest} {json.dumps(path)}" for path, digest in entries]


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def from_comments(text: str, file: Path) -> Fingerprint:
    """Raise ValueError if a line is damaged."""
    entries = {json.loads(path): digest for digest, path in _COMMENT.findall(text)}
    files = {path: digest for path, digest in entries.items() if digest != _FOLDER}
    stored = Fingerprint(files, sorted(entries.keys() - files.keys()))
    return stored.absolute_from(file.resolve().parent)
