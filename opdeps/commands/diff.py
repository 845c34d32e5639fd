"""`opdeps diff`: the operators and edges that were added and removed, each under its cause."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import estimating, runtime_choice, summary_file
from opdeps.commands.chosen_runtime import ChosenRuntime
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core import changes, growth
from opdeps.core.changes import Side
from opdeps.core.diagnostics import SILENT, Listener, Outcome, warning
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile, selection_files
from opdeps.core.selection import Selection
from opdeps.files import baseline, instruction_names, json_files
from opdeps.reports import changes as changes_report
from opdeps.reports import estimates
from opdeps.reports.report import Report
from opdeps.runtimes import catalogue, reader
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
    estimate = None
    if growth.can_differ(old, new):
        costs = estimating.estimator(sides.runtime, workspace.config, request.costs)
        estimate = growth.between(costs, old, new, result)
    doubtful = [each.path for each in (old, new) if each.is_incomplete]
    remarks = [warning(f"{path} is incomplete, so more may differ") for path in doubtful]
    report = Report(
        "diff",
        changes_report.diff(result, with_edges=not files, growth=estimate),
        lambda: changes_report.data(result) | {"estimate": estimates.data(estimate)},
        sides.new.graph,
        remarks + changes_report.setting_notes(old, new),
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
    return _Sides(chosen.runtime, old, new, bool(chosen.doubts(graph)) and stored != files)


class _Baseline(SelectionFile):
    """The selection in a baseline."""


def _read(path: Path) -> Input:
    if json_files.format_of(path) == baseline.FORMAT:
        if not (recorded := baseline.read(path, catalogue.VOCABULARY).selection):
            raise OpdepsError(f"{path} records no selection; run `opdeps check --update` with one")
        return _Baseline(path, recorded=recorded)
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
