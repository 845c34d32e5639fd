"""`opdeps verify` and `opdeps explain`: the commands about a runtime that is already built."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, runtime_choice
from opdeps.errors import OpdepsError, UsageError
from opdeps.graph.workspace import GraphChoice
from opdeps.inputs.records import Input
from opdeps.model.diagnostics import SILENT, Listener, Outcome
from opdeps.reports.verdict import Verdict
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Chosen, TrialRun


@dataclass(frozen=True)
class VerifyRequest:
    """The arguments of `verify`. `run_inputs` are the values of --input."""

    models: tuple[Path, ...]
    selection: Path | Chosen
    graphs: GraphChoice = common.DEFAULT_GRAPHS
    libraries: tuple[Path, ...] = ()
    run: bool = False
    run_inputs: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExplainRequest:
    """The arguments of `explain`. `log` is the content of the log."""

    log: bytes
    models: tuple[Path, ...] = ()
    selection: Path | Chosen | None = None
    graphs: GraphChoice = common.DEFAULT_GRAPHS
    libraries: tuple[Path, ...] = ()


class Explanation(NamedTuple):
    """The causes and fixes for a log. It is true if the log has a message that opdeps knows."""

    is_recognised: bool
    lines: list[str]

    def __bool__(self) -> bool:
        return self.is_recognised


def verify(
    request: VerifyRequest,
    listener: Listener = SILENT,
    on_verdict: Callable[[Verdict], None] = lambda verdict: None,
) -> Outcome[Verdict]:
    """One verdict on all the models. `on_verdict` is given each part, as a run may take long."""
    if request.run_inputs and not request.run:
        raise UsageError("--input is only for --run")
    workspace = common.open_workspace(listener, request.graphs)
    built_from = _read_selection(request.selection)
    models = common.read_inputs(workspace.reporter, request.models, request.libraries)
    family = catalogue.for_inputs([*models, built_from])
    runtime, workspace = runtime_choice.bind(workspace, family, built_from)
    for model in models if request.run else ():
        if model.kind not in runtime.runnable_kinds:
            raise OpdepsError(f"torch cannot run the {model.kind.value} {model.path}; drop --run")
    options = common.options_to_repeat(request.graphs, request.libraries)
    trial = TrialRun(request.run_inputs, request.libraries) if request.run else None
    whole = Verdict(True, [], [])
    for verdict in runtime.verify(workspace, built_from, models, options, trial):
        new_warnings = [each for each in verdict.warnings if each not in whole.warnings]
        for warning in new_warnings:
            workspace.reporter.warn(warning)
        on_verdict(verdict)
        passed = whole.passed and verdict.passed
        whole = Verdict(passed, whole.lines + verdict.lines, whole.warnings + new_warnings)
    return workspace.reporter.outcome(whole)


def explain(request: ExplainRequest, listener: Listener = SILENT) -> Outcome[Explanation]:
    """The cause of a crash in a selective build, the calls behind it, and the fix."""
    if not (family := catalogue.for_log(request.log)):
        line = "The log has no message that a selective build is known to cause."
        return Outcome(Explanation(False, [line]), ())
    workspace = common.open_workspace(listener, request.graphs)
    built_from = _read_selection(request.selection) if request.selection else None
    models = common.read_inputs(workspace.reporter, request.models, request.libraries)
    options = common.options_to_repeat(request.graphs, request.libraries)
    runtime, workspace = runtime_choice.bind(workspace, family, built_from)
    lines = runtime.explain(workspace, request.log, built_from, models, options)
    return workspace.reporter.outcome(Explanation(True, lines))


def _read_selection(selection: Path | Chosen) -> Input:
    if isinstance(selection, Chosen):
        return selection.as_input(Path("SELECTION"))
    return catalogue.input_reader().read_selection(selection)
