"""What the caches offered that no analysis uses any more."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import opdeps
from opdeps.extract import cache_eviction, precompiled, worker
from opdeps.extract.cache import UnitCache, digest
from opdeps.extract.precompiled import Recipe
from opdeps.project.command import Command
from opdeps.project.layout import Layout

_KEPT_HEADERS = 8


class FactCache(UnitCache):
    """An entry is named by a unit's command, or by any key. Without a layout, none can be moved."""

    def __init__(self, folder: Path, layout: Layout | None = None) -> None:
        super().__init__(folder, layout or Layout(os.sep))

    def path(self, name: Command | str) -> Path:
        return self._folder / name if isinstance(name, str) else super().path(name)

    def load(self, name: Command | str) -> bytes | None:
        return super().load(name)  # type: ignore[arg-type]

    def save(
        self,
        name: Command | str,
        facts: bytes,
        inputs: Iterable[str],
        absent: Iterable[str],
        started_ns: int,
    ) -> None:
        super().save(name, facts, inputs, absent, started_ns)  # type: ignore[arg-type]


@cache
def code_version(*patterns: str) -> bytes:
    """The files that the patterns named may have moved, so this covers the whole package too."""
    files = sorted(Path(opdeps.__file__).parent.rglob("*.py"))
    return digest(ascii(patterns).encode() + b"".join(map(Path.read_bytes, files)))


def share(wanted: Counter[Recipe]) -> dict[Recipe, Recipe]:
    """The header that each recipe makes do with, if none has been built before."""
    offered = precompiled.worth_building(wanted, [])
    choices = {recipe: precompiled.serving(recipe, offered) for recipe in wanted}
    return {recipe: serving[0] for recipe, serving in choices.items() if serving}


def evict(self: precompiled.Store) -> None:
    """Keep only the precompiled headers that were used last."""
    headers = (
        each for each in cache_eviction.entries(self.folder.parent) if each.kind == "headers"
    )
    for entry in sorted(headers, key=lambda entry: entry.age)[_KEPT_HEADERS:]:
        if entry.age > cache_eviction.IN_USE_SECONDS:
            cache_eviction.remove(entry)


def prepare_environment() -> None:
    os.environ.update(worker.environment())
