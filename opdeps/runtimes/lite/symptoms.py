"""Finds, in a log, the messages with which a selective build fails."""

import enum
import re
from collections.abc import Iterator
from typing import NamedTuple

from opdeps.core.graph.model import CLASS_PREFIX


class Cause(enum.Enum):
    ROOT_MISSING = enum.auto()
    SCHEMA_MISSING = enum.auto()
    SCHEMA_ONLY_MISSING = enum.auto()  # Its kernel is there.
    KERNEL_MISSING = enum.auto()
    DTYPE_PRUNED = enum.auto()
    STATIC_DISPATCH = enum.auto()
    CLASS_MISSING = enum.auto()
    NOT_LITE = enum.auto()
    UNKNOWN_TO_JIT = enum.auto()  # The full JIT compiles a model's source, which has no overloads.
    BYTECODE_TOO_NEW = enum.auto()
    BYTECODE_TOO_OLD = enum.auto()
    OPERATORS_TOO_NEW = enum.auto()
    OPERATORS_TOO_OLD = enum.auto()


class Symptom(NamedTuple):
    """One message. `subject` is an operator, class or kernel tag; `detail` a backend or dtype.

    For a mismatch, they are the model's version and the nearest one that the runtime reads.
    """

    cause: Cause
    subject: str
    detail: str = ""


_NAME = r"\w+::\w+(?:\.\w+)?"
# A log may have the quotes escaped, as JSON and Python's repr do.
_QUOTE = r"\\*'"
_ESCAPED_SPACE = re.compile(r"(?<!\\)\\+[nrt]")  # As in JSON, or in an NSError that Swift prints.
# What logcat, in its threadtime, time and brief formats, and Android Studio put before each line.
_LOGCAT_PREFIX = re.compile(
    r"^(?:(?:\d{4}-)?\d\d-\d\d [\d:.]+ +)?"
    r"(?:\d+ +\d+ [VDIWEFA] [^:\n]*:|(?:\d+-\d+/\S+ )?[VDIWEFA]/[^:\n]*:"
    r"|\d+-\d+ +\S+ +\S+ +[VDIWEFA] )",
    re.MULTILINE,
)
# From 1.13 the names come first, in brackets. Before, they come last: in braces or, in 1.12, joined
# to the address of PyTorch's forum. A log may cut the list short.
_ROOTS = re.compile(
    r"Following ops cannot be found"
    r"(?::|\..{0,400}?(?:for the fix\.|discuss\.pytorch\.org/(?:c/mobile/)?)|\.?) ?[\[{]? ?"
    rf"((?:{_NAME}\.?(?: ?, ?)?)+)",
    re.ASCII,
)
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
    Cause.UNKNOWN_TO_JIT: r"Unknown builtin op: (?P<subject>\w+::\w+)",
}
# The full JIT's words for the same causes.
_JIT_PATTERNS = {
    Cause.CLASS_MISSING: rf"Unknown type name {_QUOTE}(?P<subject>{CLASS_PREFIX}[\w.]+)",
    Cause.SCHEMA_MISSING: rf"Couldn{_QUOTE}t find an operator for (?P<subject>{_NAME})",
}
_NUMBER = r"\d{1,20}"
_BYTECODE = Cause.BYTECODE_TOO_NEW, Cause.BYTECODE_TOO_OLD
_OPERATORS = Cause.OPERATORS_TOO_NEW, Cause.OPERATORS_TOO_OLD
# A model's operator version is that of its file format. Some of these messages lack a space, and
# the first one began "Lite Interpreter verson" in early releases.
_MISMATCHES = {
    rf"The model version must be between (?P<oldest>{_NUMBER}) and (?P<newest>{_NUMBER}) ?"
    rf"[Bb]ut the model version is (?P<model>{_NUMBER})": _BYTECODE,
    rf"model bytecode version (?P<model>{_NUMBER}) ?is greater than the max supported bytecode "
    rf"version in runtimes (?P<newest>{_NUMBER})": _BYTECODE,
    rf"model bytecode version (?P<model>{_NUMBER}) ?is less than the minimum supported bytecode "
    rf"version in runtime (?P<oldest>{_NUMBER})": _BYTECODE,
    rf"Attempted to read a PyTorch file with version (?P<model>{_NUMBER}), but the "
    rf"(?:maximum supported version for reading is (?P<newest>{_NUMBER})"
    rf"|minimum supported version for reading is (?P<oldest>{_NUMBER}))": _OPERATORS,
    rf"Model Operator Version (?P<model>{_NUMBER}) ?is not within supported version range of the "
    rf"runtime (?P<oldest>{_NUMBER}) to (?P<newest>{_NUMBER})": _OPERATORS,
}


def find(log: str) -> list[Symptom]:
    """The symptoms in a log, each once however often it is repeated."""
    text = _LOGCAT_PREFIX.sub("", log)
    text = " ".join(_ESCAPED_SPACE.sub(" ", text).replace("\\/", "/").split())
    found = [
        Symptom(Cause.ROOT_MISSING, name)
        for listed in _ROOTS.findall(text)
        for name in re.findall(_NAME, listed, re.ASCII)
    ]
    for cause, pattern in (*_PATTERNS.items(), *_JIT_PATTERNS.items()):
        for match in re.finditer(pattern, text, re.ASCII):
            parts = match.groupdict(default="")
            found.append(Symptom(cause, parts["subject"], parts.get("detail", "")))
    return list(dict.fromkeys([*found, *_mismatches(text)]))


def _mismatches(text: str) -> Iterator[Symptom]:
    for pattern, (too_new, too_old) in _MISMATCHES.items():
        for match in re.finditer(pattern, text, re.ASCII):
            model, oldest, newest = map(match.groupdict().get, ("model", "oldest", "newest"))
            if model and newest and int(model) > int(newest):
                yield Symptom(too_new, model, newest)
            elif model and oldest and int(model) < int(oldest):
                yield Symptom(too_old, model, oldest)
