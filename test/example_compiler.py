"""Compiles the sources of examples/audio_ops, so that all tests together build the example once.

An object is kept under the digest of its source and, if the source registers operators, of the
whitelist that it is given. PyTorch's dispatcher is precompiled for the objects that do differ.

As a CMAKE_CXX_COMPILER_LAUNCHER: python example_compiler.py STORE COMPILER ARGUMENT...
"""

import hashlib
import shutil
import sys
from pathlib import Path

import native

# Without it, <ATen/TensorOperators.h> declares every operator, which doubles a source's time.
LEAN_HEADERS = "-DAT_PER_OPERATOR_HEADERS"
FLAGS = (*native.FLAGS, "-std=gnu++20", LEAN_HEADERS)


def precompile(store):
    (store / "dispatcher.h").write_text("#include <ATen/core/dispatch/Dispatcher.h>\n")
    native.call("g++", "-xc++-header", "dispatcher.h", *FLAGS, cwd=store)


def _stored(store, source, whitelists):
    inputs = [source, *whitelists] if "TORCH_SELECTIVE" in source.read_text() else [source]
    return store / f"{hashlib.sha256(b''.join(map(Path.read_bytes, inputs))).hexdigest()}.o"


def _precompiled(store):
    return "-Werror=invalid-pch", "-include", store / "dispatcher.h"


def object_of(store, source, whitelist):
    """The object for a source in a copy of the example, which is compiled if it is new."""
    stored = _stored(store, source, [whitelist])
    if not stored.exists():
        flags = (*_precompiled(store), "-include", whitelist, "-I", source.parents[1] / "include")
        native.call("g++", *FLAGS, *flags, "-c", source, "-o", stored)
    return stored


def launch(store, compiler, *arguments):
    """Run the command that CMake wrote, unless its object is in the store."""
    source, output = (Path(arguments[arguments.index(flag) + 1]) for flag in ("-c", "-o"))
    forced = [Path(a.removeprefix("-include")) for a in arguments if a.startswith("-include")]
    stored = _stored(store, source, forced)
    if stored.exists():
        shutil.copyfile(stored, output)
    else:
        native.call(compiler, *_precompiled(store), *arguments)
        shutil.copyfile(output, stored)


if __name__ == "__main__":
    launch(Path(sys.argv[1]), *sys.argv[2:])
