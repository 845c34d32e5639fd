"""The backend for Vulkan, which runs on the GPU.

`delegate` reads a program's calls. A version's `table`, which `analysis` derives from the sources,
has the `code` that chooses shaders. `loading` runs that for those calls, `needs` sums up what it
found, and `build` prunes the rest.

Every command loads this module, so it imports the others only on use.
"""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opdeps.core.costs import BinaryClues
from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.parts import Part
from opdeps.core.selection import Selection
from opdeps.runtimes.component import Shipped
from opdeps.runtimes.executorch.backends.backend import ANDROID, APPLE, DESKTOP, Backend, Needs
from opdeps.runtimes.executorch.backends.vulkan import names
from opdeps.runtimes.executorch.programs.payloads import Payload
from opdeps.runtimes.executorch.programs.program import Delegate

if TYPE_CHECKING:
    from opdeps.runtimes.executorch.backends.analysis import BackendAnalysis
    from opdeps.runtimes.executorch.backends.vulkan.delegate import Contents


class Vulkan(Backend):
    kinds = frozenset({names.OPERATOR, names.SHADER})
    word = "all-vulkan"

    def read(self, payload: Payload) -> Delegate:
        from opdeps.runtimes.executorch.backends.vulkan import delegate

        return delegate.read(payload)

    def needs_of(self, graph: OperatorGraph, contents: Collection["Contents"]) -> Needs:
        from opdeps.runtimes.executorch.backends.vulkan import needs

        return needs.needed_by(contents, graph)

    def sources_in(self, graph: OperatorGraph) -> frozenset[str]:
        from opdeps.runtimes.executorch.backends.vulkan import table

        return frozenset(each.identity for each in table.tables_of(graph).tables)

    def analysis(self) -> "BackendAnalysis[Any]":
        from opdeps.runtimes.executorch.backends.vulkan.analysis.planning import VulkanAnalysis

        return VulkanAnalysis()

    def is_described_by(self, bundled: Graph, checkout: Path) -> bool:
        from opdeps.runtimes.executorch.backends.vulkan import sources, table

        return not (checkout / sources.SCHEMA).is_file() or bool(table.made_from(checkout, bundled))

    def emit(self, selection: Selection) -> list[str]:
        from opdeps.runtimes.executorch.backends.vulkan import build

        return build.cmake_lines(selection) if self.name in selection.backend_sources else []

    def locate(self, graph: OperatorGraph) -> BinaryClues:
        from opdeps.runtimes.executorch.backends.vulkan import binaries

        return binaries.clues(graph, self.part)

    def found_in(
        self, graph: OperatorGraph, shipped: Shipped, models: list[Input]
    ) -> Selection | None:
        from opdeps.runtimes.executorch.backends.vulkan import binaries

        return binaries.contents_of(shipped.data)

    def missing_parts(self, log: str) -> list[Part]:
        return names.missing_in(log)

    def diagnosis_of(self, part: Part, crash: Crash) -> Diagnosis:
        from opdeps.runtimes.executorch.backends.vulkan import diagnoses

        return diagnoses.of(part, crash, if_dropped=super().diagnosis_of(part, crash))


VULKAN = Vulkan(
    names.NAME,
    "EXECUTORCH_BUILD_VULKAN",
    (ANDROID, APPLE, DESKTOP),
    more_symbols=(b"vkcompute",),
    messages=(b"Vulkan Delegate Serialization Format version identifier",),
    target="vulkan_backend",
)
