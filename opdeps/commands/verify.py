"""`opdeps verify`: whether each model runs on each build that has been made."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from opdeps.commands import current, runtime_choice
from opdeps.commands.chosen_runtime import ChosenRuntime
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace, read_inputs
from opdeps.core import verdict
from opdeps.core.diagnostics import SILENT, Diagnostic, Listener, Outcome, Reporter, Severity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.core.verdict import Answer, Finding, Verdict
from opdeps.reports import verdict as verdict_report
from opdeps.reports.report import JSON_VERSION
from opdeps.runtimes.runtime import TrialRun
from opdeps.support.errors import UsageError

_NAME_THE_VERSION = "name the version that the app ships with --runtime"


@dataclass(frozen=True)
class VerifyRequest:
    """The arguments of `verify`. `run_inputs` are the values of --input.

    With neither `selections` nor `binaries`, it is about the selection that the project has saved.
    """

    models: tuple[Path, ...]
    selections: tuple[Path | Selection, ...] = ()
    graphs: GraphChoice = DEFAULT_GRAPHS
    libraries: tuple[Path, ...] = ()
    run: bool = False
    run_inputs: tuple[str, ...] = ()
    binaries: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Verification:
    """The answer for all the models and builds: "pass", "fail" or "unknown". Only a pass is true.

    `lines` are what the command prints, and `data` what it prints as JSON.
    """

    answer: Answer
    lines: list[str]
    warnings: list[str]
    data: dict[str, Any]

    @property
    def passed(self) -> bool:
        return self.answer == Answer.PASS

    def __bool__(self) -> bool:
        return self.passed


class _Build(NamedTuple):
    """One build, with its runtime and graph."""

    chosen: ChosenRuntime
    graph: OperatorGraph
    selection: Selection


def verify(
    request: VerifyRequest,
    listener: Listener = SILENT,
    on_lines: Callable[[list[str]], None] = lambda lines: None,
) -> Outcome[Verification]:
    """`on_lines` is given the text of each verdict as it is reached, since a run may take long."""
    if request.run_inputs and not request.run:
        raise UsageError("--input is only for --run")
    current.require_one_kind_of_build(request.selections, request.binaries)
    workspace = Workspace.open(listener, request.graphs)
    reporter = workspace.reporter
    models = read_inputs(reporter, request.models, request.libraries)
    if request.binaries:
        builds = _builds_of_binaries(workspace, request.binaries, models)
    else:
        named = request.selections or (_saved_selection(workspace, models),)
        builds = [_build_of_selection(workspace, each, models) for each in named]
    flags = request.graphs.as_flags(request.libraries)
    trial = TrialRun(request.run_inputs, request.libraries) if request.run else None
    lines, verdicts = list[str](), list[dict[str, Any]]()
    for build in builds:
        heading = [f"On {build.selection.path}:"] if builds[1:] else []
        for model, each in _verdicts(build, models, trial):
            extend = verdict_report.extension(build.selection, model, flags)
            text, heading = [*heading, *verdict_report.lines(each, extend)], []
            on_lines(text)
            lines += text
            verdicts.append(verdict_report.data(each, extend))
    answer = verdict.worst(each["answer"] for each in verdicts)
    diagnostics = reporter.outcome(None).diagnostics
    warnings = [each.text for each in diagnostics if each.severity == Severity.WARNING]
    data = {"format": "opdeps-verify", "version": JSON_VERSION, "passed": answer == Answer.PASS}
    data |= {"answer": answer, "verdicts": verdicts, "warnings": warnings}
    return reporter.outcome(Verification(answer, lines, warnings, data))


def _saved_selection(workspace: Workspace, models: list[Input]) -> Path:
    """The committed selection, or else the one beside the graph. A new one was never built."""
    config = workspace.config
    if not (saved := config.near_path(config.settings.check.selection)):
        beside_graph = current.with_saved_graph(workspace)
        family = runtime_choice.by_inputs(models)
        family = family or runtime_choice.by_earlier_output(beside_graph, needs_selection=True)
        saved = beside_graph.selection_file(family)
        if not saved.exists():
            raise UsageError(
                f"there is no {saved}; say what the runtime was built from with --selection, or "
                "name it with --binary"
            )
    workspace.reporter.note(f"checking against {saved}", "--selection names another")
    return saved


def _build_of_selection(
    workspace: Workspace, given: Path | Selection, models: list[Input]
) -> _Build:
    file = current.read_selection(given)
    family = runtime_choice.by_inputs([*models, file])
    workspace = current.with_graph(runtime_choice.for_earlier_build(workspace, file), given)
    chosen = runtime_choice.choose(workspace, family)
    chosen.require_graph_of_sources()
    graph = chosen.open_graph()
    return _Build(chosen, graph, chosen.selection_in(file, graph))


def _builds_of_binaries(
    workspace: Workspace, binaries: tuple[Path, ...], models: list[Input]
) -> list[_Build]:
    from opdeps.commands import shipped  # It loads numpy.

    chosen, graph, selections = shipped.read(workspace, binaries, models)
    return [_Build(chosen, graph, each) for each in selections]


def _doubts(build: _Build) -> Iterator[Finding]:
    """What leaves the answer open for any model."""
    for each in build.chosen.doubts(build.graph):
        yield verdict.unknown(each.message, each.remedy)
    for problem in build.graph.blocking_problems():
        text = f"the graph is incomplete at {problem.location}: {problem.message}"
        yield verdict.unknown(text, "resolve what `opdeps analyze` reports")
    if build.selection.is_incomplete:
        text = f"{build.selection.path} was written from an incomplete analysis"
        yield verdict.unknown(text, "resolve what `opdeps analyze` reports, and build again")
    yield from (doubt for doubt in build.selection.doubts if not doubt.part)


def _verdicts(
    build: _Build, models: list[Input], trial: TrialRun | None
) -> Iterator[tuple[Input, Verdict]]:
    """One for each model and then, with a `trial`, one for each run."""
    runtime, doubts = build.chosen.runtime, list(_doubts(build))
    graphs = runtime.graphs_by_version(build.graph)
    reporter = _without_repeats(build.chosen.workspace.reporter)
    runtime.resolve_names(next(iter(graphs.values())), models, reporter)
    for model in models:
        by_version = {
            name: runtime.verify(each, build.selection, model, Reporter() if number else reporter)
            for number, (name, each) in enumerate(graphs.items())
        }
        found = _for_all_versions(by_version)
        yield model, replace(found, findings=verdict.in_order((*found.findings, *doubts)))
    if trial:
        for model in models:
            yield model, runtime.verify_by_running(build.graph, build.selection, model, trial)


def _for_all_versions(by_version: dict[str, Verdict]) -> Verdict:
    """The newest version's verdict if they all agree, and otherwise an unknown."""
    newest = next(iter(by_version.values()))
    if all(each.answer == newest.answer for each in by_version.values()):
        return newest
    findings = (
        replace(
            verdict.unknown(f"if the build is of {name}: {finding.text}", _NAME_THE_VERSION),
            part=finding.part,
        )
        for name, each in by_version.items()
        for finding in each.findings
    )
    return replace(newest, findings=tuple(findings))


def _without_repeats(reporter: Reporter) -> Reporter:
    """Much that is said about a graph is the same for each model."""

    def pass_on(diagnostic: Diagnostic) -> None:
        if diagnostic not in reporter.outcome(None).diagnostics:
            reporter.report(diagnostic)

    return Reporter(Listener(pass_on))
