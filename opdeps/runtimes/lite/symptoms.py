"""Finds, in a log, the messages with which a selective build fails."""

import enum
import re
from typing import NamedTuple

from opdeps.support.text import from_bytes


class Cause(enum.Enum):
    ROOT_MISSING = enum.auto()
    SCHEMA_MISSING = enum.auto()
    SCHEMA_ONLY_MISSING = enum.auto()  # Its kernel is there.
    KERNEL_MISSING = enum.auto()
    DTYPE_PRUNED = enum.auto()
    STATIC_DISPATCH = enum.auto()
    CLASS_MISSING = enum.auto()
    NOT_LITE = enum.auto()


class Symptom(NamedTuple):
    """One message. `subject` is an operator, class or kernel tag; `detail` a backend or dtype."""

    cause: Cause
    subject: str
    detail: str = ""


_NAME = r"\w+::\w+(?:\.\w+)?"
# A log may have the quotes escaped, as JSON and Python's repr do.
_QUOTE = r"\\?'"
_ROOTS = re.compile(r"Following ops cannot be found[^\[{]{0,200}[\[{]([^\]}]*)", re.ASCII)
_PATTERNS = {
    Cause.SCHEMA_ONLY_MISSING: rf"Could not find schema for (?P<subject>{_NAME})\.? but we found",
    Cause.SCHEMA_MISSING: rf"Could not find schema for (?P<subject>(?>{_NAME}))(?!\.? but we)",
    Cause.KERNEL_MISSING: rf"Could not run {_QUOTE}(?P<subject>{_NAME}){_QUOTE} with arguments "
    rf"from the {_QUOTE}(?P<detail>\w+)",
    Cause.DTYPE_PRUNED: rf"(?:dtype {_QUOTE}(?P<detail>\w+){_QUOTE} )?not selected for kernel tag "
    r"(?P<subject>[\w:.]*)",
    Cause.STATIC_DISPATCH: r"Static dispatch does not support (?P<subject>[\w:.]+)"
    r"(?: for ?(?P<detail>\w+(?:, \w+)*))?",
    Cause.CLASS_MISSING: r"The implementation of class (?P<subject>[\w.]+) cannot be found"
    r"|Expected GenericDict but got (?:Tuple|GenericList|Tensor)",
    Cause.NOT_LITE: r"failed locating file (?P<subject>bytecode.pkl)",
}


def find(log: bytes) -> list[Symptom]:
    """The symptoms in a log, each once however often it is repeated."""
    text = " ".join(from_bytes(log).split())
    found = [
        Symptom(Cause.ROOT_MISSING, name)
        for listed in _ROOTS.findall(text)
        for name in re.findall(_NAME, listed, re.ASCII)
    ]
    for cause, pattern in _PATTERNS.items():
        for match in re.finditer(pattern, text, re.ASCII):
            parts = match.groupdict(default="")
            found.append(Symptom(cause, parts["subject"], parts.get("detail", "")))
    return list(dict.fromkeys(found))
