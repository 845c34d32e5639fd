"""The answer to whether a model will run on a runtime, and the parts that its text is made of."""

import shlex
from typing import NamedTuple

from opdeps.inputs.records import Input

_SHOWN = 20


class Verdict(NamedTuple):
    """It is true if the model will run. `lines` say so, or say what is missing."""

    passed: bool
    lines: list[str]
    warnings: list[str]

    def __bool__(self) -> bool:
        return self.passed


def indented(lines: list[str]) -> list[str]:
    """The first few lines, to go under a heading."""
    more = [f"and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    return [f"  {line}" for line in lines[:_SHOWN] + more]


def select_command(inputs: list[Input], options: list[str]) -> str:
    return shlex.join(["opdeps", "select", *(str(each.path) for each in inputs), *options])


def remedy(built_from: Input, model: Input, options: list[str]) -> str:
    """Name the command that extends a selection to a model."""
    if built_from.is_binary:
        return "To run it, give `opdeps select` this model with the app's others, and build again."
    command = select_command([built_from, model], options + built_from.premises.words())
    return f"A runtime built from `{command}` would run it."
