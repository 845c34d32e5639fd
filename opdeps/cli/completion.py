"""`opdeps completion`, and the completion of operators' names."""

from typing import Any

import click
from click import shell_completion

from opdeps.cli import console
from opdeps.support.errors import OpdepsError

_PROGRAM, _VARIABLE = "opdeps", "_OPDEPS_COMPLETE"


@shell_completion.add_completion_class
class _Bash(shell_completion.BashComplete):
    """Bash breaks words at colons, and replaces only what follows the last of them."""

    _typed = ""

    def get_completion_args(self) -> tuple[list[str], str]:
        before, last = super().get_completion_args()
        words: list[str] = []
        for word in (*before, last):
            is_joined = bool(words) and (word in (":", "::") or words[-1].endswith(":"))
            words.append(words.pop() + word if is_joined else word)
        if words[-1] != last:
            self._typed = words[-1][: words[-1].rfind(":") + 1]
        return words[:-1], words[-1]

    def format_completion(self, item: Any) -> str:
        return f"{item.type},{item.value.removeprefix(self._typed)}"


def operators(ctx: click.Context, _parameter: object, start: str) -> list[str]:
    """The operators, in the user's graph or PyTorch's, whose names begin with `start`."""
    from opdeps.commands import graph
    from opdeps.commands.workspace import GraphChoice

    try:
        graphs = GraphChoice(*map(ctx.params.get, ("graph", "torch_graph", "runtime")))
        return [name for name in graph.operator_names(graphs) if name.startswith(start)]
    except OpdepsError:
        return []  # The command itself will say why.


@click.command(cls=console.Command)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and operators in a shell.

    \b
    ~/.bashrc:                  eval "$(opdeps completion bash)"
    ~/.zshrc, after compinit:   eval "$(opdeps completion zsh)"
    ~/.config/fish/config.fish: opdeps completion fish | source
    """
    kind = shell_completion.get_completion_class(shell) or _Bash
    click.echo(kind(ctx.find_root().command, {}, _PROGRAM, _VARIABLE).source())
