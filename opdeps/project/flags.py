"""Reduces a compiler's command line to the flags that change what the source means.

All else is dropped, because libclang fails on gcc's own flags and on -Werror, writes the files
that -MF names, and ignores response files.
"""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from opdeps.errors import OpdepsError
from opdeps.project import toolchain
from opdeps.project.command import SEARCH_ORDER

# opdeps writes this header from the analysis, so the analysis must not need it.
WHITELIST_HEADER = "opdeps_whitelist.h"
_VALUE_FLAGS = (
    *("-include-pch", "-include", "-imacros", "-isysroot", "--sysroot", "--target", "-target"),
    *("-iframework", *SEARCH_ORDER, "-D", "-U", "-F", "-arch", "-x", "-o", "-MF", "-MT", "-MQ"),
)
_KEPT = re.compile(
    r"-f(no-)?(exceptions|rtti|char8_t|(un)?signed-char|ms-extensions|declspec|blocks|objc-arc"
    r"|short-wchar|short-enums|aligned-allocation|sized-deallocation|operator-names|fast-math)"
    r"|-f(constexpr-(depth|steps)|template-depth|bracket-depth)=\d+"
    r"|-stdlib=libc\+\+|-pthread|-O[0-3sz]?"
)
_MACHINE = re.compile(
    r"-m(arch|cpu|fpu|float-abi)=(?!native).*|-m(avx\w*|sse[\w.]*|ssse3|fma|f16c|bmi2?)"
    r"|-m(ios|iphoneos|ios-simulator|macosx?)-version-min=.*"
)
_MAX_RESPONSE_DEPTH = 8


@dataclass
class Flags:
    """`machine` holds the flags that only make sense for the command's own target."""

    options: list[str] = field(default_factory=list)
    machine: list[str] = field(default_factory=list)
    folders: list[tuple[str, str]] = field(default_factory=list)
    forced: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    standard: str | None = None
    triple: str | None = None
    target: str | None = None
    sysroot: str | None = None


def parse(arguments: list[str], folder: str) -> Flags:
    """Read the flags of a command that runs in `folder`."""
    flags = Flags()
    words = (
        part
        for word in _expand(arguments, folder, 0)
        for part in (word.split(",")[1:] if word.startswith("-Wp,") else [word])
        if part not in ("-Xclang", "-Xpreprocessor")
    )
    for word in words:
        name = next((flag for flag in _VALUE_FLAGS if word.startswith(flag)), None)
        if name:
            _take(flags, name, word[len(name) :].removeprefix("=") or next(words, ""), folder)
        elif word.startswith(("-std=", "--std=")):
            flags.standard = word.partition("=")[2]
        elif word == "-fopenmp" or word.startswith("-fopenmp="):
            # With the flag itself, libclang hides the bodies of parallel regions.
            flags.options.append("-D_OPENMP=201511")
        elif _KEPT.fullmatch(word):
            flags.options.append(word)
        elif _MACHINE.fullmatch(word):
            flags.machine.append(word)
        else:
            flags.dropped.append(word)
    return flags


def _take(flags: Flags, name: str, value: str, folder: str) -> None:
    path = os.path.normpath(os.path.join(folder, value))
    if name in ("-D", "-U"):
        # NO_EXPORT empties TORCH_API, which is how exported symbols are found.
        flags.options += [] if value.partition("=")[0] == "NO_EXPORT" else [name + value]
    elif name in SEARCH_ORDER:
        # The host's libc must not come before the target's.
        flags.folders.append(("-idirafter" if path == "/usr/include" else name, path))
    elif name in ("-include", "-imacros") and os.path.basename(value) != WHITELIST_HEADER:
        flags.forced.append(path if os.path.isfile(path) else value)
    elif name in ("-F", "-iframework"):
        flags.options += [name, path]
    elif name in ("--sysroot", "-isysroot"):
        flags.sysroot = path
    elif name in ("--target", "-target"):
        flags.triple, flags.target = value, toolchain.find_target(value)
    elif name == "-arch":
        flags.target = toolchain.find_target(value)
        flags.triple = flags.triple or f"{value}-apple-darwin"
    elif name == "-x" and value in ("c++", "objective-c++"):
        flags.options.append(f"-x{value}")


def _expand(arguments: list[str], folder: str, depth: int) -> list[str]:
    words: list[str] = []
    for word in arguments:
        if not word.startswith("@"):
            words.append(word)
            continue
        path = Path(folder, word[1:])
        if depth > _MAX_RESPONSE_DEPTH:
            raise OpdepsError(f"the response file {path} includes itself; remove the cycle")
        try:
            words += _expand(shlex.split(os.fsdecode(path.read_bytes())), folder, depth + 1)
        except FileNotFoundError as error:
            if not word.endswith(".modmap"):  # CMake writes these during the build.
                raise OpdepsError(
                    f"the response file {path} is missing; configure the build again"
                ) from error
        except (OSError, ValueError) as error:
            raise OpdepsError(f"cannot read the response file {path}: {error}") from error
    return words
