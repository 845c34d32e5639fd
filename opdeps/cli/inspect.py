"""`opdeps why` and `opdeps export`: the commands that only read a graph."""

from pathlib import Path

import click

from opdeps.cli import completion, console, options


@click.command(cls=console.Command)
@click.argument("operator", metavar="OP", shell_complete=completion.operators)
@click.option(
    "--from",
    "source",
    metavar="OP",
    shell_complete=completion.operators,
    help="Start at this operator, not at any.",
)
@click.option("--dtype", metavar="DTYPE", help="For ExecuTorch, only this dtype of OP.")
@options.selection
@options.graph
@options.runtime
@options.torch_graph
@click.pass_context
def why(
    ctx: click.Context,
    operator: str,
    source: str | None,
    selection: Path | None,
    graph: Path | None,
    torch_graph: Path | None,
    runtime: Path | None = None,
    dtype: str | None = None,
) -> None:
    """Show the shortest chain of calls that needs OP, with file:line for each hop.

    Without --from, the chain starts at the selection's roots; failing that, at your own operators
    and exports or, if you have no graph, at any of PyTorch's. If the selection leaves OP out, it
    says which condition is off. A name without an overload stands for all of them, unless it is an
    operator by itself. Exits 1 if --from does not need OP.

    For ExecuTorch, OP may also be a dtype or a tag, and the answer has each switch that keeps one.
    """
    from opdeps.commands import inspect

    graphs = options.graphs(graph, torch_graph, runtime)
    reason = inspect.why(operator, source, selection, graphs, console.LISTENER, dtype).result
    console.result(reason.lines)
    if not reason.is_found:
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
@options.runtime
@options.torch_graph
def export(
    graph: Path | None,
    format_name: str,
    torch_graph: Path | None,
    runtime: Path | None = None,
) -> None:
    """Write GRAPH to stdout, as PyTorch's op-deps YAML or for Graphviz.

    GRAPH is a graph.json, its folder, or a runtime's name, such as torch-2.6.0.
    """
    from opdeps.commands import inspect

    graphs = options.graphs(graph, torch_graph, runtime)
    click.echo(inspect.export(format_name, graphs, console.LISTENER).result, nl=False)
