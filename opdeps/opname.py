"""Operator names. No other module splits one."""

import re
from dataclasses import dataclass

_NAME = re.compile(r"(?:(\w+)::)?(\w+)(?:\.(\w+))?", re.ASCII)


def base_of(name: str) -> str:
    """`OpName.parse(name).base`, for the thousands of names in a graph, which are well formed."""
    return name.partition(".")[0]


@dataclass(frozen=True, order=True)
class OpName:
    """`namespace::name.overload`, where the overload may be empty."""

    namespace: str
    name: str
    overload: str = ""

    @classmethod
    def parse(cls, text: str, namespace: str | None = None) -> "OpName":
        """Parse a name, taking `namespace` if it has none. Raise ValueError if malformed."""
        match = _NAME.fullmatch(text)
        if not match or not (match[1] or namespace):
            raise ValueError(f"{text!r} is not of the form namespace::name[.overload]")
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
