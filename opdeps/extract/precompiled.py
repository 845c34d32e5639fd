"""Chooses and keeps precompiled headers, which make a typical unit ten times faster to parse.

A precompiled header must never change a unit's meaning, nor hide a missing #include. So it holds
only headers that the unit is sure to include, under the macros that the unit sets before them.
"""

import os
import re
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from opdeps import atomic, torch_api
from opdeps.extract import cache as facts_cache
from opdeps.paths import Layout
from opdeps.project.command import Command
from opdeps.project.includes import Scan

_KEPT = 8
_IN_USE_SECONDS = 3600


class Recipe(NamedTuple):
    arguments: tuple[str, ...]
    text: str

    @property
    def name(self) -> str:
        return facts_cache.key(self)


class Header(msgspec.Struct, frozen=True):
    """`path` is None if the header does not compile. Clang checks inputs by time and size."""

    path: str | None
    inputs: dict[str, tuple[int, int, int] | None]


def heavy_headers(scan: Scan) -> list[str]:
    groups = ([h for h in group if h in scan.heavy] for group in torch_api.HEAVY_HEADERS)
    return next(filter(None, groups), [])


def plain_recipe(command: Command, scan: Scan, layout: Layout) -> Recipe | None:
    """The unit's heavy headers alone, without the project's folders, so that many can share it."""
    headers = heavy_headers(scan)
    if not headers or command.is_c or command.source.endswith(".mm"):
        return None
    folders = tuple(entry for entry in command.folders if entry[1] in layout.torch)
    shared = msgspec.structs.replace(command, folders=folders, forced=())
    return Recipe(tuple(shared.arguments()), "".join(f"#include <{h}>\n" for h in headers))


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / "headers"
        self._words = cache(self._read_words)
        self._shadows = cache(self._find_shadow)
        self._loaded: dict[str, Header] = {}

    def load(self, recipe: Recipe) -> Header | None:
        if recipe.name not in self._loaded:
            record = self.folder / f"{recipe.name}.inputs"
            try:
                header = msgspec.msgpack.decode(record.read_bytes(), type=Header)
                os.utime(header.path or record)
            except (OSError, msgspec.DecodeError, UnicodeDecodeError):
                return None
            if any(facts_cache.stamp(path) != known for path, known in header.inputs.items()):
                return None
            self._loaded[recipe.name] = header
        return self._loaded[recipe.name]

    def source_of(self, recipe: Recipe) -> Path:
        path = self.folder / f"{recipe.name}.h"
        if not path.is_file() or path.read_bytes() != os.fsencode(recipe.text):
            atomic.write(path, os.fsencode(recipe.text))
        return path

    def add(self, recipe: Recipe, path: str | None, inputs: list[str]) -> None:
        header = Header(path, {file: facts_cache.stamp(file) for file in inputs})
        self._loaded[recipe.name] = header
        if path:
            atomic.write(self.folder / f"{recipe.name}.inputs", msgspec.msgpack.encode(header))

    def evict(self) -> None:
        """Each header takes about 100 MB, so keep only those used lately."""
        stamps = {path: facts_cache.stamp(str(path)) for path in self.folder.glob("*.pch")}
        ages = sorted((time.time() - s[1] / 1e9, path) for path, s in stamps.items() if s)
        for age, path in ages[_KEPT:]:
            if age > _IN_USE_SECONDS:
                for suffix in (".inputs", ".pch", ".h"):
                    path.with_suffix(suffix).unlink(missing_ok=True)

    def exact_recipe(self, plain: Recipe, command: Command, scan: Scan) -> Recipe | None:
        """Adapt a built recipe to what the unit does first, or return None if that is unsafe."""
        header = self.load(plain)
        if not header or not header.path:
            return None
        positions = [scan.heavy[name] for name in heavy_headers(scan)]
        lines: dict[str, str] = {}
        for position, (name, line) in enumerate(scan.macros[: max(positions)]):
            if name.encode() in self._words(plain):
                if line is None or position >= min(positions) or lines.get(name, line) != line:
                    return None
                lines[name] = line
        arguments = plain.arguments
        own = [f for flag, f in command.folders if flag != "-idirafter" and f not in arguments]
        if any(self._shadows(plain, folder) for folder in own):
            arguments = tuple(msgspec.structs.replace(command, forced=()).arguments())
        return Recipe(arguments, "".join(f"{line}\n" for line in lines.values()) + plain.text)

    def _read_words(self, recipe: Recipe) -> frozenset[bytes]:
        text = b"\n".join(Path(path).read_bytes() for path in self._loaded[recipe.name].inputs)
        return frozenset(re.findall(rb"\w+", re.sub(rb"//[^\n]*", b"", text)))

    def _find_shadow(self, recipe: Recipe, folder: str) -> bool:
        """Whether the folder has a file that would be included in place of a precompiled one."""
        searched = [word + os.sep for word in recipe.arguments if os.path.isabs(word)]
        return any(
            os.path.isfile(os.path.join(folder, path.removeprefix(prefix)))
            for path in self._loaded[recipe.name].inputs
            for prefix in searched
            if path.startswith(prefix)
        )
