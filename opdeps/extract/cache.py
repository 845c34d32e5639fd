"""Keeps each unit's facts, errors included, for as long as nothing that it read has changed."""

import hashlib
import os
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec

from opdeps import atomic
from opdeps.facts import Failure, UnitFacts
from opdeps.paths import Layout
from opdeps.project.command import Command

_FACT_SOURCES = ("extract/*.py", "facts.py", "ir.py", "paths.py", "torch_api.py")


class _Entry(msgspec.Struct):
    """`absent` lists files that, by appearing, would change what the unit includes."""

    inputs: dict[bytes, bytes]
    absent: list[bytes]
    facts: bytes
    checksum: bytes


class _FailuresOnly(msgspec.Struct):
    failures: list[Failure]


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


@cache
def _extractor_version() -> bytes:
    package = Path(__file__).parent.parent
    files = sorted(file for pattern in _FACT_SOURCES for file in package.glob(pattern))
    return _hash(metadata.version("libclang").encode() + b"".join(f.read_bytes() for f in files))


def key(*parts: object) -> str:
    """A file name that differs whenever any part does."""
    return _hash(ascii(parts).encode()).hex()


def unit_key(command: Command, layout: Layout) -> str:
    return key(_extractor_version(), command, layout)


@cache
def _content_hash(path: bytes, _stamp: tuple[int, int, int]) -> bytes:
    with open(path, "rb") as file:
        return _hash(file.read())


def stamp(path: str | bytes) -> tuple[int, int, int] | None:
    """A value that changes whenever the file is written, or None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size


def _fingerprint(path: bytes) -> bytes:
    current = stamp(path)
    try:
        return _content_hash(path, current) if current and os.path.isfile(path) else b""
    except OSError:
        return b""


class FactCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "facts"
        self._fingerprint = cache(_fingerprint)

    def load(self, name: str) -> bytes | None:
        """The encoded facts, if they are there, whole and current."""
        try:
            entry = msgspec.msgpack.decode((self._folder / name).read_bytes(), type=_Entry)
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            return None
        current = (
            all(self._fingerprint(path) == known for path, known in entry.inputs.items())
            and not any(map(os.path.exists, entry.absent))
            and _hash(entry.facts) == entry.checksum
        )
        return entry.facts if current else None

    def save(
        self, name: str, facts: bytes, inputs: list[str], absent: list[str], started_ns: int
    ) -> None:
        """Keep facts, unless one of their inputs has been written since the parse began."""
        hashes = {os.fsencode(path): _fingerprint(os.fsencode(path)) for path in inputs}
        if all((now := stamp(path)) and now[0] < started_ns for path in inputs):
            entry = _Entry(hashes, list(map(os.fsencode, absent)), facts, _hash(facts))
            atomic.write(self._folder / name, msgspec.msgpack.encode(entry))


def encode(facts: UnitFacts) -> bytes:
    return msgspec.msgpack.encode(facts)


def decode(data: bytes) -> UnitFacts:
    return msgspec.msgpack.decode(data, type=UnitFacts)


def decode_failures(data: bytes) -> list[Failure]:
    return msgspec.msgpack.decode(data, type=_FailuresOnly).failures
