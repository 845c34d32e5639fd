"""Finds ExecuTorch's headers and version, in a checkout or a wheel, without importing it."""

import re
from pathlib import Path

from opdeps.cxx.project import environment
from opdeps.runtimes.executorch import digests
from opdeps.runtimes.executorch.headers import Headers
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.support.text import from_bytes

NAME = "executorch"  # Of the package, and of the folder that its includes start with.
_MARKER = "runtime/core/exec_aten/exec_aten.h"
_SOURCE_LISTS = "shim_et/xplat/executorch/build/build_variables.bzl"
_CHECK_HEADER, _SWITCH_HEADER = "/selective_build.h", "/scalar_type_util.h"
_INCLUDE = re.compile(r'^# *include *[<"]executorch/([^>"]+)', re.MULTILINE)
_VERSION = re.compile(r"\d+\.\d+\.\d+")

# All that decides which kernels there are, and which switches they reach. CMake reads it too.
ANALYSED_FILES = (
    *(f"{each.sources}/*.{suffix}" for each in libraries.LIBRARIES for suffix in ("cpp", "h")),
    *(each.kernel_yaml for each in libraries.LIBRARIES if each.kernel_yaml),
    "runtime/core/exec_aten/util/*.h",
)
NOT_ANALYSED = r"(/test/|/test_|_test\.|_aot\.|_aten\.|/spinquant/third-party/)"


def is_checkout(folder: Path) -> bool:
    return (folder / libraries.PORTABLE.kernel_yaml).is_file() and (folder / _MARKER).is_file()


def at(folder: Path) -> Headers | None:
    """The headers of a checkout, of the wheel's package, or of an include folder."""
    for root in (folder, folder / NAME, folder / "include" / NAME):
        if (root / _MARKER).is_file():
            files = (root / "version.txt", root.parent.parent / "version.py")
            text = "".join(from_bytes(file.read_bytes()) for file in files if file.is_file())
            version = _VERSION.search(text)
            return Headers(root.resolve(), version[0] if version else None)
    return None


def installed() -> Headers | None:
    return next(filter(None, map(at, environment.package_folders(NAME))), None)


def analysed_files(checkout: Path) -> list[str]:
    """Their names, from the checkout's root, sorted."""
    patterns = (pattern.replace("/*", "/**/*") for pattern in ANALYSED_FILES)
    names = {file.relative_to(checkout).as_posix() for p in patterns for file in checkout.glob(p)}
    return sorted(name for name in names if not re.search(NOT_ANALYSED, name))


def built_files(checkout: Path) -> list[str]:
    """The `analysed_files`, less the sources in the LLM folder that are only built for export."""
    names, source_lists = analysed_files(checkout), checkout / _SOURCE_LISTS
    if not source_lists.is_file():
        return names
    listed = set(re.findall(r"\w+\.cpp", from_bytes(source_lists.read_bytes())))
    return [n for n in names if libraries.of_file(n) != libraries.LLM or Path(n).name in listed]


def has_own_dtype_check(checkout: Path, source: str) -> bool:
    """Whether ExecuTorch's own dtype build prunes a source's switches.

    It does only if the header with the check is included before the one with the switches.
    """
    pending, seen = [source], set()
    while pending and not (name := pending.pop()).endswith((_CHECK_HEADER, _SWITCH_HEADER)):
        if name not in seen and (checkout / name).is_file():
            seen.add(name)
            pending += reversed(_INCLUDE.findall(from_bytes((checkout / name).read_bytes())))
    return name.endswith(_CHECK_HEADER)


def sources_digest(checkout: Path) -> str:
    """What `opdeps_digest` in the CMake file gives for `analysed_files`."""
    return digests.of_files([checkout / name for name in analysed_files(checkout)])
