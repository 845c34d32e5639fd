"""Real compilers and linkers: the host's g++, and the clang and lld inside the ziglang package."""

import importlib.util
import subprocess
import sys
from pathlib import Path

TORCH = Path(importlib.util.find_spec("torch").origin).parent
FLAGS = (
    *("-std=c++20", "-Os", "-g0", "-DNDEBUG", "-fPIC", "-isystem", TORCH / "include"),
    *("-fvisibility=hidden", "-fvisibility-inlines-hidden"),
    *("-ffunction-sections", "-fdata-sections"),
)


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def zig(*arguments, cwd=None):
    return call(sys.executable, "-m", "ziglang", *arguments, cwd=cwd)


def link_apple(output, *objects, cwd, target="aarch64-macos", is_program=False, options=()):
    """Link Mach-O. `zig cc` would first compile its runtime library, which takes 5 s a target."""
    kind = ("build-exe",) if is_program else ("build-lib", "-dynamic")
    flags = ("-fno-compiler-rt", "-fallow-shlib-undefined", "-lc", "-target", target, *options)
    zig(*kind, *flags, *objects, f"-femit-bin={output}", cwd=cwd)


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
