"""PyTorch's lite interpreter, as a runtime."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, BinaryIO

from opdeps.commands.workspace import Workspace
from opdeps.core.diagnostics import Diagnostic, Reporter
from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Kind
from opdeps.core.listing import Listing
from opdeps.core.selection_options import SelectionOptions
from opdeps.core.verdict import Finding, Verdict
from opdeps.files.config import Settings
from opdeps.files.cost_table import BinaryClues
from opdeps.runtimes.lite import (
    abilities,
    closure,
    coverage,
    formats,
    other_versions,
    releases,
    roots,
    selecting,
)
from opdeps.runtimes.lite.link.link_rules import ModelReader
from opdeps.runtimes.lite.models import reading, torchscript
from opdeps.runtimes.runtime import (
    Chosen,
    Contents,
    Question,
    Reason,
    Runtime,
    Shipped,
    TrialRun,
    Wanted,
)
from opdeps.support import code_digest
from opdeps.support.errors import UsageError

if TYPE_CHECKING:
    from opdeps.cxx.analysis import Linker
    from opdeps.cxx.project.plan import Plan
    from opdeps.cxx.project.request import PlanRequest


class LiteInterpreter(Runtime):
    """Its kernels call other operators through the dispatcher, so a selection has to be closed."""

    family = "torch"
    title = "PyTorch"
    model_kinds = frozenset({Kind.LITE_ZIP, Kind.FLATBUFFER, Kind.TORCHSCRIPT, Kind.EXPORTED})
    runnable_kinds = model_kinds
    formats = formats.FORMATS
    graph_versions = MappingProxyType({version: version for version in releases.SOURCES})
    graph_folder = releases.GRAPH_FOLDER

    @property
    def graph_source(self) -> str:
        return releases.SOURCES[self.version]

    def binary_clues(self, graph: OperatorGraph) -> BinaryClues:
        from opdeps.runtimes.lite import binaries

        return binaries.clues(graph)

    def found_version(self, headers: str | None) -> str | None:
        """Only a bundled version counts: a later one is on the desktop, and not on the phone."""
        from opdeps.cxx.project import torch_install

        if not headers and (installed := torch_install.from_environment()):
            headers = installed.version
        return headers if headers in releases.SOURCES else None

    def bundled_graphs(self, graph: Graph) -> dict[Path, Graph]:
        outline = other_versions.outline(graph)
        return {self.graph_file: graph, releases.outline_file(self.version): outline}

    def union_of(self, graphs: list[Graph]) -> Graph:
        return other_versions.union(graphs)

    def stand_in_graph(self, graph: Graph) -> Graph:
        graph.details = abilities.of_unseen_version(self.version, graph).encoded()
        return super().stand_in_graph(graph)

    def fetch_headers(self, cache: Path, reporter: Reporter) -> Path:
        from opdeps.cxx.project import torch_download

        if folder := torch_download.fetched(cache).get(self.version):
            return folder
        reporter.note(f"downloading the arm64 wheel of torch {self.version} with pip")
        return torch_download.fetch(self.version, cache)

    def read_model(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        return reading.read(path, file, libraries)

    def caveats(self, model: Input) -> list[Diagnostic]:
        return reading.caveats(model)

    def is_checkout(self, folder: Path) -> bool:
        from opdeps.cxx.project import torch_install

        return torch_install.is_checkout(folder)

    def plan(self, request: "PlanRequest", *, is_checkout: bool) -> "Plan":
        from opdeps.runtimes.lite import checkout, planning

        return checkout.make(request) if is_checkout else planning.for_project(request)

    def linker(self, plan: "Plan", workspace: Workspace, *, is_beneath: bool = False) -> "Linker":
        from opdeps.runtimes.lite.link.linker import linker_for

        if is_beneath:
            return linker_for(plan, Settings(), None)
        return linker_for(plan, workspace.config.settings, self.model_reader())

    def model_reader(self) -> ModelReader:
        from opdeps.runtimes.lite.models import embedded

        version = code_digest.digest_of(embedded.__name__), self.name
        return ModelReader(partial(embedded.needs, self.graph_file), version)

    def select(self, graph: OperatorGraph, wanted: Wanted, reporter: Reporter) -> Chosen | None:
        return selecting.choose(self, graph, wanted, reporter)

    def listing_of(self, graph: OperatorGraph, model: Input, premises: SelectionOptions) -> Listing:
        wanted = roots.resolve(graph, [model], allow_unknown=False)
        return Listing.of(model.path, closure.close(graph, wanted, premises, [model]))

    def gaps(
        self,
        graph: OperatorGraph,
        built_from: Input,
        inputs: list[Input],
        premises: SelectionOptions,
    ) -> list[Finding]:
        return coverage.gaps_for_inputs(graph, built_from, inputs, premises)

    def contents_of(
        self, shipped: Shipped, graph: OperatorGraph, models: list[Input]
    ) -> Contents | None:
        from opdeps.runtimes.lite import binaries

        return binaries.contents_of(shipped, graph)

    def verify(
        self, graph: OperatorGraph, built_from: Input, model: Input, reporter: Reporter
    ) -> Verdict:
        from opdeps.runtimes.lite import verification

        return verification.by_graph(graph, built_from, model, reporter)

    def verify_by_running(
        self, graph: OperatorGraph, built_from: Input, model: Input, trial: TrialRun
    ) -> Verdict:
        from opdeps.runtimes.lite import verification

        return verification.by_running(graph, built_from, model, trial)

    def why(
        self,
        workspace: Workspace,
        graph: OperatorGraph,
        selection: Input | None,
        question: Question,
    ) -> Reason:
        from opdeps.reports import why

        if question.dtype:
            raise UsageError(
                "the lite interpreter keeps one set of dtypes for all kernels", "--dtype"
            )
        operator, source = question.subject, question.source
        listing = Listing.read(selection, graph) if selection else None
        lines = why.explain(graph, operator, source, listing, workspace.config.premises_with())
        doubt = ", unless through an unresolved site" if graph.blocking_problems() else ""
        return Reason(lines or [f"{source} does not need {operator}{doubt}"], bool(lines))

    def recognises(self, log: bytes) -> bool:
        from opdeps.runtimes.lite import symptoms

        return bool(symptoms.find(log))

    def explain(
        self,
        workspace: Workspace,
        log: bytes,
        built_from: Input | None,
        models: list[Input],
        options: list[str],
    ) -> list[str]:
        from opdeps.runtimes.lite import crash, symptoms

        graph = workspace.load_graph()
        torchscript.narrow(models, graph, workspace.reporter)
        build = coverage.BuiltRuntime(graph, built_from) if built_from else None
        return crash.explain(graph, symptoms.find(log), models, build, options)
