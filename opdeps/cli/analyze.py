"""`opdeps analyze`."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from opdeps.cli import console, options
from opdeps.cli.options import WithClangFlags
from opdeps.files.file_names import DEFAULT_OUTPUT, OP_DEPS_FILE
from opdeps.support import versions
from opdeps.support.text import count

if TYPE_CHECKING:
    from opdeps.commands.analyze import Analysed
    from opdeps.core.graph.operator_graph import OperatorGraph

_FOLDER = click.Path(file_okay=False, path_type=Path)


def _shard(_ctx: click.Context, _option: object, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r} is not one of 1/N to N/N, such as 2/4")
    return int(match[1]), int(match[2])


@click.command(cls=WithClangFlags)
@click.argument("paths", metavar="PATH...", nargs=-1, type=options.EXISTING)
@click.option("-o", "--output", type=_FOLDER, help=f"Where to write.  [default: {DEFAULT_OUTPUT}]")
@options.exclude
@options.parsing
@options.runtime_graphs
@options.models
@options.roots
@options.selection_options
@options.libraries
@click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Workers.  [default: as cores and memory allow]"
)
@options.bounded_cache
@click.option(
    "--shard",
    metavar="K/N",
    callback=_shard,
    help="Only fill the cache with the Kth of N shares of the units, and write nothing else.",
)
@click.option(
    "--unit-timeout",
    type=click.IntRange(1),
    metavar="SECONDS",
    help="Give up on a file after this long.  [default: 600]",
)
@options.config_file
@options.allow_incomplete
@options.quiet
@click.pass_context
def analyze(ctx: click.Context, /, shard: tuple[int, int] | None, **given: Any) -> None:
    """Build the operator graph of C++ sources, and select what they need.

    PATH is a source file, a folder of them, or a checkout of PyTorch or ExecuTorch. Writes
    graph.json, op_deps.yaml and a selection, which keeps what the models need or, without any, all
    of the sources' operators. If anything could not be resolved, it writes no selection and exits
    1.
    """
    from opdeps.commands import analyze as command

    request = command.AnalyzeRequest(**given, is_quiet=console.is_quiet())
    if shard:
        with console.listener_with_progress() as listener:
            share = command.analyze_shard(request, shard, listener).result
        done = f"{count(share.units, 'unit')} of {share.all_units:,}"
        console.summary(
            [f"Parsed {done} ({share.cached_units:,} cached) into {share.cache_folder}."]
        )
        return
    with console.listener_with_progress() as listener:
        analysed = command.analyze(request, listener).result
    if not analysed.selected:
        console.result(_summary(analysed))
        ctx.exit(console.FINDING)
    console.summary(_summary(analysed))


def _summary(analysed: "Analysed") -> list[str]:
    from opdeps.core.graph import model
    from opdeps.files import graph_store
    from opdeps.reports import export, problems, selection

    graph, selected, output = analysed.graph, analysed.selected, analysed.output
    stored = graph.top
    edges = sum(len(graph.direct_operators(name)) for name in export.listed(graph))
    lines = [
        f"Analysed {count(stored.units, 'unit')} ({analysed.cached_units:,} cached) for "
        f"{' and '.join(stored.targets)}, against {analysed.runtime.title} "
        f"{versions.in_words(stored.torch_version or 'headers')}.",
        f"Found {count(len(stored.names(model.OPERATOR)), 'operator')}, {count(edges, 'edge')}"
        f" and {len(graph.blocking_problems()):,} unresolved.",
    ]
    if not selected:
        marked = "" if stored.complete else ", marked incomplete"
        lines.append(f"Wrote {graph_store.FILE_NAME} and {OP_DEPS_FILE} to {output}{marked}.")
        lines.append("There is no selection: it could crash an app. See --allow-incomplete.")
        return lines + problems.remedies(stored)
    *companions, selection_file = (file.name for file in analysed.selection_files.files)
    names = [graph_store.FILE_NAME, OP_DEPS_FILE, selection_file, *companions]
    lines.append(f"Wrote {', '.join(names[:-1])} and {names[-1]} to {output}.")
    contents = selection.summary(analysed.runtime, graph, selected.selection)
    lines[:0] = [f"The selection has {contents}.", *analysed.estimate]
    lines += problems.remedies(stored)
    if selected.request.inputs:
        lines += analysed.selection_files.instructions
    elif stored.complete:
        lines += _next_steps(graph, output)
    return lines


def _next_steps(graph: "OperatorGraph", output: Path) -> list[str]:
    from opdeps.core.graph import model

    folder = shlex.quote(str(output))
    if graph.top.is_runtimes_own:
        return [f"Next: pass `--runtime {folder}` to the other commands."]
    callees = [c for n in graph.top.names(model.OPERATOR) for c in graph.direct_operators(n)]
    where = "" if output == Path(DEFAULT_OUTPUT) else f" --graph {folder}"
    lines = [f"Next: `opdeps select MODEL{where}` selects for a model."]
    return lines + [f"      `opdeps why {c}{where}` shows why one is kept." for c in callees[:1]]
