"""ExecuTorch, as a runtime."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from opdeps.errors import OpdepsError
from opdeps.graph.network import Network
from opdeps.graph.workspace import Workspace
from opdeps.inputs.records import Input, Kind
from opdeps.model.premises import Premises
from opdeps.reports import verdict
from opdeps.reports.verdict import Verdict
from opdeps.runtimes.executorch import formats, programs
from opdeps.runtimes.runtime import Chosen, Gap, Runtime, TrialRun
from opdeps.select import roots
from opdeps.select.listing import Listing
from opdeps.select.selection import Selection
from opdeps.support.text import count

if TYPE_CHECKING:
    from opdeps.project.plan import Plan
    from opdeps.project.request import PlanRequest


class ExecuTorch(Runtime):
    """Its kernels call each other as plain functions, so a selection needs no closure."""

    family = "executorch"
    title = "ExecuTorch"
    model_kinds = frozenset({Kind.EXECUTORCH})
    formats = formats.FORMATS

    def read_model(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        return programs.read_file(path, file)

    def plan(self, request: "PlanRequest", *, is_checkout: bool) -> "Plan":
        raise OpdepsError("an ExecuTorch program needs no analysis; give it to `opdeps select`")

    def select(
        self,
        workspace: Workspace,
        inputs: list[Input],
        premises: Premises,
        *,
        allow_incomplete: bool,
    ) -> Chosen:
        for each in (each for each in inputs if each.delegates):
            backends = ", ".join(sorted(each.delegates))
            workspace.reporter.note(f"{each.path} also needs the backend {backends}")
        if lists := [each for each in inputs if not each.is_model]:
            _warn_of_unknown_names(workspace, lists)
        names = sorted({name for each in inputs for name in programs.selectable_operators(each)})
        return Chosen(self, Selection(dict.fromkeys(names, "")), count(len(names), "operator"))

    def listing_of(self, network: Network, model: Input, premises: Premises) -> Listing:
        return Listing.read(model, network)

    def gaps(
        self, network: Network, built_from: Input, inputs: list[Input], premises: Premises
    ) -> list[Gap]:
        return [
            Gap(name, "is not selected", f"in {each.path.name}", at_load=True)
            for each in inputs
            for name in _unselected(built_from, each)
        ]

    def verify(
        self,
        workspace: Workspace,
        built_from: Input,
        models: list[Input],
        options: list[str],
        trial: TrialRun | None,
    ) -> Iterator[Verdict]:
        return (verdict_for(built_from, model) for model in models)


def _warn_of_unknown_names(workspace: Workspace, lists: list[Input]) -> None:
    """ExecuTorch has operators of its own, and follows a newer PyTorch, so this is no error."""
    network = Network(workspace.runtime_graph())
    for each in lists:
        for name in programs.selectable_operators(each):
            if name.startswith("aten::") and name not in network.nodes:
                hint = roots.hint(network, name)
                workspace.reporter.warn(f"{each.path}: PyTorch has no {name}{hint}")


def _unselected(built_from: Input, model: Input) -> list[str]:
    listed = {str(root.name) for root in built_from.operators if root.flagged}
    needed = [] if built_from.keeps_all_operators else programs.selectable_operators(model)
    return [name for name in needed if name not in listed]


def verdict_for(built_from: Input, source: Input) -> Verdict:
    warnings = [
        f"{source.path} also needs the backend {name}, which a selection does not record"
        for name in sorted(source.delegates)
    ]
    if not (absent := _unselected(built_from, source)):
        return Verdict(True, [f"{source.path} has every operator that it needs."], warnings)
    lines = verdict.indented([f"{name} is not selected" for name in absent])
    lines = [f"{source.path} will not load:", *lines, verdict.remedy(built_from, source, [])]
    return Verdict(False, lines, warnings)
