"""Finds a project's root, its source files, and the headers that a unit is missing."""

import enum
import os
import sysconfig
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from opdeps.files.file_names import (
    FRAGMENT_SUFFIXES,
    GPU_SUFFIXES,
    HEADER_SUFFIXES,
    OTHER_SUFFIXES,
    SOURCE_SUFFIXES,
)
from opdeps.support.errors import OpdepsError

_PROJECT_FILES = ("opdeps.toml", ".git", "pyproject.toml", "setup.py")
_BUILD_FILES = ("CMakeLists.txt", "Makefile", "meson.build", "compile_commands.json", "build")
_SOURCE_FOLDERS = ("src", "csrc", "source", "sources", "cpp", "jni", "lib", "main")
_PACKAGE_FOLDERS = frozenset(("node_modules", "Pods", "Carthage", "vcpkg_installed"))
_NEVER_ENTERED = ("CMakeFiles", "node_modules", "site-packages", "__pycache__")


class Language(enum.Enum):
    """What kind of file a source is. The value names the kind in a message."""

    PARSED = "C and C++ sources"
    HEADER = "headers"
    GPU = "GPU sources, which no CPU build has"
    OTHER = "assembly and other sources that cannot use PyTorch's C++ API"


def language_of(file: str) -> Language | None:
    for suffixes, language in (
        (SOURCE_SUFFIXES, Language.PARSED),
        (HEADER_SUFFIXES + FRAGMENT_SUFFIXES, Language.HEADER),
        (GPU_SUFFIXES, Language.GPU),
        (OTHER_SUFFIXES, Language.OTHER),
    ):
        if file.endswith(suffixes):
            return language
    return None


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


def _is_bazel_link(folder: str) -> bool:
    """Its links lead to the whole workspace again, and to every other repository."""
    names = (os.path.basename(folder), os.readlink(folder)) if os.path.islink(folder) else ()
    return any(name.startswith("bazel-") for name in names)


def files_under(
    top: Path, is_wanted: Callable[[str], bool] = bool, *, is_strict: bool = True
) -> Iterator[Path]:
    """Every file in a folder, but for hidden folders and installed environments.

    Links are followed, but not to a folder above `top`, which would bring in all its neighbours.
    """

    def fail(error: OSError) -> None:
        raise OpdepsError(
            f"cannot list {error.filename}: {error.strerror}; allow that, or use --exclude"
        )

    def is_entered(folder: str) -> bool:
        name = os.path.basename(folder)
        return (
            is_wanted(folder)
            and not name.startswith(".")
            and name not in _NEVER_ENTERED
            and not _is_bazel_link(folder)
            and not os.path.exists(os.path.join(folder, "pyvenv.cfg"))
            and os.path.realpath(folder) not in seen
        )

    seen = set(map(str, Path(os.path.realpath(top)).parents))
    for folder, folders, files in os.walk(
        top, onerror=fail if is_strict else None, followlinks=True
    ):
        seen.add(os.path.realpath(folder))
        folders[:] = sorted(name for name in folders if is_entered(os.path.join(folder, name)))
        paths = (os.path.join(folder, name) for name in sorted(files) if not name.startswith("."))
        yield from map(Path, filter(is_wanted, paths))


def installed_header_folders() -> list[str]:
    """Where headers that belong to no project usually are: Python's, the JDK's, the system's."""
    folders = [sysconfig.get_path("include")]
    if java := os.environ.get("JAVA_HOME"):
        folders += [os.path.join(java, "include", name) for name in ("", "linux", "darwin")]
    folders += ["/usr/local/include", "/opt/homebrew/include", "/usr/include"]
    return [os.path.realpath(folder) for folder in folders if os.path.isdir(folder)]


class HeaderFinder:
    """Searches the project for a missing header. An excluded one is the last choice."""

    def __init__(self, root: Path, is_wanted: Callable[[str], bool] | None = None) -> None:
        self._root, self._is_wanted = root, is_wanted or bool

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in files_under(self._root, is_strict=False):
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
        matches = [f for f in matches if self._is_wanted(str(f / header))] or matches
        installed = [f for f in installed_header_folders() if os.path.isfile(Path(f, header))]
        if not matches or (is_built and installed):
            return installed[:1]
        shared = {str(f): len(os.path.commonpath([f, includer]).split(os.sep)) for f in matches}
        return sorted(folder for folder in shared if shared[folder] == max(shared.values()))


def is_vendored(name: str) -> bool:
    """Whether a package manager put the file there. `name` starts at the project's root."""
    return not _PACKAGE_FOLDERS.isdisjoint(name.split("/")[:-1])
