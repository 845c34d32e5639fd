"""`opdeps size`."""

from pathlib import Path

import click

from opdeps.cli import console, options

_KINDS = ("section", "symbol", "operator", "cause")


@click.command(cls=console.Command)
@click.argument("binary", type=options.PATH)
@click.option("--base", type=options.PATH, help="An earlier build, to show what has changed.")
@click.option(
    "--by",
    "kinds",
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
@options.graph
@options.runtime
@options.torch_graph
@options.output_format
@options.summary
def size(
    binary: Path,
    base: Path | None,
    kinds: tuple[str, ...],
    top: int,
    abi: str | None,
    selection: Path | None,
    graph: Path | None,
    torch_graph: Path | None,
    output_format: str,
    summary: Path | None,
    runtime: Path | None = None,
    symbols: tuple[Path, ...] = (),
) -> None:
    """Show where the bytes of a binary go: by section, symbol, operator and cause.

    BINARY is an ELF or Mach-O library or executable, a static archive, an APK, AAR or AAB, or an
    .ipa, .app, .framework or .xcframework, which may be zipped. An operator's own bytes are those
    that a build without it would drop. The table of causes says what keeps all the other bytes: a
    static initialiser, an export or the entry point.
    """
    from opdeps.commands import size as command

    graphs = options.graphs(graph, torch_graph, runtime)
    request = command.SizeRequest(
        binary, base, kinds, top, abi, selection, graphs, summary, symbols
    )
    console.show_report(command.size(request, console.LISTENER).result, output_format)
