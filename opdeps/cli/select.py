"""`opdeps ops`, `opdeps select` and `opdeps cmake-dir`."""

import os
from pathlib import Path

import click

from opdeps.cli import console, options
from opdeps.errors import OpdepsError
from opdeps.graph import workspace

_FORMATS = ("selective-builder", "list", "header", "executorch")


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=options.EXISTING)
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Also list custom classes, delegates, and what upgraders and the loader add.",
)
@options.libraries
def ops(models: tuple[Path, ...], everything: bool, libraries: tuple[Path, ...]) -> None:
    """Print the operators that models call, one per line, sorted."""
    from opdeps.inputs import reader

    inputs = reader.read_all(models, libraries, console.warn)
    names = {str(root.name) for each in inputs for root in each.operators}
    others = {name: why for each in inputs for name, why in each.implied.items()}
    others |= {name: "custom class" for each in inputs for name in each.classes}
    others |= {name: "delegate" for each in inputs for name in each.delegates}
    rest = [f"{name}  # {why}" for name, why in sorted(others.items()) if name not in names]
    console.result(sorted(names) + (rest if everything else []))
    if rest and not everything:
        console.tell([f"note: --all lists {console.count(len(rest), 'other need')}"])


@click.command()
@click.argument("paths", metavar="INPUT...", nargs=-1, type=options.EXISTING)
@click.option(
    "-o",
    "--output",
    type=options.NewFile(allow_dash=True),
    help=f"Where to write; - for stdout.  [default: in {options.DEFAULT_OUTPUT}]",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(_FORMATS),
    help="For PyTorch's build, its flat list, a header for your own operators, or ExecuTorch's "
    "build.  [default: selective-builder; executorch for a .pte]",
)
@options.roots
@options.assume
@options.added
@options.dtypes
@click.option(
    "--advice", is_flag=True, help="Also list the dearest roots, and what each assumption saves."
)
@options.graph
@options.torch_graph
@options.libraries
@options.allow_incomplete
@options.quiet
@click.pass_context
def select(
    ctx: click.Context,
    paths: tuple[Path, ...],
    output: Path | None,
    format_name: str | None,
    roots: tuple[str, ...],
    assumed: tuple[str, ...],
    added: tuple[str, ...],
    dtypes: tuple[str, ...],
    advice: bool,
    graph: Path | None,
    torch_graph: Path | None,
    libraries: tuple[Path, ...],
    allow_incomplete: bool,
) -> None:
    """Write the selection that some models need.

    Each INPUT is a model, a list of operator names, an earlier selection, or a folder of them.
    """
    from opdeps import config
    from opdeps.cli import selecting
    from opdeps.inputs.records import Kind
    from opdeps.runtimes.lite import remarks
    from opdeps.select import formats

    found = config.find(Path.cwd())
    premises, advised = options.stated(found, assumed, added, dtypes), list[str]()
    if not (inputs := selecting.read_wanted(found, paths, libraries, roots)):
        raise click.UsageError("name at least one INPUT or --root, or set `models` in opdeps.toml")
    is_executorch = selecting.is_for_executorch(inputs)
    format_name = format_name or (formats.EXECUTORCH if is_executorch else formats.DEFAULT)
    if is_executorch != (format_name == formats.EXECUTORCH) and any(i.is_model for i in inputs):
        raise OpdepsError(
            f"--format {format_name} does not suit these models: ExecuTorch's list is made from "
            ".pte files, and the other formats from other models; leave --format out"
        )
    if dtypes and format_name in (formats.LIST, formats.EXECUTORCH):
        raise click.UsageError(f"--format {format_name} has no place for --dtypes")
    if format_name == formats.LIST:
        premises = premises._replace(dtypes=())
    if format_name == formats.EXECUTORCH:
        chosen, remarks = (
            selecting.for_executorch(inputs, torch_graph or found.torch_graph()),
            list[str](),
        )
        summary = console.count(len(chosen.operators), "operator")
    else:
        workspace.require_sources(found, graph)
        network = options.load_network(found, graph, torch_graph)
        if (problems := network.blocking_problems()) and not allow_incomplete:
            console.tell(f"{problem.location}: error: {problem.message}" for problem in problems)
            outcome = None
        else:
            outcome = selecting.choose(
                network, inputs, allow_incomplete=allow_incomplete, premises=premises
            )
        if outcome is None:
            console.tell(["Nothing was written. Fix the errors, or see --allow-incomplete."])
            ctx.exit(console.FINDING)
        chosen, remarks = outcome
        summary = selecting.summary(network, chosen)
        advised = selecting.advise(network, inputs, chosen) if advice else []
    if format_name == formats.LIST:
        console.tell(f"warning: {warning}" for warning in remarks.static_dispatch(inputs))
    form = formats.FORMATS[format_name]
    output = output or options.output_folder(found) / form.file_name
    whole = Path(os.path.realpath(output))
    renewable = Kind.SELECTION if format_name in (formats.DEFAULT, formats.LIST) else None
    if any(each.kind != renewable and each.path.resolve() == whole for each in inputs):
        raise OpdepsError(f"{output} is one of the inputs; choose another file for -o")
    selecting.write(output, form, chosen, remarks)
    if str(output) != "-":
        console.summary([f"Wrote {output}: {summary}.", *form.settings(str(whole))])
    (console.tell if str(output) == "-" else console.result)(advised)


@click.command("cmake-dir")
def cmake_dir() -> None:
    """Print the folder of the CMake module, for opdeps_DIR or CMAKE_MODULE_PATH."""
    console.result([(Path(__file__).parent.parent / "cmake").as_posix()])
