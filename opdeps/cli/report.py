"""`opdeps report`."""

from pathlib import Path

import click

from opdeps.cli import console, options
from opdeps.files.file_names import DEFAULT_OUTPUT, REPORT_FILE


@click.command(cls=console.Command)
@click.option(
    "-o",
    "--output",
    type=options.NewFile(),
    help=f"Where to write.  [default: {DEFAULT_OUTPUT}/{REPORT_FILE}]",
)
@options.binaries
@options.no_binaries
@options.symbols
@options.costs
@options.selection
@options.baseline
@options.graph
@options.runtime
@options.torch_graph
def report(
    output: Path | None,
    binaries: tuple[Path, ...],
    no_binaries: bool,
    selection: Path | None,
    baseline: Path | None,
    graph: Path | None,
    torch_graph: Path | None,
    runtime: Path | None = None,
    symbols: tuple[Path, ...] = (),
    costs: Path | None = None,
) -> None:
    """Write one HTML page: a map of the size, the operators, their chains, and what has changed.

    It shows what `opdeps check` would look at. Without a selection, it shows the whole graph.
    """
    from opdeps.commands import report as command
    from opdeps.commands.gathering import BuildChoice

    graphs = options.graphs(graph, torch_graph, runtime)
    choice = BuildChoice(binaries, no_binaries, selection, baseline, graphs, symbols, costs)
    page = command.report(output, choice, console.LISTENER).result
    hint = "" if page.has_binaries else " With --binary, it shows bytes too."
    console.result([f"Wrote {page.path}.{hint}"])
