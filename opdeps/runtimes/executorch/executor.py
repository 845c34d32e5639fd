"""ExecuTorch, as a runtime."""

from collections.abc import Sequence
from mmap import mmap
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, BinaryIO

from opdeps.core.advice import Advice, SizeOf
from opdeps.core.components import ComponentClue
from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.files import graph_store, lists
from opdeps.runtimes.component import Component, Request
from opdeps.runtimes.executorch import build, formats, installation
from opdeps.runtimes.executorch.backends.catalogue import BACKENDS
from opdeps.runtimes.executorch.kernels import libraries, names
from opdeps.runtimes.executorch.stock_build import ANDROID
from opdeps.runtimes.runtime import Runtime
from opdeps.support import versions

if TYPE_CHECKING:
    from opdeps.runtimes.sources import Sources

# The kernels' sources of 1.4.0 and 1.3.0 are the very same as those of the releases after them.
_GRAPH_VERSIONS = {
    "1.4.1": "1.4.1",
    "1.4.0": "1.4.1",
    "1.3.1": "1.3.1",
    "1.3.0": "1.3.1",
    "1.2.0": "1.2.0",
    "1.1.0": "1.1.0",
    "1.0.1": "1.0.1",
}
_MAX_SELECTION_BYTES = 16 << 20


class ExecuTorch(Runtime):
    family = installation.NAME
    title = "ExecuTorch"
    graph_versions = MappingProxyType(_GRAPH_VERSIONS)
    data_folder = Path(__file__).with_name("data")
    formats = formats.FORMATS
    stock_build = ANDROID
    builds_have_records = True
    primitive_prefixes = build.PRIMITIVES
    backend_words = tuple(each.word for each in BACKENDS if each.word)

    @property
    def graph_source(self) -> str:
        return f"pytorch/executorch, tag v{self.graph_versions[self.version]}"

    def is_checkout(self, folder: Path) -> bool:
        return installation.is_checkout(folder)

    def bundled_version_of(self, checkout: Path) -> str | None:
        from opdeps.runtimes.executorch.kernels.switches import table

        headers = installation.at(checkout)
        if not (headers and headers.version) or headers.version not in self.graph_versions:
            return None
        bundled = graph_store.read(ExecuTorch(headers.version).graph_file)
        is_same = table.of_graph(bundled).sources_digest == installation.sources_digest(checkout)
        is_same &= all(each.is_described_by(bundled, checkout) for each in BACKENDS)
        return headers.version if is_same else None

    def found_version(self, headers: str | None) -> str | None:
        installed = None if headers else installation.installed()
        return installed.version if installed else headers

    def is_in_binary(self, data: bytes | mmap) -> bool:
        from opdeps.runtimes.executorch import anatomy
        from opdeps.runtimes.executorch.kernels import binaries

        has_parts = binaries.has_runtime(data) or anatomy.has_pruned_backend(data)
        return has_parts or bool(self.records_in(data))

    def component_clues(self, graph: OperatorGraph) -> Sequence[ComponentClue]:
        from opdeps.runtimes.executorch import anatomy
        from opdeps.runtimes.executorch.kernels.lookup import kernels_of

        return anatomy.clues(kernels_of(graph))

    def records_in(self, data: bytes | mmap) -> list[Selection]:
        from opdeps.runtimes.executorch import built_record

        return built_record.all_in(data)

    def read(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        from opdeps.runtimes.executorch import reading, selections

        if program := reading.read(path, file):
            return program
        file.seek(0)
        text = lists.decode(file.read(_MAX_SELECTION_BYTES))
        return selections.read(path, text) if text else None

    def resolve_names(self, graph: OperatorGraph, inputs: list[Input], reporter: Reporter) -> None:
        for source in inputs:
            names.resolve(graph, source)

    @property
    def sources(self) -> "Sources":
        from opdeps.runtimes.executorch.sources import KernelSources

        return KernelSources(self.version, self.graph_file, ExecuTorch(versions.ANY).graph_file)

    @property
    def components(self) -> Sequence[Component]:
        from opdeps.runtimes.executorch import components

        return components.in_order()

    def shows_every_backend(self, selection: Selection) -> bool:
        return build.shows_every_backend(selection)

    def advice(
        self, graph: OperatorGraph, request: Request, selection: Selection, size_of: SizeOf
    ) -> Advice:
        from opdeps.runtimes.executorch import advice

        def select_for(inputs: list[Input]) -> Selection:
            return self.needs(graph, Request(inputs, request.options))

        return advice.of(graph, request.inputs, selection, select_for, size_of)

    def kernel_places(self, graph: OperatorGraph, name: str) -> list[str]:
        from opdeps.runtimes.executorch.kernels.lookup import kernels_of

        return [
            f"{libraries.kernel_in(k.library)}, at {k.place}" for k in kernels_of(graph).of(name)
        ]
