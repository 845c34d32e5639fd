"""The record of a selection, in comments at the end of its CMake file and of its header.

It is JSON, in ASCII. Its paths start at its own folder. Its checksum covers the rest of the file
too, so that it never vouches for code that was damaged or edited.
"""

import hashlib
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from opdeps.core import parts
from opdeps.core.fingerprint import Fingerprint
from opdeps.core.parts import Part, Reason
from opdeps.core.selection import Selection, is_other_kind, kept_of
from opdeps.core.selection_options import NO_OPTIONS, SelectionOptions
from opdeps.files import reasons
from opdeps.files.selection_comments import WRITTEN_BY
from opdeps.runtimes.executorch import build
from opdeps.runtimes.executorch.build import BuildDetails, Case
from opdeps.runtimes.executorch.kernels import selecting
from opdeps.runtimes.executorch.programs.program import FAMILY
from opdeps.support import format_versions
from opdeps.support.errors import OpdepsError

VERSION = 2
_MARK = "opdeps-record"
_RECORD_LINE = re.compile(rf"^(?://|#) {_MARK} (.*)$", re.MULTILINE)
_HEADING = re.compile(rf"\s*(?://|#) {WRITTEN_BY} for {FAMILY}")
_DIGESTS_OF_VERSION_1 = re.compile(r"^set\(OPDEPS_PROGRAM_DIGESTS([^)]*)\)", re.MULTILINE)


class _Heading(msgspec.Struct):
    version: int
    checksum: str = ""


class _Parts(msgspec.Struct, omit_defaults=True):
    """The record has these fields, and those of `BuildDetails`.

    The kinds of part inside a backend are only named if they are pruned.
    """

    runtime: str
    operators: dict[str, str] = {}
    backends: dict[str, str] = {}
    cases: list[Case] = []
    inputs: Fingerprint = Fingerprint()
    is_incomplete: bool = False
    inside_backends: dict[str, dict[str, Reason]] = {}
    backend_sources: dict[str, tuple[str, ...]] = {}
    options: SelectionOptions = NO_OPTIONS


def relative_to(selection: Selection, folder: Path) -> Selection:
    """The selection with paths that start at `folder`, so that a project can be moved."""

    def relative(path: str) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    details = build.details_of(selection)
    details = msgspec.structs.replace(
        details,
        own_sources=list(map(relative, details.own_sources)),
        own_graph=details.own_graph and relative(details.own_graph),
    )
    return replace(selection, inputs=selection.inputs.relative_to(folder), details=details)


def without_paths(selection: Selection) -> Selection:
    """For a file that does not know where it is. What it keeps then follows no program."""
    details = msgspec.structs.replace(
        build.details_of(selection),
        roots=list(selection.operators),
        fixed_backends=list(selection.of_kind(parts.BACKEND)),
        dtypes=[],
        own_sources=[],
        own_graph="",
    )
    return replace(selection, inputs=Fingerprint(), details=details)


def document_of(selection: Selection) -> dict[str, Any]:
    inner_kinds = sorted(filter(is_other_kind, selection.pruned - parts.LINKED_BY_OPTION))
    stored = _Parts(
        selection.runtime,
        {name: str(why) for name, why in selection.operators.items()},
        {name: str(why) for name, why in selection.of_kind(parts.BACKEND).items()},
        build.cases_in(selection),
        selection.inputs,
        selection.is_incomplete,
        {kind: selection.of_kind(kind) for kind in inner_kinds},
        dict(selection.backend_sources),
        selection.stated,
    )
    return {**msgspec.to_builtins(stored), **msgspec.to_builtins(build.details_of(selection))}


def appended(code: list[str], selection: Selection, comment: str) -> list[str]:
    """A file's lines, followed by the record. `comment` starts a comment in its language."""
    document = document_of(selection)
    document |= {"version": VERSION, "checksum": _checksum("\n".join(code), document)}
    lines = re.sub(r'(?<=[\]}],) (?=\[|"\w+":)', "\n", json.dumps(document)).split("\n")
    return [*code, *(f"{comment} {_MARK} {line}" for line in lines)]


def _checksum(code: str, document: dict[str, Any]) -> str:
    """It is the same whatever an editor does to white space, and to what is not ASCII."""
    text = "".join(f"{code}{json.dumps(document)}".split())
    return hashlib.sha256(text.encode("ascii", errors="ignore")).hexdigest()[:16]


def is_expected_in(text: str) -> bool:
    """Whether the text is, or is what remains of, a file that opdeps wrote with a record."""
    return bool(_HEADING.match(text) or _RECORD_LINE.search(text))


def read(path: Path, text: str) -> Selection:
    """The selection, with the paths of its inputs made absolute."""
    try:
        # Unlike msgspec, the json module takes a file's name that is not UTF-8.
        document = json.loads(" ".join(_RECORD_LINE.findall(text)))
        heading = msgspec.convert(document, _Heading)
        format_versions.require(path, heading.version, VERSION)
        document = {key: document[key] for key in document if key not in _Heading.__struct_fields__}
        if heading.version == 1:
            document = _from_version_1(document, text)
        elif heading.checksum != _checksum(_RECORD_LINE.sub("", text), document):
            raise ValueError("its checksum does not match")
        selection = selection_in(document)
    except (msgspec.ValidationError, ValueError, TypeError, RecursionError) as error:
        cause = error if _RECORD_LINE.search(text) else "it is cut short"
        raise OpdepsError(
            f"{path} is damaged or was edited ({cause}), so what its build keeps is not known; "
            "restore it, or run `opdeps select` again"
        ) from error
    return replace(selection, inputs=selection.inputs.absolute_from(path.resolve().parent))


def selection_in(document: dict[str, Any]) -> Selection:
    """The inverse of `document_of`. Raise msgspec.ValidationError if it is malformed."""
    stored, details = msgspec.convert(document, _Parts), msgspec.convert(document, BuildDetails)
    operators, backends = (
        {name: reasons.parse(why) for name, why in each.items()}
        for each in (stored.operators, stored.backends)
    )
    kernels = selecting.selection_of(stored.runtime, operators, stored.cases, details)
    kept: dict[Part, tuple[Reason, ...]] = kept_of(parts.BACKEND, backends)
    for kind, names in stored.inside_backends.items():
        kept |= kept_of(kind, names)
    selection = kernels | Selection(
        kept=kept,
        pruned=frozenset({parts.BACKEND, *stored.inside_backends}),
        backend_sources=stored.backend_sources,
    )
    return replace(
        selection, inputs=stored.inputs, is_incomplete=stored.is_incomplete, options=stored.options
    )


def _from_version_1(document: dict[str, Any], text: str) -> dict[str, Any]:
    """That version lists its programs and backends, and has the digests only in the CMake code."""
    listed = "".join(_DIGESTS_OF_VERSION_1.findall(text))
    digests = re.findall(r"\[\[(\w+)\]\]", listed)
    files = dict(zip(document.get("programs", []), digests, strict=True))
    backends = document.get("backends", [])
    return document | {
        "inputs": {"files": files},
        "backends": dict.fromkeys(backends, ""),
        "fixed_backends": [] if files else backends,
    }
