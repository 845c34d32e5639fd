"""`opdeps costs`."""

from typing import Any

import click

from opdeps.cli import console, options
from opdeps.files.file_names import COSTS_FILE
from opdeps.support.text import count


@click.command(cls=console.Command)
@click.argument("binaries", metavar="BINARY...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-o",
    "--output",
    type=options.NewFile(),
    help=f"Where to write.  [default: the `costs` setting, or {COSTS_FILE}]",
)
@click.option(
    "--name", "build", metavar="TEXT", help="What estimates call this build, such as 'NDK r26'."
)
@click.option("--abi", metavar="ABI", help="Which one, if a file has several.")
@options.symbols
@options.graphs
def costs(**given: Any) -> None:
    """Record what each operator costs with your toolchain.

    Each BINARY is a library, app or package that was built with no selection. `select`, `diff` and
    `check` estimate sizes from the table.
    """
    from opdeps.commands import costs as command

    path, table = command.costs(command.CostsRequest(**given), console.LISTENER).result
    operators = count(len({name for each in table.binaries for name in each.operators}), "operator")
    cases = count(sum(len(each.cases) for each in table.binaries), "dtype case")
    console.result(
        [
            f"Wrote {path}: the costs of {operators} and {cases} in {table.build}.",
            "To estimate from it, pass --costs, or name it as `costs` in opdeps.toml.",
        ]
    )
