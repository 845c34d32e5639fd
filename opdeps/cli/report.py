"""`opdeps report`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps.cli import console, options
from opdeps.files.file_names import DEFAULT_OUTPUT, REPORT_FILE

if TYPE_CHECKING:
    from opdeps.commands.gathering import BuildChoice


@click.command(cls=console.Command)
@click.option(
    "-o",
    "--output",
    type=options.NewFile(),
    help=f"Where to write.  [default: {DEFAULT_OUTPUT}/{REPORT_FILE}]",
)
@options.build
def report(output: Path | None, build: "BuildChoice") -> None:
    """Write one HTML page: a map of the size, the operators, their chains, and what has changed.

    It shows what `opdeps check` would look at. Without a selection, it shows the whole graph.
    """
    from opdeps.commands import report as command

    page = command.report(output, build, console.LISTENER).result
    hint = "" if page.has_binaries else " With --binary, it shows bytes too."
    console.result([f"Wrote {page.path}.{hint}"])
