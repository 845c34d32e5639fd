"""`opdeps ops`, `opdeps select`, `opdeps runtimes` and `opdeps cmake-dir`."""

from functools import cached_property
from pathlib import Path
from typing import Any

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
        from opdeps.runtimes import catalogue

        return catalogue.FORMAT_NAMES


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
@click.argument("inputs", metavar="INPUT...", nargs=-1, type=options.EXISTING)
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
    help="The lite interpreter: the file for its build, its flat list, or a header for your own "
    "operators. ExecuTorch: the files for its build, or its dtype header alone. Either: a line for "
    "each part.  "
    "[default: selective-builder; executorch for a .pte]",
)
@options.roots
@options.selection_options
@click.option(
    "--advice", is_flag=True, help="Also list the costliest roots, and what each option saves."
)
@options.costs
@options.graphs
@options.libraries
@options.allow_incomplete
@options.quiet
@click.pass_context
def select(ctx: click.Context, /, **given: Any) -> None:
    """Write the selection that some models need.

    Each INPUT is a model, a list of operator names, an earlier selection, or a folder of them.
    """
    from opdeps.commands import select as command

    request = command.SelectRequest(**given, is_quiet=console.is_quiet())
    with console.listener_with_progress() as listener:
        written = command.select(request, listener).result
    if not written:
        console.aside(["Nothing was written. Fix the errors, or see --allow-incomplete."])
        ctx.exit(console.FINDING)
    if written.text is not None:
        click.echo(written.text, nl=False)
        console.aside([*written.summary, *written.advice])
    else:
        console.summary(written.summary)
        console.result(written.advice)


@click.command(cls=console.Command)
def runtimes() -> None:
    """List the names that --runtime takes."""
    from opdeps.runtimes.catalogue import BUNDLED
    from opdeps.support.versions import ANY

    width = max(map(len, BUNDLED))
    for name, each in BUNDLED.items():
        source = f"all those of {each.title}" if each.version == ANY else each.graph_source
        console.result([f"{name:{width}}  from {source}"])


@click.command("cmake-dir", cls=console.Command)
def cmake_dir() -> None:
    """Print the folder of the CMake module, for opdeps_DIR or CMAKE_MODULE_PATH."""
    console.result([(Path(__file__).parent.parent / "cmake").as_posix()])
