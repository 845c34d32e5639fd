"""Analyses a runtime's checkout, by default for arm64 and x86-64, and bundles the graph.

Usage: python tools/refresh_graph.py CHECKOUT[=VERSION] [OPTIONS OF opdeps analyze] [-- CLANG_FLAGS]

VERSION is for a release whose version.txt was left behind, as PyTorch 1.13.1's was.
"""

import dataclasses
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

from opdeps.core.graph.model import Graph
from opdeps.files import graph_store
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Runtime
from opdeps.support import atomic, versions

MAX_BYTES = 1_000_000


def main(arguments: list[str]) -> str | int:
    if not arguments or arguments[0].startswith("-"):
        return __doc__
    checkout, _, version = arguments[0].partition("=")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "opdeps", "analyze", "-o", folder]
        command += [] if "--target" in arguments else ["--target", "arm64", "--target", "x86-64"]
        command += [checkout, *arguments[1:]]
        if status := subprocess.run(command).returncode:
            return status
        graph = graph_store.read(Path(folder, graph_store.FILE_NAME))
    runtime = catalogue.family_named(graph.family)
    if not (runtime and graph.is_runtimes_own and graph.complete and graph.torch_version):
        return "only the complete graph of a runtime's checkout with a version.txt can be bundled"
    graph.torch_version = version or graph.torch_version
    runtime = dataclasses.replace(runtime, version=graph.torch_version)
    if runtime.name not in catalogue.BUNDLED:
        return f"add {runtime.version} to the `graph_versions` of {type(runtime).__name__} first"
    return bundle(runtime.sources.bundled_files(graph)) or bundle_union(runtime)


def bundle_union(runtime: Runtime) -> str | int:
    """Join the bundled graphs of the runtime's family, for users who name no version."""
    union = runtime.sources.union_of(
        [graph_store.read(each.graph_file) for each in runtime.distinct_versions()]
    )
    return bundle({dataclasses.replace(runtime, version=versions.ANY).graph_file: union})


def bundle(graphs: dict[Path, Graph]) -> str | int:
    for file, each in graphs.items():
        data = lzma.compress(graph_store.encode(each), preset=7 | lzma.PRESET_EXTREME)
        if len(data) > MAX_BYTES:
            return f"the graph takes {len(data):,} bytes, and the package allows {MAX_BYTES:,}"
        atomic.write(file, data)
        print(f"Wrote {len(data):,} bytes to {file}.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
