"""`opdeps size`: where the bytes of a binary go."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from opdeps.binary.size import measure, savings, tables
from opdeps.commands import built_from, current, estimating, summary_file
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core.diagnostics import SILENT, Listener, Outcome, note
from opdeps.core.selection import Selection
from opdeps.reports import sizes
from opdeps.reports.report import Report
from opdeps.runtimes import reader
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import OpdepsError, UsageError

_KINDS = (tables.COMPONENT, *tables.KINDS)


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
    kinds, abi = tuple(dict.fromkeys(request.tables or _KINDS)), request.abi
    if unknown := [kind for kind in kinds if kind not in _KINDS]:
        raise UsageError(f"there is no table {unknown[0]!r}; use {', '.join(_KINDS)}", "--by")
    workspace = Workspace.open(listener, request.graphs)
    named = reader.read_selection(request.selection) if request.selection else None
    chosen, saved = current.runtime_and_selection(workspace, named, [request.binary])
    graph = chosen.open_graph_with_warnings()
    selection = chosen.selection_in(saved, graph) if saved else None
    by_operator = tables.OPERATOR in kinds or tables.CAUSE in kinds
    by_component = tables.COMPONENT in kinds
    clues = chosen.runtime.component_clues(graph) if by_operator or by_component else ()
    needs = selection or (
        _for_settings(workspace, chosen.runtime) if clues and by_component else None
    )
    needs_of = functools.partial(built_from.needs_of, chosen.runtime, needs)
    costs = functools.cache(lambda: estimating.estimator(chosen.runtime, workspace.config))

    def measured(file: Path) -> list[measure.Measured]:
        results = measure.measure(
            file,
            graph,
            selection,
            abi=abi,
            by_operator=by_operator,
            symbols=request.symbols,
            clues=clues,
            needs_of=needs_of,
        )
        if results:
            return results
        raise OpdepsError(f"{file} has no code for {abi}; leave --abi out to see its ABIs")

    new, old = measured(request.binary), measured(request.base) if request.base else None
    both = [*new, *(old or ())]
    measure.require_symbols_used(both, request.symbols)
    remarks = [remark for each in new for remark in sizes.diagnostics(each, graph, selection)]
    remarks += built_from.warnings(chosen.runtime, new, selection)
    if request.symbols:
        remarks += sizes.still_stripped(both)
    if tables.COMPONENT in request.tables and not any(each.composition for each in new):
        remarks.append(
            note(f"no components of {chosen.runtime.title} are known in {request.binary}")
        )

    def savings_of(binary: measure.Measured) -> savings.Savings | None:
        return savings.of(binary, needs_of(binary.image), costs)

    entries = sizes.entries(new, old, kinds, request.top, savings_of)
    is_diff = bool(request.base)
    report = Report(
        "size",
        sizes.blocks(entries, is_diff=is_diff),
        lambda: sizes.data(entries, is_diff=is_diff),
        graph,
        remarks,
    )
    summary_file.append(request.summary, report)
    return workspace.reporter.outcome(report, report.remarks)


def _for_settings(workspace: Workspace, runtime: Runtime) -> Selection | None:
    """A selection for the programs in the settings, if that takes no analysis of sources."""
    settings = workspace.config.settings
    if not settings.models or settings.sources:
        return None
    try:
        fresh = current.select_afresh(workspace, [])
    except OpdepsError as error:  # The bytes are worth showing all the same.
        workspace.reporter.note(f"what the programs need is not known: {error}")
        return None
    if not fresh.selected or fresh.runtime.family != runtime.family:
        return None
    return replace(
        fresh.selected.selection, path=Path("a selection for the programs in the settings")
    )
