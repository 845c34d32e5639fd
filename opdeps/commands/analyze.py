"""`opdeps analyze`: the operator graph of C++ sources, and the selection that they need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, estimating, overwriting, runtime_choice, select
from opdeps.commands.cache import DEFAULT_CACHE, CacheChoice
from opdeps.commands.planning import DEFAULT_PARSING, ParseOptions, Project
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core.diagnostics import SILENT, Diagnostic, Listener, Outcome, Reporter, Severity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection_options import NONE, SelectionOptions
from opdeps.cxx import analysis, freshness
from opdeps.cxx.parsing import cache_eviction
from opdeps.cxx.parsing.runner import Limits
from opdeps.cxx.project.plan import Plan
from opdeps.files import graph_store
from opdeps.files.config import Settings
from opdeps.files.file_names import OP_DEPS_FILE, WITHDRAWN_SUFFIX
from opdeps.reports import export, problems
from opdeps.runtimes import catalogue
from opdeps.runtimes.input_freshness import fingerprint_of
from opdeps.runtimes.runtime import Chosen, Runtime, Wanted
from opdeps.support import atomic, format_versions, machine, signals
from opdeps.support.errors import OpdepsError


@dataclass(frozen=True)
class AnalyzeRequest:
    """The arguments of `analyze`. `premises` has --assume, --with and --dtypes as typed."""

    paths: tuple[Path, ...] = ()
    output: Path | None = None
    parsing: ParseOptions = DEFAULT_PARSING
    config_file: Path | None = None
    torch_graph: Path | None = None
    models: tuple[Path, ...] = ()
    roots: tuple[str, ...] = ()
    libraries: tuple[Path, ...] = ()
    premises: SelectionOptions = NONE
    allow_incomplete: bool = False
    jobs: int | None = None
    unit_timeout: int | None = None
    cache: CacheChoice = DEFAULT_CACHE
    runtime: Path | None = None
    recorded_runtime: str = ""  # As in `Workspace`.
    wants_estimate: bool = False


class Analysed(NamedTuple):
    """What `analyze` wrote into `output`. `chosen` is None if an error stopped the selection."""

    graph: OperatorGraph
    chosen: Chosen | None
    output: Path
    cached_units: int
    has_models: bool
    runtime_title: str
    selection_files: tuple[Path, ...] = ()
    settings: tuple[str, ...] = ()  # How to give the selection to the build.
    estimate: Sequence[str] = ()  # Lines about the build's size, if there are models.


class Shard(NamedTuple):
    """How many of all the units one shard has parsed into the cache, or found there."""

    units: int
    cached_units: int
    all_units: int
    cache_folder: Path


@dataclass(frozen=True)
class SourceGraph:
    """The graph of a project's sources before anything is written, and what to select from it."""

    runtime: Runtime
    workspace: Workspace
    plan: Plan
    analysis: analysis.Analysis
    graph: OperatorGraph
    inputs: list[Input]
    premises: SelectionOptions

    def select(self, *, allow_incomplete: bool = False) -> Chosen | None:
        """None if there are errors, which have been reported."""
        if self.graph.blocking_problems() and not allow_incomplete:
            return None
        wanted = Wanted(self.inputs, self.premises, allow_incomplete)
        return select.choose_despite([], self.runtime, self.graph, wanted, self.workspace.reporter)


def analyze(request: AnalyzeRequest, listener: Listener = SILENT) -> Outcome[Analysed]:
    """Write the graph, even an incomplete one, and the selection if there is one."""
    reporter = Reporter(listener)
    project = Project.at(request.paths, request.config_file)
    reporter.report(*project.config.warnings())
    output = request.output or project.config.output_folder()
    atomic.require_writable(output)
    overwriting.require_replaceable_by_graph(output / graph_store.FILE_NAME)
    overwriting.require_replaceable_by(output / OP_DEPS_FILE, format_versions.OP_DEPS)
    sources = build_graph(project, request, reporter)
    form = sources.runtime.formats[sources.runtime.default_format]
    select.require_replaceable(output / form.file_name, form)
    fingerprint = fingerprint_of(sources.inputs)
    try:
        chosen = sources.select(allow_incomplete=request.allow_incomplete)
    except OpdepsError:
        _write(project, sources, None, output)  # The roots are at fault, and the graph is good.
        raise
    chosen = chosen and chosen.made_from(fingerprint)
    files, settings = _write(project, sources, chosen, output)
    if chosen and request.wants_estimate and not project.checkout_of:
        reporter.report(*estimating.version_notes(chosen, project.config))
    cached_units, has_models = sources.analysis.cached_units, bool(sources.inputs)
    is_estimated = request.wants_estimate and has_models
    estimate = estimating.size_lines(chosen, project.config) if chosen and is_estimated else []
    return reporter.outcome(
        Analysed(
            sources.graph,
            chosen,
            output,
            cached_units,
            has_models,
            sources.runtime.title,
            (*files,),
            (*settings,),
            estimate,
        )
    )


def analyze_shard(
    request: AnalyzeRequest, shard: tuple[int, int], listener: Listener = SILENT
) -> Outcome[Shard]:
    """Parse the Kth of N shares of the units into the cache, and write nothing else."""
    reporter = Reporter(listener)
    project = Project.at(request.paths, request.config_file)
    reporter.report(*project.config.warnings())
    with request.cache.usable(project.config, reporter) as cache:
        _, plan = project.plan_for_its_runtime(
            _workspace(project, request, reporter), cache, request.parsing
        )
        limits = _limits(request, project.config.settings, cache)
        units = analysis.fill_cache(plan, shard, limits, listener.on_progress)
    cached_units = sum(unit.cached for unit in units)
    return reporter.outcome(Shard(len(units), cached_units, len(plan.commands), cache))


def build_graph(project: Project, request: AnalyzeRequest, reporter: Reporter) -> SourceGraph:
    """Parse and link the sources, and report what could not be resolved."""
    config = project.config
    premises = config.premises_with(request.premises)
    inputs = common.read_wanted(reporter, config, request.models, request.libraries, request.roots)
    cache_limit, workspace = request.cache.limit(config), _workspace(project, request, reporter)
    with request.cache.usable(config, reporter) as cache:
        family = catalogue.for_inputs(inputs)
        runtime, plan = project.plan_for_its_runtime(workspace, cache, request.parsing, family)
        if not project.checkout_of:
            runtime, workspace = runtime_choice.bind(workspace, runtime, version=plan.torch_version)
            plan.named_runtime = workspace.named_runtime
            if named := workspace.named_runtime_graph:  # A bad one is better reported at once.
                catalogue.GRAPHS.require_runtime_graph(named)
        limits = _limits(request, config.settings, cache)
        linker = runtime.linker(plan, workspace)
        result = analysis.run(plan, limits, reporter.listener.on_progress, linker)
        if result.has_grown_cache:
            cache_eviction.trim(cache, cache_limit)
    for note in result.notes:
        reporter.note(note)
    reporter.report(*result.remarks)
    for stale in result.stale_settings:
        reporter.warn(f"{config.file}: {stale}")
    beneath = None
    if not project.checkout_of:
        beneath = workspace.runtime_graph(result.graph.callees())
    reporter.report(*problems.diagnostics(result.graph))
    if beneath and not beneath.complete:
        message = f"the graph given for {runtime.title} is itself incomplete"
        reporter.report(Diagnostic(Severity.ERROR, message, remedy="analyse it again"))
    graph_file = (request.output or config.output_folder()) / graph_store.FILE_NAME
    graph = OperatorGraph(result.graph, beneath, source_files=result.files, saved_as=graph_file)
    workspace = replace(workspace, graphs=GraphChoice(graph))
    return SourceGraph(runtime, workspace, plan, result, graph, inputs, premises)


def _workspace(project: Project, request: AnalyzeRequest, reporter: Reporter) -> Workspace:
    graphs = GraphChoice(None, request.torch_graph, request.runtime)
    workspace = Workspace(project.config, catalogue.GRAPHS, reporter, graphs)
    return replace(workspace, is_being_analysed=True, recorded_runtime=request.recorded_runtime)


def _limits(request: AnalyzeRequest, settings: Settings, cache: Path) -> Limits:
    jobs = request.jobs or settings.jobs or machine.default_jobs()
    return Limits(jobs, request.unit_timeout or settings.unit_timeout, cache)


def _write(
    project: Project, sources: SourceGraph, chosen: Chosen | None, output: Path
) -> tuple[list[Path], list[str]]:
    """Write all the files or none, so that a selection always belongs to the graph beside it.

    Return the selection's files, and how to give them to the build.
    """
    selection = output / sources.runtime.selection_name
    result, graph_file = sources.analysis, output / graph_store.FILE_NAME
    files = {
        graph_file: result.encoded,
        output / OP_DEPS_FILE: export.op_deps(sources.graph).encode(),
    }
    if not project.checkout_of:
        plan = sources.plan
        setup = freshness.Setup(
            plan.flag_files, project.root, project.config, result.absent, plan.database_starts
        )
        files |= freshness.recorded(graph_file, result.encoded, result.files, project.paths, setup)
    selection_files, settings = select.files_of(chosen, selection) if chosen else ({}, [])
    with signals.held():
        atomic.write_all(files | selection_files)
        form = sources.runtime.formats[sources.runtime.default_format]
        for outdated in () if chosen else (selection, *form.companion_paths(selection)):
            if outdated == selection or overwriting.is_our_selection(outdated):
                _withdraw(outdated, sources.workspace.reporter)
    return sorted(selection_files, key=lambda file: file != selection), settings


def _withdraw(selection: Path, reporter: Reporter) -> None:
    """Move an earlier run's selection aside, so that no build takes it for this run's."""
    withdrawn = selection.with_name(selection.name + WITHDRAWN_SUFFIX)
    try:
        selection.replace(withdrawn)
    except FileNotFoundError:
        return
    except OSError as error:
        raise OpdepsError(f"cannot move the outdated {selection}: {error.strerror}") from error
    reporter.note(f"moved the earlier selection to {withdrawn}")
