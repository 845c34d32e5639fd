"""`opdeps check`."""

from typing import Any

import click

from opdeps.cli import completion, console, options


@click.command(cls=console.Command)
@options.build
@click.option("--max-growth", metavar="SIZE", help="For each binary, such as 16KiB or 1%.")
@click.option("--max-size", metavar="SIZE", help="A ceiling for each binary, such as 4MiB.")
@click.option(
    "--max-estimated-growth", metavar="SIZE", help="As estimated from the selection, with no build."
)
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
@options.output_format
@options.summary
@click.pass_context
def check(ctx: click.Context, /, output_format: str, **given: Any) -> None:
    """Compare binaries and the selection with a committed baseline. Exits 1 beyond a limit.

    It also exits 1 if it cannot tell whether a limit holds. Limits also come from [check] in
    opdeps.toml. Without a limit of its own, neither a binary nor the selection may grow. If the
    settings name `sources` or `models`, it selects afresh, by the settings alone, and writes no
    selection.
    """
    from opdeps.commands import check as command

    checked = command.check(command.CheckRequest(**given), console.LISTENER).result
    console.show_report(checked.report, output_format)
    if not checked.passed:
        ctx.exit(console.FINDING)
