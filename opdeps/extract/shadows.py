"""The files that would hide a header, if they appeared earlier on the include path."""

import os
from collections.abc import Iterable
from functools import cache

from opdeps.project.command import Command
from opdeps.project.layout import is_within


def of(command: Command, inputs: Iterable[str]) -> set[str]:
    """For the headers that a unit read, however deep inside a library they were included."""
    folders = tuple(folder for _, folder in command.search_path())
    return set().union(*(_of_header(folders, command.toolchain, path) for path in inputs))


@cache
def _of_header(folders: tuple[str, ...], fixed: tuple[str, ...], path: str) -> frozenset[str]:
    found = set()
    for index, home in enumerate(folders):
        if is_within(path, home):
            parts = path[len(home) :].lstrip(os.sep).split(os.sep)
            found |= {
                _first_gap(folder, parts) for folder in folders[:index] if folder not in fixed
            }
    return frozenset(found)


def _first_gap(path: str, parts: list[str]) -> str:
    """One missing folder stands for all the headers that could be in it."""
    for part in parts:
        if not _is_folder(path):
            break
        path = os.path.join(path, part)
    return path


_is_folder = cache(os.path.isdir)
