"""How files are named in facts and output, so that neither depends on where things are."""

import os

import msgspec


def is_within(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


class Layout(msgspec.Struct, frozen=True):
    """The project's root, and the folders that hold PyTorch's and the system's headers."""

    root: str
    torch: tuple[str, ...] = ()
    system: tuple[str, ...] = ()

    def _innermost(self, path: str) -> str | None:
        folders = [folder for folder in (*self.torch, *self.system) if is_within(path, folder)]
        return max(folders, key=len, default=None)

    def torch_folder(self, path: str) -> str | None:
        return folder if (folder := self._innermost(path)) in self.torch else None

    def system_folder(self, path: str) -> str | None:
        return folder if (folder := self._innermost(path)) not in self.torch else None

    def is_library(self, folder: str) -> bool:
        return self._innermost(folder + os.sep) is not None

    def display(self, path: str) -> str:
        """Name an absolute path: `src/a.cpp`, `<torch>/ATen/ATen.h` or `<system>/vector`."""
        if folder := self.torch_folder(path):
            name = "<torch>/" + os.path.relpath(path, folder)
        elif folder := self.system_folder(path):
            name = "<system>/" + os.path.relpath(path, folder)
        else:
            name = os.path.relpath(path, self.root)
        return os.fsencode(name).decode(errors="backslashreplace").replace(os.sep, "/")

    def display_folder(self, path: str) -> str:
        """Name a folder for a message: relative inside the project, else absolute."""
        return os.path.relpath(path, self.root) if is_within(path + os.sep, self.root) else path
