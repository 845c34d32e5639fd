"""The options that several commands share.

Each has the name of the field that it fills in a command's request.
"""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from opdeps.cli import completion, console
from opdeps.files.file_names import BASELINE_FILE, DEFAULT_OUTPUT, SELECTION_FILE

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class _Existing(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if "::" in str(value) and not os.path.exists(value):
            self.fail(f"there is no file {value}; an operator's name goes after --root", param, ctx)
        return super().convert(value, param, ctx)


class NewFile(click.Path):
    def __init__(self, *, allow_dash: bool = False) -> None:
        super().__init__(dir_okay=False, allow_dash=allow_dash, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if str(value).endswith(("/", os.sep)):
            self.fail(f"{value} is a folder; name a file in it", param, ctx)
        return super().convert(value, param, ctx)


PATH = click.Path(path_type=Path)
EXISTING = _Existing(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

graph = click.option(
    "--graph",
    type=PATH,
    help=f"Your sources' graph, or its folder.  [default: {DEFAULT_OUTPUT}, if it has one]",
)
torch_graph = click.option(
    "--torch-graph", type=PATH, help="A graph that you made of PyTorch, or its folder."
)
runtime = click.option(
    "--runtime",
    type=PATH,
    metavar="NAME|CHECKOUT",
    help="The runtime that the app has: a name such as torch-1.13.1, or its checkout.",
)
build_dir = click.option(
    "-p", "--build-dir", type=EXISTING, help="The folder with compile_commands.json."
)
torch = click.option(
    "--torch", type=EXISTING, help="A torch package, libtorch or PyTorch checkout."
)
targets = click.option(
    "--target",
    "targets",
    metavar="TARGET",
    multiple=True,
    help="android, ios, an Android ABI, or a processor such as arm64; repeat for their union.  "
    "[default: the compile database's, else arm64]",
)
config_file = click.option(
    "--config",
    "config_file",
    type=FILE,
    help="Settings file.  [default: the nearest opdeps.toml]",
)
exclude = click.option(
    "--exclude",
    metavar="PATTERN",
    multiple=True,
    help="A file or folder that the app does not build, such as third_party or '*_test.cpp'.",
)
allow_incomplete = click.option(
    "--allow-incomplete", is_flag=True, help="Select even if something is unresolved."
)
models = click.option(
    "--model",
    "models",
    type=EXISTING,
    multiple=True,
    help="A model, a list of operators, or a folder of them; repeat for more.",
)
roots = click.option(
    "--root",
    "roots",
    metavar="OP",
    multiple=True,
    shell_complete=completion.operators,
    help="One more operator to keep, or a pattern such as 'aten::conv*'.",
)
assume = click.option(
    "--assume",
    "assumed",
    metavar="WORD",
    multiple=True,
    help="Leave out what the app will not do. ExecuTorch: no-llm, no-training. The lite "
    "interpreter: no-complex, no-named-tensors, no-dropout, or inference, if it runs under "
    "c10::InferenceMode.",
)
added = click.option(
    "--with",
    "added",
    metavar="WORD",
    multiple=True,
    help="Keep what the app passes in, such as quantized-inputs; every-branch; or a whole "
    "backend, with all-xnnpack or all-vulkan.",
)
dtypes = click.option(
    "--dtypes",
    metavar="LIST",
    multiple=True,
    help="Build kernels only for these, such as float32,uint8. Any other then fails on the phone. "
    "ExecuTorch also keeps whatever the named programs need.",
)
libraries = click.option(
    "--library",
    "libraries",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="Custom operators for torch to load, where it has to open a model.",
)
selection = click.option(
    "--selection",
    type=PATH,
    help=f"The selection that the build is given.  [default: {SELECTION_FILE} beside the graph]",
)
binaries = click.option(
    "--binary",
    "binaries",
    type=PATH,
    multiple=True,
    help="A library, app or package; repeat for more.  [default: the settings', or the baseline's]",
)
symbols = click.option(
    "--symbols",
    type=PATH,
    multiple=True,
    help="For a stripped binary: its unstripped twin, debug file or dSYM, or a folder or zip file "
    "of those; repeat for more.",
)
costs = click.option(
    "--costs",
    type=FILE,
    help="Estimate sizes from this table, made by `opdeps costs`.  [default: the bundled one]",
)
no_binaries = click.option(
    "--no-binaries", is_flag=True, help="Leave the binaries aside, as before a build."
)
baseline = click.option(
    "--baseline", type=PATH, help=f"[default: {BASELINE_FILE}, beside opdeps.toml or here]"
)
output_format = click.option(
    "--output-format",
    type=click.Choice(["text", "json", "markdown", "github"]),
    default="text",
    show_default=True,
    help="`github` adds annotations to the text.",
)
summary = click.option(
    "--summary",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also append the result to this file, as Markdown.",
)
cache_dir = click.option(
    "--cache-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the cache is.",
)
cache_max_size = click.option(
    "--cache-max-size",
    metavar="SIZE",
    help="The cache's bound.  [default: 2GiB]",
)
quiet = click.option(
    "-q",
    "--quiet",
    count=True,
    expose_value=False,
    callback=lambda _context, _option, level: console.set_quiet(level),
    help="Print no summary, progress or notes; twice, no warnings either.",
)


class WithClangFlags(console.Command):
    """Keeps what follows `--` apart from the paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta["clang_flags"] = tuple(args[split + 1 :])
        own = {flag for each in self.params for flag in each.opts if flag.startswith("--")}
        for word in args[split + 1 :]:
            if word.partition("=")[0] in own - {"--target", "--config"}:  # Clang has those too.
                raise click.UsageError(
                    f"{word} is not one of clang's flags; put it before `--`", ctx
                )
        try:
            return super().parse_args(ctx, args[:split])
        except click.NoSuchOption as error:
            if error.option_name.startswith("--"):
                raise
            raise click.UsageError(f"{error.message} Clang's flags go after `--`.", ctx) from error

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- CLANG_FLAGS]"]


def _grouped(
    name: str, join: Callable[[dict[str, Any]], object], *options: _Decorator
) -> _Decorator:
    """Add several options, which reach the command as one argument. `join` pops their values."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_group(*arguments: Any, **values: Any) -> None:
            group = join(values)
            command(*arguments, **values, **{name: group})

        decorated: Callable[..., None] = with_group
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def _graph_choice(values: dict[str, Any]) -> object:
    from opdeps.commands.workspace import GraphChoice

    return GraphChoice(values.pop("graph", None), values.pop("torch_graph"), values.pop("runtime"))


def _selection_options(values: dict[str, Any]) -> object:
    from opdeps.core.selection_options import SelectionOptions

    return SelectionOptions(*map(values.pop, SelectionOptions._fields))


def _build_choice(values: dict[str, Any]) -> object:
    from opdeps.commands.gathering import BuildChoice

    values["graphs"] = _graph_choice(values)
    return BuildChoice(*map(values.pop, BuildChoice._fields))


def _parse_options(values: dict[str, Any]) -> object:
    from opdeps.commands.planning import ParseOptions

    values["clang_flags"] = click.get_current_context().meta["clang_flags"]
    return ParseOptions(*(values.pop(name, ()) for name in ParseOptions._fields))


def _cache_choice(values: dict[str, Any]) -> object:
    from opdeps.commands.cache import CacheChoice

    return CacheChoice(values.pop("cache_dir"), values.pop("cache_max_size", None))


graphs = _grouped("graphs", _graph_choice, graph, runtime, torch_graph)
runtime_graphs = _grouped("graphs", _graph_choice, runtime, torch_graph)
selection_options = _grouped("options", _selection_options, assume, added, dtypes)
build = _grouped(
    "build",
    _build_choice,
    *(binaries, no_binaries, symbols, selection, baseline, costs, graph, runtime, torch_graph),
)
parsing = _grouped("parsing", _parse_options, build_dir, torch, targets)
cache = _grouped("cache", _cache_choice, cache_dir)
bounded_cache = _grouped("cache", _cache_choice, cache_dir, cache_max_size)
