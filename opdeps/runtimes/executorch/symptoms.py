"""Finds ExecuTorch's messages about kernels in a log."""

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


def find(log: str) -> list[Symptom]:
    """Each message about a kernel, once."""
    symptoms = [
        Symptom(cause, match.groups()) for cause in Cause for match in re.finditer(cause.value, log)
    ]
    if any(symptom.cause == Cause.DTYPE_UNSUPPORTED for symptom in symptoms):
        symptoms = [symptom for symptom in symptoms if symptom.cause != Cause.KERNEL_FAILED]
    return list(dict.fromkeys(symptoms))
