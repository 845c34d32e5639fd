"""Analyses a runtime's checkout, by default for arm64 and x86-64, and bundles the graph.

Usage: python tools/refresh_graph.py CHECKOUT [OPTIONS OF opdeps analyze] [-- CLANG_FLAGS]
"""

import dataclasses
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

from opdeps.graph import store
from opdeps.runtimes import catalogue
from opdeps.support import atomic

MAX_BYTES = 3_000_000


def main(arguments: list[str]) -> str | int:
    if not arguments or arguments[0].startswith("-"):
        return __doc__
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "opdeps", "analyze", "-o", folder]
        command += [] if "--target" in arguments else ["--target", "arm64", "--target", "x86-64"]
        command += arguments
        if status := subprocess.run(command).returncode:
            return status
        graph = store.read(Path(folder, store.FILE_NAME))
    runtime = catalogue.for_name(graph.family)
    if not (runtime and graph.is_pytorch and graph.complete and graph.torch_version):
        return "only the complete graph of a runtime's checkout with a version.txt can be bundled"
    data = lzma.compress(store.encode(graph), preset=7 | lzma.PRESET_EXTREME)
    if len(data) > MAX_BYTES:
        return f"the graph takes {len(data):,} bytes, and the package allows {MAX_BYTES:,}"
    file = dataclasses.replace(runtime, version=graph.torch_version).graph_file
    atomic.write(file, data)
    print(f"Wrote {len(data):,} bytes to {file}.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
