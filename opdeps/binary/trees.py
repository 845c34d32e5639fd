"""Opens a path as the bytes of one file, or as a tree of files: a folder or a zip file alike."""

import io
import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from opdeps.binary import magic
from opdeps.binary.image import Data
from opdeps.support import zips
from opdeps.support.errors import OpdepsError

# Real libraries deflate to between a half and an eighth, and a run of one byte to a thousandth.
MAX_INFLATION, FREE_INFLATED_BYTES = 30, 64 << 20
MAX_FOLDER_ENTRIES = 300_000  # About as many as a zip file may list.
_MAX_MEMBER_BYTES = 2 << 30
_ZIP = b"PK\x03\x04"
_FINDER_DATA = "__MACOSX/"  # Finder's zip files mirror every path there, with its attributes.


class File(NamedTuple):
    """A file in a tree. `stored` is the room that it takes there; `head` gives its first bytes."""

    size: int
    stored: int
    head: Callable[[], bytes]
    read: Callable[[], Data]


class Tree(NamedTuple):
    """The files of a folder or a zip file, by their relative paths. A folder has no `zip_bytes`."""

    path: Path
    files: dict[str, File]
    zip_bytes: int | None = None

    def describe(self, name: str) -> str:
        return f"{name:.300} in {self.path}"

    def require_room_for(self, names: Iterable[str]) -> None:
        """Refuse files that are too large, before any of them is inflated."""
        if self.zip_bytes is None:
            return
        sizes = {name: self.files[name].size for name in names}
        for name, size in sizes.items():
            if size > _MAX_MEMBER_BYTES:
                raise OpdepsError(f"{self.describe(name)} is over 2 GiB; unpack it first")
        total, limit = sum(sizes.values()), max(MAX_INFLATION * self.zip_bytes, FREE_INFLATED_BYTES)
        if total > limit:
            raise OpdepsError(
                f"the libraries in {self.path} inflate to {total:,} bytes, and the limit for its "
                f"size is {limit:,}; unpack it, and give the folder"
            )


@contextmanager
def opened(path: Path, expected: str) -> Iterator[Data | Tree]:
    """What is at `path`. A failure to read it, also later, becomes an error with `expected`."""
    try:
        if path.is_dir():
            yield Tree(path, dict(sorted(_folder(path))))
        elif (data := _contents(path))[:4] == _ZIP:
            # A pipe has been read by now, and cannot be opened again.
            with io.BytesIO(data) if isinstance(data, bytes) else path.open("rb") as file:
                yield Tree(path, _zipped(zips.Zip(file)), len(data))
        else:
            yield data
    except zips.Damaged as error:
        raise OpdepsError(f"{path} is not an intact zip file ({error}); copy it again") from error
    except FileNotFoundError as error:
        raise OpdepsError(f"there is no {error.filename}; build it first") from error
    except OSError as error:
        name = error.filename or path
        raise OpdepsError(f"cannot read {name}: {error.strerror}; expected {expected}") from error


def _contents(path: Path) -> Data:
    with path.open("rb") as file:
        if path.is_file() and path.stat().st_size:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read(_MAX_MEMBER_BYTES)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(magic.HEAD_BYTES)


def zipped_in(file: File) -> dict[str, File]:
    """The files of a zip file that is itself in a tree."""
    return _zipped(zips.Zip(io.BytesIO(file.read())))


def _zipped(package: zips.Zip) -> dict[str, File]:
    return {
        member.filename: File(
            member.file_size,
            member.compress_size,
            partial(package.read, member, magic.HEAD_BYTES),
            partial(package.read, member),
        )
        for member in sorted(package.members, key=lambda member: member.filename)
        if not member.filename.endswith("/") and not member.filename.startswith(_FINDER_DATA)
    }


def _folder(root: Path) -> Iterator[tuple[str, File]]:
    """Each regular file once. Links come last, and count only if they lead to something new."""
    plain, links, seen, entries = [root], list[Path](), set[str](), 0
    while plain or links:
        path = (plain or links).pop()
        if (real := os.path.realpath(path)) in seen:
            continue
        seen.add(real)
        if path.is_file():
            size, name = path.stat().st_size, path.relative_to(root).as_posix()
            yield name, File(size, size, partial(_head, path), partial(_contents, path))
        elif path.is_dir():
            children = sorted(path.iterdir(), reverse=True)
            if (entries := entries + len(children)) > MAX_FOLDER_ENTRIES:
                raise OpdepsError(
                    f"{root} has more files than the limit of {MAX_FOLDER_ENTRIES:,}; give the "
                    "file or bundle in it that you mean"
                )
            for child in children:
                (links if child.is_symlink() else plain).append(child)
