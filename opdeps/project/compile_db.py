"""Finds and reads compile_commands.json.

libclang's own reader is not used: it invents a command for any file that is not listed.
"""

import os
import shlex
from pathlib import Path

import msgspec

from opdeps.errors import OpdepsError
from opdeps.project import flags, toolchain

FILE_NAME = "compile_commands.json"
_BUILD_FOLDERS = (".", "build*", "cmake-build-*", "out", "build/*", "out/build/*")
_REMEDY = "rerun CMake with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"


class Entry(msgspec.Struct):
    directory: str
    file: str
    arguments: list[str] | None = None
    command: str | None = None

    @property
    def source(self) -> str:
        return os.path.realpath(os.path.join(self.directory, self.file))

    def read_flags(self) -> flags.Flags:
        try:
            words = self.arguments or shlex.split(self.command or "")
        except ValueError as error:
            raise OpdepsError(f"the command for {self.file} is malformed: {error}") from error
        found = flags.parse(words[1:], self.directory)
        if not found.target:  # A cross compiler is named after its target.
            named = (toolchain.find_target(os.path.basename(word)) for word in words[:2])
            found.target = next(filter(None, named), toolchain.host_target())
        return found


def locate(build: Path) -> Path:
    """The database in a build folder that the user named."""
    path = build / FILE_NAME if build.is_dir() else build
    if not path.is_file():
        raise OpdepsError(f"no {FILE_NAME} in {build}; {_REMEDY}")
    return path


def search(start: Path, root: Path) -> list[Path]:
    """The databases beside `start` or any of its parents up to `root`, nearest first."""
    folders = [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]
    found = [
        path
        for folder in folders
        for pattern in _BUILD_FOLDERS
        for path in sorted(folder.glob(f"{pattern}/{FILE_NAME}"))
    ]
    return list(dict.fromkeys(path.resolve() for path in found if path.is_file()))


def read(path: Path) -> list[Entry]:
    try:
        entries = msgspec.json.decode(path.read_bytes(), type=list[Entry])
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise OpdepsError(f"{path} is not a compile database ({error}); {_REMEDY}") from error
    for entry in entries:
        if not (entry.arguments or entry.command):
            raise OpdepsError(f"{path} has no command for {entry.file}; {_REMEDY}")
        entry.directory = os.path.join(path.resolve().parent, entry.directory)
    return entries
