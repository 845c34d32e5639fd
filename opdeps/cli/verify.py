"""`opdeps verify` and `opdeps explain`: the commands about a runtime that is already built."""

import json
from typing import Any, BinaryIO

import click

from opdeps.cli import console, options

_shipped_binaries = click.option(
    "--binary",
    "binaries",
    type=options.PATH,
    multiple=True,
    help="Instead, the shipped library or package itself; repeat for more libraries.",
)


@click.command(cls=console.Command)
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=options.EXISTING)
@click.option(
    "--selection",
    "selections",
    type=options.FILE,
    multiple=True,
    help="The file that the runtime was built from; repeat for more builds.  "
    "[default: the project's saved selection]",
)
@_shipped_binaries
@click.option(
    "--run", is_flag=True, help="Lite interpreter only: also run the models under torch's profiler."
)
@click.option(
    "--input",
    "run_inputs",
    metavar="VALUE",
    multiple=True,
    help="For --run, one argument of forward: 1x3x224x224, [5]:int64, 0.5 or true.  "
    "[default: the model's bundled inputs]",
)
@click.option(
    "--output-format", type=click.Choice(["text", "json"]), default="text", show_default=True
)
@options.graphs
@options.libraries
@click.pass_context
def verify(ctx: click.Context, /, output_format: str, **given: Any) -> None:
    """Say whether models will run on a runtime, going by its selection or by the binary itself.

    For each model and build, the answer is pass, fail or unknown. Exits 1 unless all pass.
    """
    from opdeps.commands import verify as command

    request = command.VerifyRequest(**given)
    if output_format == "json":
        result = command.verify(request, console.LISTENER).result
        console.result(json.dumps(result.data, indent=2).split("\n"))
    else:
        result = command.verify(request, console.LISTENER, console.result).result
    if not result.passed:
        ctx.exit(console.FINDING)


@click.command(cls=console.Command)
@click.argument("log", default="-", type=click.File("rb"))
@options.models
@click.option("--selection", type=options.FILE, help="The file that the runtime was built from.")
@_shipped_binaries
@options.graphs
@options.libraries
@click.pass_context
def explain(ctx: click.Context, /, log: BinaryIO, **given: Any) -> None:
    """Name the cause of a crash in a selective build, the calls behind it, and the fix.

    LOG is a file with the error message, or else is read from stdin. With --model, and --selection
    or --binary, the answer is exact. Exits 1 if the log has no message that opdeps knows.
    """
    from opdeps.commands import explain as command

    if log.isatty():
        console.aside(["Paste the log, then press Ctrl-D."])
    request = command.ExplainRequest(log, **given)
    explanation = command.explain(request, console.LISTENER).result
    console.result(explanation.lines)
    if not explanation.is_recognised:
        ctx.exit(console.FINDING)
