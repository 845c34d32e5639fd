"""Finds a project's root, its source files, and the headers that a unit is missing."""

import os
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from opdeps.errors import OpdepsError

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C", ".c", ".mm")
GPU_SUFFIXES = (".cu", ".hip")
_PROJECT_FILES = ("opdeps.toml", ".git", "pyproject.toml", "setup.py")
_BUILD_FILES = ("CMakeLists.txt", "Makefile", "meson.build", "compile_commands.json", "build")
_SOURCE_FOLDERS = ("src", "csrc", "source", "sources", "cpp", "jni", "lib", "main")
_NEVER_ENTERED = ("CMakeFiles", "node_modules", "site-packages", "__pycache__")


def project_root(paths: list[Path]) -> Path:
    """The folder that locations are relative to, and in which missing headers are sought."""
    start = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    for folder in (start, *start.parents):
        if folder == Path.home() and folder != start:
            break
        if any((folder / name).exists() for name in _PROJECT_FILES):
            return folder
    while start.parent not in (start, Path.home(), Path(start.anchor)) and (
        start.name in _SOURCE_FOLDERS or any((start.parent / n).exists() for n in _BUILD_FILES)
    ):
        start = start.parent
    return start


def files_under(top: Path) -> Iterator[Path]:
    """Every file in a folder, but for hidden folders and installed environments."""

    def fail(error: OSError) -> None:
        raise OpdepsError(f"cannot list {error.filename}: {error.strerror}")

    seen = set()
    for folder, folders, files in os.walk(top, onerror=fail, followlinks=True):
        seen.add(os.path.realpath(folder))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in _NEVER_ENTERED
            and not os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
            and os.path.realpath(os.path.join(folder, name)) not in seen
        )
        yield from (Path(folder, name) for name in sorted(files) if not name.startswith("."))


def installed_header_folders() -> list[str]:
    """Where headers that belong to no project usually are: Python's, the JDK's, the system's."""
    folders = [sysconfig.get_path("include")]
    if java := os.environ.get("JAVA_HOME"):
        folders += [os.path.join(java, "include", name) for name in ("", "linux", "darwin")]
    folders += ["/usr/local/include", "/opt/homebrew/include", "/usr/include"]
    return [os.path.realpath(folder) for folder in folders if os.path.isdir(folder)]


class HeaderFinder:
    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in files_under(self._root):
            index[path.name].append(path)
        return index

    def folders_for(self, header: str, includer: str, *, is_built: bool = False) -> list[str]:
        """The folders, nearest to the includer, that have `header`. More than one is a tie.

        If a build found it with no flag for it, then it was an installed one.
        """
        parts = Path(header).parts
        matches = [
            path.parents[len(parts) - 1]
            for path in self._by_name.get(parts[-1] if parts else "", ())
            if path.parts[-len(parts) :] == parts
        ]
        installed = [f for f in installed_header_folders() if Path(f, header).is_file()]
        if not matches or (is_built and installed):
            return installed[:1]
        shared = {str(f): len(os.path.commonpath([f, includer]).split(os.sep)) for f in matches}
        return sorted(folder for folder in shared if shared[folder] == max(shared.values()))
