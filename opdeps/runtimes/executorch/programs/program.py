"""What opdeps reads from one of ExecuTorch's programs."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from opdeps.core.inputs import Input, Model
from opdeps.runtimes.executorch.programs.calls import KernelCall

FAMILY = "executorch"


class Delegate(NamedTuple):
    """A piece of a program that a backend runs.

    `contents` is what its backend read, for that backend alone. `weight_keys` name the constants
    that it asks the program for. `doubt` is a clause that says why it could not be read.
    """

    contents: Hashable = None
    weight_keys: Collection[str] = ()
    doubt: str = ""


@dataclass
class Program(Model):
    """A program, with the distinct calls of all its methods, and its delegates by backend."""

    family = FAMILY

    calls: dict[KernelCall, None] = field(default_factory=dict)
    delegates: dict[str, list[Delegate]] = field(default_factory=dict)
    has_external_weights: bool = False  # In a .ptd file.

    def other_needs(self) -> dict[str, str]:
        return dict.fromkeys(self.delegates, "delegate")


def calls_of(source: Input) -> list[KernelCall]:
    """A program's calls. In a list of names, each operator may have any arguments."""
    if isinstance(source, Program):
        return list(source.calls)
    return [KernelCall(name, ()) for name in source.names]


def external_weights(source: Input) -> str:
    """A clause about a program whose weights are in another file. Otherwise empty."""
    if isinstance(source, Program) and source.has_external_weights:
        return "has external weights, so the app has to ship its .ptd file and load that with it"
    return ""
