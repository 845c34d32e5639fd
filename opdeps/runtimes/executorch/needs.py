"""What some programs need of an ExecuTorch build."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import msgspec

from opdeps.core import dtypes, parts
from opdeps.core.dtypes import ANY_TAG
from opdeps.core.fingerprint import Fingerprint
from opdeps.core.listing import Listing
from opdeps.core.parts import Part
from opdeps.runtimes.executorch.kernels.libraries import BY_NAME, LLM, OPTIMIZED
from opdeps.runtimes.executorch.programs.reading import PRIMITIVES
from opdeps.runtimes.lite.closure import Selection
from opdeps.support.errors import OpdepsError


class Case(msgspec.Struct, frozen=True, order=True, array_like=True):
    """A case of a dtype switch that is kept, and the first reason for it.

    `source` calls `operator`, whose kernel reaches the last of the `places` through the others, and
    switches there on `origin`. Without an operator, it is kept whatever the programs.
    """

    tag: str
    dtype: str
    operator: str
    source: str
    places: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    origin: str


class Needs(msgspec.Struct):
    """All that a build has to keep.

    `operators` and `backends` map each to the reason for it, and `libraries` has the operators of
    each kernel library. `refused_by_optimized` has a clause for each call that rules that library
    out. `tags` are those of all the switches that were analysed, or None if the header drops the
    cases of any other tag too. `unread` names the libraries with a kernel whose switches are not
    known.

    `slots` is the number of kernels that are registered, with the user's `own_slots` but not the
    LLM library's `llm_slots`. `primitive_macros` is None if every primitive operator stays.
    `kernel_sources` are the operators' files that have to be compiled, or None for all.

    `inputs` has the programs that the selection follows. `roots` are the operators, and
    `fixed_backends` the backends, that come from anything else. `own_sources` are the user's
    sources, `own_graph` their graph, and `own_digest` identifies its kernels.
    """

    runtime: str
    sources_digest: str
    operators: dict[str, str] = {}
    libraries: dict[str, list[str]] = {}
    backends: dict[str, str] = {}
    refused_by_optimized: list[str] = []
    cases: list[Case] = []
    tags: list[str] | None = None
    unread: list[str] = []
    slots: int = 0
    llm_slots: int = 0
    own_slots: int = 0
    primitive_macros: list[str] | None = None
    kernel_sources: list[str] | None = None
    inputs: Fingerprint = Fingerprint()
    roots: list[str] = []
    fixed_backends: list[str] = []
    own_sources: list[str] = []
    own_graph: str = ""
    own_digest: str = ""
    is_incomplete: bool = False

    def dtypes_by_tag(self) -> dict[str, dict[str, str]]:
        """The dtypes that each tag keeps, each with one reason."""
        kept: dict[str, dict[str, str]] = defaultdict(dict)
        for case in self.cases:
            source = f" in {case.source}" if case.source else ""
            caller = f"for {case.operator}{source}, " if case.operator else ""
            kept[case.tag].setdefault(case.dtype, f"{caller}at {case.places[-1]}")
        return {t: {d: kept[t][d] for d in dtypes.ALL if d in kept[t]} for t in sorted(kept)}

    def dtype_users(self) -> dict[tuple[str, str], set[str]]:
        """The operators that need each tag's case for each dtype."""
        users = defaultdict(set)
        for case in self.cases:
            users[case.tag, case.dtype].add(case.operator)
        return dict(users)

    def parts(self) -> dict[Part, str]:
        """The kernel libraries that take an option, and the backends, each with the reason."""
        reasons = {
            name: f"for {operators[0]}"
            for name, operators in self.libraries.items()
            if name in BY_NAME and BY_NAME[name].options
        }
        if LLM.name in reasons:
            reasons.setdefault(OPTIMIZED.name, f"for the {LLM.name} kernels")
        libraries = {parts.kernel_library(name): why for name, why in sorted(reasons.items())}
        return {parts.backend(name): why for name, why in self.backends.items()} | libraries

    @property
    def has_optimized(self) -> bool:
        """Whether a build of it is sure to have the optimized library."""
        return parts.kernel_library(OPTIMIZED.name) in self.parts()

    @property
    def unlisted(self) -> tuple[str, ...]:
        """The prefixes of the operators that a build keeps in any case."""
        return PRIMITIVES if self.primitive_macros is None else ()

    def listing(self) -> Listing:
        return Listing(
            Path(),
            self.operators,
            dtypes=self.dtypes_by_tag(),
            unlisted=self.unlisted,
            parts=self.parts(),
        )

    def without_paths(self) -> "Needs":
        """For a file that does not know where it is. What it keeps then follows no program."""
        return msgspec.structs.replace(
            self,
            inputs=Fingerprint(),
            roots=list(self.operators),
            fixed_backends=list(self.backends),
            own_sources=[],
            own_graph="",
        )

    def keeps(self, tag: str, dtype: str) -> bool:
        if self.tags is not None and tag not in (*self.tags, ANY_TAG):
            return True
        return any(case.dtype == dtype and case.tag in (tag, ANY_TAG) for case in self.cases)


def of(selection: Selection) -> Needs:
    if not isinstance(selection.details, Needs):
        raise OpdepsError("this selection is not for ExecuTorch, so it has no dtype header")
    return msgspec.structs.replace(selection.details, inputs=selection.fingerprint)
