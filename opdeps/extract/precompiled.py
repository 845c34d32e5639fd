"""Chooses and keeps precompiled headers, which make a typical unit ten times faster to parse.

A precompiled header must never change a unit's meaning, nor hide a missing #include. So it holds
only headers that the unit is sure to include, under the macros that the unit sets before them.
"""

import os
import re
import time
from collections import Counter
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
_BUILD_COST = 1.5  # Of a header, in parses of it.
_FEW_UNITS = 8
_IN_USE_SECONDS = 3600


class Recipe(NamedTuple):
    arguments: tuple[str, ...]
    macros: tuple[str, ...]
    headers: tuple[str, ...]

    @property
    def name(self) -> str:
        return facts_cache.key(self)

    @property
    def text(self) -> str:
        lines = (*self.macros, *(f"#include <{header}>" for header in self.headers))
        return "".join(f"{line}\n" for line in lines)

    @property
    def weight(self) -> int:
        return sum(torch_api.HEAVY_HEADERS[header] for header in self.headers)

    def serves(self, other: "Recipe") -> bool:
        return self[:2] == other[:2] and set(self.headers) <= set(other.headers)


class Header(msgspec.Struct, frozen=True):
    """`path` is None if the header does not compile. Clang checks inputs by time and size."""

    path: str | None
    inputs: dict[str, tuple[int, int, int] | None]


def plain_recipe(command: Command, scan: Scan, layout: Layout) -> Recipe | None:
    """The unit's heavy headers alone, without the project's folders, so that many can share it."""
    if not scan.heavy or command.is_c or command.source.endswith(".mm"):
        return None
    folders = tuple(
        entry for entry in command.folders if entry[0] != "-iquote" and layout.is_library(entry[1])
    )
    shared = msgspec.structs.replace(command, folders=folders, forced=())
    first = min(scan.heavy.values())
    switches = [
        i for i, m in enumerate(scan.macros) if m.name.startswith(torch_api.SWITCH_PREFIXES)
    ]
    lines = (scan.macros[i].line for i in switches if i < first)
    end = next((i for i in switches if i >= first), len(scan.macros))
    headers = (name for name in torch_api.HEAVY_HEADERS if scan.heavy.get(name, end + 1) <= end)
    return Recipe(tuple(shared.arguments()), tuple(filter(None, lines)), tuple(headers))


def share(wanted: Counter[Recipe]) -> dict[Recipe, Recipe]:
    """Let units make do with a lighter header than their own, where another would not pay."""
    chosen: list[Recipe] = []

    def best(recipe: Recipe) -> Recipe | None:
        return max((r for r in chosen if r.serves(recipe)), key=lambda r: r.weight, default=None)

    def gain(candidate: Recipe) -> float:
        served = ((best(recipe), n) for recipe, n in wanted.items() if candidate.serves(recipe))
        saved = sum(n * max(0, candidate.weight - (now.weight if now else 0)) for now, n in served)
        return saved - candidate.weight * _BUILD_COST

    while wanted and gain(candidate := max(sorted(wanted), key=gain)) > 0:
        chosen.append(candidate)
    if wanted.total() <= _FEW_UNITS:  # They are being edited, and will be parsed again and again.
        chosen += [r for r in sorted(wanted) if not (now := best(r)) or now.weight < r.weight / 2]
    return {recipe: found for recipe in wanted if (found := best(recipe))}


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
        positions = [scan.heavy[name] for name in plain.headers]
        lines: dict[str, str] = {}
        for position, (name, line) in enumerate(scan.macros[: max(positions)]):
            if name.encode() in self._words(plain) or name.startswith(torch_api.SWITCH_PREFIXES):
                if line is None or position >= min(positions) or lines.get(name, line) != line:
                    return None
                lines[name] = line
        arguments = plain.arguments
        own = [f for flag, f in command.folders if flag != "-idirafter" and f not in arguments]
        if any(self._shadows(plain, folder) for folder in own):
            arguments = tuple(msgspec.structs.replace(command, forced=()).arguments())
        return Recipe(arguments, tuple(lines.values()), plain.headers)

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
