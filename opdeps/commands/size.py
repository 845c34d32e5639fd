"""`opdeps size`: where the bytes of a binary go."""

from dataclasses import dataclass
from pathlib import Path

from opdeps.binary.size import measure, tables
from opdeps.commands import current, summary_file
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core.diagnostics import SILENT, Listener, Outcome
from opdeps.reports import sizes
from opdeps.reports.report import Report
from opdeps.runtimes import reader
from opdeps.support.errors import OpdepsError, UsageError


@dataclass(frozen=True)
class SizeRequest:
    """The arguments of `size`. `tables` are the values of --by."""

    binary: Path
    base: Path | None = None
    tables: tuple[str, ...] = ()
    top: int = 15
    abi: str | None = None
    selection: Path | None = None
    graphs: GraphChoice = DEFAULT_GRAPHS
    summary: Path | None = None
    symbols: tuple[Path, ...] = ()


def size(request: SizeRequest, listener: Listener = SILENT) -> Outcome[Report]:
    kinds, abi = tuple(dict.fromkeys(request.tables or tables.KINDS)), request.abi
    if unknown := [kind for kind in kinds if kind not in tables.KINDS]:
        raise UsageError(f"there is no table {unknown[0]!r}; use {', '.join(tables.KINDS)}", "--by")
    workspace = Workspace.open(listener, request.graphs)
    named = reader.read_selection(request.selection) if request.selection else None
    chosen, saved = current.runtime_and_selection(workspace, named, [request.binary])
    graph = chosen.open_graph_with_warnings()
    selection = chosen.selection_in(saved, graph) if saved else None

    def measured(file: Path) -> list[measure.Measured]:
        by_operator = tables.OPERATOR in kinds or tables.CAUSE in kinds
        results = measure.measure(
            file, graph, selection, abi=abi, by_operator=by_operator, symbols=request.symbols
        )
        if results:
            return results
        raise OpdepsError(f"{file} has no code for {abi}; leave --abi out to see its ABIs")

    new, old = measured(request.binary), measured(request.base) if request.base else None
    both = [*new, *(old or ())]
    measure.require_symbols_used(both, request.symbols)
    remarks = [remark for each in new for remark in sizes.diagnostics(each, graph, selection)]
    if request.symbols:
        remarks += sizes.still_stripped(both)
    entries, is_diff = sizes.entries(new, old, kinds, request.top), bool(request.base)
    report = Report(
        "size",
        sizes.blocks(entries, is_diff=is_diff),
        lambda: sizes.data(entries, is_diff=is_diff),
        graph,
        remarks,
    )
    summary_file.append(request.summary, report)
    return workspace.reporter.outcome(report, report.remarks)
