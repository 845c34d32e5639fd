"""Chooses and keeps precompiled headers, which make a typical unit ten times faster to parse.

A precompiled header must never change a unit's meaning, nor hide a missing #include. So it holds
only headers that the unit is sure to include, under the macros that the unit sets before them.

Most are shared among units, and have only PyTorch's heavy headers. A unit that is being edited gets
one of its own, with all of PyTorch's headers that it names.
"""

import contextlib
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from opdeps.cxx.parsing import cache as facts_cache
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.heavy_headers import HEAVY_HEADERS, TESTED_MACRO_PREFIXES
from opdeps.cxx.project.includes import Scan
from opdeps.cxx.project.layout import Layout
from opdeps.support import atomic

_BUILD_COST = 1.5  # Of a header, in parses of it.
FEW_UNITS = 8
EDITED_UNITS = 3  # If no more than these have to be parsed, someone is probably editing them.
MANY_HEADERS = 40  # A unit that reads so many beyond its precompiled header gains from its own.
_WORD, _COMMENT = re.compile(rb"\w+"), re.compile(rb"//[^\n]*")


class Recipe(NamedTuple):
    """What a precompiled header is built from. A shared one has no `owner`."""

    arguments: tuple[str, ...]
    macros: tuple[str, ...]
    headers: tuple[str, ...]
    owner: str = ""

    @property
    def name(self) -> str:
        return facts_cache.key(self)

    @property
    def text(self) -> str:
        lines = (*self.macros, *(f"#include <{header}>" for header in self.headers))
        return "".join(f"{line}\n" for line in lines)

    @property
    def weight(self) -> int:
        """The time that parsing these headers takes, in tenths of a second."""
        return sum(HEAVY_HEADERS.get(header, 0) for header in self.headers)

    def serves(self, other: "Recipe") -> bool:
        """Whether a unit that wants `other` can use this: the same flags, and no extra header."""
        is_alike = self._replace(headers=other.headers) == other
        return is_alike and set(self.headers) <= set(other.headers)


class Header(msgspec.Struct, frozen=True):
    """A precompiled header. `path` is None if it does not compile.

    `state` is a digest of its inputs. Clang does not check that the file is whole, so it has
    a `checksum`.
    """

    path: str | None
    inputs: dict[str, tuple[int, int, int] | None]  # Each with its stamp.
    recipe: Recipe | None = None
    state: bytes = b""
    checksum: int = 0


def shared_recipe(command: Command, scan: Scan, layout: Layout) -> Recipe | None:
    """The recipe for a header that many units can share, or None if the unit has no use for one.

    It has only the unit's heavy headers, and none of the project's include folders.
    """
    headers = _precompilable(command, scan, scan.heavy)
    ordered = tuple(name for name in HEAVY_HEADERS if name in headers)
    return Recipe(_shared_arguments(command, layout), (), ordered) if ordered else None


def own_recipe(command: Command, scan: Scan, layout: Layout) -> Recipe | None:
    """The recipe for a header of the unit's own: all of PyTorch's that it names, in its order.

    None for a source of PyTorch itself, since what those headers define is among its facts.
    """
    headers = (
        () if layout.torch_folder(command.source) else _precompilable(command, scan, scan.direct)
    )
    arguments = _shared_arguments(command, layout)
    return Recipe(arguments, (), headers, command.source) if headers else None


def _precompilable(command: Command, scan: Scan, positions: Mapping[str, int]) -> tuple[str, ...]:
    """The headers that come before the unit sets a macro that PyTorch's headers test."""
    if command.is_c or command.source.endswith(".mm") or not positions:
        return ()
    first = min(positions.values())
    tested = [i for i, m in enumerate(scan.macros) if m.name.startswith(TESTED_MACRO_PREFIXES)]
    end = next((i for i in tested if i >= first), len(scan.macros))
    return tuple(name for name, position in positions.items() if position <= end)


def _shared_arguments(command: Command, layout: Layout) -> tuple[str, ...]:
    folders = tuple(
        entry for entry in command.folders if entry[0] != "-iquote" and layout.is_library(entry[1])
    )
    return tuple(msgspec.structs.replace(command, folders=folders, forced=()).arguments())


def own_header_marker(cache_folder: Path, command: Command) -> Path:
    """The empty file by which a worker asks the next run to precompile a header for this unit."""
    return cache_folder / "headers" / f"{facts_cache.key(command)}.wanted"


def substitutes_for(recipe: Recipe, offered: Iterable[Recipe]) -> list[Recipe]:
    """Those of the `offered` recipes that serve in place of `recipe`, the heaviest first."""
    return sorted((r for r in offered if r.serves(recipe)), key=_heaviest_first)


def _heaviest_first(recipe: Recipe) -> tuple[int, Recipe]:
    return -(len(recipe.headers) if recipe.owner else recipe.weight), recipe


def worth_building(wanted: Counter[Recipe], built: list[Recipe]) -> list[Recipe]:
    """The headers that save more than they cost: those that units want, and what two share."""
    saving = {r: max((b.weight for b in built if b.serves(r)), default=0) for r in wanted}
    common = {
        a._replace(headers=tuple(name for name in a.headers if name in b.headers))
        for a in wanted
        for b in wanted
        if a[:2] == b[:2]
    }
    served = {each: [r for r in wanted if each.serves(r)] for each in sorted(common)}
    chosen = []

    def choose(recipe: Recipe) -> None:
        chosen.append(recipe)
        saving.update({r: max(saving[r], recipe.weight) for r in served[recipe]})

    def gain(candidate: Recipe) -> float:
        weight = candidate.weight
        saved = sum(wanted[r] * max(0, weight - saving[r]) for r in served[candidate])
        return saved - weight * _BUILD_COST

    while served and gain(candidate := max(served, key=gain)) > 0:
        choose(candidate)
    if wanted.total() <= FEW_UNITS:  # They are being edited, and will be parsed again and again.
        for recipe in sorted(wanted):
            if saving[recipe] < recipe.weight / 2:
                choose(recipe)
    return chosen


def _state_of(path: str) -> bytes:
    """What must stay the same about an input. Clang also compares its time, to the second."""
    modified = (facts_cache.stamp(path) or (0, 0, 0))[1] // 10**9
    return b"%s%d" % (facts_cache.fingerprint(path)[0], modified)


def _checksum(path: str | Path) -> int | None:
    value = 0
    try:
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                value = zlib.crc32(block, value)
    except OSError:
        return None
    return value


class Store:
    """The cache of precompiled headers. It looks at each file once, so make one for each run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "headers"
        self._text = cache(lambda path: Path(path).read_bytes())
        self._words = cache(
            lambda path: frozenset(_WORD.findall(_COMMENT.sub(b"", self._text(path))))
        )
        self._state_of = cache(_state_of)
        self._mentions = cache(self._find_mention)
        self._shadows = cache(self._find_shadow)
        self._loaded: dict[str, Header] = {}

    def _state(self, inputs: Iterable[str]) -> bytes:
        return facts_cache.digest(b"".join(map(self._state_of, inputs)))

    def _read(self, record: Path) -> Header | None:
        try:
            return msgspec.msgpack.decode(facts_cache.read_if_intact(record) or b"", type=Header)
        except msgspec.DecodeError:
            return None

    def built_for(self, wanted: Iterable[Recipe]) -> list[Recipe]:
        """The current headers, from any run, that serve one of these."""
        wanted = set(wanted)
        records = map(self._read, self.folder.glob("*.inputs")) if wanted else ()
        recipes = (header.recipe for header in records if header and header.recipe)
        return [r for r in recipes if any(map(r.serves, wanted)) and self.load(r)]

    def load(self, recipe: Recipe) -> Header | None:
        """The header built from a recipe, unless it is damaged or its inputs have changed."""
        if recipe.name not in self._loaded:
            header = self._read(self.folder / f"{recipe.name}.inputs")
            # Clang stores absolute paths, so one that was moved here is of no use.
            path = self.folder / f"{recipe.name}.pch"
            if not header or header.path != str(path):
                return None
            if self._state(header.inputs) != header.state or _checksum(path) != header.checksum:
                return None
            facts_cache.touch(path)
            self._loaded[recipe.name] = header
        return self._loaded[recipe.name]

    def source_of(self, recipe: Recipe) -> Path:
        """Write the text that a recipe's header is compiled from, and return its path."""
        path = self.folder / f"{recipe.name}.h"
        if not path.is_file() or path.read_bytes() != os.fsencode(recipe.text):
            atomic.write(path, os.fsencode(recipe.text))
        return path

    def add(
        self, recipe: Recipe, path: str | None, inputs: list[str], started_ns: int | None = None
    ) -> None:
        """Record a header that has just been built. `path` is None if it did not compile.

        One whose inputs were written while it was being built is not used.
        """
        stamps = {file: facts_cache.stamp(file) for file in inputs}
        state = facts_cache.digest(b"".join(map(_state_of, stamps)))
        if started_ns and any(facts_cache.fingerprint(file)[1] >= started_ns for file in inputs):
            path = None
        header = Header(path, stamps, recipe, state, (_checksum(path) if path else None) or 0)
        self._loaded[recipe.name] = header
        if path:
            with contextlib.suppress(UnicodeEncodeError):  # A path or a flag is not UTF-8.
                record = msgspec.msgpack.encode(header)
                facts_cache.write_with_checksum(self.folder / f"{recipe.name}.inputs", record)

    def exact_recipe(self, plain: Recipe, command: Command, scan: Scan) -> Recipe | None:
        """Adapt a built recipe to what the unit does first, or return None if that is unsafe."""
        header = self.load(plain)
        if not header or not header.path:
            return None
        positions = [(scan.direct if plain.owner else scan.heavy)[name] for name in plain.headers]
        lines: dict[str, str] = {}
        for position, (name, line) in enumerate(scan.macros[: max(positions)]):
            if self._mentions(plain, name):
                if line is None or position >= min(positions) or lines.get(name, line) != line:
                    return None
                lines[name] = line
        arguments = plain.arguments
        own = [f for flag, f in command.folders if flag != "-idirafter" and f not in arguments]
        if any(self._shadows(plain, folder) for folder in own):
            arguments = tuple(msgspec.structs.replace(command, forced=()).arguments())
        return plain._replace(arguments=arguments, macros=tuple(lines.values()))

    def _find_mention(self, recipe: Recipe, name: str) -> bool:
        word, paths = os.fsencode(name), self._loaded[recipe.name].inputs
        return any(word in self._text(path) and word in self._words(path) for path in paths)

    def _find_shadow(self, recipe: Recipe, folder: str) -> bool:
        """Whether the folder has a file that would be included in place of a precompiled one."""
        searched = [word + os.sep for word in recipe.arguments if os.path.isabs(word)]
        return any(
            os.path.isfile(os.path.join(folder, path.removeprefix(prefix)))
            for path in self._loaded[recipe.name].inputs
            for prefix in searched
            if path.startswith(prefix)
        )
