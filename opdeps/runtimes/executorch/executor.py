"""ExecuTorch, as a runtime."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from mmap import mmap
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from opdeps.estimate.table import BinaryClues
from opdeps.graph import bundled, store
from opdeps.graph.network import Network
from opdeps.graph.workspace import Workspace
from opdeps.inputs import lists
from opdeps.inputs.records import Input, Kind
from opdeps.model.diagnostics import Reporter
from opdeps.model.premises import Premises
from opdeps.reports import problems
from opdeps.reports.verdict import Verdict
from opdeps.runtimes.executorch import formats, installation
from opdeps.runtimes.runtime import (
    Chosen,
    Contents,
    Gap,
    Question,
    Reason,
    Runtime,
    Shipped,
    TrialRun,
)
from opdeps.select.listing import Listing
from opdeps.select.selection import Selection
from opdeps.support.text import count

if TYPE_CHECKING:
    from opdeps.link.analysis import OwnLinker
    from opdeps.project.plan import Plan
    from opdeps.project.request import PlanRequest
    from opdeps.runtimes.executorch.kernels import Kernels

GRAPH_FOLDER = Path(__file__).with_name("data")
VERSIONS = ("1.4.1", "1.3.1", "1.2.0", "1.1.0", "1.0.1")
_MAX_SELECTION_BYTES = 16 << 20
# The names of its own operators, or an operator's name where the dispatcher would have a schema.
_SIGN_IN_A_BINARY = re.compile(rb"(?:executorch_prim|dim_order_ops)::|\0aten::[\w.]{1,80}out\0")
_SIGN_OF_A_SCHEMA = b") -> Tensor"


class ExecuTorch(Runtime):
    """Its kernels call each other as plain functions, so the operators need no closure.

    The dtypes do: see the `switches` package.
    """

    family = installation.NAME
    title = "ExecuTorch"
    model_kinds = frozenset({Kind.EXECUTORCH})
    formats = formats.FORMATS

    @property
    def graph_file(self) -> Path:
        return GRAPH_FOLDER / f"{self.name}{bundled.SUFFIX}"

    @property
    def graph_source(self) -> str:
        return f"pytorch/executorch, tag v{self.version}"

    @property
    def cost_table_file(self) -> Path:
        return GRAPH_FOLDER / "costs.json.xz"

    def binary_clues(self, network: Network) -> BinaryClues:
        from opdeps.runtimes.executorch.calls import KernelCall

        kernels, fixed, tags = _kernels(network), [], {}
        for name in kernels.operators:
            tags[name] = {each.tag for each in kernels.reached_by(KernelCall(name, ()))}
            if all(
                kernel.is_registered_by_code and not kernel.macro for kernel in kernels.of(name)
            ):
                fixed.append(name)
        return BinaryClues(fixed, tags)  # A build without logging has no message for a dtype.

    def likely_version(self, headers: str | None, reporter: Reporter) -> str:
        if headers:
            return headers
        if (installed := installation.installed()) and installed.version:
            return installed.version
        reporter.note(
            f"assumed ExecuTorch {self.version}, since none is installed",
            "name another version, or its checkout, with --runtime",
        )
        return self.version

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
        return data.find(_SIGN_OF_A_SCHEMA) < 0 and bool(_SIGN_IN_A_BINARY.search(data))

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

    def select(
        self,
        workspace: Workspace,
        inputs: list[Input],
        premises: Premises,
        *,
        allow_incomplete: bool,
    ) -> Chosen | None:
        from opdeps.runtimes.executorch import advice, programs, selecting

        network, reporter = workspace.load_network(), workspace.reporter
        if network.blocking_problems() and not allow_incomplete:
            reporter.report(*map(problems.as_diagnostic, network.blocking_problems()))
            return None
        kernels = _kernels(network)
        needs = selecting.needs_of(network, kernels, inputs)
        reporter.report(*selecting.remarks(needs, kernels, inputs) if inputs else ())
        listed = {
            n: why for n, why in needs.operators.items() if not n.startswith(programs.PRIMITIVES)
        }
        cases = count(sum(map(len, needs.dtypes_by_tag().values())), "dtype case")
        summary = f"{count(len(listed), 'operator')} and {cases}, for ExecuTorch {kernels.version}"
        advise = partial(advice.lines, network, kernels, inputs, needs)
        return Chosen(self, Selection(listed, details=needs), summary, advise=advise)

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
    ) -> list[Gap]:
        from opdeps.runtimes.executorch import verification

        kernels = _kernels(network)
        return [gap for each in inputs for gap in verification.gaps(kernels, built_from, each)]

    def contents_of(
        self, shipped: Shipped, network: Network, models: list[Input], reporter: Reporter
    ) -> Contents | None:
        """A kernel and a backend register under their names. Nothing shows the dtypes."""
        asked = {str(root.name) for model in models for root in model.operators}
        operators = shipped.operators | set(filter(shipped.has_string, asked))
        backends = {
            name for model in models for name in model.delegates if shipped.has_string(name)
        }
        if not (operators or backends or _SIGN_IN_A_BINARY.search(shipped.data)):
            return None
        return Contents(operators, set(), backends, has_every_dtype=False)

    def verify(
        self,
        workspace: Workspace,
        built_from: Input,
        models: list[Input],
        options: list[str],
        trial: TrialRun | None,
    ) -> Iterator[Verdict]:
        from opdeps.runtimes.executorch import verification

        kernels = _kernels(workspace.load_network())
        return (verification.verdict_for(kernels, built_from, model, options) for model in models)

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


def _kernels(network: Network) -> "Kernels":
    from opdeps.runtimes.executorch.kernels import Kernels

    return Kernels(network)
