"""Notices when a graph is older than its sources, or than the flags and settings that made it.

The record is a file of its own beside the graph, since a graph's bytes may not depend on where the
sources are.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from opdeps.cxx.project.sources import files_under
from opdeps.files import config
from opdeps.files.file_names import SOURCE_SUFFIXES
from opdeps.support.errors import OpdepsError

_SUFFIX = ".sources"
_VERSION = 1
_SUBFOLDERS = "*"
_SETTINGS = ("torch", "build_dir", "targets", "flags", "exclude", "keys", "exports", "resolve")


class Setup(NamedTuple):
    """What shaped a graph besides its sources. Settings were sought from `root`.

    A file that appears at one of the `absent` paths would be read instead of a header. A compile
    database was sought from each of `database_starts`, unless the user named one.
    """

    flag_files: tuple[Path, ...]
    root: Path
    config: config.Config
    absent: frozenset[str] = frozenset()
    database_starts: tuple[Path, ...] = ()


def _short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _digest(file: Path) -> str | None:
    """A file's content, the names of a folder's sources or, for `folder/*`, of its subfolders."""
    try:
        if file.name == _SUBFOLDERS:
            return _short_digest(os.fsencode("/".join(sorted(_source_folders(file.parent)))))
        if file.is_dir():
            return _short_digest(os.fsencode("/".join(_source_names(file))))
        return _short_digest(file.read_bytes())
    except OSError:
        return None


def _source_names(folder: Path) -> list[str]:
    return sorted(name for name in os.listdir(folder) if name.endswith(SOURCE_SUFFIXES))


def _source_folders(top: Path) -> set[str]:
    found: set[str] = set()

    def is_new(path: str) -> bool:
        return Path(path).relative_to(top).parts[0] not in found

    for file in files_under(top, is_new, is_strict=False):
        if file.parent != top and file.name.endswith(SOURCE_SUFFIXES):
            found.add(file.relative_to(top).parts[0])
    return found


def _flags_digest(file: Path, folder: Path) -> str | None:
    """The digest of a file of flags, without the absolute prefix that it shares with `folder`."""
    try:
        shared = os.path.commonpath([file, folder])
        return _short_digest(file.read_bytes().replace(os.fsencode(shared.rstrip(os.sep)), b""))
    except (OSError, ValueError):
        return None


def _settings_digests(settings: config.Settings) -> dict[str, str]:
    names = (*_SETTINGS, *(name for name in ("sources", "runtime") if getattr(settings, name)))
    return {name: _short_digest(msgspec.json.encode(getattr(settings, name))) for name in names}


def _record_of(graph: Path) -> Path:
    return graph.with_name(f".{graph.name}{_SUFFIX}")


def recorded(
    graph: Path,
    content: bytes,
    sources: Iterable[str],
    trees: Iterable[Path] = (),
    setup: Setup | None = None,
) -> dict[Path, bytes]:
    """The path and content of the record that goes beside a graph which is about to be written.

    `trees` are the folders that were searched for sources, so that a new source there counts too.
    """
    folder = graph.parent.resolve()
    files = sorted(sources)
    files += sorted({os.path.dirname(file) for file in files if file.endswith(SOURCE_SUFFIXES)})
    above = {parent for file in files for parent in Path(file).parents}
    files += sorted(
        {str(f / _SUBFOLDERS) for tree in trees for f in above if f.is_relative_to(tree)}
    )
    files += sorted(setup.absent) if setup else []
    digests = {os.path.relpath(file, folder): _digest(Path(file)) for file in files}
    record = {"version": _VERSION, "graph": _short_digest(content), "sources": digests}
    if setup:
        flag_files = sorted(Path(os.path.abspath(file)) for file in setup.flag_files)
        record["flags"] = {os.path.relpath(f, folder): _flags_digest(f, folder) for f in flag_files}
        place = os.path.relpath(setup.config.file or setup.root, folder)
        record["settings"] = {place: _settings_digests(setup.config.settings)}
        root = os.path.relpath(setup.root, folder)
        record["databases"] = {
            os.path.relpath(start, folder): [root, *_databases(start, setup.root, folder)]
            for start in setup.database_starts
        }
    return {_record_of(graph): json.dumps(record, indent=0).encode()}


def _databases(start: Path, root: Path, folder: Path) -> list[str]:
    from opdeps.cxx.project import compile_db

    return [os.path.relpath(file, folder) for file in compile_db.search(start, root)]


def _read(graph: Path) -> dict[str, dict[str, Any]]:
    """The parts of the graph's record, by absolute path. One that is damaged is empty."""
    try:
        record = json.loads(_record_of(graph).read_bytes())
        is_current = record["version"] == _VERSION and record["graph"] == _digest(graph)
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        is_current = False
    parts: dict[str, dict[str, Any]] = {
        name: {} for name in ("sources", "flags", "settings", "databases")
    }
    for name in parts:
        if is_current and isinstance(known := record.get(name), dict):
            folder = graph.parent.resolve()
            parts[name] = {os.path.normpath(folder / file): was for file, was in known.items()}
    return parts


def sources(graph: Path) -> dict[str, str | None]:
    """The absolute path of each source, and its digest when the graph was written."""
    return _read(graph)["sources"]


def is_with_its_sources(graph: Path) -> bool:
    """Whether a graph can be compared with its sources.

    It cannot if it has lost its record, or has been moved away from all that the record names.
    """
    recorded = (Path(file) for file, digest in sources(graph).items() if digest)
    return any(each.is_file() or (each.is_dir() and _source_names(each)) for each in recorded)


def changed(graph: Path) -> list[str]:
    """The sources, flag files and settings that have changed since the graph was written.

    There are none for a graph that is not with its sources.
    """
    if not is_with_its_sources(graph):
        return []
    parts = _read(graph)
    files = parts["sources"]
    now = {file: _digest(Path(file)) for file in files}
    differing = (
        file.removesuffix(os.sep + _SUBFOLDERS) for file in files if now[file] != files[file]
    )
    return list(dict.fromkeys([*differing, *_changed_setup(graph, parts)]))


def _changed_setup(graph: Path, parts: dict[str, dict[str, Any]]) -> Iterator[str]:
    """The changed flag and settings files. A missing one is no change, as builds get cleaned."""
    for file, was in parts["flags"].items():
        if _flags_digest(Path(file), graph.parent.resolve()) not in (was, None):
            yield file
    folder = graph.parent.resolve()
    for start, was in parts["databases"].items():
        if isinstance(was, list) and was and isinstance(was[0], str):
            now_there = _databases(Path(start), Path(os.path.normpath(folder / was[0])), folder)
            yield from (os.path.normpath(folder / file) for file in now_there if file not in was)
    for place, was in parts["settings"].items():
        if not (os.path.exists(place) and isinstance(was, dict)):
            continue
        try:
            found = (config.find if os.path.isdir(place) else config.load)(Path(place))
        except OpdepsError:
            yield place
            continue
        now = _settings_digests(found.settings)
        if any(now.get(name) != digest for name, digest in was.items()):
            yield str(found.file or place)
