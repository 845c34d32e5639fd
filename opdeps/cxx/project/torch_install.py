"""Finds PyTorch's headers, without importing torch."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from opdeps.cxx.project import environment, generate, torch_download
from opdeps.support.errors import OpdepsError

_API = "torch/csrc/api/include"
_MARKERS = ("c10/macros/Macros.h", "ATen/ATen.h", "ATen/core/TensorBody.h", "torch/all.h")
_GENERATED_MARKER = "aten/src/ATen/core/TensorBody.h"
_VERSION_HEADERS = ("torch/headeronly/version.h", "torch/version.h")
# From the include folder of a wheel, of libtorch and of a checkout.
_BUILDERS = (
    "../utils/cpp_extension.py",
    "../share/cmake/Torch/TorchConfig.cmake",
    "torch/utils/cpp_extension.py",
)
_BUILDERS_STANDARD = re.compile(r"(?:['\"]-std=c\+\+|CXX_STANDARD )(\d\d)\b")


class Install(NamedTuple):
    """One set of PyTorch's headers.

    `standard` is the oldest C++ standard that they accept, and `builders_standard` the one with
    which that PyTorch compiles extensions, if it says.
    """

    folders: tuple[str, ...]
    version: str | None
    standard: int
    builders_standard: int = 0


def is_header_folder(folder: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, marker)) for marker in _MARKERS)


def _read(folders: tuple[str, ...], names: tuple[str, ...]) -> str:
    paths = (Path(folder, name) for folder in folders for name in names)
    return "".join(path.read_text(errors="replace") for path in paths if path.is_file())


def describe(folders: tuple[str, ...]) -> Install:
    """Read the version and the C++ standard of the PyTorch in these include folders."""
    text = _read(folders, _VERSION_HEADERS)
    parts = [
        re.search(rf"TORCH_VERSION_{part} (\d+)", text) for part in ("MAJOR", "MINOR", "PATCH")
    ]
    version = ".".join(part[1] for part in parts if part) or None
    needs_20 = "202002L" in _read(folders, ("ATen/ATen.h", "torch/all.h"))
    standards = _BUILDERS_STANDARD.findall(_read(folders, _BUILDERS))
    return Install(folders, version, 20 if needs_20 else 17, max(map(int, standards), default=0))


def _installed_at(folder: Path) -> Install | None:
    for include in (folder / "include", folder / "torch/include", folder):
        if (include / "ATen/core/TensorBody.h").is_file():
            return describe((str(include.resolve() / _API), str(include.resolve())))
    return None


def is_checkout(folder: Path) -> bool:
    return (folder / "aten/src/ATen/native/native_functions.yaml").is_file()


def checkout_folders(checkout: Path, build: Path) -> tuple[str, ...]:
    """A checkout's include folders, with `build` holding the generated headers."""
    parts = (build / _API, checkout / _API, build / "aten/src", checkout / "aten/src")
    return tuple(str(part.resolve()) for part in (*parts, build, checkout))


def at(folder: Path, cache_folder: Path, say: Callable[[str], None]) -> Install:
    """The headers of an installed wheel, of libtorch or of a checkout."""
    if install := _installed_at(folder):
        return install
    if is_checkout(folder):
        built = (b for b in sorted(folder.glob("build*")) if (b / _GENERATED_MARKER).is_file())
        build = next(built, None) or generate.ensure(folder.resolve(), cache_folder, say) / "build"
        return describe(checkout_folders(folder, build))
    raise OpdepsError(
        f"{folder} holds no PyTorch headers; point --torch at an installed `torch` package, "
        "an unpacked libtorch or a PyTorch checkout"
    )


def from_environment() -> Install | None:
    """The torch package of our own Python environment or, failing that, of the active one."""
    return next(filter(None, map(_installed_at, environment.package_folders("torch"))), None)


def require(cache_folder: Path | None = None, version: str | None = None) -> Install:
    """The headers fetched for `version`; else the installed ones; else the newest fetched."""
    fetched = torch_download.fetched(cache_folder) if cache_folder else {}
    own = _installed_at(fetched[version]) if version in fetched else None
    others = filter(None, map(_installed_at, fetched.values()))
    if install := own or from_environment() or next(others, None):
        return install
    raise OpdepsError(
        f"found no PyTorch headers; run `opdeps headers torch-{version or 'VERSION'}` or "
        "`pip install torch` here, or point --torch at a wheel's `torch` folder, libtorch or a "
        "PyTorch checkout"
    )
