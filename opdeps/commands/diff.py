"""`opdeps diff`: the operators and edges that were added and removed, each under its cause."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, estimating, runtime_choice
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core import changes, growth
from opdeps.core.diagnostics import SILENT, Listener, Outcome, warning
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.listing import Listing
from opdeps.core.selection_options import SelectionOptions
from opdeps.files import baseline, graph_store
from opdeps.reports import changes as changes_report
from opdeps.reports import estimates
from opdeps.reports.report import Report
from opdeps.runtimes import catalogue
from opdeps.runtimes.lite.models import torchscript
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import OpdepsError

_BINARY_SUFFIXES = (
    ".so",
    ".a",
    ".dylib",
    ".apk",
    ".aar",
    ".aab",
    ".ipa",
    ".app",
    ".framework",
    ".xcframework",
)


@dataclass(frozen=True)
class DiffRequest:
    """The arguments of `diff`."""

    old: Path
    new: Path
    graphs: GraphChoice = common.DEFAULT_GRAPHS
    summary: Path | None = None
    costs: Path | None = None


class Compared(NamedTuple):
    """If it `is_in_doubt`, more may differ than the `changes` show."""

    changes: changes.Changes
    report: Report
    is_in_doubt: bool


def diff(request: DiffRequest, listener: Listener = SILENT) -> Outcome[Compared]:
    """Compare two graphs, or any two of selections, lists, baselines and models."""
    workspace, paths = common.open_workspace(listener, request.graphs), (request.old, request.new)
    only_one = f"only one of {request.old} and {request.new}"
    others = [path for path in paths if not _is_graph(path)]
    is_in_doubt = False
    if others:
        sources = list(map(_read, others))
        inputs = [each for each in sources if isinstance(each, Input)]
        common.skip_instructions(workspace.reporter, inputs)
        family = catalogue.for_inputs(inputs)
        recorded = next((each.runtime for each in reversed(sources) if each.runtime), "")
        workspace = replace(workspace, recorded_runtime=recorded)
        runtime, workspace = runtime_choice.bind(workspace, family)
        graph, premises = workspace.open_graph(), workspace.config.premises_with()
        doubts = [*workspace.staleness(graph), *runtime_choice.unseen_version(runtime)]
        # The graphs only describe what files list, but they decide what a model stands for.
        is_in_doubt = bool(doubts) and any(each.is_model for each in inputs)
        workspace.reporter.admits(doubts, allow_incomplete=True)
        for source in inputs:
            runtime.resolve_names(graph, source)
        torchscript.narrow(inputs, graph, workspace.reporter)
        sides = [changes.Side(_listing(s, runtime, graph, premises), graph) for s in sources]
        if len(sides) == 1:
            raise OpdepsError(f"{only_one} is a graph; give two graphs or none")
    else:
        graphs = [_open_graph(workspace, path) for path in paths]
        if graphs[0].top.family != graphs[1].top.family:
            raise OpdepsError(f"{request.old} and {request.new} are for different runtimes")
        if graphs[0].top.is_runtimes_own != graphs[1].top.is_runtimes_own:
            raise OpdepsError(f"{only_one} is PyTorch's graph; give two of a kind")
        sides = list(map(changes.Side.of_graph, paths, graphs))
        runtime = catalogue.for_name(graphs[0].top.family) or catalogue.DEFAULT
    result, listings = changes.compare(*sides), [side.listing for side in sides]
    estimate = None
    if growth.can_differ(*listings):
        costs = estimating.estimator(runtime, workspace.config, request.costs)
        estimate = growth.between(costs, listings[0], listings[1], result)
    doubtful = [listing.path for listing in listings if listing.is_incomplete]
    remarks = [warning(f"{path} is incomplete, so more may differ") for path in doubtful]
    report = Report(
        "diff",
        changes_report.diff(result, with_edges=not others, growth=estimate),
        lambda: changes_report.data(result) | {"estimate": estimates.data(estimate)},
        sides[1].graph,
        remarks + changes_report.setting_notes(*listings),
    )
    common.append_summary(request.summary, report)
    return workspace.reporter.outcome(
        Compared(result, report, is_in_doubt or bool(doubtful)), report.remarks
    )


def _is_graph(path: Path) -> bool:
    is_file = graph_store.format_of(catalogue.GRAPHS.locate(path)) == graph_store.FORMAT
    return is_file or runtime_choice.is_runtime_name(path)


def _open_graph(workspace: Workspace, path: Path) -> OperatorGraph:
    workspace = replace(workspace, graphs=workspace.graphs._replace(own=path))
    return runtime_choice.bind(workspace).workspace.open_graph()


def _read(path: Path) -> Input | Listing:
    if graph_store.format_of(path) == baseline.FORMAT:
        if not (listing := baseline.read(path).listing(path)):
            raise OpdepsError(f"{path} records no selection; run `opdeps check --update` with one")
        return listing
    if path.suffix.lower() in _BINARY_SUFFIXES:
        raise OpdepsError(f"{path} is a binary; compare those with `opdeps size NEW --base OLD`")
    if path.is_dir():
        raise OpdepsError(f"there is no graph in {path}; run `opdeps analyze`, or name a file")
    return catalogue.input_reader().read(path)


def _listing(
    source: Input | Listing, runtime: Runtime, graph: OperatorGraph, premises: SelectionOptions
) -> Listing:
    """The operators in a file. A model stands for its selection."""
    if isinstance(source, Listing):
        return source
    if source.is_model:
        return runtime.listing_of(graph, source, premises)
    return Listing.read(source, graph)
