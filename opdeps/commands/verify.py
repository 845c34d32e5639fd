"""`opdeps verify`: whether each model runs on each build that has been made."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from opdeps.commands import common, current, runtime_choice
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core import verdict
from opdeps.core.diagnostics import SILENT, Diagnostic, Listener, Outcome, Reporter, Severity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.verdict import Answer, Finding, Verdict
from opdeps.reports import verdict as verdict_report
from opdeps.reports.report import JSON_VERSION
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Chosen, Runtime, TrialRun
from opdeps.support import versions
from opdeps.support.errors import OpdepsError, UsageError

_NAME_THE_VERSION = "name the version that the app ships with --runtime"


@dataclass(frozen=True)
class VerifyRequest:
    """The arguments of `verify`. `run_inputs` are the values of --input.

    With neither `selections` nor `binaries`, it is about the selection that the project has saved.
    """

    models: tuple[Path, ...]
    selections: tuple[Path | Chosen, ...] = ()
    graphs: GraphChoice = common.DEFAULT_GRAPHS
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
    """One build, with its graphs. Its `doubts` hold for any model."""

    runtime: Runtime
    workspace: Workspace
    graph: OperatorGraph
    built_from: Input
    doubts: tuple[Finding, ...]


def verify(
    request: VerifyRequest,
    listener: Listener = SILENT,
    on_lines: Callable[[list[str]], None] = lambda lines: None,
) -> Outcome[Verification]:
    """`on_lines` is given the text of each verdict as it is reached, since a run may take long."""
    if request.run_inputs and not request.run:
        raise UsageError("--input is only for --run")
    if request.selections and request.binaries:
        raise UsageError("--selection and --binary both say what the build has; give only one")
    workspace = common.open_workspace(listener, request.graphs)
    reporter = workspace.reporter
    models = common.read_inputs(reporter, request.models, request.libraries)
    if request.binaries:
        builds = _builds_of_binaries(workspace, request.binaries, models)
    else:
        named = request.selections or (_saved_selection(workspace, models),)
        builds = [_build_of_selection(workspace, each, models) for each in named]
    options = common.options_to_repeat(request.graphs, request.libraries)
    trial = TrialRun(request.run_inputs, request.libraries) if request.run else None
    lines, verdicts = list[str](), list[dict[str, Any]]()
    for build in builds:
        heading = [f"On {build.built_from.path}:"] if builds[1:] else []
        for model, each in _verdicts(build, models, trial):
            extend = verdict_report.extension(build.built_from, model, options)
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
    saved = next(iter(config.paths((config.settings.check.selection or "",))), None)
    if not saved:
        beside_graph = current.with_saved_graph(workspace)
        family = catalogue.for_inputs(models) or runtime_choice.family_of_saved_selection(
            beside_graph
        )
        saved = beside_graph.default_selection.with_name(family.selection_name)
        if not saved.exists():
            raise UsageError(
                f"there is no {saved}; say what the runtime was built from with --selection, or "
                "name it with --binary"
            )
    workspace.reporter.note(f"checking against {saved}", "--selection names another")
    return saved


def _build_of_selection(
    workspace: Workspace, selection: Path | Chosen, models: list[Input]
) -> _Build:
    built_from = common.read_selection(selection)
    family = catalogue.for_inputs([*models, built_from])
    if "-" in built_from.runtime and runtime_choice.is_version_setting(workspace.config):
        # The setting is about the project as it is now, and the build may be older.
        settings = msgspec.structs.replace(workspace.config.settings, runtime=None)
        workspace = replace(
            workspace, config=msgspec.structs.replace(workspace.config, settings=settings)
        )
    file = selection if isinstance(selection, Path) else None
    workspace = current.find(workspace, file, wants_selection=False).workspace
    runtime, workspace = runtime_choice.bind(workspace, family, built_from)
    workspace.require_graph_of_sources()
    graph = workspace.open_graph()
    doubts = list(_doubts_about_graphs(runtime, workspace, graph))
    if built_from.is_incomplete:
        text = f"{built_from.path} was written from an incomplete analysis"
        doubts.append(
            verdict.unknown(text, "resolve what `opdeps analyze` reports, and build again")
        )
    return _Build(runtime, workspace, graph, built_from, tuple(doubts))


def _builds_of_binaries(
    workspace: Workspace, binaries: tuple[Path, ...], models: list[Input]
) -> list[_Build]:
    from opdeps.commands import shipped  # It loads numpy.

    workspace = current.find(workspace, wants_selection=False).workspace
    family = runtime_choice.family_of(workspace, catalogue.for_inputs(models), binaries)
    runtime, workspace = runtime_choice.bind(workspace, family)
    graph = workspace.open_graph()
    doubts = tuple(_doubts_about_graphs(runtime, workspace, graph))
    return [
        _Build(runtime, workspace, graph, each.built_from, doubts + each.doubts)
        for each in shipped.read(binaries, runtime, workspace, models)
    ]


def _doubts_about_graphs(
    runtime: Runtime, workspace: Workspace, graph: OperatorGraph
) -> Iterator[Finding]:
    for each in (*runtime_choice.unseen_version(runtime), *workspace.staleness(graph)):
        yield verdict.unknown(each.message, each.remedy)
    for problem in graph.blocking_problems():
        text = f"the graph is incomplete at {problem.location}: {problem.message}"
        yield verdict.unknown(text, "resolve what `opdeps analyze` reports")


def _verdicts(
    build: _Build, models: list[Input], trial: TrialRun | None
) -> Iterator[tuple[Input, Verdict]]:
    """One for each model and then, with a `trial`, one for each run."""
    runtime, graph, built_from = build.runtime, build.graph, build.built_from
    for model in models if trial else ():
        if model.kind not in runtime.runnable_kinds:
            raise OpdepsError(f"torch cannot run the {model.kind.value} {model.path}; drop --run")
    graphs = _graphs_by_version(build)
    reporter = _without_repeats(build.workspace.reporter)
    for model in models:
        runtime.resolve_names(graph, model)
        by_version = {
            name: runtime.verify(each, built_from, model, Reporter() if number else reporter)
            for number, (name, each) in enumerate(graphs.items())
        }
        found = _for_all_versions(by_version)
        yield model, replace(found, findings=verdict.in_order((*found.findings, *build.doubts)))
    for model in models:
        if trial:
            yield model, runtime.verify_by_running(graph, built_from, model, trial)


def _graphs_by_version(build: _Build) -> dict[str, OperatorGraph]:
    """If the build's version is not known, it may be any of the bundled ones."""
    graph, bundled = build.graph, build.workspace.bundled
    if build.runtime.version != versions.ANY:
        return {graph.runtime_name: graph}
    symbols = graph.top.callees() if graph.beneath else ()
    return {
        each.name: graph.over(bundled.runtime_graph(each.graph_file, symbols))
        for each in build.runtime.distinct_versions()
    }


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
