"""Options and look-ups that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps.cli import console
from opdeps.errors import OpdepsError

if TYPE_CHECKING:
    from opdeps.amount import Amount
    from opdeps.config import Config
    from opdeps.graph.network import Network
    from opdeps.premises import Premises

DEFAULT_OUTPUT = "opdeps-out"
SELECTION_FILE = "selected_ops.yaml"
BASELINE_FILE = "opdeps-baseline.json"
PATH = click.Path(path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)

graph = click.option(
    "--graph",
    type=PATH,
    help=f"Your sources' graph, or its folder.  [default: {DEFAULT_OUTPUT}, if it has one]",
)
torch_graph = click.option(
    "--torch-graph", type=PATH, help="PyTorch's own graph, or its folder.  [default: torch-2.6.0]"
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
    "--root", "roots", metavar="OP", multiple=True, help="One more operator to keep."
)
assume = click.option(
    "--assume",
    "assumed",
    metavar="WORD",
    multiple=True,
    help="Leave out what the app will not do: no-complex, no-named-tensors, no-dropout, or "
    "inference, if it runs under c10::InferenceMode.",
)
added = click.option(
    "--with",
    "added",
    metavar="WORD",
    multiple=True,
    help="Keep what the app passes in, such as quantized-inputs; or every-branch.",
)
dtypes = click.option(
    "--dtypes",
    metavar="LIST",
    multiple=True,
    help="Build kernels only for these, such as float32,uint8. Any other then fails on the phone.",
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
    envvar="OPDEPS_CACHE_DIR",
    help="Where the cache is.",
)
cache_max_size = click.option(
    "--cache-max-size",
    metavar="SIZE",
    envvar="OPDEPS_CACHE_MAX_SIZE",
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


def repeated(
    graph: Path | None, torch_graph: Path | None, libraries: tuple[Path, ...]
) -> list[str]:
    """The options that a command which we suggest has to share with this one."""
    given = [("--graph", graph), ("--torch-graph", torch_graph)]
    given += [("--library", library) for library in libraries]
    return [word for flag, path in given if path for word in (flag, str(path))]


def output_folder(found: "Config") -> Path:
    return found.path(found.settings.output) or Path(DEFAULT_OUTPUT)


def amount(flag: str, given: str | None, setting: object) -> "Amount | None":
    from opdeps.amount import Amount

    value = setting if given is None else given
    try:
        return None if value is None else Amount.parse(value, allow_percent=flag == "--max-growth")
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=flag) from error


def stated(found: "Config", *flags: tuple[str, ...]) -> "Premises":
    """From --assume, --with and --dtypes. Those that keep more add to their settings."""
    from opdeps import premises

    values = []
    for (name, setting), given in zip(found.settings.stated().items(), flags, strict=True):
        try:
            words = given or setting if name == premises.ASSUME else given + setting
            values.append(premises.parse(name, words))
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint=f"--{name}") from error
    return premises.Premises(*values)


def cache_folder(found: "Config", given: Path | None) -> Path:
    if folder := given or found.path(found.settings.cache_dir):
        return Path(os.path.realpath(folder))
    import platformdirs

    return platformdirs.user_cache_path("opdeps").resolve()


def usable_cache(found: "Config", given: Path | None) -> Path:
    """One that the user names may be read-only. If the usual one is, this run does without."""
    import tempfile

    from opdeps import atomic

    folder = cache_folder(found, given)
    try:
        if not (given or found.settings.cache_dir):
            atomic.require_writable(folder)
    except OpdepsError:
        console.warn(f"cannot write {folder}, so nothing is cached; see --cache-dir")
        scratch = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
        return Path(scratch).resolve()
    return folder


def cache_limit(found: "Config", given: str | None) -> int:
    from opdeps.upkeep import DEFAULT_LIMIT

    limit = amount("--cache-max-size", given, found.settings.cache_max_size)
    return limit.of(0) if limit else DEFAULT_LIMIT


def default_selection(found: "Config", own_graph: Path | None) -> Path:
    """The one beside the graph."""
    if own_graph and own_graph.exists():
        return (own_graph if own_graph.is_dir() else own_graph.parent) / SELECTION_FILE
    return output_folder(found) / SELECTION_FILE


def default_baseline(found: "Config") -> Path:
    """Beside the settings, if there are any."""
    name = found.settings.check.baseline or BASELINE_FILE
    return next(iter(found.paths((name,))), Path(name))


def open_network(found: "Config", own: Path | None, pytorch: Path | None) -> "Network":
    """The user's graph over PyTorch's or, if the user has none, PyTorch's alone."""
    from opdeps.graph import bundled, store
    from opdeps.graph.network import Network

    pytorch = pytorch or found.torch_graph()
    is_default = own is None
    if is_default and (output_folder(found) / store.FILE_NAME).exists():
        own = output_folder(found)
    file = bundled.locate(own) if own else None
    # Only PyTorch's graph has symbols as nodes, and only another graph's edges need them.
    ours = store.read(file, symbols=()) if file else None
    if ours is None or (ours.is_pytorch and is_default and pytorch):
        return Network(bundled.pytorch_graph(pytorch, symbols=()))
    if ours.is_pytorch:
        return Network(ours)
    return Network(ours, bundled.pytorch_graph(pytorch, ours.callees()), file)


def load_network(found: "Config", own: Path | None, pytorch: Path | None) -> "Network":
    """As `open_network`, with a warning if the graph is older than its sources."""
    network = open_network(found, own, pytorch)
    if changed := network.outdated:
        more = f" and {len(changed) - 1} more" if changed[1:] else ""
        what = f"{changed[0]}{more} changed since {own or output_folder(found)} was written"
        console.tell([f"warning: {what}, so it may lack calls; run `opdeps analyze` again"])
    return network
