"""`opdeps diff`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps.cli import console, options
from opdeps.errors import OpdepsError

if TYPE_CHECKING:
    from opdeps.graph.network import Network
    from opdeps.model.premises import Premises
    from opdeps.select.listing import Listing


@click.command()
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@click.option("--exit-code", is_flag=True, help="Exit 1 if they differ.")
@options.graph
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
) -> None:
    """Show the operators and edges that were added and removed, each under its cause.

    OLD and NEW are both graphs or their folders, or else each is a selection, a list, a baseline or
    a model.
    """
    from opdeps import config
    from opdeps.cli import output
    from opdeps.gate import changes
    from opdeps.graph import bundled, store
    from opdeps.reports import changes as report

    found = config.find(Path.cwd())
    are_graphs = [store.format_of(bundled.locate(path)) == store.FORMAT for path in (old, new)]
    if all(are_graphs):
        networks = [options.open_network(found, path, torch_graph) for path in (old, new)]
        if networks[0].graph.is_pytorch != networks[1].graph.is_pytorch:
            raise OpdepsError(f"only one of {old} and {new} is PyTorch's graph; give two of a kind")
        sides = list(map(changes.Side.of_graph, (old, new), networks))
    else:
        network = options.load_network(found, graph, torch_graph)
        premises = options.stated(found, (), (), ())
        others = (
            path for path, is_graph in zip((old, new), are_graphs, strict=True) if not is_graph
        )
        sides = [changes.Side(_listing(path, network, premises), network) for path in others]
        if len(sides) == 1:
            raise OpdepsError(f"only one of {old} and {new} is a graph; give two graphs or none")
    result = changes.compare(*sides)
    doubtful = (side.listing.path for side in sides if side.listing.is_incomplete)
    output.emit(
        output_format,
        report.diff(result, with_edges=all(are_graphs)),
        lambda: report.data(result),
        sides[1].network,
        remarks=[
            *(f"warning: {path} is incomplete, so more may differ" for path in doubtful),
            *report.other_terms(*(side.listing for side in sides)),
        ],
        summary=summary,
    )
    if result and exit_code:
        ctx.exit(console.FINDING)


def _listing(path: Path, network: "Network", premises: "Premises") -> "Listing":
    """A model stands for its selection."""
    from opdeps.cli import selecting
    from opdeps.gate import baseline
    from opdeps.graph import store
    from opdeps.inputs import reader
    from opdeps.select import roots, selection
    from opdeps.select.listing import Listing

    if store.format_of(path) == baseline.FORMAT:
        if (operators := baseline.read(path).operators) is None:
            raise OpdepsError(f"{path} records no selection; run `opdeps check --update` with one")
        return Listing(path, operators)
    if path.is_dir():
        raise OpdepsError(f"there is no graph in {path}; run `opdeps analyze`, or name a file")
    if path.suffix.lower() in (".so", ".a", ".dylib", ".apk", ".aar", ".aab"):
        raise OpdepsError(f"{path} is a binary; compare those with `opdeps size NEW --base OLD`")
    source = reader.read(path, [])
    if not source.is_model or selecting.is_for_executorch([source]):
        return Listing.read(source, network)
    wanted = roots.resolve(network, [source], allow_unknown=False)
    return Listing.of(path, selection.close(network, wanted, premises, [source]))
