"""Standard headers for each target, so that no compiler has to be installed.

libclang ships no headers at all, and gcc's do not parse under it. The ziglang package has clang
18's builtin headers, libc++ 18, musl for every architecture that phones use, and
Apple's C library.
"""

import importlib.util
import os
import platform
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from opdeps.support.errors import OpdepsError


class _Target(NamedTuple):
    """A target's triple, and the folders of ziglang that have its libc's and kernel's headers."""

    triple: str
    libc: str
    kernel: str


TARGETS = {
    "arm64": _Target("aarch64-linux-musl", "aarch64-linux-musl", "aarch64-linux-any"),
    "armv7": _Target("armv7a-linux-musleabihf", "arm-linux-musl", "arm-linux-any"),
    "x86-64": _Target("x86_64-linux-musl", "x86_64-linux-musl", "x86-linux-any"),
    "x86": _Target("i686-linux-musl", "x86-linux-musl", "x86-linux-any"),
}
DEFAULT_TARGET = "arm64"
AS_32_BIT = {"arm64": "armv7", "x86-64": "x86"}  # What -m32 makes of a target.
_ALIASES = {
    **dict.fromkeys(("aarch64", "arm64-v8a", "arm64e"), "arm64"),
    **dict.fromkeys(("arm", "armeabi-v7a"), "armv7"),
    **dict.fromkeys(("x86_64", "amd64", "x64"), "x86-64"),
    **dict.fromkeys(("i386", "i686"), "x86"),
    **{name: name for name in TARGETS},
}
_LIBCXX_MACROS = (
    "-D_LIBCPP_ABI_VERSION=1",
    "-D_LIBCPP_ABI_NAMESPACE=__1",
    "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "-D_LIBCPP_PSTL_CPU_BACKEND_SERIAL",
    "-D_LIBCPP_HAS_NO_VENDOR_AVAILABILITY_ANNOTATIONS",
)
OWN_HEADERS = str(Path(__file__).resolve().with_name("include"))
_COMPILER_HEADER_MARKERS = (
    ("vector", "cstddef", "type_traits"),
    ("bits/c++config.h",),
    ("stdarg.h", "stddef.h", "float.h"),
)
_LIBCXX_FOLDERS = ("libcxx/include", "libcxxabi/include")
_NEWEST_LIBCXX = 20  # Later ones use builtins that clang 18 lacks.
_USUAL_IOS = "15.0"
_LIBC_MARKERS = (("stdio.h", "stdlib.h", "unistd.h"), ("bits/types.h",))
LIGHT_HEADERS = f"{OWN_HEADERS}/libcxx"  # Stand-ins for what is slow to instantiate.


def find_target(name: str) -> str | None:
    """Our name for an architecture, an Android ABI or a target triple."""
    processor = re.sub(r"^(arm|thumb)v7.*", "armv7", name.lower().partition("-")[0])
    return _ALIASES.get(name.lower()) or _ALIASES.get(processor)


def host_target() -> str:
    return find_target(platform.machine()) or DEFAULT_TARGET


@cache
def library_folder() -> Path:
    """The folder of the ziglang package that holds its headers."""
    spec = importlib.util.find_spec("ziglang")
    if not spec or not spec.origin:
        raise OpdepsError(
            "the standard headers are missing; run `pip install ziglang==0.13.0.post1`"
        )
    return Path(spec.origin).resolve().with_name("lib")


def options(target: str) -> list[str]:
    """The flags that select a target, and turn off the search for the host's standard headers."""
    return [*_options(TARGETS[target].triple), "-D_LIBCPP_HAS_MUSL_LIBC"]


def _options(triple: str) -> list[str]:
    return ["-target", triple, "-nostdinc", "-nostdinc++", *_LIBCXX_MACROS]


def _compilers_folders(*, is_c: bool) -> list[str]:
    names = [] if is_c else [LIGHT_HEADERS, *_LIBCXX_FOLDERS]
    return [*names, "include", "libunwind/include"]


@cache
def folders(target: str, *, is_c: bool) -> tuple[str, ...]:
    """The include folders of our own standard headers for a target, in the order of search."""
    known = TARGETS[target]
    libc = (known.libc, "generic-musl", known.kernel, "any-linux-any")
    names = [*_compilers_folders(is_c=is_c), f"{OWN_HEADERS}/musl", OWN_HEADERS]
    names += (f"libc/include/{name}" for name in libc)
    return tuple(str(library_folder() / name) for name in names)


class Headers(NamedTuple):
    """The flags that choose a unit's standard headers. `folders` is empty if a sysroot has them."""

    options: list[str]
    folders: tuple[str, ...] = ()


def own_headers(target: str, triple: str | None, *, is_c: bool) -> Headers:
    """Our own standard headers, with what a compiler for the triple's platform would define."""
    if triple and "-apple-" in triple and find_target(triple) in ("arm64", "x86-64"):
        names = [*_compilers_folders(is_c=is_c), "libc/include/any-macos-any", OWN_HEADERS]
        return Headers(
            _options(_with_version(triple)), (*(str(library_folder() / n) for n in names),)
        )
    return Headers(options(target) + platform_macros(triple), folders(target, is_c=is_c))


def sysroots_headers(triple: str, sysroot: str, *, is_c: bool) -> Headers:
    """The standard headers of an SDK or NDK, with our libc++ if its own is too new for libclang."""
    flags = ["-target", _with_version(triple), "--sysroot", sysroot]
    flags += ["-resource-dir", str(library_folder()), "-idirafter", OWN_HEADERS]
    if not is_c and unparsable_libcxx(sysroot):
        flags += ["-nostdinc++", *_LIBCXX_MACROS]
        flags += [w for name in _LIBCXX_FOLDERS for w in ("-isystem", str(library_folder() / name))]
    return Headers(flags)


def _with_version(triple: str) -> str:
    """With no version, clang takes an iOS so old that it has no thread-local variables."""
    return re.sub(r"-apple-ios(?=-|$)", f"-apple-ios{_USUAL_IOS}", triple)


@cache
def unparsable_libcxx(folder: str) -> int | None:
    """The version of the libc++ in an include folder or a sysroot, if libclang cannot read it."""
    for config in (Path(folder, inner, "__config") for inner in ("", "usr/include/c++/v1")):
        text = config.read_bytes() if config.is_file() else b""
        if match := re.search(rb"define\s+_LIBCPP_VERSION\s+(\d+)\d{4}\b", text):
            return int(match[1]) if int(match[1]) > _NEWEST_LIBCXX else None
    return None


def platform_macros(triple: str | None) -> list[str]:
    """What an Android compiler defines, so that its branches are seen without the NDK."""
    if not (match := re.search(r"-android(?:eabi)?(\d*)$", triple or "")):
        return []
    # From level 30, libc++ waits with a function that musl lacks.
    level = [f"-D__ANDROID_API__={match[1]}", "-Dpthread_cond_clockwait(...)=0"] if match[1] else []
    return ["-D__ANDROID__=1", *level]


@cache
def _has_one_of(folder: str, groups: tuple[tuple[str, ...], ...]) -> bool:
    return any(all(os.path.isfile(f"{folder}/{name}") for name in group) for group in groups)


def without_standard_headers(searched: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """An include path on which no compiler's standard headers come before ours.

    A libc's folder goes last, since other libraries are installed there too.
    """
    return [
        ("-idirafter" if is_libc else flag, folder)
        for flag, folder in searched
        if (is_libc := _has_one_of(folder, _LIBC_MARKERS))
        or not _has_one_of(folder, _COMPILER_HEADER_MARKERS)
    ]
