"""`opdeps doctor`."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from opdeps.cli import console, options

if TYPE_CHECKING:
    from opdeps.commands.doctor import Item, Parse

_WIDTH = 20


@click.command(cls=options.WithClangFlags)
@click.argument("file", required=False, type=options.FILE)
@options.parsing
@options.cache
@options.config_file
@click.pass_context
def doctor(ctx: click.Context, /, **given: Any) -> None:
    """Show the libclang, headers and PyTorch in use and, for FILE, the command that parses it.

    Give it the options that you give to `analyze`. Exits 1 if something is wrong.
    """
    from opdeps.commands import doctor as command

    def show(finding: "Item | Parse") -> None:
        if isinstance(finding, command.Item):
            console.result(_item_lines(finding))
        else:
            console.result(_parse_lines(finding))

    findings = command.doctor(command.DoctorRequest(**given), console.LISTENER, show).result
    if any(finding.is_broken for finding in findings):
        ctx.exit(console.FINDING)


def _item_lines(item: "Item") -> list[str]:
    first, *rest = item.lines
    first = f"error: {first}" if item.is_broken else first
    return [f"{item.name:{_WIDTH}} {first}", *(f"{'':{_WIDTH}} {line}" for line in rest)]


def _parse_lines(parse: "Parse") -> list[str]:
    command = parse.command
    words = ["clang-18", "-fsyntax-only", *command.arguments(), command.source]
    origin = "the build's flags" if command.is_built else "default flags"
    errors = [f"{each.file}:{each.line}: error: {each.message}" for each in parse.failures]
    heading = f"For {command.target}, with {origin}:"
    return ["", heading, shlex.join(words), *(errors or ["It parses with no error."])]
