"""ExecuTorch, as a runtime."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from mmap import mmap
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, BinaryIO

from opdeps.core import parts
from opdeps.core.verdict import Finding, Verdict
from opdeps.estimate.table import BinaryClues
from opdeps.graph import store
from opdeps.graph.model import Graph
from opdeps.graph.network import Network
from opdeps.graph.workspace import Workspace
from opdeps.inputs import lists
from opdeps.inputs.records import Input, Kind
from opdeps.model.diagnostics import Reporter
from opdeps.model.premises import Premises
from opdeps.runtimes.executorch import backends, formats, installation, libraries
from opdeps.runtimes.runtime import Chosen, Contents, Question, Reason, Runtime, Shipped, Wanted
from opdeps.select.listing import Listing
from opdeps.select.selection import Selection
from opdeps.support.text import count

if TYPE_CHECKING:
    from opdeps.link.analysis import OwnLinker
    from opdeps.project.plan import Plan
    from opdeps.project.request import PlanRequest
    from opdeps.runtimes.executorch.kernels import Kernels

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
        {parts.backend(backends.XNNPACK.name), parts.kernel_library(libraries.LLM.name)}
    )
    stock_build = "The Android preset"

    @property
    def graph_source(self) -> str:
        return f"pytorch/executorch, tag v{self.graph_versions[self.version]}"

    def union_of(self, graphs: list[Graph]) -> Graph:
        from opdeps.runtimes.executorch import linking

        return linking.union_of(graphs)

    def binary_clues(self, network: Network) -> BinaryClues:
        from opdeps.runtimes.executorch import binaries

        return binaries.clues(_kernels(network))

    def found_version(self, headers: str | None) -> str | None:
        installed = None if headers else installation.installed()
        return installed.version if installed else headers

    def resolve_names(self, network: Network, source: Input) -> None:
        from opdeps.runtimes.executorch import names

        names.resolve(network, source)

    def read_model(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        from opdeps.runtimes.executorch import programs, selections

        if program := programs.read_file(path, file):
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
        analysed = _kernels(Network(store.read(self.graph_file))).builtin.sources_digest
        return analysed == installation.sources_digest(folder)

    def is_used_by(self, files: Iterable[Path]) -> bool:
        from opdeps.runtimes.executorch import planning

        return planning.is_project(files)

    def is_in_binary(self, data: bytes | mmap) -> bool:
        from opdeps.runtimes.executorch import binaries

        return binaries.has_runtime(data)

    def plan(self, request: "PlanRequest", *, is_checkout: bool) -> "Plan":
        from opdeps.runtimes.executorch import planning

        return planning.for_checkout(request) if is_checkout else planning.for_project(request)

    def own_linker(self, plan: "Plan", workspace: Workspace) -> "OwnLinker":
        from opdeps.extract import cache
        from opdeps.link.analysis import OwnLinker
        from opdeps.runtimes.executorch import linking, planning
        from opdeps.support import code_digest

        assert isinstance(plan, planning.KernelPlan)
        settings, beneath = (
            workspace.config.settings,
            None if plan.is_pytorch else workspace.runtime_graph(),
        )
        table = cache.digest(beneath.details if beneath else b"")
        inputs = code_digest.digest_of(linking.__name__), plan.declared, plan.sources_digest, table
        return OwnLinker(partial(linking.link, plan, settings, beneath), inputs)

    def select(self, network: Network, wanted: Wanted, reporter: Reporter) -> Chosen | None:
        from opdeps.runtimes.executorch import advice, programs, remarks, selecting

        kernels, inputs = _kernels(network), wanted.inputs
        needs = selecting.needs_of(network, kernels, inputs)
        needs.is_incomplete |= wanted.is_incomplete
        errors = remarks.errors(needs, kernels, inputs)
        if not reporter.admits(errors, allow_incomplete=wanted.allow_incomplete):
            return None
        reporter.report(*remarks.notes(needs, kernels, inputs) if inputs else ())
        listed = {
            n: why for n, why in needs.operators.items() if not n.startswith(programs.PRIMITIVES)
        }
        counts = [count(len(listed), "operator")]
        counts += [count(len(needs.backends), "backend")] if needs.backends else []
        cases = count(sum(map(len, needs.dtypes_by_tag().values())), "dtype case")
        return Chosen(
            self,
            Selection(listed, details=needs),
            f"{', '.join(counts)} and {cases}, for ExecuTorch {kernels.version}",
            advise=partial(advice.lines, network, kernels, inputs, needs),
            by_version=partial(self._listings_by_version, network, inputs),
        )

    def _listings_by_version(self, network: Network, inputs: list[Input]) -> dict[str, Listing]:
        from opdeps.runtimes.executorch import selecting

        alone = {v.name: network.over(store.read(v.graph_file)) for v in self.distinct_versions()}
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

    def listing_of(self, network: Network, model: Input, premises: Premises) -> Listing:
        from opdeps.runtimes.executorch import selecting, selections

        needs = selecting.needs_of(network, _kernels(network), [model])
        return Listing.read(selections.of_needs(model.path, needs, model.path), network)

    def gaps(
        self, network: Network, built_from: Input, inputs: list[Input], premises: Premises
    ) -> list[Finding]:
        verdicts = (self.verify(network, built_from, each, Reporter()) for each in inputs)
        return [finding for each in verdicts for finding in each.findings if finding.part]

    def contents_of(
        self, shipped: Shipped, network: Network, models: list[Input]
    ) -> Contents | None:
        from opdeps.runtimes.executorch import binaries

        return binaries.contents_of(shipped, models)

    def is_for_other_kernels(self, network: Network, built_from: Input) -> bool:
        from opdeps.runtimes.executorch import selecting, selections

        recorded = selections.recorded_needs(built_from)
        return recorded is not None and not selecting.is_for(_kernels(network), recorded)

    def verify(
        self, network: Network, built_from: Input, model: Input, reporter: Reporter
    ) -> Verdict:
        from opdeps.runtimes.executorch import verification

        return verification.verdict_for(_kernels(network), built_from, model)

    def why(
        self, workspace: Workspace, network: Network, selection: Input | None, question: Question
    ) -> Reason:
        from opdeps.runtimes.executorch import reasons

        return reasons.why(_kernels(network), selection, question)

    def recognises(self, log: bytes) -> bool:
        from opdeps.runtimes.executorch import symptoms

        return bool(symptoms.find(log))

    def explain(
        self,
        workspace: Workspace,
        log: bytes,
        built_from: Input | None,
        models: list[Input],
        options: list[str],
    ) -> list[str]:
        from opdeps.runtimes.executorch import crash, symptoms

        explainer = crash.Explainer(_kernels(workspace.load_network()), built_from, models, options)
        return explainer.explain(symptoms.find(log))


@lru_cache(maxsize=8)
def _kernels(network: Network) -> "Kernels":
    from opdeps.runtimes.executorch.kernels import Kernels

    return Kernels(network)
