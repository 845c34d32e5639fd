"""How files are named in facts and output, so that neither depends on where things are."""

import os
from functools import cache

import msgspec


def is_within(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


@cache  # Thousands of headers share a few folders.
def _innermost(layout: "Layout", parent: str) -> str | None:
    folders = [each for each in (*layout.torch, *layout.system) if is_within(parent + os.sep, each)]
    return max(folders, key=len, default=None)


def _relative(path: str, start: str) -> str:
    parent, name = os.path.split(path)
    if name in ("", os.curdir, os.pardir) or is_within(start + os.sep, path):
        return os.path.relpath(path, start)
    folder = _relative_folder(parent, start)
    return name if folder == os.curdir else folder + os.sep + name


_relative_folder = cache(os.path.relpath)


class Layout(msgspec.Struct, frozen=True):
    """The project's root, and the folders that hold PyTorch's and the system's headers."""

    root: str
    torch: tuple[str, ...] = ()
    system: tuple[str, ...] = ()

    def _innermost(self, path: str) -> str | None:
        return _innermost(self, path.rpartition(os.sep)[0])

    def torch_folder(self, path: str) -> str | None:
        return folder if (folder := self._innermost(path)) in self.torch else None

    def system_folder(self, path: str) -> str | None:
        return folder if (folder := self._innermost(path)) not in self.torch else None

    def is_library(self, folder: str) -> bool:
        return self._innermost(folder + os.sep) is not None

    def display(self, path: str) -> str:
        """Name an absolute path: `src/a.cpp`, `<torch>/ATen/ATen.h` or `<system>/vector`."""
        if folder := self.torch_folder(path):
            name = "<torch>/" + _relative(path, folder)
        elif folder := self.system_folder(path):
            name = "<system>/" + _relative(path, folder)
        else:
            name = os.path.relpath(path, self.root)
        return os.fsencode(name).decode(errors="backslashreplace").replace(os.sep, "/")

    def portable(self, word: str) -> str:
        """A path, or a flag with one after `=`, in a form that stays when folders are moved."""
        flag, equals, path = ("", "", word) if os.path.isabs(word) else word.partition("=")
        if not os.path.isabs(path):
            return word
        home = self._innermost(path + os.sep) or self.root
        number = (*self.torch, *self.system, self.root).index(home)
        return f"{flag}{equals}{number}:{_relative(path, home)}"

    def local(self, portable_path: str) -> str:
        number, _, path = portable_path.partition(":")
        return os.path.join((*self.torch, *self.system, self.root)[int(number)], path)

    def display_folder(self, path: str) -> str:
        """Name a folder for a message: relative inside the project, else absolute."""
        return os.path.relpath(path, self.root) if is_within(path + os.sep, self.root) else path
