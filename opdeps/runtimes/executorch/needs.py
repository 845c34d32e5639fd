"""What some programs need of an ExecuTorch build, and the record of that in our files."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import msgspec

from opdeps.errors import OpdepsError
from opdeps.model import dtypes
from opdeps.model.dtypes import ANY_TAG
from opdeps.runtimes.executorch.programs import PRIMITIVES
from opdeps.select.listing import Listing
from opdeps.select.selection import Selection
from opdeps.support import format_versions

FORMAT_VERSION = 1
_MARK = "opdeps-record"
_RECORD_LINE = re.compile(rf"^(?://|#) {_MARK} (.*)$", re.MULTILINE)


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

    `operators` maps each to the reason for it, and `libraries` has those of each kernel library.
    `unread` names the libraries with a kernel whose switches are not known. `slots` is the number
    of kernels that are registered, with the user's `own_slots` but not the LLM library's
    `llm_slots`. `primitive_macros` is None if every primitive operator stays. `kernel_sources` are
    the operators' files that have to be compiled, or None for all.

    `programs` are the files that the selection follows, and `roots` the operators that were named
    otherwise. `own_sources` are the user's sources, `own_graph` their graph, and `own_digest`
    identifies its kernels. In a record, all these paths start at the record's own folder.
    """

    runtime: str
    sources_digest: str
    operators: dict[str, str] = {}
    libraries: dict[str, list[str]] = {}
    backends: list[str] = []
    cases: list[Case] = []
    unread: list[str] = []
    slots: int = 0
    llm_slots: int = 0
    own_slots: int = 0
    primitive_macros: list[str] | None = None
    kernel_sources: list[str] | None = None
    programs: list[str] = []
    roots: list[str] = []
    own_sources: list[str] = []
    own_graph: str = ""
    own_digest: str = ""
    is_incomplete: bool = False
    version: int = FORMAT_VERSION

    def dtypes_by_tag(self) -> dict[str, dict[str, str]]:
        """The dtypes that each tag keeps, each with one reason."""
        kept: dict[str, dict[str, str]] = defaultdict(dict)
        for case in self.cases:
            source = f" in {case.source}" if case.source else ""
            caller = f"for {case.operator}{source}, " if case.operator else ""
            kept[case.tag].setdefault(case.dtype, f"{caller}at {case.places[-1]}")
        return {t: {d: kept[t][d] for d in dtypes.ALL if d in kept[t]} for t in sorted(kept)}

    @property
    def unlisted(self) -> tuple[str, ...]:
        """The prefixes of the operators that a build keeps in any case."""
        return PRIMITIVES if self.primitive_macros is None else ()

    def listing(self) -> Listing:
        return Listing(Path(), self.operators, dtypes=self.dtypes_by_tag(), unlisted=self.unlisted)

    def without_paths(self) -> "Needs":
        """For a file that does not know where it is. Its operators then follow no program."""
        return msgspec.structs.replace(
            self, programs=[], roots=list(self.operators), own_sources=[], own_graph=""
        )

    def keeps(self, tag: str, dtype: str) -> bool:
        return any(case.dtype == dtype and case.tag in (tag, ANY_TAG) for case in self.cases)


def of(selection: Selection) -> Needs:
    if not isinstance(selection.details, Needs):
        raise OpdepsError("this selection is not for ExecuTorch, so it has no dtype header")
    return selection.details


class _Version(msgspec.Struct):
    version: int


def record(needs: Needs, comment: str) -> list[str]:
    """Comment lines from which `read_record` gets the needs back. They are JSON, in ASCII."""
    text = json.dumps(msgspec.to_builtins(needs))
    lines = re.sub(r'(?<=[\]}],) (?=\[|"\w+":)', "\n", text).split("\n")
    return [f"{comment} {_MARK} {line}" for line in lines]


def has_record(text: str) -> bool:
    return _RECORD_LINE.search(text) is not None


def read_record(path: Path, text: str) -> Needs:
    data = " ".join(_RECORD_LINE.findall(text))
    try:
        document = json.loads(data)  # Unlike msgspec, it takes a file's name that is not UTF-8.
        format_versions.require(path, msgspec.convert(document, _Version).version, FORMAT_VERSION)
        return msgspec.convert(document, Needs)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise OpdepsError(
            f"the record at the end of {path} is damaged ({error}); run `opdeps select` again"
        ) from error
