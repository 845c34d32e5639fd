"""Decides which files are parsed, and which of a compile database's entries each one takes."""

import os
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from opdeps.cxx.project import backends, compile_db, includes, sources, torch_install
from opdeps.cxx.project.compile_db import Entry
from opdeps.cxx.project.flags import Flags
from opdeps.cxx.project.request import PlanRequest, is_wanted
from opdeps.cxx.project.sources import Language
from opdeps.support.errors import OpdepsError


class Unit(NamedTuple):
    """A file to parse. `flags` are those of its build, if a compile database lists it."""

    source: str
    flags: Flags | None


@dataclass
class SourceSet:
    """The units to parse, and the compile database that they come from.

    `headers` are the project's headers that register operators. They may be in no unit.
    `database` names the first of `databases` for a message; Gradle has one for each ABI.
    """

    units: list[Unit] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)
    database: str | None = None
    databases: tuple[Path, ...] = ()
    gpu_sources: list[str] = field(default_factory=list)  # They are left out.

    def flags_near(self, file: str) -> Flags | None:
        """The flags for a file that no build lists: those of the nearest one that is built."""
        built = [unit for unit in self.units if unit.flags]
        nearest = max(built, key=lambda unit: _nearness(file, unit.source), default=None)
        return nearest.flags if nearest else None


def _nearness(file: str, other: str) -> tuple[bool, int]:
    """Flags for C do not suit C++, nor the reverse."""
    return file.endswith(".c") == other.endswith(".c"), len(os.path.commonpath([file, other]))


def find(request: PlanRequest) -> SourceSet:
    """The units under the requested paths, each with its build's flags if a database has them."""
    files = _files(request)
    named = {str(path) for path in request.paths if not path.is_dir()}
    kinds = {file: sources.language_of(file) for file in files}
    parsed = {f for f, kind in kinds.items() if kind == Language.PARSED}
    parsed |= {f for f, kind in kinds.items() if kind == Language.HEADER and f in named}
    found = _from_databases(request, parsed, named, kinds)
    found = found or SourceSet([Unit(source, None) for source in sorted(parsed)])
    for source in {unit.source for unit in found.units} - named:
        if backends.is_only_for_absent_backend(source, request.kept_keys):
            kinds[source] = Language.GPU
    found.units = [unit for unit in found.units if kinds.get(unit.source) != Language.GPU]
    headers = (f for f, kind in kinds.items() if kind == Language.HEADER and f not in named)
    is_torchs = cache(torch_install.is_header_folder)  # Such as a libtorch in third_party.
    found.headers = [
        header
        for header in filter(includes.registers_operators, headers)
        if not any(is_torchs(str(folder)) for folder in Path(header).parents)
    ]
    found.gpu_sources = [file for file in kinds if kinds[file] == Language.GPU]
    for kind in (Language.GPU, Language.OTHER):
        if left := [file for file in kinds if kinds[file] == kind]:
            request.say(f"left out {kind.value}: {request.some_files(left)}")
    return found


def _files(request: PlanRequest) -> list[str]:
    found: list[str] = []
    for path in request.paths:
        if path.is_dir():
            inside = map(str, sources.files_under(path, partial(is_wanted, request)))
            found += filter(sources.language_of, inside)
        elif sources.language_of(str(path)):
            found.append(str(path))
        else:
            raise OpdepsError(
                f"{path} is not a C++ source; name a folder, a file such as a.cpp, or "
                "a model with --model"
            )
    if broken := [file for file in found if not os.path.exists(file)]:
        request.warn(f"left out links that lead to no file: {request.some_files(broken)}")
    return sorted(set(map(os.path.realpath, set(found).difference(broken))))


def database_starts(request: PlanRequest) -> tuple[Path, ...]:
    """The folders from which a compile database is sought, if the user names none."""
    paths = () if request.build_dir else request.paths
    return tuple(path if path.is_dir() else path.parent for path in paths)


def _from_databases(
    request: PlanRequest, parsed: set[str], named: set[str], kinds: dict[str, Language | None]
) -> SourceSet | None:
    """Take the units from the nearest of the compile databases that build most of the files.

    None if no database lists any. A database may correct the files' `kinds`.
    """
    if request.build_dir:
        databases = compile_db.locate_all(request.build_dir)
    else:
        nearby = (compile_db.search(start, request.root) for start in database_starts(request))
        databases = list(dict.fromkeys(path for paths in nearby for path in paths))
    if not databases:
        return None
    matches = [_BuildEntries(request, parsed, build) for build in compile_db.by_build(databases)]
    matched = max(matches, key=lambda each: each.coverage)
    database, shown = matched.databases[0], os.path.relpath(matched.databases[0], request.root)
    if not (matched.entries or matched.gone or parsed & matched.skipped.keys()):
        if request.build_dir:
            raise OpdepsError(f"{database} lists none of these sources; check -p, or leave it out")
        request.warn(
            f"did not use {request.some_files(map(str, databases))}, which lists none of these "
            "sources, so the build's flags are unknown",
            "configure the build again",
        )
        return None
    others = request.some_files(str(each.databases[0]) for each in matches if each is not matched)
    abis = ", ".join(each.parent.name for each in matched.databases[1:])
    used = f"{shown} with those for {abis}" if abis else shown
    request.say(f"using {used}" + (f", and not {others}; -p chooses" if others else ""))
    units = [Unit(s, flags) for s, entry in matched.entries for flags in entry.flag_sets()]
    units += [Unit(source, None) for source in (parsed & named) - matched.built]
    unlisted = parsed - named - matched.built - matched.skipped.keys()
    kinds |= matched.skipped | dict.fromkeys(matched.built, Language.PARSED)
    if matched.gone:
        _report_gone(request, database, matched.gone)
    if unlisted:  # The database may be older than they are.
        request.warn(
            f"{shown} does not build {request.some_files(unlisted)}, so that is analysed with the "
            "flags of the nearest source",
            "if the app has it, configure the build again, and otherwise --exclude it",
        )
    entries = [*(entry for _, entry in matched.entries), *matched.gone]
    for source in unlisted:
        nearest = max(entries, key=lambda entry: _nearness(source, entry.source), default=None)
        units += [Unit(source, flags) for flags in (nearest.flag_sets() if nearest else [None])]
    return SourceSet(sorted(units, key=lambda unit: unit.source), [], shown, (*matched.databases,))


class _BuildEntries:
    """One build's entries for the requested paths. `built` also has the sources they include."""

    def __init__(self, request: PlanRequest, parsed: set[str], databases: list[Path]) -> None:
        self._request, self._parsed, self.databases = request, parsed, databases
        self.entries: list[tuple[str, Entry]] = []
        self.gone: list[Entry] = []
        self.built: set[str] = set()
        self.skipped: dict[str, Language | None] = {}
        for entry in chain.from_iterable(map(compile_db.read, databases)):
            self._take(entry)
        self.coverage = len(parsed & self.built), len(self.gone) + len(self.skipped) > 0

    def _is_requested(self, file: str) -> bool:
        is_inside = any(Path(file).is_relative_to(path) for path in self._request.paths)
        return file in self._parsed or (is_inside and is_wanted(self._request, file))

    def _take(self, entry: Entry) -> None:
        source, is_own = entry.source, entry.source in self._parsed
        is_requested = self._is_requested(source)
        members = includes.included_sources(source)
        wanted = list(filter(self._is_requested, members))
        if not (is_requested or wanted):
            return
        if (language := entry.language()) != Language.PARSED:
            self.skipped |= {source: language} if is_requested else {}
        elif not os.path.isfile(source):
            self.gone.append(entry)
        else:
            # A unity build's file stands for its members, unless only some are to be parsed.
            lost = [] if is_own else [file for file in wanted if not os.path.isfile(file)]
            self.gone += [msgspec.structs.replace(entry, file=file) for file in lost]
            wanted = [file for file in wanted if file not in lost]
            chosen = [source] if is_own or wanted == members else wanted
            self.entries += [(file, entry) for file in chosen]
            self.built.update(chosen, wanted)


def _report_gone(request: PlanRequest, database: Path, gone: list[Entry]) -> None:
    """A file that is gone has been deleted or renamed, unless the build generates it."""
    if future := [e.source for e in gone if e.is_generated(database, request.paths)]:
        raise OpdepsError(
            f"the build has not yet generated {request.some_files(future)}; build first or, if no "
            "operator is called or registered there, leave the folder out with --exclude"
        )
    shown = os.path.relpath(database, request.root)
    request.warn(
        f"{shown} lists files that are gone: {request.some_files(e.source for e in gone)}",
        "configure the build again",
    )
