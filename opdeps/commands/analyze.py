"""`opdeps analyze`: the operator graph of C++ sources, and the selection that they need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import chosen_runtime, estimating, runtime_choice, selecting
from opdeps.commands.cache import DEFAULT_CACHE, CacheChoice
from opdeps.commands.planning import DEFAULT_PARSING, ParseOptions, Project
from opdeps.commands.selecting import Selected
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core.diagnostics import SILENT, Listener, Outcome, Reporter, error
from opdeps.core.graph.operator_graph import OperatorGraph, UserGraph
from opdeps.core.inputs import Input
from opdeps.core.selection_options import NO_OPTIONS, SelectionOptions
from opdeps.cxx import analysis, freshness
from opdeps.cxx.parsing import cache_eviction
from opdeps.cxx.parsing.runner import Limits
from opdeps.cxx.project.plan import Plan
from opdeps.files import graph_store, overwriting
from opdeps.files.config import Settings
from opdeps.files.file_names import OP_DEPS_FILE, WITHDRAWN_SUFFIX
from opdeps.reports import export, problems
from opdeps.runtimes.component import Request
from opdeps.runtimes.input_freshness import fingerprint_of
from opdeps.runtimes.runtime import Runtime
from opdeps.support import atomic, format_versions, machine, signals
from opdeps.support.errors import OpdepsError


@dataclass(frozen=True)
class AnalyzeRequest:
    """The arguments of `analyze`. `options` has --assume, --with and --dtypes as typed."""

    paths: tuple[Path, ...] = ()
    output: Path | None = None
    parsing: ParseOptions = DEFAULT_PARSING
    config_file: Path | None = None
    graphs: GraphChoice = DEFAULT_GRAPHS
    models: tuple[Path, ...] = ()
    roots: tuple[str, ...] = ()
    libraries: tuple[Path, ...] = ()
    options: SelectionOptions = NO_OPTIONS
    allow_incomplete: bool = False
    jobs: int | None = None
    unit_timeout: int | None = None
    cache: CacheChoice = DEFAULT_CACHE
    is_quiet: bool = True  # So no estimate is wanted.


class Analysed(NamedTuple):
    """What `analyze` wrote into `output`. `selected` is None if an error stopped the selection."""

    runtime: Runtime
    graph: OperatorGraph
    selected: Selected | None
    output: Path
    cached_units: int
    selection_files: selecting.Output
    estimate: Sequence[str]  # Lines about the build's size, if there are models.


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
    plan: Plan
    analysis: analysis.Analysis
    graph: OperatorGraph
    inputs: list[Input]
    options: SelectionOptions

    def select(self, reporter: Reporter, *, allow_incomplete: bool = False) -> Selected | None:
        """None if there are errors, which have been reported."""
        if self.graph.blocking_problems() and not allow_incomplete:
            return None
        request = Request(self.inputs, self.options, allow_incomplete)
        doubts = chosen_runtime.unseen_version(self.runtime)
        return selecting.make(self.runtime, self.graph, request, doubts, reporter)


def analyze(request: AnalyzeRequest, listener: Listener = SILENT) -> Outcome[Analysed]:
    """Write the graph, even an incomplete one, and the selection if there is one."""
    project, workspace = _open(request, listener)
    reporter, output = workspace.reporter, request.output or project.config.output_folder()
    atomic.require_writable(output)
    overwriting.require_replaceable_by_graph(output / graph_store.FILE_NAME)
    overwriting.require_replaceable_by(output / OP_DEPS_FILE, format_versions.OP_DEPS)
    sources = build_graph(project, workspace, request)
    form = sources.runtime.default_format
    selecting.require_replaceable(output / form.file_name, form)
    fingerprint = fingerprint_of(sources.inputs)
    try:
        selected = sources.select(reporter, allow_incomplete=request.allow_incomplete)
    except OpdepsError:
        _write(project, sources, None, output, reporter)  # The roots are at fault, not the graph.
        raise
    selected, estimate = selected and selected.made_from(fingerprint), []
    files = _write(project, sources, selected, output, reporter)
    if selected and not request.is_quiet:
        estimates = estimating.Estimates(selected, project.config)
        reporter.report(*() if project.checkout_of else estimates.version_notes())
        estimate = estimates.size_lines() if sources.inputs else []
    cached_units = sources.analysis.cached_units
    return reporter.outcome(
        Analysed(sources.runtime, sources.graph, selected, output, cached_units, files, estimate)
    )


def analyze_shard(
    request: AnalyzeRequest, shard: tuple[int, int], listener: Listener = SILENT
) -> Outcome[Shard]:
    """Parse the Kth of N shares of the units into the cache, and write nothing else."""
    project, workspace = _open(request, listener)
    with request.cache.usable(project.config, workspace.reporter) as cache:
        _, plan = project.plan(workspace, cache, request.parsing)
        limits = _limits(request, project.config.settings, cache)
        units = analysis.fill_cache(plan, shard, limits, listener.on_progress)
    cached_units = sum(unit.cached for unit in units)
    return workspace.reporter.outcome(Shard(len(units), cached_units, len(plan.commands), cache))


def _open(request: AnalyzeRequest, listener: Listener) -> tuple[Project, Workspace]:
    project, reporter = Project.at(request.paths, request.config_file), Reporter(listener)
    reporter.report(*project.config.warnings())
    return project, Workspace(project.config, reporter, request.graphs, is_being_analysed=True)


def build_graph(project: Project, workspace: Workspace, request: AnalyzeRequest) -> SourceGraph:
    """Parse and link the sources, and report what could not be resolved."""
    config, reporter, options = (
        project.config,
        workspace.reporter,
        workspace.options(request.options),
    )
    inputs = workspace.read_wanted(request.models, request.libraries, request.roots)
    cache_limit, chosen, beneath = request.cache.limit(config), None, None
    with request.cache.usable(config, reporter) as cache:
        runtime, plan = project.plan(
            workspace, cache, request.parsing, runtime_choice.by_inputs(inputs)
        )
        if not project.checkout_of:
            chosen = runtime_choice.choose(workspace, runtime, plan.torch_version)
            runtime, plan.named_runtime = chosen.runtime, chosen.named_as
            # A bad graph that the user names is better reported before the parsing.
            if runtime.sources.needs_graph_to_link or isinstance(chosen.own_graph, Path):
                beneath = chosen.runtime_graph()
        linker = runtime.sources.linker(plan, config.settings, beneath)
        limits = _limits(request, config.settings, cache)
        result = analysis.run(plan, limits, reporter.listener.on_progress, linker)
        if result.has_grown_cache:
            cache_eviction.trim(cache, cache_limit)
    for note in result.notes:
        reporter.note(note)
    reporter.report(*result.remarks)
    for stale in result.stale_settings:
        reporter.warn(f"{config.file}: {stale}")
    if chosen:
        file = (request.output or config.output_folder()) / graph_store.FILE_NAME
        graph = chosen.laid_under(UserGraph(result.graph, file, sorted(result.files)))
        if graph.top is not result.graph:
            result = replace(result, graph=graph.top, encoded=graph_store.encode(graph.top))
    else:
        graph = OperatorGraph(result.graph, runtime.graph_rules)
    reporter.report(*problems.diagnostics(result.graph))
    if chosen and not graph.runtime.complete:
        reporter.report(
            error(f"the graph given for {runtime.title} is itself incomplete", "analyse it again")
        )
    return SourceGraph(runtime, plan, result, graph, inputs, options)


def _limits(request: AnalyzeRequest, settings: Settings, cache: Path) -> Limits:
    jobs = request.jobs or settings.jobs or machine.default_jobs()
    return Limits(jobs, request.unit_timeout or settings.unit_timeout, cache)


def _write(
    project: Project,
    sources: SourceGraph,
    selected: Selected | None,
    output: Path,
    reporter: Reporter,
) -> selecting.Output:
    """Write all the files or none, so that a selection always belongs to the graph beside it."""
    form = sources.runtime.default_format
    selection = output / form.file_name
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
    written = (
        selecting.output_of(selected, selection, form) if selected else selecting.Output({}, [])
    )
    with signals.held():
        atomic.write_all(files | written.files)
        for outdated in () if selected else (selection, *form.companion_paths(selection)):
            if outdated == selection or overwriting.is_our_selection(outdated):
                _withdraw(outdated, reporter)
    return written


def _withdraw(selection: Path, reporter: Reporter) -> None:
    """Move an earlier run's selection aside, so that no build takes it for this run's."""
    withdrawn = selection.with_name(selection.name + WITHDRAWN_SUFFIX)
    try:
        selection.replace(withdrawn)
    except FileNotFoundError:
        return
    except OSError as failure:
        raise OpdepsError(f"cannot move the outdated {selection}: {failure.strerror}") from failure
    reporter.note(f"moved the earlier selection to {withdrawn}")
