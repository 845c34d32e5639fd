"""`opdeps size`."""

from pathlib import Path

import click

from opdeps.cli import options
from opdeps.errors import OpdepsError

_KINDS = ("section", "symbol", "operator")


@click.command()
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
@click.option("--abi", help="Only this ABI of a package or a universal binary.")
@options.selection
@options.graph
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
) -> None:
    """Show where the bytes of a binary go: by section, symbol and operator.

    BINARY is an ELF or Mach-O library or executable, a static archive, or an APK, AAR or AAB. An
    operator's own bytes are those that a build without it would drop.
    """
    from opdeps import config
    from opdeps.cli import output, selecting
    from opdeps.reports import sizes
    from opdeps.size import measure

    found, kinds = config.find(Path.cwd()), tuple(dict.fromkeys(kinds or _KINDS))
    network = options.load_network(found, graph, torch_graph)
    path = selection or options.default_selection(found, graph)
    listing = selecting.read_listing(path, network) if selection or path.exists() else None

    def measured(file: Path) -> list[measure.Measured]:
        results = measure.measure(file, network, listing, abi=abi, by_operator="operator" in kinds)
        if not results:
            raise OpdepsError(f"{file} has no code for {abi}; leave --abi out to see its ABIs")
        return results

    new = measured(binary)
    entries = sizes.entries(new, measured(base) if base else None, kinds, top)
    output.emit(
        output_format,
        sizes.blocks(entries, is_diff=bool(base)),
        lambda: sizes.data(entries, is_diff=bool(base)),
        network,
        remarks=(remark for each in new for remark in sizes.remarks(each, network, listing)),
        summary=summary,
    )
