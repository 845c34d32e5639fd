"""`opdeps costs`: records what each operator costs in a full build."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps.binary.costs import recording
from opdeps.binary.size import measure
from opdeps.commands import runtime_choice
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core.costs import CostTable
from opdeps.core.diagnostics import SILENT, Listener, Outcome, Reporter
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.files import cost_table, overwriting
from opdeps.files.file_names import COSTS_FILE
from opdeps.support.errors import OpdepsError
from opdeps.support.text import count


@dataclass(frozen=True)
class CostsRequest:
    """The arguments of `costs`. `build` is the value of --name."""

    binaries: tuple[Path, ...]
    output: Path | None = None
    build: str | None = None
    abi: str | None = None
    symbols: tuple[Path, ...] = ()
    graphs: GraphChoice = DEFAULT_GRAPHS


class Recorded(NamedTuple):
    path: Path
    table: CostTable


def costs(request: CostsRequest, listener: Listener = SILENT) -> Outcome[Recorded]:
    workspace = Workspace.open(listener, request.graphs)
    config, reporter = workspace.config, workspace.reporter
    output = (
        request.output or config.near_path(config.settings.costs or COSTS_FILE) or Path(COSTS_FILE)
    )
    overwriting.require_replaceable_by_cost_table(output)
    chosen = runtime_choice.choose(
        workspace, runtime_choice.by_earlier_output(workspace, request.binaries)
    )
    graph = chosen.open_graph_with_warnings()
    measured = _with_operators(request, graph)
    held = {name for each in measured for name in each.held}
    builtin = set(graph.runtime.names(model.OPERATOR))
    _warn_of_gaps(measured, held, builtin, reporter)
    first, *others = (component.locate(graph) for component in chosen.runtime.components)
    clues = first._replace(parts={p: c for each in (*others, first) for p, c in each.parts.items()})
    entries = [
        recording.record(e.ownership.retention, e.held, clues) for e in measured if e.ownership
    ]
    names = ", ".join(dict.fromkeys(Path(e.found.member or e.path).name for e in measured))
    recorded = CostTable(
        graph.runtime_name,
        request.build or f"{names} for {measured[0].found.abi}",
        not held.isdisjoint(builtin),
        entries,
    )
    cost_table.write(output, recorded)
    return reporter.outcome(Recorded(output, recorded))


def _with_operators(request: CostsRequest, graph: OperatorGraph) -> list[measure.Measured]:
    """The libraries that have operators, all for one ABI."""
    measured = []
    for path in dict.fromkeys(request.binaries):
        found = measure.measure(path, graph, None, abi=request.abi, symbols=request.symbols)
        if not found:
            raise OpdepsError(f"{path} has no code for {request.abi}; `opdeps size` lists its ABIs")
        wanted = [each for each in found if each.held or each.ownership] or found
        for each in wanted:
            if not each.image.is_linked:
                raise OpdepsError(
                    f"{each.name} is not linked, so it has dead and duplicate code; name the "
                    "shared library or the app"
                )
            if not each.ownership:
                raise OpdepsError(f"{each.name} cannot be broken down by operator: {each.untraced}")
        measured += wanted
    measure.require_symbols_used(measured, request.symbols)
    if len(abis := sorted({each.found.abi for each in measured})) > 1:
        raise OpdepsError(f"a cost table is for one ABI; choose {' or '.join(abis)} with --abi")
    return measured


def _warn_of_gaps(
    measured: list[measure.Measured], held: set[str], builtin: set[str], reporter: Reporter
) -> None:
    if 0 < 2 * len(held & builtin) < len(builtin):
        reporter.warn(
            f"this build has {count(len(held & builtin), 'operator')} of the runtime's "
            f"{len(builtin):,}, so estimates will have no figure for the others",
            "record a build with no selection",
        )
    for each in measured:
        if each.ownership and each.ownership.exported:
            reporter.warn(
                f"{each.name} exports its kernels, so a selection saves less than is estimated",
                "build with -fvisibility=hidden",
            )
