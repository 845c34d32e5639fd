"""`opdeps doctor`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opdeps.cli import console, options

if TYPE_CHECKING:
    from opdeps.commands.doctor import Parse, Part

_WIDTH = 20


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
    from opdeps.commands import doctor as command
    from opdeps.commands.cache import CacheChoice
    from opdeps.commands.planning import ParseOptions

    def show(finding: "Part | Parse") -> None:
        if isinstance(finding, command.Part):
            console.result(_part_lines(finding))
        else:
            console.result(_parse_lines(finding))

    parsing = ParseOptions(ctx.meta["clang_flags"], build_dir, torch, targets)
    request = command.DoctorRequest(file, parsing, CacheChoice(cache_dir), config_file)
    findings = command.doctor(request, console.LISTENER, show).result
    if any(finding.is_broken for finding in findings):
        ctx.exit(console.FINDING)


def _part_lines(part: "Part") -> list[str]:
    first, *rest = part.lines
    first = f"error: {first}" if part.is_broken else first
    return [f"{part.name:{_WIDTH}} {first}", *(f"{'':{_WIDTH}} {line}" for line in rest)]


def _parse_lines(parse: "Parse") -> list[str]:
    command = parse.command
    words = ["clang-18", "-fsyntax-only", *command.arguments(), command.source]
    origin = "the build's flags" if command.is_built else "default flags"
    errors = [f"{each.file}:{each.line}: error: {each.message}" for each in parse.failures]
    heading = f"For {command.target}, with {origin}:"
    return ["", heading, shlex.join(words), *(errors or ["It parses with no error."])]
