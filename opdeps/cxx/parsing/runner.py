"""Gets the facts of every unit, from the cache or from a pool of workers."""

import os
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pebble

from opdeps.cxx.facts import Failure, UnitFacts
from opdeps.cxx.parsing import cache, pool, precompiled, worker
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.includes import Scan, Scanner
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.project.sources import HeaderFinder
from opdeps.support.errors import OpdepsError, ParserFailed

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Limits:
    """What a run may use: a number of workers, the seconds for one unit, and a cache folder."""

    jobs: int
    timeout: float
    cache_folder: Path


@dataclass(eq=False)
class Unit:
    """One translation unit, and its facts once it has been parsed.

    `added` maps each folder that we put on the include path to the header that needed it.
    """

    command: Command
    scan: Scan = field(default_factory=Scan)
    encoded: bytes = b""
    failures: list[Failure] = field(default_factory=list)
    added: dict[str, str] = field(default_factory=dict)
    cached: bool = True
    watched: list[bytes] = field(default_factory=list)  # As in its facts.

    def details(self) -> bytes:
        """What its extractor found, for `cache.decode`."""
        return cache.decode(self.encoded, UnitFacts).details


def expected_cost(command: Command) -> int:
    """A rough measure of how long a unit takes to parse: the size of its source."""
    return (cache.stamp(command.source) or (0, 0, 0))[2]


def run(
    commands: list[Command],
    layout: Layout,
    limits: Limits,
    progress: Progress,
    finder: HeaderFinder | None = None,
) -> list[Unit]:
    """Get the facts of each command's unit, parsing those that are not in the cache.

    If a header is missing and `finder` knows its folder, the unit is parsed again with that. A unit
    that fails has `failures`, and does not stop the others.
    """
    units = [Unit(command) for command in commands]
    runner = _Runner(
        layout, limits, progress, len(units), finder or HeaderFinder(Path(layout.root))
    )
    try:
        pending = units
        while pending:
            runner.extract(pending)
            pending = [unit for unit in pending if runner.add_folder_for_reported_header(unit)]
    finally:
        runner.close()
    return units


def _is_from_system(error: BaseException) -> bool:
    """Pebble's reports of a timeout and of a crash are OSErrors too, but have no number."""
    return isinstance(error, OSError) and isinstance(error.errno, int)


class _Runner:
    """The state of one run: its caches, its workers, and the units that are done."""

    def __init__(
        self, layout: Layout, limits: Limits, progress: Progress, total: int, finder: HeaderFinder
    ) -> None:
        self._layout, self._limits, self._progress, self._total = layout, limits, progress, total
        self._scanner = Scanner(layout)
        self._finder = finder
        self._cache = cache.UnitCache(limits.cache_folder, layout)
        self._headers = precompiled.Store(limits.cache_folder)
        self._pool = pool.Pool(min(limits.jobs, total), limits.timeout)
        self._finished: set[Unit] = set()

    def close(self) -> None:
        self._pool.close()

    def extract(self, units: list[Unit]) -> None:
        """Fill in the units' facts.

        Units with no cache entry start first, and are parsed while the entries are checked.
        """
        groups: dict[bool, list[Unit]] = {False: [], True: []}
        for unit in units:
            groups[os.path.exists(self._cache.path(unit.command))].append(unit)
        killed = self._collect(self._start(groups[False]) | self._start(groups[True]))
        if killed and (killed := self._collect(self._start(killed))):
            raise OpdepsError(
                f"a worker was killed twice on {self._layout.display(killed[0].command.source)}, "
                "as happens when memory runs out; try -j 1, or --exclude the file"
            )

    def _collect(self, started: dict[Future[Any], tuple[Unit, worker.Job]]) -> list[Unit]:
        """Return the units whose workers were killed."""
        killed = []
        for future in as_completed(started):
            unit, job = started[future]
            error = future.exception()
            if error is None:
                self._finish(unit, future.result())
            elif pool.was_killed(error):
                killed.append(unit)
            elif isinstance(error, OpdepsError) or _is_from_system(error):
                raise error  # The machine's fault, and no finding about the unit.
            else:
                self._fail(unit, job, error)
        return killed

    def _start(self, units: list[Unit]) -> dict[Future[Any], tuple[Unit, worker.Job]]:
        missed = []
        for unit in units:
            self._scan(unit)
            if encoded := self._cache.load(unit.command):
                self._finish(unit, encoded)
            else:
                unit.cached = False
                missed.append(unit)
        headers, folder, started = self._precompile(missed), self._limits.cache_folder, {}
        # The largest first, so that no core is left alone with one at the end.
        for unit in sorted(missed, key=lambda unit: expected_cost(unit.command), reverse=True):
            absent = sorted(unit.scan.absent)
            job = worker.Job(unit.command, self._layout, headers.get(unit), absent, folder)
            started[self._pool.submit(worker.extract, job)] = unit, job
        return started

    def _finish(self, unit: Unit, encoded: bytes) -> None:
        unit.encoded = encoded
        facts = cache.decode(encoded, UnitFacts)
        unit.failures, unit.watched = facts.failures, facts.watched
        self._finished.add(unit)
        if not unit.cached:
            name = self._layout.display(unit.command.source)
            self._progress(name, len(self._finished), self._total)

    def _fail(self, unit: Unit, job: worker.Job, error: BaseException) -> None:
        self._finish(unit, b"")
        if isinstance(error, TimeoutError):
            kind, message = "timeout", f"libclang did not finish in {self._limits.timeout:g} s"
        elif isinstance(error, pebble.ProcessExpired):
            kind, message = "crash", "libclang crashed on this file, or ran out of memory"
            try:
                unit.failures = self._pool.submit(worker.diagnose, job).result()
            except (pebble.ProcessExpired, BrokenExecutor, TimeoutError, ParserFailed):
                unit.failures = []
        elif isinstance(error, ParserFailed):
            kind, message = "crash", str(error)
        else:
            kind, message = "crash", f"opdeps failed on this file: {error!r}"
        unit.failures.append(Failure(kind, self._layout.display(unit.command.source), 0, message))

    def _scan(self, unit: Unit) -> None:
        unit.scan = self._scanner.scan(unit.command)
        # With a sysroot, only clang knows which headers are really missing.
        while unit.command.toolchain and any(
            self._add_folder_for(unit, *x) for x in unit.scan.missing
        ):
            unit.scan = self._scanner.scan(unit.command)

    def _add_folder_for(self, unit: Unit, header: str, includer: str) -> bool:
        """Add the folder of a missing header to the unit's flags, if only one folder has it."""
        folders = self._finder.folders_for(header, includer, is_built=unit.command.is_built)
        if len(folders) != 1 or any(folders[0] == known for _, known in unit.command.folders):
            return False
        unit.command = unit.command.with_folder(folders[0])
        unit.added[folders[0]] = header
        return True

    def add_folder_for_reported_header(self, unit: Unit) -> bool:
        """Add the folder of a header that clang missed. Return whether to parse the unit again."""
        for index, failure in enumerate(unit.failures):
            if failure.header:
                includer = os.path.normpath(os.path.join(self._layout.root, failure.file))
                if self._add_folder_for(unit, failure.header, includer):
                    return True
                if len(folders := self._finder.folders_for(failure.header, includer)) > 1:
                    choices = ", ".join(map(self._layout.display_folder, folders))
                    message = f"{failure.message}; each of these folders has one: {choices}"
                    unit.failures[index] = Failure(
                        failure.kind, failure.file, failure.line, message
                    )
        return False

    def _precompile(self, units: list[Unit]) -> dict[Unit, precompiled.Header | None]:
        own = self._own_headers(units) if len(units) <= precompiled.EDITED_UNITS else {}
        return self._shared_headers([unit for unit in units if unit not in own]) | own

    def _own_headers(self, units: list[Unit]) -> dict[Unit, precompiled.Header]:
        """The units' own precompiled headers. One is built if a unit's last parse was slow."""
        store, folder, headers = self._headers, self._limits.cache_folder, {}
        recipes = ((u, precompiled.own_recipe(u.command, u.scan, self._layout)) for u in units)
        own = {unit: recipe for unit, recipe in recipes if recipe}
        slow = (u for u in own if precompiled.own_header_marker(folder, u.command).exists())
        self._build({own[unit] for unit in slow})
        for unit, recipe in own.items():
            for plain in precompiled.substitutes_for(recipe, store.built_for([recipe])):
                if exact := store.exact_recipe(plain, unit.command, unit.scan):
                    self._build({exact})
                    if (header := store.load(exact)) and header.path:
                        headers[unit] = header
                        break
        return headers

    def _shared_headers(self, units: list[Unit]) -> dict[Unit, precompiled.Header | None]:
        """Choose a shared precompiled header for each unit, and build those that pay."""
        store = self._headers
        recipes = ((u, precompiled.shared_recipe(u.command, u.scan, self._layout)) for u in units)
        own = {unit: recipe for unit, recipe in recipes if recipe}
        offered = store.built_for(own.values())
        new = precompiled.worth_building(Counter(own.values()), offered)
        self._build(set(new))
        choices = {
            unit: [
                exact
                for plain in precompiled.substitutes_for(recipe, offered + new)
                if (exact := store.exact_recipe(plain, unit.command, unit.scan))
            ]
            for unit, recipe in own.items()
        }
        # A unit's own macros may call for a header of its own, which one use does not pay for.
        wanted = Counter(found[0] for found in choices.values() if found)
        self._build({r for r, n in wanted.items() if n > 1 or len(own) <= precompiled.FEW_UNITS})
        return {u: next(filter(None, map(store.load, found)), None) for u, found in choices.items()}

    def _build(self, recipes: set[precompiled.Recipe]) -> None:
        unbuilt = sorted(
            (recipe for recipe in recipes if not self._headers.load(recipe)),
            key=lambda recipe: (-recipe.weight, recipe),
        )
        sources = [str(self._headers.source_of(recipe)) for recipe in unbuilt]
        started = time.time_ns()
        futures = [
            self._pool.submit(worker.precompile, source, list(recipe.arguments), self._layout)
            for recipe, source in zip(unbuilt, sources, strict=True)
        ]
        if futures:
            self._progress("precompiling PyTorch's headers", len(self._finished), self._total)
        for recipe, future in zip(unbuilt, futures, strict=True):
            try:
                path, inputs = future.result()
            except (pebble.ProcessExpired, BrokenExecutor, TimeoutError):
                path, inputs = None, []  # Its units are parsed without it.
            self._headers.add(recipe, path, inputs, started)
