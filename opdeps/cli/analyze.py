"""`opdeps analyze`."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps.cli import console, options
from opdeps.cli.console import count
from opdeps.cli.options import DEFAULT_OUTPUT, SELECTION_FILE, WithClangFlags
from opdeps.errors import OpdepsError

if TYPE_CHECKING:
    from opdeps.graph.freshness import Setup
    from opdeps.graph.network import Network
    from opdeps.link.analysis import Analysis
    from opdeps.select.selection import Selection

OP_DEPS_FILE = "op_deps.yaml"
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
@options.build_dir
@options.torch
@options.exclude
@options.torch_graph
@options.models
@options.roots
@options.assume
@options.added
@options.dtypes
@options.libraries
@options.targets
@click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Workers.  [default: as cores and memory allow]"
)
@options.cache_dir
@options.cache_max_size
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
def analyze(
    ctx: click.Context,
    paths: tuple[Path, ...],
    output: Path | None,
    build_dir: Path | None,
    torch: Path | None,
    exclude: tuple[str, ...],
    torch_graph: Path | None,
    models: tuple[Path, ...],
    roots: tuple[str, ...],
    assumed: tuple[str, ...],
    added: tuple[str, ...],
    dtypes: tuple[str, ...],
    libraries: tuple[Path, ...],
    targets: tuple[str, ...],
    jobs: int | None,
    cache_dir: Path | None,
    cache_max_size: str | None,
    shard: tuple[int, int] | None,
    unit_timeout: int | None,
    config_file: Path | None,
    allow_incomplete: bool,
) -> None:
    """Build the operator graph of C++ sources, and select what they need.

    PATH is a source file, a folder of them, or a PyTorch checkout. Writes graph.json, op_deps.yaml
    and selected_ops.yaml, which keeps what the models need or, without any, all of the sources'
    operators. If anything could not be resolved, it writes no selection and exits 1.
    """
    from opdeps.cli import planning, selecting
    from opdeps.extract import cache_eviction
    from opdeps.extract.runner import Limits
    from opdeps.graph import bundled, freshness
    from opdeps.graph.network import Network
    from opdeps.link import analysis
    from opdeps.support import atomic, machine

    project = planning.Project.at(paths, config_file)
    found, settings = project.config, project.config.settings
    premises = options.stated(found, assumed, added, dtypes)
    inputs = [] if shard else selecting.read_wanted(found, models, libraries, roots)
    if selecting.is_for_executorch(inputs):
        raise OpdepsError("an ExecuTorch program needs no analysis; give it to `opdeps select`")
    output = output or options.output_folder(found)
    if not shard:
        atomic.require_writable(output)
    cache = options.usable_cache(found, cache_dir)
    bound = options.cache_limit(found, cache_max_size)
    torch_graph = None if project.is_pytorch else torch_graph or found.torch_graph()
    if torch_graph:  # If it is no good, that is better said before a long analysis.
        bundled.require_pytorch(torch_graph)
    planned = project.plan(cache, ctx.meta["clang_flags"], build_dir, torch, targets, exclude)
    jobs = jobs or settings.jobs or machine.default_jobs()
    limits = Limits(jobs, unit_timeout or settings.unit_timeout, cache)
    progress = console.Progress()
    if shard:
        with progress:
            units = analysis.fill_cache(planned, shard, limits, progress)
        done = f"{count(len(units), 'unit')} of {len(planned.commands):,}"
        cached = sum(unit.cached for unit in units)
        console.summary([f"Parsed {done} ({cached:,} cached) into {cache}."])
        return
    with progress:
        result = analysis.run(planned, settings, limits, progress)
    if result.has_grown_cache:
        cache_eviction.trim(cache, bound)
    console.tell(f"note: {note}" for note in result.notes)
    console.tell(f"warning: {found.file}: {stale}" for stale in result.stale_settings)
    called = result.graph.callees()
    pytorch = None if project.is_pytorch else bundled.pytorch_graph(torch_graph, called)
    network = Network(result.graph, pytorch)
    lines, outcome, mistake = _describe(result, network), None, None
    try:
        if allow_incomplete or not network.blocking_problems():
            outcome = selecting.choose(
                network, inputs, allow_incomplete=allow_incomplete, premises=premises
            )
    except OpdepsError as error:
        mistake = error  # It is about the roots, and the graph is still worth having.
    setup = freshness.Setup(planned.flag_files, project.root, found)
    _write(result, network, outcome, output, project.paths, setup)
    if mistake:
        raise mistake
    _finish(network, outcome, output, lines, has_models=bool(inputs))
    if outcome is None:
        ctx.exit(console.FINDING)


def _write(
    result: "Analysis",
    network: "Network",
    outcome: "tuple[Selection, list[str]] | None",
    output: Path,
    paths: tuple[Path, ...],
    setup: "Setup",
) -> None:
    """All the files or none, so that a selection always belongs to the graph beside it."""
    from opdeps.graph import export, freshness, store
    from opdeps.select import formats
    from opdeps.support import atomic, signals

    graph = output / store.FILE_NAME
    files = {graph: result.encoded, output / OP_DEPS_FILE: export.op_deps(network).encode()}
    if not result.graph.is_pytorch:
        files |= freshness.recorded(graph, result.encoded, result.files, paths, setup)
    if outcome:
        files[output / SELECTION_FILE] = formats.FORMATS[formats.DEFAULT].render(*outcome).encode()
    with signals.held():
        atomic.write_all(files)
        if not outcome:
            _withdraw(output / SELECTION_FILE)


def _describe(result: "Analysis", network: "Network") -> list[str]:
    """Tell the problems, and return the first lines of the summary."""
    from opdeps.graph import export, model
    from opdeps.reports import problems

    graph = result.graph
    console.tell(problems.describe(graph))
    if network.pytorch and not network.pytorch.complete:
        console.tell(["error: the graph given for PyTorch is itself incomplete; analyse it again"])
    edges = sum(len(network.direct_operators(name)) for name in export.listed(network))
    return [
        f"Analysed {count(graph.units, 'unit')} ({result.cached_units:,} cached) for "
        f"{' and '.join(graph.targets)}, against PyTorch {graph.torch_version or 'headers'}.",
        f"Found {count(len(graph.names(model.OPERATOR)), 'operator')}, {count(edges, 'edge')}"
        f" and {len(network.blocking_problems()):,} unresolved.",
    ]


def _finish(
    network: "Network",
    outcome: "tuple[Selection, list[str]] | None",
    output: Path,
    lines: list[str],
    *,
    has_models: bool,
) -> None:
    from opdeps.cli import selecting
    from opdeps.graph import store
    from opdeps.reports import problems
    from opdeps.select import formats

    graph, form = network.graph, formats.FORMATS[formats.DEFAULT]
    if outcome is None:
        marked = "" if graph.complete else ", marked incomplete"
        lines.append(f"Wrote {store.FILE_NAME} and {OP_DEPS_FILE} to {output}{marked}.")
        lines.append("There is no selection: it could crash an app. See --allow-incomplete.")
        console.result(lines + problems.remedies(graph))
        return
    lines.append(f"Wrote {store.FILE_NAME}, {OP_DEPS_FILE} and {SELECTION_FILE} to {output}.")
    lines.append(f"The selection has {selecting.summary(network, outcome[0])}.")
    lines += problems.remedies(graph)
    if has_models:
        lines += form.settings(str((output / SELECTION_FILE).resolve()))
    elif graph.complete:
        lines += _next_steps(network, output)
    console.summary(lines)


def _next_steps(network: "Network", output: Path) -> list[str]:
    from opdeps.graph import model

    folder = shlex.quote(str(output))
    if network.graph.is_pytorch:
        return [f"Next: pass `--torch-graph {folder}` to the other commands."]
    callees = [c for n in network.graph.names(model.OPERATOR) for c in network.direct_operators(n)]
    where = "" if output == Path(DEFAULT_OUTPUT) else f" --graph {folder}"
    lines = [f"Next: `opdeps select MODEL{where}` selects for a model."]
    return lines + [f"      `opdeps why {c}{where}` shows why one is kept." for c in callees[:1]]


def _withdraw(selection: Path) -> None:
    """Move an earlier run's selection aside, so that no build takes it for this run's."""
    stale = selection.with_name(f"{selection.name}.stale")
    try:
        selection.replace(stale)
    except FileNotFoundError:
        return
    except OSError as error:
        raise OpdepsError(f"cannot move the outdated {selection}: {error.strerror}") from error
    console.tell([f"note: moved the earlier selection to {stale}"])
