"""`opdeps why` and `opdeps export`: the commands that read a graph."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps.cli import console
from opdeps.cli.analyze import DEFAULT_OUTPUT, GRAPH_FILE

if TYPE_CHECKING:
    from opdeps.graph.network import Network

_PATH = click.Path(path_type=Path)


def _load(path: Path | None) -> "Network":
    from opdeps import config
    from opdeps.graph import store
    from opdeps.graph.network import Network

    if path is None:
        found = config.find(Path.cwd())
        path = found.path(found.settings.output) or Path(DEFAULT_OUTPUT)
    graph = store.read(path / GRAPH_FILE if path.is_dir() else path)
    if not graph.complete:
        console.tell(["warning: this graph is incomplete; `opdeps analyze` says where"])
    return Network(graph)


@click.command()
@click.argument("operator", metavar="OP")
@click.option("--from", "source", metavar="OP", help="Start at this operator, not at any.")
@click.option("--graph", type=_PATH, help=f"A graph, or its folder.  [default: {DEFAULT_OUTPUT}]")
@click.pass_context
def why(ctx: click.Context, operator: str, source: str | None, graph: Path | None) -> None:
    """Show the shortest chain of calls that needs OP, with file:line for each hop.

    A name without an overload stands for all of them, unless it is an operator by itself.
    Exits 1 if there is no such chain.
    """
    from opdeps.reports import why as report

    network = _load(graph)
    sources = report.matching(network, source) if source else list(network.graph.nodes)
    explained = False
    for target in report.matching(network, operator):
        if hops := network.shortest_chain(sources, target):
            console.result(report.chain_lines(hops))
        elif target in sources:
            console.result(report.registration_lines(network, target))
        else:
            continue
        explained = True
    if not explained:
        console.result([f"{source} does not need {operator}"])
        ctx.exit(console.FINDING)


@click.command()
@click.argument("graph", required=False, type=_PATH)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["op-deps", "dot"]),
    default="op-deps",
    show_default=True,
)
def export(graph: Path | None, format_name: str) -> None:
    """Write GRAPH to stdout, as PyTorch's op-deps YAML or for Graphviz."""
    from opdeps.graph import export as formats

    write = formats.dot if format_name == "dot" else formats.op_deps
    click.echo(write(_load(graph)), nl=False)
