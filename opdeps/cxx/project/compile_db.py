"""Finds and reads compile_commands.json.

libclang's own reader is not used: it invents a command for any file that is not listed.
"""

import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import msgspec

from opdeps.cxx.project import flags, sources, toolchain
from opdeps.cxx.project.platforms import ANDROID_TRIPLES
from opdeps.cxx.project.sources import Language
from opdeps.files.file_names import HEADER_SUFFIXES
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes

FILE_NAME = "compile_commands.json"
_BUILD_FOLDERS = (".", "build*", "cmake-build-*", "out", "build/*", "out/build/*")
# Gradle has one for each variant and ABI, in TYPE/HASH/ABI or, before its plugin 4.2, in
# cmake/VARIANT/ABI. The module may lie beside the sources, as React Native's does.
_GRADLE_FOLDERS = tuple(
    f"{module}{home}/*/*/*"
    for module in ("", "*/", "*/*/")
    for home in (".cxx", ".externalNativeBuild", "build/.cxx")
)
_REMEDY = "rerun CMake with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
# A cross compiler is named after its target. Launchers such as ccache may come before it.
_COMPILER = re.compile(
    r"(?:(?P<triple>\w+(?:-\w+)+)-)?(?P<driver>g\+\+|c\+\+|clang\+\+|gcc|cc|clang(?:-cl)?|cl)"
    r"(?:-[\d.]+)?(?:\.exe|\.cmd)?",
    re.IGNORECASE,
)
_LEADING_WORDS = 12
_LANGUAGES = {
    **dict.fromkeys(("c", "c++", "objective-c++"), Language.PARSED),
    **dict.fromkeys(("cu", "cuda", "hip"), Language.GPU),
}


class Entry(msgspec.Struct):
    """One entry of a compile database. The compiler that it names is never run, nor opened."""

    directory: str
    file: str
    arguments: list[str] | None = None
    command: str | None = None

    @property
    def source(self) -> str:
        return os.path.realpath(os.path.join(self.directory, self.file))

    def words(self) -> list[str]:
        try:
            return self.arguments or shlex.split(self.command or "")
        except ValueError as error:
            raise OpdepsError(
                f"the command for {self.file} is malformed ({error}); {_REMEDY}"
            ) from error

    def language(self) -> Language:
        """The file's language: what -x says, or else what its name does."""
        named = flags.language(self.words(), self.directory)
        if named and named.endswith("-header"):
            return Language.HEADER
        # Bazel's exporters give headers a source's flags.
        if named and not self.file.endswith(HEADER_SUFFIXES):
            return _LANGUAGES.get(named, Language.OTHER)
        return sources.language_of(self.file) or Language.OTHER

    def is_generated(self, database: Path, trees: tuple[Path, ...]) -> bool:
        """Whether the file is in a build folder that is not also one of the source `trees`."""
        build = database.resolve().parent
        is_apart = not any(tree.is_relative_to(build) for tree in trees)
        is_bazels = "bazel-out" in Path(self.file).parts
        return is_bazels or (is_apart and Path(self.source).is_relative_to(build))

    def read_flags(self) -> flags.Flags:
        """The command's flags, with the target and sysroot that its compiler's name implies."""
        words = self.words()
        names = (_COMPILER.fullmatch(re.split(r"[/\\]", w)[-1]) for w in words[:_LEADING_WORDS])
        compilers = ((i, m) for i, m in enumerate(names) if m and not words[i].startswith("-"))
        start, compiler = next(compilers, (0, None))
        driver, triple = compiler.group("driver", "triple") if compiler else ("", None)
        if driver.lower().endswith("cl"):
            raise OpdepsError(
                f"{self.file} is built with MSVC's flags, which opdeps does not read; point -p at "
                "the build for the phone"
            )
        found = flags.parse(words[start + 1 :], self.directory)
        if (
            "++" in driver
            and self.file.endswith(".c")
            and not flags.language(words, self.directory)
        ):
            found.options.append("-xc++")
        if triple and not found.triple and toolchain.find_target(triple):
            found.triple, found.target = triple, toolchain.find_target(triple)
        found.target = found.target or toolchain.host_target()
        if "-m32" in found.dropped and found.target in toolchain.AS_32_BIT:
            found.triple, found.target = None, toolchain.AS_32_BIT[found.target]
        if "android" in (found.triple or "") and not found.sysroot:  # The NDK's is beside `bin`.
            beside = os.path.normpath(os.path.join(self.directory, words[start], "../../sysroot"))
            found.sysroot = beside if os.path.isdir(beside) else None
        return found

    def flag_sets(self) -> list[flags.Flags]:
        """The flags for each -arch of the command. Apple's compilers take several."""
        found = self.read_flags()
        system = (found.triple or "").partition("-")[2]
        return [
            replace(found, target=toolchain.find_target(name), triple=f"{name}-{system}")
            for name in found.architectures
        ] or [found]


def locate(build: Path) -> Path:
    """The database in a build folder that the user named."""
    return locate_all(build)[0]


def locate_all(build: Path) -> list[Path]:
    """The databases in a build folder that the user named.

    One of Gradle's folders, from the module down to a variant, has one for each ABI.
    """
    path = build / FILE_NAME if build.is_dir() else build
    if path.is_file():
        return [path]
    if found := _of_gradle(build, ("*", "*/*", "*/*/*", *_GRADLE_FOLDERS)):
        return found
    raise OpdepsError(f"no {FILE_NAME} in {build}; {_REMEDY}")


def search(start: Path, root: Path) -> list[Path]:
    """The databases beside `start` or any of its parents up to `root`, nearest first."""
    found = []
    for folder in (each for each in (start, *start.parents) if each.is_relative_to(root)):
        for pattern in _BUILD_FOLDERS:
            found += sorted(folder.glob(f"{pattern}/{FILE_NAME}"))
        found += _of_gradle(folder, _GRADLE_FOLDERS)
    return list(dict.fromkeys(path.resolve() for path in found if path.is_file()))


def _of_gradle(folder: Path, patterns: Iterable[str]) -> list[Path]:
    """Gradle's databases below a folder: a release before a debug build, then the newest first."""

    def rank(path: Path) -> tuple[bool, float, Path]:
        return "debug" in str(path.relative_to(folder)).lower(), -path.stat().st_mtime, path

    paths = (path for pattern in patterns for path in folder.glob(f"{pattern}/{FILE_NAME}"))
    paths = (path for path in paths if "node_modules" not in path.relative_to(folder).parts)
    return sorted((p for p in paths if p.parent.name in ANDROID_TRIPLES and p.is_file()), key=rank)


def by_build(databases: Iterable[Path]) -> list[list[Path]]:
    """Group databases by their build. Those for the ABIs of one Gradle variant go together."""
    builds = defaultdict(list)
    for path in databases:
        builds[path.parent.parent if path.parent.name in ANDROID_TRIPLES else path].append(path)
    return list(map(sorted, builds.values()))


def read(path: Path) -> list[Entry]:
    """The entries of a compile database, checked, and with their directories made absolute."""
    try:
        # Unlike msgspec, json takes file names that are not UTF-8.
        entries = msgspec.convert(json.loads(from_bytes(path.read_bytes())), list[Entry])
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise OpdepsError(f"{path} is not a compile database ({error}); {_REMEDY}") from error
    for entry in entries:
        if not (entry.arguments or entry.command):
            raise OpdepsError(f"{path} has no command for {entry.file}; {_REMEDY}")
        if "\0" in "".join(
            (entry.directory, entry.file, *(entry.arguments or [entry.command or ""]))
        ):
            raise OpdepsError(f"{path} has a NUL character in an entry; {_REMEDY}")
        entry.directory = os.path.join(path.resolve().parent, entry.directory)
    return entries
