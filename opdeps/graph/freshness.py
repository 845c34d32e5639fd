"""Notices when a graph is older than its sources.

The record is a file of its own beside the graph, since a graph's bytes may not depend on where the
sources are.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from opdeps import atomic
from opdeps.project.sources import SOURCE_SUFFIXES, files_under

_SUFFIX = ".sources"
_VERSION = 1
_BELOW = "*"


def _short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _digest(file: Path) -> str | None:
    """Of a folder, it covers the names of its sources; of `folder/*`, its folders that have any."""
    try:
        if file.name == _BELOW:
            return _short(os.fsencode("/".join(sorted(_source_folders(file.parent)))))
        if file.is_dir():
            names = sorted(name for name in os.listdir(file) if name.endswith(SOURCE_SUFFIXES))
            return _short(os.fsencode("/".join(names)))
        return _short(file.read_bytes())
    except OSError:
        return None


def _source_folders(top: Path) -> set[str]:
    found: set[str] = set()

    def is_new(path: str) -> bool:
        return Path(path).relative_to(top).parts[0] not in found

    for file in files_under(top, is_new, is_strict=False):
        if file.parent != top and file.name.endswith(SOURCE_SUFFIXES):
            found.add(file.relative_to(top).parts[0])
    return found


def _record_of(graph: Path) -> Path:
    return graph.with_name(f".{graph.name}{_SUFFIX}")


def recorded(
    graph: Path, content: bytes, sources: Iterable[str], trees: Iterable[Path] = ()
) -> dict[Path, bytes]:
    """The file that goes beside a graph that is about to be written. `trees` were searched."""
    folder = graph.parent.resolve()
    files = sorted(sources)
    files += sorted({os.path.dirname(file) for file in files if file.endswith(SOURCE_SUFFIXES)})
    above = {parent for file in files for parent in Path(file).parents}
    files += sorted({str(f / _BELOW) for tree in trees for f in above if f.is_relative_to(tree)})
    digests = {os.path.relpath(file, folder): _digest(Path(file)) for file in files}
    record = {"version": _VERSION, "graph": _short(content), "sources": digests}
    return {_record_of(graph): json.dumps(record, indent=0).encode()}


def record(graph: Path, sources: Iterable[str]) -> None:
    atomic.write_all(recorded(graph, graph.read_bytes(), sources))


def sources(graph: Path) -> dict[str, str | None]:
    """The absolute path of each source, and its digest when the graph was written."""
    try:
        record = json.loads(_record_of(graph).read_bytes())
        is_current = record["version"] == _VERSION and record["graph"] == _digest(graph)
        known = record["sources"] if is_current else {}
        return {os.path.normpath(graph.parent.resolve() / name): was for name, was in known.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def changed(graph: Path) -> list[str]:
    """The sources that differ now. None do for a graph that was moved away from them."""
    files = sources(graph)
    now = {file: _digest(Path(file)) for file in files}
    is_at_home = any(digest and os.path.isfile(file) for file, digest in now.items())
    differing = (file.removesuffix(os.sep + _BELOW) for file in files if now[file] != files[file])
    return list(dict.fromkeys(differing)) if is_at_home else []
