"""Keeps each unit's facts, errors included, for as long as nothing that it read has changed.

An entry has no absolute path and no time in it, so it serves any checkout on any machine.
"""

import contextlib
import hashlib
import importlib.util
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from opdeps.cxx.project.command import Command
from opdeps.cxx.project.layout import Layout
from opdeps.support import atomic, code_digest, recursion

# With a command's extractor, this module imports all the code that makes facts.
WORKER = "opdeps.cxx.parsing.worker"
_Facts = TypeVar("_Facts")
_ABSENT, _FOLDER = b"-", b"/"
_DEPTH = 20_000  # Facts nest as deep as expressions do.


class _Entry(msgspec.Struct):
    """One unit's facts, as they are stored.

    `watched` names the files that were read, and those that would be if they appeared. They are
    grouped by folder, since many units read the same files of a folder. `state` is their digest.
    """

    watched: bytes
    state: bytes
    facts: bytes
    checksum: bytes


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def write_with_checksum(path: Path, data: bytes) -> None:
    """Write a cache file, so that `read_if_intact` can tell if it has been damaged since."""
    atomic.write(path, digest(data) + data)


def read_if_intact(path: Path) -> bytes | None:
    """What `write_with_checksum` wrote, if it is there and whole."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    return data[16:] if digest(data[16:]) == data[:16] else None


@cache
def _parser_version() -> list[str]:
    """From the name of its folder, since importlib.metadata is slow to load."""
    spec = importlib.util.find_spec("clang")
    homes = (spec.submodule_search_locations or ()) if spec else ()
    return sorted(p.name for home in homes for p in Path(home).parent.glob("libclang-*.dist-info"))


def key(*parts: object) -> str:
    """A file name that differs whenever any part does."""
    return digest(ascii(parts).encode()).hex()


def unit_key(command: Command, layout: Layout) -> str:
    """A name for all that shapes a unit's facts, other than the contents of its files.

    That is its flags, libclang's version, and the code of the worker and of the extractor.
    """
    words = list(map(_portable(layout), (command.source, *command.arguments())))
    shape = len(layout.torch), len(layout.system)
    code = code_digest.digest_of(WORKER), code_digest.digest_of(command.extractor)
    return key(code, _parser_version(), command.target, words, shape)


def stamp(path: str | bytes) -> tuple[int, int, int] | None:
    """A value that changes whenever the file is written, or None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size


@cache
def _content_digest(path: str, _written: tuple[int, int, int]) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return digest(file.read())


def fingerprint(path: str) -> tuple[bytes, int]:
    """What is at a path now, and since when."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return _FOLDER, 0
        written = status.st_ctime_ns, status.st_mtime_ns, status.st_size
        return _content_digest(path, written), status.st_ctime_ns
    except OSError:
        return _ABSENT, 0


def touch(path: Path | str) -> None:
    """Mark an entry as used, so that it is evicted last. The cache may be read-only."""
    with contextlib.suppress(OSError):
        os.utime(path)


class UnitCache:
    """The cached facts of units. It looks at each file only once, so make one for each run."""

    def __init__(self, folder: Path, layout: Layout) -> None:
        self._folder, self._layout = folder / "facts", layout
        self._state_of = cache(lambda name: fingerprint(self._layout.local(os.fsdecode(name)))[0])
        self._states = cache(
            lambda names: digest(b"".join(map(self._state_of, names.split(b"\0"))))
        )

    def path(self, command: Command) -> Path:
        """The file for a unit's entry.

        Each content of the source has its own, so that branches do not evict each other.
        """
        return self._folder / key(unit_key(command, self._layout), fingerprint(command.source)[0])

    def load(self, command: Command) -> bytes | None:
        """The encoded facts, if they are there, whole and current."""
        path = self.path(command)
        try:
            entry = msgspec.msgpack.decode(path.read_bytes(), type=_Entry)
            states = b"".join(map(self._states, entry.watched.split(b"\0\0")))
        except (OSError, msgspec.DecodeError, ValueError, LookupError):
            return None
        if digest(states) != entry.state or digest(entry.watched + entry.facts) != entry.checksum:
            return None
        touch(path)
        return entry.facts

    def save(
        self,
        command: Command,
        facts: bytes,
        inputs: Iterable[str],
        absent: Iterable[str],
        started_ns: int,
    ) -> None:
        """Keep facts, unless a file has been written or removed since the parse began."""
        inputs = set(inputs)
        paths = sorted(inputs.union(absent))
        states, times = zip(*map(fingerprint, paths), strict=True)
        is_lost = any(s == _ABSENT and p in inputs for p, s in zip(paths, states, strict=True))
        if max(times) < started_ns and not is_lost:
            folders: dict[str, dict[str, bytes]] = defaultdict(dict)
            for path, state in zip(paths, states, strict=True):
                folders[os.path.dirname(path)][_portable(self._layout)(path)] = state
            watched = os.fsencode("\0\0".join(map("\0".join, folders.values())))
            whole = b"".join(digest(b"".join(files.values())) for files in folders.values())
            entry = _Entry(watched, digest(whole), facts, digest(watched + facts))
            atomic.write(self.path(command), msgspec.msgpack.encode(entry))


@cache
def _portable(layout: Layout) -> Callable[[str], str]:
    return cache(layout.portable)


@recursion.up_to(_DEPTH)
def encode(facts: object) -> bytes:
    return msgspec.msgpack.encode(facts)


@recursion.up_to(_DEPTH)
def decode(data: bytes, form: type[_Facts]) -> _Facts:
    """The facts that were encoded. With no data, as after a crash, they are empty."""
    return msgspec.msgpack.decode(data, type=form) if data else form()
