"""`opdeps why` and `opdeps export`: the commands that only read a graph."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps.cli import completion, console, options

if TYPE_CHECKING:
    from opdeps.graph.network import Network


def _load(graph: Path | None, torch_graph: Path | None) -> "Network":
    from opdeps import config

    network = options.load_network(config.find(Path.cwd()), graph, torch_graph)
    if network.blocking_problems():
        console.tell(["warning: this graph is incomplete; `opdeps analyze` says where"])
    return network


@click.command()
@click.argument("operator", metavar="OP", shell_complete=completion.operators)
@click.option(
    "--from",
    "source",
    metavar="OP",
    shell_complete=completion.operators,
    help="Start at this operator, not at any.",
)
@options.selection
@options.graph
@options.torch_graph
@click.pass_context
def why(
    ctx: click.Context,
    operator: str,
    source: str | None,
    selection: Path | None,
    graph: Path | None,
    torch_graph: Path | None,
) -> None:
    """Show the shortest chain of calls that needs OP, with file:line for each hop.

    Without --from, the chain starts at the selection's roots; failing that, at your own operators
    and exports or, if you have no graph, at any of PyTorch's. If the selection leaves OP out, it
    says which condition is off. A name without an overload stands for all of them, unless it is an
    operator by itself. Exits 1 if --from does not need OP.
    """
    from opdeps import config
    from opdeps.cli import selecting
    from opdeps.reports import why as report

    network = _load(graph, torch_graph)
    found = config.find(Path.cwd())
    path = selection or options.default_selection(found, graph)
    listing = selecting.read_listing(path, network) if selection or path.exists() else None
    lines = report.explain(network, operator, source, listing, options.stated(found, (), (), ()))
    doubt = ", unless through an unresolved site" if network.blocking_problems() else ""
    console.result(lines or [f"{source} does not need {operator}{doubt}"])
    if not lines:
        ctx.exit(console.FINDING)


@click.command()
@click.argument("graph", required=False, type=options.PATH)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["op-deps", "dot"]),
    default="op-deps",
    show_default=True,
)
@options.torch_graph
def export(graph: Path | None, format_name: str, torch_graph: Path | None) -> None:
    """Write GRAPH to stdout, as PyTorch's op-deps YAML or for Graphviz.

    GRAPH is a graph.json, its folder, or `torch-2.6.0` for the bundled graph of PyTorch.
    """
    from opdeps import config
    from opdeps.graph import export as formats

    write = formats.dot if format_name == "dot" else formats.op_deps
    graph = graph or options.output_folder(config.find(Path.cwd()))
    click.echo(write(_load(graph, torch_graph)), nl=False)
