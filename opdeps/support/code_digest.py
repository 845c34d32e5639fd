"""Digests of opdeps's own code, so that a cache entry lasts no longer than the code that made it.

The files are found by following import statements. No list of them can go stale when one is added
or moved.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_PACKAGE = "opdeps"
_TOP = Path(__file__).parent.parent.parent
# Parsing the modules with `ast` would take a quarter of a run that finds everything in the cache.
# A test compares what this pattern finds with the real imports.
_IMPORT = re.compile(
    rf"^ *(?:import ({_PACKAGE}[\w.]*)|from ({_PACKAGE}[\w.]*) import (\([^)]*|.*))", re.MULTILINE
)


def _file_of(module: str) -> Path | None:
    path = _TOP.joinpath(*module.split("."))
    return next(filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py")), None)


def _imported_names(source: str) -> Iterator[str]:
    """Each name that may be a module: `from a import b` gives both `a` and `a.b`."""
    for whole, package, members in _IMPORT.findall(source):
        yield whole or package
        names = re.findall(r"(\w+)(?: as \w+)?", members)
        yield from (f"{package}.{name}" for name in names)


def sources(module: str) -> dict[str, str]:
    """The text of a module and of all that it imports from opdeps, even inside a function."""
    texts: dict[str, str] = {}
    queue, seen = [module], {module, ""}
    for name in queue:
        if file := _file_of(name):
            texts[name] = file.read_text(encoding="utf-8")
            new = {name.rpartition(".")[0], *_imported_names(texts[name])} - seen
            seen |= new
            queue += new
    return dict(sorted(texts.items()))


@cache
def digest_of(module: str) -> bytes:
    """A value that changes with any of the module's `sources`, and so with opdeps's version too."""
    return hashlib.sha256("\0".join(sources(module).values()).encode()).digest()[:16]
