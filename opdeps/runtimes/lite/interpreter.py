"""PyTorch's lite interpreter, as a runtime."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from opdeps.errors import UsageError
from opdeps.graph import bundled
from opdeps.graph.network import Network
from opdeps.graph.workspace import Workspace
from opdeps.inputs.records import Input, Kind
from opdeps.model.diagnostics import Diagnostic
from opdeps.model.link_rules import ModelReader
from opdeps.model.premises import Premises
from opdeps.reports import problems
from opdeps.reports.verdict import Verdict
from opdeps.runtimes.lite import coverage, formats, models, selecting
from opdeps.runtimes.runtime import Chosen, Gap, Question, Reason, Runtime, TrialRun
from opdeps.select import roots, selection
from opdeps.select.listing import Listing
from opdeps.support import code_digest

if TYPE_CHECKING:
    from opdeps.project.plan import Plan
    from opdeps.project.request import PlanRequest

GRAPH_FOLDER = Path(__file__).with_name("data")


class LiteInterpreter(Runtime):
    """Its kernels call other operators through the dispatcher, so a selection has to be closed."""

    family = "torch"
    title = "PyTorch"
    model_kinds = frozenset({Kind.LITE_ZIP, Kind.FLATBUFFER, Kind.TORCHSCRIPT, Kind.EXPORTED})
    runnable_kinds = model_kinds
    formats = formats.FORMATS

    @property
    def graph_file(self) -> Path:
        return GRAPH_FOLDER / f"{self.name}{bundled.SUFFIX}"

    @property
    def graph_source(self) -> str:
        return f"PyTorch {self.version}'s sources"

    def read_model(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        return models.read(path, file, libraries)

    def caveats(self, model: Input) -> list[Diagnostic]:
        return models.caveats(model)

    def is_checkout(self, folder: Path) -> bool:
        from opdeps.project import torch_install

        return torch_install.is_checkout(folder)

    def plan(self, request: "PlanRequest", *, is_checkout: bool) -> "Plan":
        from opdeps.project import plan
        from opdeps.runtimes.lite import checkout

        return checkout.make(request) if is_checkout else plan.make(request)

    def model_reader(self) -> ModelReader:
        from opdeps.runtimes.lite import embedded

        version = code_digest.digest_of(embedded.__name__), self.name
        return ModelReader(partial(embedded.needs, self.graph_file), version)

    def select(
        self,
        workspace: Workspace,
        inputs: list[Input],
        premises: Premises,
        *,
        allow_incomplete: bool,
    ) -> Chosen | None:
        workspace.require_graph_of_sources()
        network, reporter = workspace.load_network(), workspace.reporter
        if network.blocking_problems() and not allow_incomplete:
            reporter.report(*map(problems.as_diagnostic, network.blocking_problems()))
            return None
        return selecting.choose(
            self, network, inputs, premises, reporter, allow_incomplete=allow_incomplete
        )

    def listing_of(self, network: Network, model: Input, premises: Premises) -> Listing:
        wanted = roots.resolve(network, [model], allow_unknown=False)
        return Listing.of(model.path, selection.close(network, wanted, premises, [model]))

    def gaps(
        self, network: Network, built_from: Input, inputs: list[Input], premises: Premises
    ) -> list[Gap]:
        return coverage.gaps_for_inputs(network, built_from, inputs, premises)

    def verify(
        self,
        workspace: Workspace,
        built_from: Input,
        models: list[Input],
        options: list[str],
        trial: TrialRun | None,
    ) -> Iterator[Verdict]:
        from opdeps.runtimes.lite import verification

        return verification.verdicts(workspace, built_from, models, options, trial)

    def why(
        self, workspace: Workspace, network: Network, selection: Input | None, question: Question
    ) -> Reason:
        from opdeps.reports import why

        if question.dtype:
            raise UsageError(
                "the lite interpreter keeps one set of dtypes for all kernels", "--dtype"
            )
        operator, source = question.subject, question.source
        listing = Listing.read(selection, network) if selection else None
        lines = why.explain(network, operator, source, listing, workspace.config.premises_with())
        doubt = ", unless through an unresolved site" if network.blocking_problems() else ""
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

        network = workspace.load_network()
        build = coverage.BuiltRuntime(network, built_from) if built_from else None
        return crash.explain(network, symptoms.find(log), models, build, options)
