"""Operator names. No other module splits one."""

import re
from dataclasses import dataclass

from opdeps.support.text import quoted

_NAME = re.compile(r"(?:(\w+)::)?(\w+)(?:\.(\w+))?", re.ASCII)
# As Python has it: torch.ops.aten.add.Tensor, or ExecuTorch's exir_ops.edge.aten.add.Tensor.
_DOTTED = re.compile(
    r"(?:torch\._?ops\.|exir_ops\.edge\.|executorch\.exir\.dialects\.edge\._ops\.)?(\w+)\.([^:]+)"
)


def respelt(text: str) -> str:
    """A name or a pattern that a person wrote, in the dispatcher's spelling.

    `default` is Python's word for no overload, and PyTorch forbids it as the name of one.
    """
    text = text.strip()
    match = _DOTTED.fullmatch(text)
    return (f"{match[1]}::{match[2]}" if match else text).removesuffix(".default")


def is_packet(text: str) -> bool:
    """Whether it is Python's name for all the overloads of an operator: torch.ops.aten.sum."""
    match = _DOTTED.fullmatch(text.strip())
    return match is not None and "." not in match[2]


def base_of(name: str) -> str:
    """`OpName.parse(name).base`, for the thousands of names in a graph, which are well formed."""
    return name.partition(".")[0]


@dataclass(frozen=True, order=True)
class OpName:
    """An operator's name: `namespace::name.overload`, where the overload may be empty."""

    namespace: str
    name: str
    overload: str = ""

    @classmethod
    def parse(cls, text: str, namespace: str | None = None) -> "OpName":
        """Parse a name, taking `namespace` if it has none. Raise ValueError if malformed."""
        match = _NAME.fullmatch(text)
        if not match or not (match[1] or namespace):
            raise ValueError(f"{quoted(text)} is not of the form namespace::name[.overload]")
        return cls(match[1] or namespace or "", match[2], match[3] or "")

    @classmethod
    def from_schema(cls, schema: str, namespace: str | None = None) -> "OpName":
        """Parse the name at the start of a schema such as `add.Tensor(Tensor a) -> Tensor`."""
        return cls.parse("".join(schema.partition("(")[0].split()), namespace)

    @property
    def base(self) -> str:
        """The name without its overload."""
        return f"{self.namespace}::{self.name}"

    def __str__(self) -> str:
        return f"{self.base}.{self.overload}" if self.overload else self.base
