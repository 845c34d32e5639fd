"""`opdeps doctor`."""

import platform
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps import __version__
from opdeps.cli import console, options
from opdeps.errors import OpdepsError

if TYPE_CHECKING:
    from opdeps.config import Config
    from opdeps.extract.runner import Limits
    from opdeps.project.plan import Plan

_WIDTH = 18


@click.command(cls=options.WithClangFlags)
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@options.build_dir
@options.torch
@options.targets
@options.cache_dir
@options.config_file
@click.pass_context
def doctor(
    ctx: click.Context,
    file: Path | None,
    build_dir: Path | None,
    torch: Path | None,
    targets: tuple[str, ...],
    cache_dir: Path | None,
    config_file: Path | None,
) -> None:
    """Show the libclang, headers and PyTorch in use and, for FILE, the command that parses it.

    Give it the options that you give to `analyze`. Exits 1 if something is wrong.
    """
    from opdeps import config
    from opdeps.cli import planning
    from opdeps.extract.runner import Limits
    from opdeps.project import toolchain, torch_install

    project = None
    if file:
        file = file.resolve()
        checkout = next(filter(torch_install.is_checkout, file.parents), None)
        project = planning.Project.at((checkout or file,), config_file)
        found = project.config
    else:
        found = config.load(config_file) if config_file else config.find(Path.cwd())
    cache = options.usable_cache(found, cache_dir)
    python = f"Python {platform.python_version()} at {sys.executable}"
    is_well = [
        _row("opdeps", lambda: [f"{__version__}, on {python}"]),
        _row("libclang", _libclang),
        _row("standard headers", lambda: [str(toolchain.library_folder())]),
        _row("settings", lambda: [str(found.file or "none")]),
        _row("cache", lambda: [str(cache)]),
        _row("PyTorch's graph", lambda: _graph(found)),
        _row("torch to run", _runnable),
    ]
    if file and project:
        planned = project.plan(cache, ctx.meta["clang_flags"], build_dir, torch, targets)
        _row("PyTorch's headers", lambda: [planned.torch_version or "?", *planned.layout.torch])
        limits = Limits(1, found.settings.unit_timeout, cache)
        is_well.append(_parse(planned, file, limits, is_whole=not project.is_pytorch))
    else:
        named = torch or found.path(found.settings.torch)
        is_well.append(_row("PyTorch's headers", lambda: _headers(named, cache)))
    if not all(is_well):
        ctx.exit(console.FINDING)


def _row(name: str, find: Callable[[], list[str]]) -> bool:
    try:
        lines, is_well = find(), True
    except OpdepsError as error:
        lines, is_well = f"error: {error}".split("\n"), False
    console.result(f"{'' if n else name:{_WIDTH}} {line}" for n, line in enumerate(lines))
    return is_well


def _libclang() -> list[str]:
    from opdeps.extract import clang, parse

    parse.self_check()
    return [clang.version(), clang.LIBRARY_FILE]


def _graph(found: "Config") -> list[str]:
    from opdeps.graph import bundled

    named = found.torch_graph()
    version = bundled.pytorch_graph(named, symbols=()).torch_version
    return [f"{version}, {named or 'bundled'}"]


def _runnable() -> list[str]:
    from importlib import metadata

    try:
        return [metadata.version("torch")]
    except metadata.PackageNotFoundError:
        return ["none; only TorchScript archives and `verify --run` need it"]


def _headers(named: Path | None, cache: Path) -> list[str]:
    from opdeps.project import torch_install

    def say(note: str) -> None:
        console.tell([f"note: {note}"])

    install = torch_install.at(named, cache, say) if named else torch_install.require()
    return [install.version or "?", *install.folders]


def _parse(planned: "Plan", file: Path, limits: "Limits", *, is_whole: bool) -> bool:
    """Folders for missing headers are added while parsing, so the command is known only then."""
    from opdeps.extract import runner

    commands = [each for each in planned.commands if is_whole or each.source == str(file)]
    if not commands:
        raise OpdepsError(f"{file} is not a source of PyTorch's mobile runtime; name one that is")
    units = runner.run(commands, planned.layout, limits, lambda *_: None, planned.finder)
    _row("root", lambda: [planned.layout.root])
    for unit in units:
        words = ["clang-18", "-fsyntax-only", *unit.command.arguments(), unit.command.source]
        origin = "the build's flags" if unit.command.is_built else "default flags"
        rows = [f"{each.file}:{each.line}: error: {each.message}" for each in unit.failures]
        console.result(["", f"For {unit.command.target}, with {origin}:", shlex.join(words)])
        console.result(rows or ["It parses with no error."])
    return not any(unit.failures for unit in units)
