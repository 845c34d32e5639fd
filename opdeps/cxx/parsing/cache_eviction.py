"""What is in the cache, and keeping it within its bound. An entry's time is its last use."""

import contextlib
import re
import shutil
import time
from pathlib import Path
from typing import NamedTuple

DEFAULT_LIMIT = 2 << 30
# In the order in which they are given up: a header saves the least time for its size.
KINDS = {
    "headers": "precompiled headers",
    "graphs": "linked graphs",
    "generated": "generated sources",
    "facts": "facts of units",
}
# The names that we give. The cache may be a folder with other things in it.
_ENTRY_NAME = re.compile(r"\.?([0-9a-f]{32})(\..*)?")
IN_USE_SECONDS = 3600
_STALE_SECONDS = 7 * 86400


class Entry(NamedTuple):
    """The files that are cached under one key. `age` is the seconds since their last use."""

    kind: str
    paths: list[Path]
    bytes: int
    age: float


def entries(folder: Path) -> list[Entry]:
    """All that the cache holds. Another run may be adding and removing entries meanwhile."""
    found: dict[tuple[str, str], Entry] = {}
    for kind in KINDS:
        for path in (folder / kind).glob("*"):
            with contextlib.suppress(OSError):
                if match := _ENTRY_NAME.fullmatch(path.name):
                    files = filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]
                    size = sum(file.stat().st_size for file in files)
                    age = time.time() - path.stat().st_mtime
                    _, paths, more, other = found.get((kind, match[1]), Entry(kind, [], 0, age))
                    found[kind, match[1]] = Entry(
                        kind, [*paths, path], size + more, min(age, other)
                    )
    return list(found.values())


def remove(entry: Entry) -> None:
    for path in entry.paths:
        with contextlib.suppress(FileNotFoundError):
            if path.is_dir():  # In one step, so that no run finds half of it.
                shutil.rmtree(path.rename(path.with_name(f".{path.name.lstrip('.')}.gone")))
            else:
                path.unlink()


def trim(folder: Path, limit: int) -> list[Entry]:
    """Remove entries until the rest fit, and return them. What has long lain idle goes first."""

    def order(entry: Entry) -> tuple[bool, int, float]:
        return entry.age < _STALE_SECONDS, list(KINDS).index(entry.kind), -entry.age

    found, removed = sorted(entries(folder), key=order), []
    excess = sum(entry.bytes for entry in found) - limit
    # A run can do without any other kind, but may be reading generated sources at this moment.
    for entry in (e for e in found if e.kind != "generated" or e.age > IN_USE_SECONDS):
        if excess > 0:
            with contextlib.suppress(OSError):
                remove(entry)
                removed.append(entry)
                excess -= entry.bytes
    return removed
