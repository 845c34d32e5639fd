"""`opdeps size`."""

from typing import Any

import click

from opdeps.cli import console, options

_KINDS = ("component", "section", "symbol", "operator", "cause")


@click.command(cls=console.Command)
@click.argument("binary", type=options.PATH)
@click.option("--base", type=options.PATH, help="An earlier build, to show what has changed.")
@click.option(
    "--by",
    "tables",
    type=click.Choice(_KINDS),
    multiple=True,
    help="Show only this table; repeat for more.",
)
@click.option(
    "--top",
    type=click.IntRange(0),
    default=15,
    show_default=True,
    metavar="N",
    help="Rows in each table before the rest is summed up; 0 for all.",
)
@options.symbols
@click.option("--abi", help="Only this ABI of a package or a universal binary.")
@options.selection
@options.graphs
@options.output_format
@options.summary
def size(output_format: str, **given: Any) -> None:
    """Show where the bytes of a binary go: by component, section, symbol, operator and cause.

    BINARY is an ELF or Mach-O library or executable, a static archive, an APK, AAR or AAB, or an
    .ipa, .app, .framework or .xcframework, which may be zipped. For ExecuTorch, the first table
    says whether your programs need each component, and which setting removes it. An operator's own
    bytes are those that a build without it would drop. The table of causes says what keeps all the
    other bytes: a static initialiser, an export or the entry point.
    """
    from opdeps.commands import size as command

    request = command.SizeRequest(**given)
    console.show_report(command.size(request, console.LISTENER).result, output_format)
