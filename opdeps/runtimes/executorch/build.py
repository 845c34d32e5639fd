"""What ExecuTorch's build has to be told besides the parts, and the stored form of a dtype case."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated

import msgspec

from opdeps.core import parts
from opdeps.core.graph.model import Step
from opdeps.core.parts import Part, Reason
from opdeps.core.selection import Selection

HEADER_NAME, CMAKE_SUFFIX = "selected_op_variants.h", ".cmake"
# Prefixes of the operators that need no kernel library.
PRIMITIVES = (
    "executorch_prim::",
    "aten::_local_scalar_dense",
    "aten::sym_numel",
    "aten::sym_size",
)


class BuildDetails(msgspec.Struct, kw_only=True):
    """The `details` of a selection that opdeps made.

    `libraries` has the operators of each kernel library. `refused_by_optimized` has a clause for
    each call that rules that library out. `tags` are those of all the switches that were analysed,
    or None if the header drops the cases of any other tag too. `unread` names the libraries with a
    kernel whose switches are not known.

    `slots` is the number of kernels that are registered, with the user's `own_slots` but not the
    LLM library's `llm_slots`. `primitive_macros` is None if every primitive operator stays.
    `kernel_sources` are the operators' files that have to be compiled, or None for all.

    `roots` are the operators, and `fixed_backends` the backends, that come from no program's file.
    A root may be a pattern, and `matched` are the operators that only a pattern asks for. `dtypes`
    are those that the roots are kept for, or none for all. `has_programs` says whether any
    input was a program.

    `own_sources` are the user's sources, `own_graph` their graph, and `own_digest` identifies its
    kernels, as `sources_digest` does ExecuTorch's.
    """

    sources_digest: str
    libraries: dict[str, list[str]] = {}
    refused_by_optimized: list[str] = []
    tags: list[str] | None = None
    unread: list[str] = []
    slots: int = 0
    llm_slots: int = 0
    own_slots: int = 0
    primitive_macros: list[str] | None = None
    kernel_sources: list[str] | None = None
    has_programs: bool = False
    roots: list[str] = []
    matched: list[str] = []
    dtypes: list[str] = []
    fixed_backends: list[str] = []
    own_sources: list[str] = []
    own_graph: str = ""
    own_digest: str = ""


def listed_operators(selection: Selection) -> list[str]:
    """The operators that belong in ExecuTorch's list. The primitive ones do not."""
    return [name for name in selection.operators if not name.startswith(PRIMITIVES)]


def details_in(selection: Selection) -> BuildDetails | None:
    """None for a selection that opdeps did not make."""
    return selection.details if isinstance(selection.details, BuildDetails) else None


def details_of(selection: Selection) -> BuildDetails:
    assert isinstance(selection.details, BuildDetails)
    return selection.details


def shows_every_backend(selection: Selection) -> bool:
    """Whether it was made from programs alone. Names of operators do not show their backends."""
    details = details_in(selection)
    return bool(details and details.has_programs and not details.roots)


class Case(msgspec.Struct, frozen=True, order=True, array_like=True):
    """A case of a dtype switch that is kept, with one reason for it.

    `source` calls `operator`, whose kernel reaches the last of the `places` through the others, and
    switches there on `origin`. Without an operator, it is kept whatever the programs.
    """

    tag: str
    dtype: str
    operator: str
    source: str
    places: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    origin: str


def as_parts(cases: Iterable[Case]) -> dict[Part, tuple[Reason, ...]]:
    kept = defaultdict[Part, tuple[Reason, ...]](tuple)
    for case in cases:
        by = parts.operator(case.operator) if case.operator else None
        reason = Reason(by, case.source, tuple(map(_step, case.places)), case.origin)
        kept[parts.dtype_case(case.tag, case.dtype)] += (reason,)
    return dict(kept)


def _step(place: str) -> Step:
    file, _, line = place.rpartition(":")
    return Step("", file, int(line)) if line.isdecimal() else Step("", place, 0)


def cases_in(selection: Selection) -> list[Case]:
    """The inverse of `as_parts`."""
    return [
        Case(
            *parts.tag_and_dtype(part),
            reason.by.name if reason.by else "",
            reason.source,
            tuple(step.place for step in reason.chain),
            reason.switches_on,
        )
        for part, reasons in selection.kept.items()
        if part.kind == parts.DTYPE_CASE
        for reason in reasons
    ]
