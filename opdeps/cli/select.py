"""`opdeps ops`, `opdeps select`, `opdeps runtimes` and `opdeps cmake-dir`."""

from functools import cached_property
from pathlib import Path

import click

from opdeps.cli import console, options
from opdeps.core.diagnostics import note
from opdeps.files.file_names import DEFAULT_OUTPUT
from opdeps.support.text import count


class _FormatChoice(click.Choice[str]):
    """The formats of all runtimes. They are looked up late, so that `opdeps --help` stays fast."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @cached_property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from opdeps.commands import select

        return select.FORMAT_NAMES


@click.command(cls=console.Command)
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
    from opdeps.commands import ops as command

    needs = command.ops(models, libraries, console.LISTENER).result
    console.result(needs.operators)
    if everything:
        console.result(f"{name}  # {why}" for name, why in needs.others.items())
    elif needs.others:
        console.show(note(f"--all lists {count(len(needs.others), 'other need')}"))


@click.command(cls=console.Command)
@click.argument("paths", metavar="INPUT...", nargs=-1, type=options.EXISTING)
@click.option(
    "-o",
    "--output",
    type=options.NewFile(allow_dash=True),
    help=f"Where to write; - for stdout.  [default: in {DEFAULT_OUTPUT}]",
)
@click.option(
    "--format",
    "format_name",
    type=_FormatChoice(),
    help="For PyTorch's build, its flat list, a header for your own operators, ExecuTorch's "
    "build, or its dtype header alone.  [default: selective-builder; executorch for a .pte]",
)
@options.roots
@options.assume
@options.added
@options.dtypes
@click.option(
    "--advice", is_flag=True, help="Also list the costliest roots, and what each option saves."
)
@options.costs
@options.graph
@options.runtime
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
    runtime: Path | None = None,
    costs: Path | None = None,
) -> None:
    """Write the selection that some models need.

    Each INPUT is a model, a list of operator names, an earlier selection, or a folder of them.
    """
    from opdeps.commands import select as command
    from opdeps.core.selection_options import SelectionOptions

    request = command.SelectRequest(
        inputs=paths,
        roots=roots,
        premises=SelectionOptions(assumed, added, dtypes),
        graphs=options.graphs(graph, torch_graph, runtime),
        libraries=libraries,
        allow_incomplete=allow_incomplete,
        format_name=format_name,
        output=output,
        costs=costs,
        wants_estimate=not console.is_quiet() and output != command.STDOUT,
        wants_advice=advice,
        wants_notes=not console.is_quiet(),
    )
    with console.listener_with_progress() as listener:
        written = command.select(request, listener).result
    if not written:
        console.aside(["Nothing was written. Fix the errors, or see --allow-incomplete."])
        ctx.exit(console.FINDING)
    if written.path == command.STDOUT:
        click.echo(written.text, nl=False)
        console.aside([*written.estimate, *written.advice])
    else:
        beside = " and ".join(file.name for file in written.companions)
        files = f"{written.path}, with {beside} beside it" if beside else written.path
        wrote = f"Wrote {files}: {written.chosen.summary}."
        console.summary([wrote, *written.estimate, *written.settings])
        console.result(written.advice)


@click.command(cls=console.Command)
def runtimes() -> None:
    """List the names that --runtime takes."""
    from opdeps.commands import runtimes as command

    bundled = command.runtimes()
    width = max(len(each.name) for each in bundled)
    console.result(f"{each.name:{width}}  from {each.source}" for each in bundled)


@click.command("cmake-dir", cls=console.Command)
def cmake_dir() -> None:
    """Print the folder of the CMake module, for opdeps_DIR or CMAKE_MODULE_PATH."""
    console.result([(Path(__file__).parent.parent / "cmake").as_posix()])
