"""`opdeps analyze`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps import __version__
from opdeps.cli import console
from opdeps.cli.console import count
from opdeps.errors import OpdepsError

if TYPE_CHECKING:
    from opdeps.analysis import Analysis

DEFAULT_OUTPUT = "opdeps-out"
GRAPH_FILE, OP_DEPS_FILE, SELECTION_FILE = "graph.json", "op_deps.yaml", "selected_ops.yaml"
_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING = click.Path(exists=True, path_type=Path)


class _WithClangFlags(click.Command):
    """Keeps what follows `--` apart from the paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta["clang_flags"] = tuple(args[split + 1 :])
        return super().parse_args(ctx, args[:split])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- CLANG_FLAGS]"]


@click.command(cls=_WithClangFlags)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_EXISTING)
@click.option("-o", "--output", type=_FOLDER, help=f"Where to write.  [default: {DEFAULT_OUTPUT}]")
@click.option("-p", "--build-dir", type=_EXISTING, help="The folder with compile_commands.json.")
@click.option("--torch", type=_EXISTING, help="A torch package, libtorch or PyTorch checkout.")
@click.option(
    "--target",
    "targets",
    metavar="ARCH",
    multiple=True,
    help="arm64, armv7, x86-64 or x86; repeat for their union.  "
    "[default: the compile database's, else arm64]",
)
@click.option("-j", "--jobs", type=click.IntRange(1), help="Workers.  [default: one per core]")
@click.option("--cache-dir", type=_FOLDER, envvar="OPDEPS_CACHE_DIR", help="Where to cache facts.")
@click.option(
    "--unit-timeout",
    type=click.IntRange(1),
    metavar="SECONDS",
    help="Give up on a file after this long.  [default: 600]",
)
@click.option(
    "--config",
    "config_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Settings file.  [default: the nearest opdeps.toml]",
)
@click.option("--allow-incomplete", is_flag=True, help="Select even if something is unresolved.")
@click.pass_context
def analyze(
    ctx: click.Context,
    paths: tuple[Path, ...],
    output: Path | None,
    build_dir: Path | None,
    torch: Path | None,
    targets: tuple[str, ...],
    jobs: int | None,
    cache_dir: Path | None,
    unit_timeout: int | None,
    config_file: Path | None,
    allow_incomplete: bool,
) -> None:
    """Build the operator graph of C++ sources, and select what they need.

    Writes graph.json, op_deps.yaml and selected_ops.yaml. If anything could not be resolved, it
    writes no selection and exits 1.
    """
    import platformdirs

    from opdeps import analysis, config
    from opdeps.extract.runner import Limits
    from opdeps.project import plan, sources

    paths = tuple(path.resolve() for path in paths)
    root = sources.project_root(list(paths))
    found = config.load(config_file) if config_file else config.find(root)
    settings = found.settings
    if found.file and all(path.is_relative_to(found.file.parent) for path in paths):
        root = found.file.parent
    request = plan.Request(
        paths,
        root,
        build_dir or found.path(settings.build_dir),
        torch or found.path(settings.torch),
        targets or settings.targets,
        ((settings.flags, found.path(".") or root), (ctx.meta["clang_flags"], Path.cwd())),
        settings.exclude,
    )
    planned = plan.make(request)
    console.tell(f"note: {note}" for note in planned.notes)
    cache = cache_dir or found.path(settings.cache_dir) or platformdirs.user_cache_path("opdeps")
    limits = Limits(
        jobs or settings.jobs or _cores(), unit_timeout or settings.unit_timeout, cache.resolve()
    )
    progress = console.Progress()
    try:
        result = analysis.run(planned, settings, limits, progress)
    finally:
        progress.clear()
    console.tell(f"note: {note}" for note in result.notes)
    console.tell(f"warning: {found.file}: {stale}" for stale in result.stale_settings)
    output = output or found.path(settings.output) or Path(DEFAULT_OUTPUT)
    _finish(result, output, allow_incomplete)
    if not result.graph.complete and not allow_incomplete:
        ctx.exit(console.FINDING)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _finish(result: "Analysis", output: Path, allow_incomplete: bool) -> None:
    from opdeps import atomic
    from opdeps.graph import export, model, store
    from opdeps.graph.network import Network
    from opdeps.reports import problems
    from opdeps.select import selection

    graph, network = result.graph, Network(result.graph)
    console.tell(problems.describe(graph))
    atomic.write(output / GRAPH_FILE, store.encode(graph))
    atomic.write(output / OP_DEPS_FILE, export.op_deps(network).encode())

    operators = graph.names(model.OPERATOR)
    edges = {name: network.direct_operators(name) for name in graph.nodes}
    blocking = sum(problem.blocking for problem in graph.problems)
    lines = [
        f"Analysed {count(graph.units, 'unit')} ({result.cached_units:,} cached) for "
        f"{' and '.join(graph.targets)}, against PyTorch {graph.torch_version or 'headers'}.",
        f"Found {count(len(operators), 'operator')}, "
        f"{count(sum(map(len, edges.values())), 'edge')} and {blocking:,} unresolved.",
    ]
    if graph.complete or allow_incomplete:
        chosen = selection.close(network, selection.own_roots(graph))
        remarks = [f"Written by opdeps {__version__}: what the sources register and export."]
        warnings = (
            [] if graph.complete else ["INCOMPLETE: unresolved sites may need more operators."]
        )
        if chosen.unknown:
            warnings.append(
                "ATen's own dependencies are not in this selection: it has the operators that the "
                "sources call, but not those that PyTorch's kernels call in turn."
            )
        text = selection.render(chosen, remarks + warnings)
        atomic.write(output / SELECTION_FILE, text.encode())
        lines.append(
            f"Wrote {GRAPH_FILE}, {OP_DEPS_FILE} and {SELECTION_FILE} "
            f"({count(len(chosen.operators), 'operator')}) to {output}."
        )
        lines += warnings
    else:
        _withdraw(output / SELECTION_FILE)
        lines.append(f"Wrote {GRAPH_FILE} and {OP_DEPS_FILE} to {output}, marked incomplete.")
        lines.append(
            "There is no selection: it could drop operators. --allow-incomplete writes one."
        )
    lines += problems.remedies(graph)
    example = next((callee for name in operators for callee in edges[name]), None)
    if graph.complete and example:
        where = "" if output == Path(DEFAULT_OUTPUT) else f" --graph {shlex.quote(str(output))}"
        lines.append(f"Next: `opdeps why {example}{where}` shows why an operator is kept.")
    console.result(lines)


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
