"""`opdeps verify` and `opdeps explain`: the commands about a runtime that is already built."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, current, runtime_choice
from opdeps.error_lists import first_few
from opdeps.errors import OpdepsError, UsageError
from opdeps.graph.workspace import GraphChoice, Workspace
from opdeps.inputs.records import Input
from opdeps.model.diagnostics import SILENT, Listener, Outcome
from opdeps.reports.verdict import Verdict
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Chosen, TrialRun


@dataclass(frozen=True)
class VerifyRequest:
    """The arguments of `verify`. `run_inputs` are the values of --input.

    With neither a `selection` nor `binaries`, it is about the project's own selection.
    """

    models: tuple[Path, ...]
    selection: Path | Chosen | None
    graphs: GraphChoice = common.DEFAULT_GRAPHS
    libraries: tuple[Path, ...] = ()
    run: bool = False
    run_inputs: tuple[str, ...] = ()
    binaries: tuple[Path, ...] = ()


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
    if request.selection and request.binaries:
        raise UsageError("--selection and --binary both say what the build has; give only one")
    workspace = common.open_workspace(listener, request.graphs)
    models = common.read_inputs(workspace.reporter, request.models, request.libraries)
    if request.binaries:
        from opdeps.commands import shipped  # It loads numpy.

        workspace = current.find(workspace, wants_selection=False).workspace
        family = runtime_choice.family_of(workspace, catalogue.for_inputs(models), request.binaries)
        runtime, workspace = runtime_choice.bind(workspace, family)
        builds = shipped.read(request.binaries, runtime, workspace, models)
    else:
        workspace, built_from = _with_selection(workspace, request.selection, models)
        of_inputs = catalogue.for_inputs([*models, built_from])
        runtime, workspace = runtime_choice.bind(workspace, of_inputs, built_from)
        builds = [built_from]
    for model in models if request.run else ():
        if model.kind not in runtime.runnable_kinds:
            raise OpdepsError(f"torch cannot run the {model.kind.value} {model.path}; drop --run")
    options = common.options_to_repeat(request.graphs, request.libraries)
    trial = TrialRun(request.run_inputs, request.libraries) if request.run else None
    whole = Verdict(True, [], [])
    for verdict in _verdicts(
        builds, lambda b: runtime.verify(workspace, b, models, options, trial)
    ):
        new_warnings = [each for each in verdict.warnings if each not in whole.warnings]
        for warning in first_few(new_warnings):
            workspace.reporter.warn(warning)
        on_verdict(verdict)
        passed = whole.passed and verdict.passed
        whole = Verdict(passed, whole.lines + verdict.lines, whole.warnings + new_warnings)
    return workspace.reporter.outcome(whole)


def _verdicts(
    builds: list[Input], judge: Callable[[Input], Iterator[Verdict]]
) -> Iterator[Verdict]:
    """If the ABIs of a package differ, each one's verdicts come under its name."""
    for build in builds:
        if builds[1:]:
            yield Verdict(True, [f"On {build.path}:"], [])
        yield from judge(build)


def _with_selection(
    workspace: Workspace, named: Path | Chosen | None, models: list[Input]
) -> tuple[Workspace, Input]:
    """The project's graph, and the selection that is named, committed, saved or else just made."""
    config, is_named = workspace.config, bool(named)
    named = named or next(iter(config.paths((config.settings.check.selection or "",))), None)
    file = named if isinstance(named, Path) else None
    workspace, chosen = current.find(workspace, file, wants_selection=not named)
    family = runtime_choice.family_of(workspace, catalogue.for_inputs(models))
    saved = workspace.default_selection.with_name(family.selection_name)
    if not (named or chosen or saved.exists()):
        raise UsageError(
            "say what the runtime was built from with --selection, or name it with --binary"
        )
    built_from = _read_selection(named or chosen or saved)
    if not is_named:
        what = "the settings' selection" if chosen else built_from.path
        workspace.reporter.note(f"checking against {what}", "--selection names another")
    return workspace, built_from


def explain(request: ExplainRequest, listener: Listener = SILENT) -> Outcome[Explanation]:
    """The cause of a crash in a selective build, the calls behind it, and the fix."""
    if not (family := catalogue.for_log(request.log)):
        line = "The log has no message that a selective build is known to cause."
        return Outcome(Explanation(False, [line]), ())
    file = request.selection if isinstance(request.selection, Path) else None
    workspace = common.open_workspace(listener, request.graphs)
    workspace = current.find(workspace, file, wants_selection=False).workspace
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
