"""What opdeps reads from one of ExecuTorch's programs."""

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from opdeps.core.delegation import Delegated, Workload
from opdeps.core.inputs import Input, Model
from opdeps.runtimes.executorch.build import PRIMITIVES
from opdeps.runtimes.executorch.programs.calls import KernelCall

FAMILY = "executorch"


class Delegate(NamedTuple):
    """A piece of a program that a backend runs.

    `contents` is what its backend read, for that backend alone. `weight_keys` name the constants
    that it asks the program for. `doubt` is a clause that says why it could not be read.
    `operations` is their number, if that can be told.
    """

    contents: Hashable = None
    weight_keys: Collection[str] = ()
    doubt: str = ""
    operations: int | None = None


@dataclass
class Program(Model):
    """A program, with the distinct calls of all its methods, and its delegates by backend."""

    family = FAMILY

    calls: dict[KernelCall, None] = field(default_factory=dict)
    delegates: dict[str, list[Delegate]] = field(default_factory=dict)
    has_external_weights: bool = False  # In a .ptd file.
    call_counts: Counter[str] = field(default_factory=Counter)  # By operator.
    array_bytes: int = 0  # If it is in a C or C++ file.

    def other_needs(self) -> dict[str, str]:
        return dict.fromkeys(self.delegates, "delegate")

    def shipped_bytes(self) -> int:
        """A program does not name the file with its weights, so only one of its own name counts."""
        weights = self.path.with_suffix(".ptd")
        beside = weights.stat().st_size if self.has_external_weights and weights.is_file() else 0
        return (self.array_bytes or super().shipped_bytes()) + beside

    def workload(self) -> Workload:
        """The primitive operators only work out sizes and views, so they do not count."""
        backends = {}
        for name, pieces in sorted(self.delegates.items()):
            known = [each.operations for each in pieces if each.operations is not None]
            total = sum(known) if len(known) == len(pieces) else None
            backends[name] = Delegated(len(pieces), total)
        counts = sorted(self.call_counts.items())
        return Workload(backends, {op: n for op, n in counts if not op.startswith(PRIMITIVES)})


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
