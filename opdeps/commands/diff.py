"""`opdeps diff`: the operators and edges that were added and removed, each under its cause."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import estimating, runtime_choice, summary_file
from opdeps.commands.chosen_runtime import ChosenRuntime
from opdeps.commands.model_recording import ModelRecorder
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core import by_model, changes, growth
from opdeps.core.changes import Side
from opdeps.core.diagnostics import SILENT, Listener, Outcome, warning
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile, selection_files
from opdeps.core.model_records import ModelRecords
from opdeps.core.selection import Selection
from opdeps.files import baseline, instruction_names, json_files
from opdeps.reports import changes as changes_report
from opdeps.reports import comparison, estimates, models
from opdeps.reports.report import Report
from opdeps.runtimes import catalogue, input_freshness, reader
from opdeps.runtimes.component import Request
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import OpdepsError

_BINARY_SUFFIXES = (
    *(".so", ".a", ".dylib", ".apk", ".aar", ".aab"),
    *(".ipa", ".app", ".framework", ".xcframework"),
)


@dataclass(frozen=True)
class DiffRequest:
    """The arguments of `diff`."""

    old: Path
    new: Path
    graphs: GraphChoice = DEFAULT_GRAPHS
    summary: Path | None = None
    costs: Path | None = None


class Compared(NamedTuple):
    """If it `is_in_doubt`, more may differ than the `changes` show."""

    changes: changes.Changes
    report: Report
    is_in_doubt: bool


class _Sides(NamedTuple):
    runtime: Runtime
    old: Side
    new: Side
    is_in_doubt: bool = False
    old_models: ModelRecords | None = None
    new_models: ModelRecords | None = None


def diff(request: DiffRequest, listener: Listener = SILENT) -> Outcome[Compared]:
    """Compare two graphs, or any two of selections, lists, baselines and models."""
    workspace, paths = Workspace.open(listener, request.graphs), (request.old, request.new)
    files = [_read(path) for path in paths if not runtime_choice.is_graph(path)]
    if len(files) == 1:
        raise OpdepsError(
            f"only one of {paths[0]} and {paths[1]} is a graph; give two graphs or none"
        )
    sides = _of_files(workspace, files) if files else _of_graphs(workspace, *paths)
    result, old, new = (
        changes.compare(sides.old, sides.new),
        sides.old.selection,
        sides.new.selection,
    )
    estimate = costs = None
    if growth.can_differ(old, new):
        costs = estimating.estimator(sides.runtime, workspace.config, request.costs)
        estimate = growth.between(costs, old, new, result)
    divided = by_model.divide(
        by_model.Version(old, sides.old_models),
        by_model.Version(new, sides.new_models),
        by_model.Share(result, estimate),
        sides.new.graph,
        costs,
    )
    doubtful = [each.path for each in (old, new) if each.is_incomplete]
    remarks = [warning(f"{path} is incomplete, so more may differ") for path in doubtful]
    report = Report(
        "diff",
        comparison.diff(result, estimate, divided, with_edges=not files),
        lambda: (
            changes_report.data(result)
            | {"estimate": estimates.data(estimate), "models": models.data(divided)}
        ),
        sides.new.graph,
        remarks + changes_report.setting_notes(old, new),
        subject=request.new if request.new.is_file() else None,
    )
    summary_file.append(request.summary, report)
    compared = Compared(result, report, sides.is_in_doubt or bool(doubtful))
    return workspace.reporter.outcome(compared, report.remarks)


def _of_graphs(workspace: Workspace, old: Path, new: Path) -> _Sides:
    chosen = [runtime_choice.choose(workspace.with_graph(path)) for path in (old, new)]
    first, second = (each.open_graph() for each in chosen)
    if first.top.family != second.top.family:
        raise OpdepsError(f"{old} and {new} are for different runtimes")
    if first.top.is_runtimes_own != second.top.is_runtimes_own:
        raise OpdepsError(f"only one of {old} and {new} is PyTorch's graph; give two of a kind")
    return _Sides(chosen[0].runtime, Side.of_graph(old, first), Side.of_graph(new, second))


def _of_files(workspace: Workspace, files: list[Input]) -> _Sides:
    stored = list(selection_files(files))
    for each in stored:
        workspace.reporter.report(*instruction_names.remove_from(each))
        workspace = workspace.with_record_of(each)
    # A baseline may be from before the project changed its runtime.
    family = runtime_choice.by_inputs(each for each in files if not isinstance(each, _Baseline))
    chosen = runtime_choice.choose(workspace, family)
    graph = chosen.open_graph_with_warnings()
    chosen.runtime.resolve_names(graph, files, workspace.reporter)
    old, new = (Side(_selection(each, chosen, graph), graph) for each in files)
    # The graphs only describe what files list, but they decide what a model stands for.
    is_in_doubt = bool(chosen.doubts(graph)) and stored != files
    records = (_models_of(each, chosen, graph) for each in files)
    return _Sides(chosen.runtime, old, new, is_in_doubt, *records)


@dataclass
class _Baseline(SelectionFile):
    """The selection in a baseline, with the models that it records."""

    models: ModelRecords | None = None


def _models_of(source: Input, chosen: ChosenRuntime, graph: OperatorGraph) -> ModelRecords | None:
    """Those of a selection are only known while its inputs are as they were."""
    if isinstance(source, _Baseline):
        return source.models
    options = chosen.workspace.options()
    if not isinstance(source, SelectionFile):
        return ModelRecorder(chosen.runtime, graph, options, [source]).records()
    saved = source.recorded
    if input_freshness.changes(saved.inputs):
        return None
    return ModelRecorder(
        chosen.runtime, graph, saved.options or options, None, saved.inputs
    ).records()


def _read(path: Path) -> Input:
    if json_files.format_of(path) == baseline.FORMAT:
        stored = baseline.read(path, catalogue.VOCABULARY)
        if not stored.selection:
            raise OpdepsError(f"{path} records no selection; run `opdeps check --update` with one")
        return _Baseline(path, recorded=stored.selection, models=stored.models)
    if path.suffix.lower() in _BINARY_SUFFIXES:
        raise OpdepsError(f"{path} is a binary; compare those with `opdeps size NEW --base OLD`")
    if path.is_dir():
        raise OpdepsError(f"there is no graph in {path}; run `opdeps analyze`, or name a file")
    return reader.read(path)


def _selection(source: Input, chosen: ChosenRuntime, graph: OperatorGraph) -> Selection:
    """A model stands for its selection."""
    if isinstance(source, SelectionFile):
        return chosen.selection_in(source, graph)
    request = Request(
        [source], chosen.workspace.options(), is_incomplete=bool(graph.blocking_problems())
    )
    return replace(chosen.runtime.needs(graph, request), path=source.path)
