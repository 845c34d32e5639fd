"""The record of its selection that a built library carries, as one string that survives stripping.

It reads `opdeps-selection VERSION RUNTIME DIGEST CONTENTS`. The contents are the JSON of a file's
record, compressed and in base64, without reasons, paths or the names of programs. They also lack
the parts inside a backend: a pruned backend lists those itself, and the build may leave it whole.
"""

import base64
import json
import re
import zlib
from dataclasses import replace
from mmap import mmap

import msgspec

from opdeps.core import parts
from opdeps.core.selection import Selection
from opdeps.runtimes.executorch import build, record
from opdeps.runtimes.executorch.build import Case
from opdeps.support.errors import OpdepsError

VERSION = 1
_MARK = "opdeps-selection"
_RECORD = re.compile(rb"%s (\d{1,4}) [!-~]+ ([0-9a-f]{16}) ([\w+/=]+)\0" % _MARK.encode())
_MAX_JSON_BYTES = 16 << 20
_FIELDS = (
    "runtime",
    "is_incomplete",
    "options",
    "sources_digest",
    "libraries",
    "unread",
    "own_slots",
    "own_digest",
    "primitive_macros",
)
# The linker keeps one copy, and keeps it because start-up code refers to it.
_HEADER = """\
#pragma once
#if defined(__GNUC__) && defined(__cplusplus)
__attribute__((visibility("hidden"))) inline constexpr char opdeps_selection_{digest}[] =
    "{text}";
__attribute__((constructor)) static void opdeps_keep_selection() {{
  __asm__ volatile("" : : "r"(opdeps_selection_{digest}));
}}
#endif
"""


def header(selection: Selection) -> str:
    """C++ that puts the record into any binary with a source that includes it."""
    whole = record.document_of(selection)
    cases = (parts.tag_and_dtype(part) for part in selection.kept if part.kind == parts.DTYPE_CASE)
    is_refused = bool(build.details_of(selection).refused_by_optimized)
    document = {key: whole[key] for key in _FIELDS if key in whole} | {
        "operators": dict.fromkeys(selection.operators, ""),
        "backends": dict.fromkeys(selection.of_kind(parts.BACKEND), ""),
        "cases": msgspec.to_builtins([Case(*each, "", "", ("",), "") for each in sorted(cases)]),
        "refused_by_optimized": ["it refuses a call"] if is_refused else [],
    }
    contents = base64.b64encode(zlib.compress(json.dumps(document).encode(), 9)).decode()
    runtime = re.sub(r"[^\w.+-]", "_", selection.runtime, flags=re.ASCII)
    text = f"{_MARK} {VERSION} {runtime} {selection.digest} {contents}"
    return _HEADER.format(digest=selection.digest, text=text)


def all_in(data: bytes | mmap) -> list[Selection]:
    """One for each selection that some piece of a binary was built from."""
    return [_selection(*found) for found in dict.fromkeys(_RECORD.findall(data))]


def _selection(version: bytes, digest: bytes, contents: bytes) -> Selection:
    if int(version) > VERSION:
        raise OpdepsError("the binary was built from the selection of a newer opdeps; upgrade")
    try:
        text = zlib.decompressobj().decompress(base64.b64decode(contents), _MAX_JSON_BYTES)
        selection = record.selection_in(json.loads(text))
    except (zlib.error, ValueError, msgspec.ValidationError, RecursionError) as error:
        raise OpdepsError(
            "the binary's record of its selection is damaged; copy or build it again"
        ) from error
    return replace(selection, stored_digest=digest.decode())
