"""Real compilers and linkers: the host's g++, and the clang and lld inside the ziglang package."""

import importlib.util
import struct
import subprocess
from pathlib import Path

TORCH = Path(importlib.util.find_spec("torch").origin).parent
_ZIG = Path(importlib.util.find_spec("ziglang").origin).with_name("zig")
FLAGS = (
    *("-std=c++20", "-Os", "-g0", "-DNDEBUG", "-fPIC", "-isystem", TORCH / "include"),
    *("-fvisibility=hidden", "-fvisibility-inlines-hidden"),
    *("-ffunction-sections", "-fdata-sections"),
)
_SYMBOLS, _SYMBOL_RANGES, _SEGMENT = 2, 0xB, 0x19  # Mach-O's load commands.
_DSYM = 10


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def zig(*arguments, cwd=None):
    return call(_ZIG, *arguments, cwd=cwd)


def link_apple(output, *objects, cwd, target="aarch64-macos", is_program=False):
    """Link Mach-O. `zig cc` would first compile its runtime library, which takes 5 s a target."""
    kind = ("build-exe",) if is_program else ("build-lib", "-dynamic")
    flags = ("-fno-compiler-rt", "-fallow-shlib-undefined", "-lc", "-target", target)
    zig(*kind, *flags, *objects, f"-femit-bin={output}", cwd=cwd)


def _load_commands(macho):
    """The kind and position of each."""
    at = 32
    for _ in range(struct.unpack_from("<I", macho, 16)[0]):
        kind, size = struct.unpack_from("<II", macho, at)
        yield kind, at
        at += size


def without_local_symbols(macho):
    """As after `strip -x`, which binutils cannot do to Mach-O. The file keeps its size."""
    data, commands = bytearray(macho), dict(_load_commands(macho))
    symbols, count = struct.unpack_from("<II", macho, commands[_SYMBOLS] + 8)
    (locals_,) = struct.unpack_from("<I", macho, commands[_SYMBOL_RANGES] + 12)
    struct.pack_into("<II", data, commands[_SYMBOLS] + 8, symbols + 16 * locals_, count - locals_)
    return bytes(data)


def dsym(macho):
    """The DWARF file that dsymutil makes, without the DWARF itself.

    It has the binary's UUID, symbols and list of sections, and none of the sections' bytes.
    """
    header = bytearray(macho[: 32 + struct.unpack_from("<I", macho, 20)[0]])
    struct.pack_into("<I", header, 12, _DSYM)
    for at in (at for kind, at in _load_commands(macho) if kind == _SEGMENT):
        struct.pack_into("<QQ", header, at + 40, 0, 0)
        for section in range(struct.unpack_from("<I", macho, at + 64)[0]):
            struct.pack_into("<I", header, at + 72 + 80 * section + 48, 0)
    at = dict(_load_commands(macho))[_SYMBOLS] + 8
    symbols, count, names, size = struct.unpack_from("<4I", macho, at)
    struct.pack_into("<4I", header, at, len(header), count, len(header) + 16 * count, size)
    return bytes(header) + macho[symbols : symbols + 16 * count] + macho[names : names + size]


def filler(path, size):
    """A library for the host whose size is set by an array in it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    source = path.with_suffix(".c")
    source.write_text(
        f"const char filler[{size}] = {{1}};\nint at(int i) {{ return filler[i]; }}\n"
    )
    call("gcc", "-shared", "-fPIC", "-g", source, "-o", path)
    return path


def stripped_size(path):
    call("strip", path, "-o", f"{path}.stripped")
    return Path(f"{path}.stripped").stat().st_size
