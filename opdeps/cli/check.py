"""`opdeps check`."""

from pathlib import Path

import click

from opdeps.cli import completion, console, options


@click.command(cls=console.Command)
@options.binaries
@options.no_binaries
@options.symbols
@options.selection
@options.baseline
@click.option("--max-growth", metavar="SIZE", help="For each binary, such as 16KiB or 1%.")
@click.option("--max-size", metavar="SIZE", help="A ceiling for each binary, such as 4MiB.")
@click.option(
    "--max-estimated-growth", metavar="SIZE", help="As estimated from the selection, with no build."
)
@options.costs
@click.option("--max-new-operators", type=click.IntRange(0), metavar="N")
@click.option(
    "--forbid",
    metavar="OP",
    multiple=True,
    shell_complete=completion.operators,
    help="One more operator, or a pattern.",
)
@click.option("--update", is_flag=True, help="Record this build as the baseline.")
@click.option("--reason", metavar="TEXT", help="With --update, why the change is accepted.")
@click.option("--all", "lists_all", is_flag=True, help="List every operator and cause.")
@options.graph
@options.runtime
@options.torch_graph
@options.output_format
@options.summary
@click.pass_context
def check(
    ctx: click.Context,
    binaries: tuple[Path, ...],
    no_binaries: bool,
    selection: Path | None,
    baseline: Path | None,
    max_growth: str | None,
    max_size: str | None,
    max_new_operators: int | None,
    forbid: tuple[str, ...],
    update: bool,
    reason: str | None,
    graph: Path | None,
    torch_graph: Path | None,
    output_format: str,
    summary: Path | None,
    runtime: Path | None = None,
    symbols: tuple[Path, ...] = (),
    costs: Path | None = None,
    max_estimated_growth: str | None = None,
    lists_all: bool = False,
) -> None:
    """Compare binaries and the selection with a committed baseline. Exits 1 beyond a limit.

    It also exits 1 if it cannot tell whether a limit holds. Limits also come from [check] in
    opdeps.toml. Without a limit of its own, neither a binary nor the selection may grow. If the
    settings name `sources` or `models`, it selects afresh, by the settings alone, and writes no
    selection.
    """
    from opdeps.commands import check as command
    from opdeps.commands.gathering import BuildChoice

    graphs = options.graphs(graph, torch_graph, runtime)
    request = command.CheckRequest(
        build=BuildChoice(binaries, no_binaries, selection, baseline, graphs, symbols, costs),
        max_growth=max_growth,
        max_size=max_size,
        max_new_operators=max_new_operators,
        forbid=forbid,
        update=update,
        reason=reason,
        summary=summary,
        max_estimated_growth=max_estimated_growth,
        lists_all=lists_all,
    )
    checked = command.check(request, console.LISTENER).result
    console.show_report(checked.report, output_format)
    if not checked.passed:
        ctx.exit(console.FINDING)
