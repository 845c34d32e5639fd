"""PyTorch's lite interpreter, as a runtime."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, BinaryIO

from opdeps.core.advice import Advice, SizeOf
from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.model import USUAL_FAMILY, Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.graph.rules import GraphRules
from opdeps.core.inputs import Input, Model
from opdeps.core.selection import Selection
from opdeps.core.verdict import Verdict
from opdeps.runtimes.component import Component, Request
from opdeps.runtimes.lite import conditions, formats, releases
from opdeps.runtimes.lite.conditions import origins, stated
from opdeps.runtimes.runtime import Runtime, TrialRun

if TYPE_CHECKING:
    from opdeps.runtimes.sources import Sources

# PyTorch looks for operators in these namespaces, which only its Python side registers.
_PYTHON_NAMESPACES = ("inductor::", "triton::")


class LiteInterpreter(Runtime):
    family = USUAL_FAMILY
    title = "PyTorch"
    graph_versions = MappingProxyType({version: version for version in releases.SOURCES})
    data_folder = releases.GRAPH_FOLDER
    graph_rules = GraphRules(
        conditions.TABLE, origins.made_by, stated.by_options, _PYTHON_NAMESPACES
    )
    formats = formats.FORMATS

    @property
    def graph_source(self) -> str:
        return releases.SOURCES[self.version]

    def bundled_graph(self, symbols: set[str]) -> Graph:
        from opdeps.runtimes.lite import abilities

        graph = super().bundled_graph(symbols)
        if graph.is_stand_in:
            graph.details = abilities.of_unseen_version(self.version, graph).encoded()
        return graph

    def with_unknown_calls_marked(self, user: Graph, runtime_graph: Graph) -> Graph:
        from opdeps.runtimes.lite import unknown_bodies

        return unknown_bodies.marked(user, runtime_graph)

    def is_checkout(self, folder: Path) -> bool:
        from opdeps.cxx.project import torch_install

        return torch_install.is_checkout(folder)

    def found_version(self, headers: str | None) -> str | None:
        """Only a bundled version counts: a later one is on the desktop, and not on the phone."""
        from opdeps.cxx.project import torch_install

        if not headers and (installed := torch_install.from_environment()):
            headers = installed.version
        return headers if headers in releases.SOURCES else None

    def read(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        head = file.read(8)
        if not (head.startswith(releases.ZIP_MAGIC) or head[4:] == releases.FLATBUFFER_MAGIC):
            return None
        from opdeps.runtimes.lite.models import reading

        file.seek(0)
        return reading.read(path, file, libraries)

    def resolve_names(self, graph: OperatorGraph, inputs: list[Input], reporter: Reporter) -> None:
        if any(isinstance(each, Model) and each.awaits_graph for each in inputs):
            from opdeps.runtimes.lite.models import torchscript

            torchscript.narrow(inputs, graph, reporter)

    @property
    def sources(self) -> "Sources":
        from opdeps.runtimes.lite.sources import TorchSources

        return TorchSources(self.version, self.graph_file)

    @property
    def components(self) -> Sequence[Component]:
        from opdeps.runtimes.lite.component import Operators

        return [Operators()]

    def needs_by_version(
        self, graph: OperatorGraph, request: Request, selection: Selection
    ) -> Mapping[str, Selection]:
        from opdeps.runtimes.lite import closure

        return closure.details_of(selection).by_version

    def advice(
        self, graph: OperatorGraph, request: Request, selection: Selection, size_of: SizeOf
    ) -> Advice:
        from opdeps.runtimes.lite import advice

        return advice.find(graph, request.inputs, selection, size_of)

    def verify_by_running(
        self, graph: OperatorGraph, build: Selection, model: Input, trial: TrialRun
    ) -> Verdict:
        from opdeps.runtimes.lite import verification

        return verification.by_running(graph, build, model, trial)
