"""The record of a selection, in comments at the end of its CMake file and of its header.

It is JSON, in ASCII. Its paths start at its own folder. Its checksum covers the rest of the file
too, so that it never vouches for code that was damaged or edited.
"""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import msgspec

from opdeps.files.lists import WRITTEN_BY
from opdeps.runtimes.executorch import installation
from opdeps.runtimes.executorch.needs import Needs
from opdeps.support import format_versions
from opdeps.support.errors import OpdepsError

VERSION = 2
_MARK = "opdeps-record"
_RECORD_LINE = re.compile(rf"^(?://|#) {_MARK} (.*)$", re.MULTILINE)
_HEADING = re.compile(rf"\s*(?://|#) {WRITTEN_BY} for {installation.NAME}")
_DIGESTS_OF_VERSION_1 = re.compile(r"^set\(OPDEPS_PROGRAM_DIGESTS([^)]*)\)", re.MULTILINE)


class _Heading(msgspec.Struct):
    version: int
    checksum: str = ""


def relative_to(needs: Needs, folder: Path) -> Needs:
    """The needs with paths that start at `folder`, so that a project can be moved."""

    def relative(path: str) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    return msgspec.structs.replace(
        needs,
        inputs=needs.inputs.relative_to(folder),
        own_sources=list(map(relative, needs.own_sources)),
        own_graph=needs.own_graph and relative(needs.own_graph),
    )


def appended(code: list[str], needs: Needs, comment: str) -> list[str]:
    """A file's lines, followed by the record. `comment` starts a comment in its language."""
    document = msgspec.to_builtins(needs)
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


def read(path: Path, text: str) -> Needs:
    """The needs, with the paths of their inputs made absolute."""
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
        needs = msgspec.convert(document, Needs)
    except (msgspec.ValidationError, ValueError, TypeError, RecursionError) as error:
        cause = error if _RECORD_LINE.search(text) else "it is cut short"
        raise OpdepsError(
            f"{path} is damaged or was edited ({cause}), so what its build keeps is not known; "
            "restore it, or run `opdeps select` again"
        ) from error
    needs.inputs = needs.inputs.absolute_from(path.resolve().parent)
    return needs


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
