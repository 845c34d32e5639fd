"""Finds ExecuTorch's error messages, and its bare error codes, in a log."""

import enum
import re
from typing import NamedTuple


class Cause(enum.Enum):
    """Each value is the pattern of a message. Its groups are a symptom's details."""

    MISSING_OPERATOR = (
        r"(?:kernel '|Missing operator: \[\d+\] )(\w+::\w+(?:\.\w+)?)(?:' not found)?"
    )
    DTYPE_NOT_SELECTED = r"dtype '(\d{1,3})' not selected for operator ([\w:.]*\w(?:\(\))?)"
    DTYPE_UNSUPPORTED = r"Unhandled dtype (\w+) for ([\w:.]*\w(?:\(\))?)"
    KERNEL_FAILED = (
        r"KernelCall failed at instruction \d+:\d+ in operator (\w+::[\w.]*?)\.?: (0x\w+)"
    )
    DUPLICATE_KERNEL = r"Re-registering (\w+::\w+(?:\.\w+)?)"
    TABLE_FULL = (
        r"larger than the limit (\d{1,9})\.\s+(\d{1,9}) kernels are already registered and we're "
        r"trying to register another (\d{1,9})"
    )


class Symptom(NamedTuple):
    cause: Cause
    details: tuple[str, ...]


# ExecuTorch's codes that a selection or a build's options can cause, by the name in its `Error`.
CODES = {
    0x12: "InvalidArgument",
    0x14: "OperatorMissing",
    0x15: "RegistrationExceedingMaxKernels",
    0x16: "RegistrationAlreadyRegistered",
    0x20: "NotFound",
}
_NUMBER = r"(0x:?[0-9a-f]{1,8}|\d{1,3})\b"
_CODE = re.compile(
    rf"\b(?:error|status|code|returned|failed(?: with)?)(?: code)?\W{{1,4}}{_NUMBER}", re.IGNORECASE
)
_LONE_CODE = re.compile(rf"\s*{_NUMBER}\s*", re.IGNORECASE)
_IS_EXECUTORCHS = re.compile(
    r"executorch|\.pte\b|load_method|(?:load(?:ing)?|execut\w+)(?: of)? method|Kernel registration|"
    r"method->execute|method \w+ failed",
    re.IGNORECASE,
)


def find(log: str) -> list[Symptom]:
    """Each message about a kernel, once."""
    symptoms = [
        Symptom(cause, match.groups()) for cause in Cause for match in re.finditer(cause.value, log)
    ]
    if any(symptom.cause == Cause.DTYPE_UNSUPPORTED for symptom in symptoms):
        symptoms = [symptom for symptom in symptoms if symptom.cause != Cause.KERNEL_FAILED]
    return list(dict.fromkeys(symptoms))


def codes_in(text: str) -> list[str]:
    """The names of the CODES in a log. A build without logging gives nothing else."""
    lone = _LONE_CODE.fullmatch(text)
    is_executorchs = _IS_EXECUTORCHS.search(text)
    written = [lone[1]] if lone else _CODE.findall(text) if is_executorchs else []
    numbers = [int(n.lower().replace(":", ""), 16 if "x" in n.lower() else 10) for n in written]
    names = re.findall(r"\b(OperatorMissing|Registration[A-Z]\w+)", text)
    names += re.findall(r"\bError(?:::|\.)(\w+)", text) if is_executorchs else []
    return [name for number, name in CODES.items() if number in numbers or name in names]
