"""The backend for XNNPACK, which runs on the CPU.

`delegate` reads a program's nodes, and `operations` names them by a version's `table`. That table,
which `analysis` derives from the sources, says what each can reach. `build` prunes the rest.

Every command loads this module, so it imports the others only on use.
"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opdeps.core.costs import BinaryClues
from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.parts import Part
from opdeps.core.selection import Selection
from opdeps.runtimes.component import Request, Shipped
from opdeps.runtimes.executorch.backends.backend import ANDROID, APPLE, DESKTOP, Backend, Needs
from opdeps.runtimes.executorch.backends.xnnpack.names import CONFIG, LACKS, NAME, NODE, OPERATION
from opdeps.runtimes.executorch.programs.payloads import Payload
from opdeps.runtimes.executorch.programs.program import Delegate

if TYPE_CHECKING:
    from opdeps.runtimes.executorch.backends.analysis import BackendAnalysis
    from opdeps.runtimes.executorch.backends.xnnpack.delegate import Contents

_MISSING = re.compile(rf"{LACKS} (node|operation|config) (\w+(?:\([\w,]*\)->\w+)?)")


class Xnnpack(Backend):
    kinds = frozenset({NODE, OPERATION, CONFIG})
    word = "all-xnnpack"

    def read(self, payload: Payload) -> Delegate:
        from opdeps.runtimes.executorch.backends.xnnpack import delegate

        return delegate.read(payload)

    def needs_of(self, graph: OperatorGraph, contents: Collection["Contents"]) -> Needs:
        from opdeps.runtimes.executorch.backends.xnnpack import operations

        return operations.needed_by(contents, graph.runtime)

    def needs(self, graph: OperatorGraph, request: Request) -> Selection:
        from opdeps.runtimes.executorch.backends.xnnpack import operations

        selection = super().needs(graph, request)
        return operations.with_configs(selection, graph.runtime) if selection.kept else selection

    def analysis(self) -> "BackendAnalysis[Any]":
        from opdeps.runtimes.executorch.backends.xnnpack.analysis.planning import XnnpackAnalysis

        return XnnpackAnalysis()

    def is_described_by(self, bundled: Graph, checkout: Path) -> bool:
        from opdeps.runtimes.executorch.backends.xnnpack import sources

        return not (checkout / sources.COMPILER).is_file() or bool(
            sources.tables_for(checkout, bundled)
        )

    def emit(self, selection: Selection) -> list[str]:
        from opdeps.runtimes.executorch.backends.xnnpack import build

        return build.cmake_lines(selection) if self.name in selection.backend_details else []

    def locate(self, graph: OperatorGraph) -> BinaryClues:
        from opdeps.runtimes.executorch.backends.xnnpack import binaries

        return binaries.clues(graph.runtime, self.part)

    def found_in(
        self, graph: OperatorGraph, shipped: Shipped, models: list[Input]
    ) -> Selection | None:
        from opdeps.runtimes.executorch.backends.xnnpack import binaries

        return binaries.contents_of(shipped.data)

    def missing_parts(self, log: str) -> list[Part]:
        return [Part(f"xnnpack-{kind}", name) for kind, name in _MISSING.findall(log)]


XNNPACK = Xnnpack(
    NAME,
    "EXECUTORCH_BUILD_XNNPACK",
    (ANDROID, APPLE, DESKTOP),
    messages=(b"XNNCompiler::compileModel failed",),
    target="xnnpack_backend",
)
