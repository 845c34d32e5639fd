"""Times opdeps beside clang. docs/performance.md has the current figures."""

import contextlib
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import msgspec
import psutil

from opdeps.cli.options import WithClangFlags
from opdeps.commands.planning import ParseOptions, Project
from opdeps.commands.workspace import Workspace
from opdeps.core.diagnostics import Reporter
from opdeps.cxx.parsing import cache, runner
from opdeps.cxx.project import toolchain
from opdeps.cxx.project.command import Command
from opdeps.support import machine

PEERS = {"-O0 -emit-llvm": ["-O0", "-emit-llvm", "-c"], "-fsyntax-only": ["-fsyntax-only"]}
OPDEPS = (sys.executable, "-m", "opdeps")
REPEATS = 5


class Cost(NamedTuple):
    """Seconds, and the peak bytes of all processes together."""

    cpu: float
    wall: float
    memory: int


def run(*command: object, cwd: Path | None = None) -> Cost:
    def resident(process: psutil.Process) -> int:
        total = 0
        with contextlib.suppress(psutil.Error):
            for each in (process, *process.children(recursive=True)):
                total += each.memory_info().rss
        return total

    with tempfile.TemporaryFile() as log, ThreadPoolExecutor(1) as pool:
        start, peak = time.perf_counter(), 0
        child = psutil.Popen(list(map(str, command)), cwd=cwd, stdout=log, stderr=log)
        ending = pool.submit(lambda: (*os.wait4(child.pid, 0), time.perf_counter()))
        while not ending.done():
            with contextlib.suppress(TimeoutError):
                ending.result(0.25)
            peak = max(peak, resident(child))
        _, status, usage, end = ending.result()
        if status:
            log.seek(0)
            said = log.read()[-2000:].decode(errors="replace")
            raise click.ClickException(f"{command[0]} failed:\n{said}")
    largest = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, end - start, max(peak, largest))


def typical(measure: Callable[[], Cost]) -> Cost:
    """The run with the median wall time."""
    return sorted((measure() for _ in range(REPEATS)), key=lambda cost: cost.wall)[REPEATS // 2]


def row(name: str, cost: Cost | None = None, remark: str = "") -> None:
    cells = ["CPU s", "Wall s", "MiB"]
    if cost:
        cells = [f"{cost.cpu:,.2f}", f"{cost.wall:,.2f}", f"{cost.memory >> 20:,}"]
    click.echo(f"{name:<44}{''.join(cell.rjust(10) for cell in cells)}  {remark}".rstrip())


def peer_arguments(command: Command, builtins: str) -> list[str]:
    """The same flags, but with that compiler's builtin headers and all of the real libc++."""
    ours = str(toolchain.library_folder() / "include")
    folders = (
        builtins if f == ours else f for f in command.toolchain if f != toolchain.LIGHT_HEADERS
    )
    real = msgspec.structs.replace(command, toolchain=(*folders,))
    return ["-w", *real.arguments(), command.source]


@click.group()
def main() -> None:
    """Each command prints CPU time, wall time and peak memory."""


@main.command(cls=WithClangFlags)
@click.argument("path", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--clang", default="clang++-19", show_default=True)
@click.option("--sample", default=60, show_default=True, help="How many units clang is given.")
@click.option("--edit", metavar="FILE", help="The unit to redo.  [default: the median by size]")
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder for cache and output.")
@click.option("-j", "--jobs", type=click.IntRange(1), default=machine.default_jobs)
@click.pass_context
def tree(
    ctx: click.Context, path: Path, clang: str, sample: int, edit: str, keep: Path, jobs: int
) -> None:
    """Analyse a source tree cold, unchanged and with one unit redone, and compile it with clang."""
    try:
        home = subprocess.check_output([clang, "-print-resource-dir"], text=True).strip()
        folder = keep.resolve() if keep else Path(ctx.with_resource(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=not keep)
    except OSError as error:
        raise click.ClickException(f"{error}; see --clang and --keep") from error
    flags = ctx.meta["clang_flags"]
    analyze = (*OPDEPS, "analyze", path, "-o", folder / "out", "-j", jobs)
    analyze += ("--cache-dir", folder / "cache", "--", *flags)
    row("")
    cold = run(*analyze)
    row("opdeps, empty cache", cold)
    warm = typical(partial(run, *analyze))
    row("opdeps, nothing changed", warm, f"{cold.wall / warm.wall:.0f} times faster")

    project = Project.at((path,))
    workspace = Workspace(project.config, Reporter(), is_being_analysed=True)
    _, planned = project.plan(workspace, folder / "cache", ParseOptions(flags))
    # These have the include folders that the analysis added.
    limits = runner.Limits(jobs, 600, folder / "cache")
    units = runner.run(planned.commands, planned.layout, limits, lambda *_: None)
    commands = sorted((unit.command for unit in units), key=runner.expected_cost)
    named = [each for each in commands if edit and each.source.endswith(edit)]
    edited = named[0] if named else commands[len(commands) // 2]

    def redo() -> Cost:
        """This is what an edit costs, and leaves the sources alone."""
        cache.UnitCache(folder / "cache", planned.layout).path(edited).unlink()
        for linked in folder.glob("cache/graphs/*"):
            linked.unlink()
        return run(*analyze)

    # The first may build a precompiled header for the unit, which the others use.
    file = Path(edited.source).name
    row(f"opdeps, first edit of {file}", redo())
    later = typical(redo)
    row("opdeps, later edits", later, f"{later.wall / warm.wall:.1f} times as long as no change")
    syntax = typical(
        partial(run, clang, *peer_arguments(edited, f"{home}/include"), "-fsyntax-only")
    )
    row(f"{clang} -fsyntax-only {file}", syntax, f"{syntax.wall / later.wall:.1f} times as long")

    # Evenly through the units by size, since their costs differ a hundredfold.
    count = min(sample, len(commands))
    chosen = [commands[(2 * n + 1) * len(commands) // (2 * count)] for n in range(count)]
    for name, options in PEERS.items():
        start = time.perf_counter()
        lines = [(clang, *peer_arguments(c, f"{home}/include"), *options) for c in chosen]
        with ThreadPoolExecutor(jobs) as pool:
            costs = list(pool.map(lambda line: run(*line, "-o", os.devnull), lines))
        scale, times = len(commands) / count, [cost.cpu for cost in costs]
        total = Cost(
            sum(times) * scale, (time.perf_counter() - start) * scale, max(c.memory for c in costs)
        )
        remark = f"{total.cpu / cold.cpu:.1f} times the CPU; {count} of {len(commands)} units"
        if 1 < count < len(commands):
            error = (
                statistics.stdev(times) / statistics.mean(times) * ((1 - 1 / scale) / count) ** 0.5
            )
            remark += f", standard error at most {error:.0%}"
        row(f"{clang} {name}", total, remark)


@main.command(cls=WithClangFlags)
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--cache-dir", required=True, help="A cache that has the tree, as after `tree --keep`."
)
@click.pass_context
def moved(ctx: click.Context, path: Path, file: Path, cache_dir: str) -> None:
    """Analyse a tree after adding comment lines to FILE, which is then put back as it was."""
    original, output = file.read_bytes(), ctx.with_resource(tempfile.TemporaryDirectory())
    analyze = (*OPDEPS, "analyze", path, "-o", output, "--cache-dir", cache_dir)
    analyze += ("--", *ctx.meta["clang_flags"])

    def edit() -> Cost:
        file.write_bytes(b"// %d\n%s" % (time.time_ns(), file.read_bytes()))
        return run(*analyze)

    row("")
    try:
        edit()
        later, warm = typical(edit), typical(partial(run, *analyze))
    finally:
        file.write_bytes(original)
    row("opdeps, nothing changed", warm)
    row("opdeps, lines moved", later, f"{later.wall / warm.wall:.1f} times as long")


@main.command()
@click.argument("model", type=click.Path(exists=True, resolve_path=True, path_type=Path))
def commands(model: Path) -> None:
    """Time the commands that only read the bundled graph."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(*OPDEPS, "select", model, "-o", "old.yaml", cwd=folder)
        run(*OPDEPS, "check", "--selection", "old.yaml", "--update", cwd=folder)
        row("")
        for words in (
            ("--help",),
            ("select", model, "--root", "aten::topk", "-o", "new.yaml"),
            ("why", "aten::empty_strided", "--from", "aten::conv2d"),
            ("diff", "old.yaml", "new.yaml"),
            ("check", "--selection", "new.yaml", "--max-new-operators", "99"),
        ):
            row(f"opdeps {words[0]}", typical(partial(run, *OPDEPS, *words, cwd=folder)))


@main.command()
@click.option("--units", default=10, show_default=True)
@click.option("--operators", default=20, show_default=True, help="In each unit.")
def scaling(units: int, operators: int) -> None:
    """Analyse a generated library, and then ten times its units, and ten times its operators."""
    row("")
    with tempfile.TemporaryDirectory() as name:
        folder, first = Path(name), None
        analyze = (*OPDEPS, "analyze", "--cache-dir", folder / "cache")
        # The header is precompiled beforehand, since its fixed cost would flatter the ratios.
        run(*analyze, _library(folder / "first", 1, 1), cwd=folder)
        for shape in ((units, operators), (10 * units, operators), (units, 10 * operators)):
            cost = run(*analyze, _library(folder / "x".join(map(str, shape)), *shape), cwd=folder)
            first = first or cost
            ratios = ", ".join(f"{a / b:.1f}" for a, b in zip(cost, first, strict=True))
            row(f"{shape[0]:,} units, {shape[0] * shape[1]:,} operators", cost, f"times {ratios}")


def _library(folder: Path, units: int, each: int) -> Path:
    """Each kernel calls ATen, a helper in another unit, and another operator by name."""
    folder.mkdir()
    pick, methods = random.Random(0), ("sin", "cos", "neg", "abs", "relu", "exp", "log", "tanh")
    for unit in range(units):
        other = unit // 2
        lines = [f"// {folder.name}", "#include <ATen/core/dispatch/Dispatcher.h>"]
        lines += [
            "#include <torch/library.h>",
            "using T = at::Tensor;",
            f"T help{other}(const T&);",
        ]
        deeper = f"help{other}(x)" if unit else "x"
        lines.append(f"T help{unit}(const T& x) {{ return {deeper}.{pick.choice(methods)}(); }}")
        for n in range(each):
            callee = f"ns::op{pick.randrange(unit + 1)}_{pick.randrange(each)}"
            lookup = f'c10::Dispatcher::singleton().findSchemaOrThrow("{callee}", "")'
            call = f"{lookup}.typed<T(const T&)>().call(help{other}(x)).{pick.choice(methods)}()"
            lines.append(f"static T op{n}(const T& x) {{ return {call}; }}")
        lines.append("TORCH_LIBRARY_FRAGMENT(ns, m) {")
        lines += [*(f'  m.def("op{unit}_{n}", op{n});' for n in range(each)), "}"]
        (folder / f"unit{unit}.cpp").write_text("\n".join(lines))
    return folder


if __name__ == "__main__":
    main()
