"""Reduces a compiler's command line to the flags that change what the source means.

All else is dropped, because libclang fails on gcc's own flags and on -Werror, writes the files
that -MF names, and ignores response files.
"""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from opdeps.cxx.project import toolchain
from opdeps.cxx.project.command import SEARCH_ORDER
from opdeps.files.file_names import WHITELIST_HEADER
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes

# opdeps writes this header from the analysis, so the analysis must not need it.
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
)
_APPLE_VERSION = re.compile(
    r"-m(ios|iphoneos|ios-simulator|iphonesimulator|macosx?)-version-min=([\d.]+)"
)
_LONG_FORMS = {
    "--include": "-include",
    "--imacros": "-imacros",
    "--include-directory": "-I",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--language": "-x",
}
_LINKER_PATHS = ("@rpath", "@loader_path", "@executable_path")
_MAX_RESPONSE_FILES = 256


@dataclass
class Flags:
    """A command line, sorted by kind. `machine` has the flags that only suit its own target."""

    options: list[str] = field(default_factory=list)
    machine: list[str] = field(default_factory=list)
    folders: list[tuple[str, str]] = field(default_factory=list)
    forced: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    standard: str | None = None
    triple: str | None = None
    target: str | None = None
    sysroot: str | None = None
    architectures: list[str] = field(default_factory=list)
    response_files: list[Path] = field(default_factory=list, compare=False)
    visibility: str | None = None
    is_retargeted: bool = False  # The triple is of another platform than the build's sysroot.


def parse(arguments: list[str], folder: str) -> Flags:
    """Read the flags of a command that runs in `folder`."""
    flags, apple_system = Flags(), ""
    for word, value in _pairs(arguments, folder, flags.response_files):
        if value is not None:
            _take(flags, word, value, folder)
        elif word.startswith(("-std=", "--std=")):
            flags.standard = word.partition("=")[2]
        elif word.startswith("-fvisibility="):
            flags.visibility = word.partition("=")[2]
        elif word == "-fopenmp" or word.startswith("-fopenmp="):
            # With the flag itself, libclang hides the bodies of parallel regions.
            flags.options.append("-D_OPENMP=201511")
        elif _KEPT.fullmatch(word):
            flags.options.append(word)
        elif _MACHINE.fullmatch(word):
            flags.machine.append(word)
        elif match := _APPLE_VERSION.fullmatch(word):
            apple_system = _apple_system(*match.groups())
        else:
            flags.dropped.append(word)
    _complete_apple_triple(flags, apple_system)
    return flags


def _apple_system(name: str, version: str = "") -> str:
    """The end of a triple, for a name such as iphoneos or MacOSX14.sdk. Empty for any other."""
    if name.lower().startswith("macos"):
        return f"macosx{version}"
    simulator = "-simulator" if "simulator" in name.lower() else ""
    return f"ios{version}{simulator}" if name.lower().startswith(("ios", "iphone")) else ""


def _complete_apple_triple(flags: Flags, system: str) -> None:
    """With no triple, Apple's compilers take the system from a version flag or from the SDK."""
    sdk = os.path.basename(flags.sysroot or "")
    system = system or (_apple_system(sdk) if sdk.endswith(".sdk") else "")
    if system and (not flags.triple or flags.triple.endswith("-apple-darwin")):
        flags.triple = f"{(flags.triple or 'arm64').partition('-')[0]}-apple-{system}"
        flags.target = toolchain.find_target(flags.triple)


def language(arguments: list[str], folder: str) -> str | None:
    """What -x says that the source is in."""
    pairs = _pairs(arguments, folder, [])
    named = [value for word, value in pairs if word == "-x" and value != "none"]
    return named[-1] if named else None


def _pairs(
    arguments: list[str], folder: str, opened: list[Path]
) -> Iterator[tuple[str, str | None]]:
    """Each flag, with its value if it takes one. One whose value is empty is left out."""
    words = (
        part
        for word in _expand(arguments, folder, opened)
        for part in (word.split(",")[1:] if word.startswith("-Wp,") else [word])
        if part not in ("-Xclang", "-Xpreprocessor")
    )
    for word in words:
        flag, equals, rest = word.partition("=")
        word = _LONG_FORMS.get(flag, flag) + equals + rest
        name = next((flag for flag in _VALUE_FLAGS if word.startswith(flag)), None)
        if not name:
            yield word, None
        elif value := (word[len(name) :] or next(words, "")).removeprefix("="):
            yield name, value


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
    elif name == "-include-pch":  # Only its own compiler can read it, so its header stands in.
        flags.forced += filter(os.path.isfile, [os.path.splitext(path)[0]])
    elif name in ("-F", "-iframework"):
        flags.options += [name, path]
    elif name in ("--sysroot", "-isysroot"):
        flags.sysroot = path
    elif name in ("--target", "-target"):
        flags.triple, flags.target = value, toolchain.find_target(value)
    elif name == "-arch":
        flags.architectures.append(value)
        flags.target = toolchain.find_target(value)
        flags.triple = flags.triple or f"{value}-apple-darwin"
    elif name == "-x" and value in ("c++", "objective-c++"):
        flags.options.append(f"-x{value}")


def _expand(arguments: list[str], folder: str, opened: list[Path]) -> Iterator[str]:
    for word in arguments:
        if not word.startswith("@") or word.startswith(_LINKER_PATHS):
            yield word
            continue
        path = Path(folder, word[1:])
        opened.append(path)
        if len(opened) > _MAX_RESPONSE_FILES:
            raise OpdepsError(
                f"a command reads more than the limit of {_MAX_RESPONSE_FILES} response files; "
                f"check whether {path} includes itself"
            )
        if os.path.isfile(path):
            yield from _expand(_response(path), folder, opened)
        elif not word.endswith(".modmap"):  # CMake writes these during the build.
            raise OpdepsError(f"the response file {path} is missing; configure the build again")


def _response(path: Path) -> list[str]:
    try:
        if "\0" in (text := from_bytes(path.read_bytes())):
            raise ValueError("it is not text")
        return shlex.split(text)
    except (OSError, ValueError) as error:
        raise OpdepsError(
            f"cannot read the response file {path} ({error}); configure the build again"
        ) from error
