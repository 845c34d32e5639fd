"""`opdeps why` and `opdeps export`: the commands that only read a graph."""

from typing import TYPE_CHECKING, Any

import click

from opdeps.cli import completion, console, options

if TYPE_CHECKING:
    from opdeps.commands.workspace import GraphChoice


@click.command(cls=console.Command)
@click.argument("subject", metavar="OP", shell_complete=completion.operators)
@click.option(
    "--from",
    "source",
    metavar="OP",
    shell_complete=completion.operators,
    help="Start at this operator, not at any.",
)
@click.option("--dtype", metavar="DTYPE", help="For ExecuTorch, only this dtype of OP.")
@options.selection
@options.graphs
@click.pass_context
def why(ctx: click.Context, /, **given: Any) -> None:
    """Show the shortest chain of calls that needs OP, with file:line for each hop.

    Without --from, the chain starts at the selection's roots; failing that, at your own operators
    and exports or, if you have no graph, at any of PyTorch's. If the selection leaves OP out, it
    says which condition is off. A name without an overload stands for all of them, unless it is an
    operator by itself. Exits 1 if --from does not need OP.

    For ExecuTorch, OP may also be a dtype or a tag, and the answer has each switch that keeps one.
    Or it may be any other part that the selection has, such as a backend.
    """
    from opdeps.commands import why as command

    answer = command.why(command.WhyRequest(**given), console.LISTENER).result
    console.result(answer.lines)
    if not answer.is_found:
        ctx.exit(console.FINDING)


@click.command(cls=console.Command)
@click.argument("graph", required=False, type=options.PATH)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["op-deps", "dot"]),
    default="op-deps",
    show_default=True,
)
@options.runtime_graphs
def export(format_name: str, graphs: "GraphChoice") -> None:
    """Write GRAPH to stdout, as PyTorch's op-deps YAML or for Graphviz.

    GRAPH is a graph.json, its folder, or a runtime's name, such as torch-2.6.0.
    """
    from opdeps.commands import graph

    click.echo(graph.export(format_name, graphs, console.LISTENER).result, nl=False)
