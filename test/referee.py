"""Asks the compiler which operators some sources can call, to check the analysis against.

An object built at -O0 names each `at::_ops::X::call` that its code has, however implicit the call.

To check any project: python test/referee.py FOLDER [COMPILER FLAGS]
"""

import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import yaml
from native import TORCH, call

# Without the second, g++ also emits the static functions that nothing uses.
_FLAGS = ("-O0", "-ftoplevel-reorder", "-w", "-DC10_MOBILE", "-isystem", TORCH / "include")
_API = ("-isystem", TORCH / "include/torch/csrc/api/include")
_COMPILER = ("g++", "-std=c++20", *_FLAGS, *_API)
_ENTRY_POINT = re.compile(r"at::_ops::(\w+)::(?:call|redispatch)\(")
_DECLARATION = re.compile(
    r'struct TORCH_API (\w+) \{.*? name = "([^"]+)".*? overload_name = "([^"]*)"', re.DOTALL
)
# With every key kept and every symbol visible, all that can run at all is in the graph.
SETTINGS = 'keys.keep = ["*"]\n'
ANALYSIS_FLAGS = ("-std=gnu++20", "-fvisibility=default")


@cache
def _operators_by_struct():
    headers = (TORCH / "include/ATen/ops").glob("*_ops.h")
    return {
        struct: f"{name}.{overload}" if overload else name
        for header in headers
        for struct, name, overload in _DECLARATION.findall(header.read_text())
    }


def precompile(folder):
    """A header for `compiled_operators`, with what nearly every test's source includes."""
    header = folder / "usual.h"
    header.write_text("#include <ATen/core/dispatch/Dispatcher.h>\n#include <torch/library.h>\n")
    call(*_COMPILER, "-xc++-header", header)
    return header


def compiled_operators(sources, scratch, flags=(), precompiled=None):
    """The operators whose entry points the objects of these sources refer to."""
    operators = set()
    for source in sources:
        may_use_header = precompiled and "#define TORCH_" not in source.read_text()
        forced = ("-include", precompiled) if may_use_header else ()
        call(*_COMPILER, *forced, *flags, "-c", source, "-o", scratch / "unit.o")
        structs = _ENTRY_POINT.findall(call("nm", "-C", "--undefined-only", scratch / "unit.o"))
        operators.update(map(_operators_by_struct().get, structs))
    return operators


def main(folder, *flags):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "opdeps.toml").write_text(SETTINGS)
        options = ["--config", scratch / "opdeps.toml", "-o", scratch, "--allow-incomplete"]
        analyze = [sys.executable, "-m", "opdeps", "analyze", folder, *options]
        subprocess.run([*analyze, "--", *ANALYSIS_FLAGS, *flags], check=True)
        entries = yaml.safe_load((scratch / "op_deps.yaml").read_text())
        found = {callee["name"] for entry in entries for callee in entry.get("depends", [])}
        compiled = compiled_operators(sorted(Path(folder).rglob("*.cpp")), scratch, flags)
    print(
        f"The objects refer to {len(compiled)} operators. The graph lacks {compiled - found or 0}."
    )
    return bool(compiled - found)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
