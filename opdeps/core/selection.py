"""What a build has, whether that is known from models, a file, a baseline or the binary itself."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from opdeps.core import dtypes, parts
from opdeps.core.fingerprint import Fingerprint
from opdeps.core.graph.rules import Trigger
from opdeps.core.parts import NO_REASON, Part, Reason
from opdeps.core.selection_options import NO_OPTIONS, SelectionOptions
from opdeps.core.verdict import Finding

Kept = Mapping[Part, tuple[Reason, ...]]  # Each part with its reasons, the main one first.


def kept_of(kind: str, reasons: Mapping[str, Reason]) -> dict[Part, tuple[Reason, ...]]:
    """Parts of one kind, from their names."""
    return {Part(kind, name): (reason,) for name, reason in reasons.items()}


@dataclass(frozen=True)
class Selection:
    """The parts of a runtime that a build has.

    Of a kind that is `pruned`, the build has only the parts that are `kept`. If a kind is
    `unrecorded`, the source of this selection does not say. The build has any other kind whole, so
    a file from before a kind was known still tells the truth about it.
    """

    runtime: str = ""  # A name such as torch-2.6.0, only a family, or nothing if it is not known.
    kept: Kept = field(default_factory=dict)
    pruned: frozenset[str] = frozenset()
    unrecorded: frozenset[str] = frozenset()
    doubts: tuple[Finding, ...] = ()  # About the build: for one part of it, or for any model.
    path: Path = Path("the selection")  # What messages call it.
    is_ours: bool = False  # opdeps made it, so it had every callee at that time.
    is_from_binary: bool = False
    is_incomplete: bool = False  # It was made from a graph that may lack calls.
    options: SelectionOptions | None = None  # Those that it was made with, if that is known.
    conditions: Mapping[str, Trigger] | None = None  # Those that were on, if that is known.
    unlisted: tuple[str, ...] = ()  # Prefixes of operators that the build keeps, listed or not.
    shares_dtypes: bool = False  # One set of dtypes is for all kernels, and no case has a reason.
    inputs: Fingerprint = field(default_factory=Fingerprint)  # What it was made from.
    stored_digest: str = ""  # For a binary's record, which lists only some kinds of part.
    details: object = field(default=None, compare=False)  # What only its runtime reads.
    # What only one backend reads, by its name. Only a selection that was just made has that.
    backend_details: Mapping[str, object] = field(default_factory=dict, compare=False)
    # By a backend's name, the forms of its sources that its parts hold for, if they depend on that.
    backend_sources: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __or__(self, other: "Selection") -> "Selection":
        """This selection, with what another component of the runtime adds to it."""
        return replace(
            self,
            kept={**self.kept, **other.kept},
            pruned=self.pruned | other.pruned,
            unrecorded=(self.unrecorded | other.unrecorded) - other.pruned,
            doubts=self.doubts + other.doubts,
            backend_details={**self.backend_details, **other.backend_details},
            backend_sources={**self.backend_sources, **other.backend_sources},
        )

    def of_kind(self, kind: str) -> dict[str, Reason]:
        """The names of the kept parts of one kind, each with its main reason."""
        return {part.name: self.reason(part) for part in self.kept if part.kind == kind}

    def reason(self, part: Part) -> Reason:
        return next(iter(self.kept.get(part, ())), NO_REASON)

    def keeps_whole(self, kind: str) -> bool:
        return kind not in self.pruned and kind not in self.unrecorded

    @cached_property
    def operators(self) -> dict[str, Reason]:
        return self.of_kind(parts.OPERATOR)

    @cached_property
    def class_names(self) -> list[str]:
        """Its custom classes as a build names them, without their namespaces."""
        return sorted({name.rpartition(".")[2] for name in self.of_kind(parts.CUSTOM_CLASS)})

    @cached_property
    def dtypes_by_tag(self) -> dict[str, tuple[str, ...]]:
        """Its dtype cases: ScalarType's names, for each tag."""
        by_tag = defaultdict(set)
        for tag, dtype in (parts.tag_and_dtype(p) for p in self.kept if p.kind == parts.DTYPE_CASE):
            by_tag[tag].add(dtype)
        return {tag: dtypes.in_order(by_tag[tag]) for tag in sorted(by_tag)}

    @cached_property
    def other_parts(self) -> dict[Part, Reason]:
        """Its backends and kernel libraries, and the parts inside those, each with its reason."""
        return {part: self.reason(part) for part in self.kept if is_other_kind(part.kind)}

    @cached_property
    def digest(self) -> str:
        """Two selections that have the same one give the same build."""
        text = repr((self.runtime, sorted(map(tuple, self.kept)), self.stated.assumed))
        return self.stored_digest or sha256(text.encode(errors="replace")).hexdigest()[:16]

    @property
    def stated(self) -> SelectionOptions:
        """Its `options`, taken to be none if they are not known."""
        return self.options or NO_OPTIONS

    @property
    def absence(self) -> str:
        """How to say that it lacks something."""
        return f"is not in {self.path}" if self.is_from_binary else "is not selected"

    def caller(self, operator: str) -> str | None:
        """The node of the graph that an operator is said to be there for, if the build has that."""
        by = self.operators.get(operator, NO_REASON).by
        return by.name if by and (by.kind != parts.OPERATOR or by in self.kept) else None

    def without(self, gone: Iterable[Part]) -> "Selection":
        gone = set(gone)
        return replace(self, kept={p: why for p, why in self.kept.items() if p not in gone})

    def without_operator(self, name: str) -> "Selection":
        """This selection without an operator, and without the dtype cases that only that needs."""
        gone = parts.operator(name)
        cases = (part for part in self.kept if part.kind == parts.DTYPE_CASE)
        own = (case for case in cases if {reason.by for reason in self.kept[case]} == {gone})
        return self.without([gone, *own])

    def filled_from(self, other: "Selection", only: frozenset[str] | None = None) -> "Selection":
        """This selection, taken to be like the other in the kinds that it does not record."""
        if not (kinds := (self.unrecorded - other.unrecorded) & (only or self.unrecorded)):
            return self
        taken = {part: reasons for part, reasons in other.kept.items() if part.kind in kinds}
        pruned, unrecorded = self.pruned | (other.pruned & kinds), self.unrecorded - kinds
        return replace(self, kept={**self.kept, **taken}, pruned=pruned, unrecorded=unrecorded)


def with_shared_dtypes(selection: Selection, by_tag: Mapping[str, Iterable[str]]) -> Selection:
    """The selection, for a build that prunes dtypes by one list, and custom classes with them.

    With no tag at all, nothing says what such a build keeps.
    """
    kinds = frozenset({parts.DTYPE_CASE, parts.CUSTOM_CLASS})
    cases: Kept = {parts.dtype_case(tag, name): () for tag in by_tag for name in by_tag[tag]}
    added = Selection(kept=cases, pruned=kinds) if by_tag else Selection(unrecorded=kinds)
    return replace(selection | added, shares_dtypes=True)


def is_other_kind(kind: str) -> bool:
    """Whether such parts are compared one by one. The rest come and go with operators' calls."""
    return kind not in (parts.OPERATOR, parts.DTYPE_CASE, parts.CUSTOM_CLASS)
