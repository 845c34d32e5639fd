"""`opdeps diff`."""

from typing import Any

import click

from opdeps.cli import console, options


@click.command(cls=console.Command)
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@click.option("--exit-code", is_flag=True, help="Exit 1 if they differ.")
@options.costs
@options.graphs
@options.output_format
@options.summary
@click.pass_context
def diff(ctx: click.Context, /, exit_code: bool, output_format: str, **given: Any) -> None:
    """Show the operators and edges that were added and removed, each under its cause.

    OLD and NEW are both graphs or their folders, or else each is a selection, a list, a baseline or
    a model.
    """
    from opdeps.commands import diff as command

    compared = command.diff(command.DiffRequest(**given), console.LISTENER).result
    console.show_report(compared.report, output_format)
    if exit_code and (compared.changes or compared.is_in_doubt):
        ctx.exit(console.FINDING)
