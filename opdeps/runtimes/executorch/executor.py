"""ExecuTorch, as a runtime."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from mmap import mmap
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, BinaryIO

from opdeps.commands.workspace import Workspace
from opdeps.core import parts
from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Kind
from opdeps.core.listing import Listing
from opdeps.core.selection_options import SelectionOptions
from opdeps.core.verdict import Finding, Verdict
from opdeps.files import graph_store, lists
from opdeps.files.cost_table import BinaryClues
from opdeps.runtimes.executorch import formats, installation
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.lite.closure import Selection
from opdeps.runtimes.runtime import Chosen, Contents, Question, Reason, Runtime, Shipped, Wanted
from opdeps.support.text import count

if TYPE_CHECKING:
    from opdeps.cxx.analysis import Linker
    from opdeps.cxx.project.plan import Plan
    from opdeps.cxx.project.request import PlanRequest
    from opdeps.runtimes.executorch.kernels.lookup import Kernels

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
    """Its kernels call each other as plain functions, so the operators need no closure.

    The dtypes do: see the `switches` package.
    """

    family = installation.NAME
    title = "ExecuTorch"
    model_kinds = frozenset({Kind.EXECUTORCH})
    formats = formats.FORMATS
    graph_versions = MappingProxyType(_GRAPH_VERSIONS)
    graph_folder = Path(__file__).with_name("data")
    stock_parts = frozenset(
        {parts.backend(catalogue.XNNPACK.name), parts.kernel_library(libraries.LLM.name)}
    )
    stock_build = "The Android preset"

    @property
    def graph_source(self) -> str:
        return f"pytorch/executorch, tag v{self.graph_versions[self.version]}"

    def union_of(self, graphs: list[Graph]) -> Graph:
        from opdeps.runtimes.executorch.kernels import linking

        return linking.union_of(graphs)

    def binary_clues(self, graph: OperatorGraph) -> BinaryClues:
        from opdeps.runtimes.executorch.kernels import binaries

        return binaries.clues(_kernels(graph))

    def found_version(self, headers: str | None) -> str | None:
        installed = None if headers else installation.installed()
        return installed.version if installed else headers

    def resolve_names(self, graph: OperatorGraph, source: Input) -> None:
        from opdeps.runtimes.executorch.kernels import names

        names.resolve(graph, source)

    def read_model(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        from opdeps.runtimes.executorch import selections
        from opdeps.runtimes.executorch.programs import reading

        if program := reading.read_file(path, file):
            return program
        file.seek(0)
        text = lists.decode(file.read(_MAX_SELECTION_BYTES))
        return selections.read(path, text) if text else None

    def is_checkout(self, folder: Path) -> bool:
        return installation.is_checkout(folder)

    def is_unchanged_checkout(self, folder: Path) -> bool:
        headers = installation.at(folder)
        if not headers or headers.version != self.version:
            return False
        analysed = _kernels(OperatorGraph(graph_store.read(self.graph_file))).builtin.sources_digest
        return analysed == installation.sources_digest(folder)

    def is_used_by(self, files: Iterable[Path]) -> bool:
        from opdeps.runtimes.executorch.kernels import planning

        return planning.is_project(files)

    def is_in_binary(self, data: bytes | mmap) -> bool:
        from opdeps.runtimes.executorch.kernels import binaries

        return binaries.has_runtime(data)

    def plan(self, request: "PlanRequest", *, is_checkout: bool) -> "Plan":
        from opdeps.runtimes.executorch.kernels import planning

        return planning.for_checkout(request) if is_checkout else planning.for_project(request)

    def linker(self, plan: "Plan", workspace: Workspace, *, is_beneath: bool = False) -> "Linker":
        from opdeps.runtimes.executorch.kernels import linking

        beneath = None if plan.is_runtimes_own else workspace.runtime_graph()
        return linking.linker_for(plan, workspace.config.settings, beneath)

    def select(self, graph: OperatorGraph, wanted: Wanted, reporter: Reporter) -> Chosen | None:
        from opdeps.runtimes.executorch import advice
        from opdeps.runtimes.executorch.kernels import remarks, selecting
        from opdeps.runtimes.executorch.programs import reading

        kernels, inputs = _kernels(graph), wanted.inputs
        needs = selecting.needs_of(graph, kernels, inputs)
        needs.is_incomplete |= wanted.is_incomplete
        errors = remarks.errors(needs, kernels, inputs)
        if not reporter.admits(errors, allow_incomplete=wanted.allow_incomplete):
            return None
        reporter.report(*remarks.notes(needs, kernels, inputs) if inputs else ())
        listed = {
            n: why for n, why in needs.operators.items() if not n.startswith(reading.PRIMITIVES)
        }
        counts = [count(len(listed), "operator")]
        counts += [count(len(needs.backends), "backend")] if needs.backends else []
        cases = count(sum(map(len, needs.dtypes_by_tag().values())), "dtype case")
        return Chosen(
            self,
            Selection(listed, details=needs),
            f"{', '.join(counts)} and {cases}, for ExecuTorch {kernels.version}",
            advise=partial(advice.lines, graph, kernels, inputs, needs),
            by_version=partial(self._listings_by_version, graph, inputs),
        )

    def _listings_by_version(self, graph: OperatorGraph, inputs: list[Input]) -> dict[str, Listing]:
        from opdeps.runtimes.executorch.kernels import selecting

        alone = {
            v.name: graph.over(graph_store.read(v.graph_file)) for v in self.distinct_versions()
        }
        return {
            name: selecting.needs_of(each, _kernels(each), inputs).listing()
            for name, each in alone.items()
        }

    def read_back(self, chosen: Chosen, path: Path) -> Input:
        from opdeps.runtimes.executorch import needs, selections

        return selections.of_needs(path, needs.of(chosen.selection), path)

    def listing_of_chosen(self, chosen: Chosen) -> Listing:
        from opdeps.runtimes.executorch import needs

        return needs.of(chosen.selection).listing()

    def listing_of(self, graph: OperatorGraph, model: Input, premises: SelectionOptions) -> Listing:
        from opdeps.runtimes.executorch import selections
        from opdeps.runtimes.executorch.kernels import selecting

        needs = selecting.needs_of(graph, _kernels(graph), [model])
        return Listing.read(selections.of_needs(model.path, needs, model.path), graph)

    def gaps(
        self,
        graph: OperatorGraph,
        built_from: Input,
        inputs: list[Input],
        premises: SelectionOptions,
    ) -> list[Finding]:
        verdicts = (self.verify(graph, built_from, each, Reporter()) for each in inputs)
        return [finding for each in verdicts for finding in each.findings if finding.part]

    def contents_of(
        self, shipped: Shipped, graph: OperatorGraph, models: list[Input]
    ) -> Contents | None:
        from opdeps.runtimes.executorch.kernels import binaries

        return binaries.contents_of(shipped, models)

    def is_for_other_kernels(self, graph: OperatorGraph, built_from: Input) -> bool:
        from opdeps.runtimes.executorch import selections
        from opdeps.runtimes.executorch.kernels import selecting

        recorded = selections.recorded_needs(built_from)
        return recorded is not None and not selecting.is_for(_kernels(graph), recorded)

    def verify(
        self, graph: OperatorGraph, built_from: Input, model: Input, reporter: Reporter
    ) -> Verdict:
        from opdeps.runtimes.executorch.kernels import verification

        return verification.verdict_for(_kernels(graph), built_from, model)

    def why(
        self,
        workspace: Workspace,
        graph: OperatorGraph,
        selection: Input | None,
        question: Question,
    ) -> Reason:
        from opdeps.runtimes.executorch import reasons

        return reasons.why(_kernels(graph), selection, question)

    def recognises(self, log: bytes) -> bool:
        from opdeps.runtimes.executorch.kernels import symptoms

        return bool(symptoms.find(log))

    def explain(
        self,
        workspace: Workspace,
        log: bytes,
        built_from: Input | None,
        models: list[Input],
        options: list[str],
    ) -> list[str]:
        from opdeps.runtimes.executorch.kernels import crash, symptoms

        explainer = crash.Explainer(_kernels(workspace.load_graph()), built_from, models, options)
        return explainer.explain(symptoms.find(log))


@lru_cache(maxsize=8)
def _kernels(graph: OperatorGraph) -> "Kernels":
    from opdeps.runtimes.executorch.kernels.lookup import Kernels

    return Kernels(graph)
