"""The parts of a runtime that a build can leave out, and the reasons for keeping one."""

from typing import NamedTuple

from opdeps.core.graph import model
from opdeps.core.graph.model import Chain

# The kinds of part that any runtime may have, as files and JSON spell them. A backend adds its own.
OPERATOR, DTYPE_CASE, CUSTOM_CLASS = "operator", "dtype-case", "custom-class"
KERNEL_LIBRARY, BACKEND = "kernel-library", "backend"
LINKED_BY_OPTION = frozenset({KERNEL_LIBRARY, BACKEND})  # A build has each whole, or not at all.
# The graph's BASE and ROOT. No build leaves those out, but they can be the reason for a part.
ALWAYS_RUN = "always-run"

_KIND_OF_NODE = {model.OPERATOR: OPERATOR, model.CLASS: CUSTOM_CLASS}


def kind_in_words(kind: str) -> str:
    return kind.replace("-", " ")


class Part(NamedTuple):
    """One piece of a runtime that a build may have or lack."""

    kind: str
    name: str

    def __str__(self) -> str:
        """The part as a sentence names it."""
        if self.kind in (OPERATOR, CUSTOM_CLASS, ALWAYS_RUN):
            return self.name
        if self.kind == KERNEL_LIBRARY:
            return f"the {self.name} kernels"
        return f"the {kind_in_words(self.kind)} {self.name}"


def operator(name: str) -> Part:
    return Part(OPERATOR, name)


def backend(name: str) -> Part:
    return Part(BACKEND, name)


def kernel_library(name: str) -> Part:
    return Part(KERNEL_LIBRARY, name)


def dtype_case(tag: str, dtype: str) -> Part:
    """The case for one dtype in the switches that have one tag. `dtype` is ScalarType's name."""
    return Part(DTYPE_CASE, f"{tag} {dtype}")


def tag_and_dtype(case: Part) -> tuple[str, str]:
    """The arguments that `dtype_case` was given."""
    tag, _, dtype = case.name.rpartition(" ")
    return tag, dtype


def of_node(name: str) -> Part:
    """The part that a node of the operator graph stands for."""
    return Part(_KIND_OF_NODE.get(model.kind_of(name), ALWAYS_RUN), name)


class Reason(NamedTuple):
    """Why a part is kept. One with no field set is false, and means that nothing says why.

    Either another part needs it, `by`, or an input names it, `source`, or both: the input makes a
    call that takes the other part there. `chain` has the lines of C++ on the way, and
    `switches_on` says where a dtype switch at its end gets its dtype. `note` is any other reason.
    """

    by: Part | None = None
    source: str = ""
    chain: Chain = ()
    switches_on: str = ""
    note: str = ""

    def __bool__(self) -> bool:
        return any(self)

    @property
    def is_named_by_input(self) -> bool:
        return bool(self.source) and not (self.by or self.note)

    def __str__(self) -> str:
        """A phrase such as `in model.pte` or `for aten::conv2d`, which files also store."""
        if self.note:
            return f"for {self.source}: {self.note}" if self.source else self.note
        cause = [f"for {self.by}"] if self.by else []
        cause += [f"in {self.source}"] if self.source else []
        place = f"at {self.chain[-1].place}" if self.chain else ""
        return ", ".join(filter(None, (" ".join(cause), place)))


NO_REASON = Reason()
IN_THE_SOURCES = Reason(source="the sources")
