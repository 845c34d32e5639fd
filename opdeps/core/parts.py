"""The parts of a runtime that a build can leave out."""

import enum
from typing import NamedTuple


class PartKind(enum.StrEnum):
    """What a part is. The values are the words that files and JSON use."""

    OPERATOR = "operator"
    DTYPE_CASE = "dtype-case"
    CUSTOM_CLASS = "custom-class"
    KERNEL_LIBRARY = "kernel-library"
    BACKEND = "backend"

    @property
    def in_words(self) -> str:
        return self.replace("-", " ")

    @property
    def plural(self) -> str:
        words = self.in_words
        return (
            f"{words[:-1]}ies"
            if words.endswith("y")
            else f"{words}{'e' if words.endswith('s') else ''}s"
        )


class Part(NamedTuple):
    """One piece of a runtime that a build may have or lack."""

    kind: PartKind
    name: str

    @property
    def in_words(self) -> str:
        """The part as a sentence names it."""
        if self.kind == PartKind.BACKEND:
            return f"the backend {self.name}"
        return f"the {self.name} kernels" if self.kind == PartKind.KERNEL_LIBRARY else self.name


def operator(name: str) -> Part:
    return Part(PartKind.OPERATOR, name)


def backend(name: str) -> Part:
    return Part(PartKind.BACKEND, name)


def kernel_library(name: str) -> Part:
    return Part(PartKind.KERNEL_LIBRARY, name)
