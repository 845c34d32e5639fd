"""The files that would hide a header, if they appeared earlier on the include path."""

import os
from collections.abc import Iterable
from functools import cache

from opdeps.cxx.project.command import Command
from opdeps.cxx.project.layout import is_within


def hiding_paths(command: Command, inputs: Iterable[str]) -> set[str]:
    """The paths at which a new file would hide one of the headers that a unit read.

    This covers every header in `inputs`, however deep inside a library it was included.
    """
    folders = tuple(folder for _, folder in command.search_path())
    return set().union(*(_of_header(folders, command.toolchain, path) for path in inputs))


@cache
def _of_header(folders: tuple[str, ...], toolchain: tuple[str, ...], path: str) -> frozenset[str]:
    paths = set()
    for index, home in enumerate(folders):
        if is_within(path, home):
            parts = path[len(home) :].lstrip(os.sep).split(os.sep)
            paths |= {
                _first_missing(folder, parts)
                for folder in folders[:index]
                if folder not in toolchain
            }
    return frozenset(paths)


def _first_missing(path: str, parts: list[str]) -> str:
    """The first missing part of a header's path. A missing folder stands for all headers in it."""
    for part in parts:
        if not _is_folder(path):
            break
        path = os.path.join(path, part)
    return path


_is_folder = cache(os.path.isdir)
