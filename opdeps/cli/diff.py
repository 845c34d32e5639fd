"""`opdeps diff`."""

from pathlib import Path

import click

from opdeps.cli import console, options


@click.command(cls=console.Command)
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@click.option("--exit-code", is_flag=True, help="Exit 1 if they differ.")
@options.costs
@options.graph
@options.runtime
@options.torch_graph
@options.output_format
@options.summary
@click.pass_context
def diff(
    ctx: click.Context,
    old: Path,
    new: Path,
    exit_code: bool,
    graph: Path | None,
    torch_graph: Path | None,
    output_format: str,
    summary: Path | None,
    runtime: Path | None = None,
    costs: Path | None = None,
) -> None:
    """Show the operators and edges that were added and removed, each under its cause.

    OLD and NEW are both graphs or their folders, or else each is a selection, a list, a baseline or
    a model.
    """
    from opdeps.commands import diff as command

    graphs = options.graphs(graph, torch_graph, runtime)
    request = command.DiffRequest(old, new, graphs, summary, costs)
    compared = command.diff(request, console.LISTENER).result
    console.show_report(compared.report, output_format)
    if exit_code and (compared.changes or compared.is_in_doubt):
        ctx.exit(console.FINDING)
