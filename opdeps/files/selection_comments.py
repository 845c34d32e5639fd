"""What opdeps records in the comments of a YAML selection, since PyTorch takes no further keys.

The first comments say how it was made, those after each entry why that is there, and the last ones
what it was made from.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opdeps import __version__
from opdeps.core import selection_options
from opdeps.core.fingerprint import Fingerprint
from opdeps.core.graph.model import USUAL_FAMILY
from opdeps.core.graph.rules import Trigger
from opdeps.core.inputs import SelectionFile
from opdeps.core.selection import Selection
from opdeps.core.selection_options import Vocabulary
from opdeps.files import lists, reasons
from opdeps.support import versions
from opdeps.support.errors import OpdepsError

WRITTEN_BY, INCOMPLETE = "Written by opdeps", "INCOMPLETE"
_CLOSED_FOR, _CONDITIONS, _OPTIONS = (
    "Closed for PyTorch",
    "Conditions that are on:",
    "Selected with:",
)
_VERSION = rf" (\d+\.\d+\.\d+|{re.escape(versions.ANY_IN_WORDS)})"
# In stored files, the graph's version may lead on to the one that was named.
_RUNTIME = re.compile(rf"\. {_CLOSED_FOR}{_VERSION}(?:, in place of{_VERSION})?\.")
_REASON = re.compile(r"^ +(\S+): +\{[^}\n]*\} +# (.*\S)", re.MULTILINE)
_INPUT = re.compile(r'^# Input: ([\w-]+) (".*")[ \t]*$', re.MULTILINE)
_FOLDER = "folder"  # In place of a digest.


def first_sentences(selection: Selection, inputs: Sequence[Path]) -> list[str]:
    sources = ", ".join(sorted({path.name for path in inputs}))
    sources = sources or "all that the sources register and export"
    version, words = versions.in_name(selection.runtime), " ".join(selection.stated.words())
    return [
        f"{WRITTEN_BY} {__version__} from {sources}. {_CLOSED_FOR} {version}.",
        f"{_CONDITIONS} {', '.join(selection.conditions or ()) or 'none'}.",
        *([f"{_OPTIONS} {words}."] if words else []),
    ]


def last_lines(inputs: Fingerprint, file: Path) -> list[str]:
    stored = inputs.relative_to(file.resolve().parent)
    entries = [*stored.files.items(), *((folder, _FOLDER) for folder in stored.folders)]
    return [f"# Input: {digest} {json.dumps(path)}" for path, digest in entries]


def read(source: SelectionFile, text: str, vocabulary: Vocabulary) -> SelectionFile:
    """The list or selection, with what the comments in its text record."""
    text = lists.as_typed(text)
    comments = (line[1:] for line in _INPUT.sub("", text).split("\n") if line.startswith("#"))
    sentences = " ".join(" ".join(comments).split())
    recorded = replace(source.recorded, is_incomplete=f": {INCOMPLETE}:" in sentences)
    if WRITTEN_BY not in sentences:
        return replace(source, recorded=recorded)
    try:
        recorded = _with_record(recorded, sentences, vocabulary)
        recorded = replace(recorded, is_ours=True, inputs=_inputs(text, source.path))
    except ValueError as error:
        raise OpdepsError(f"{source.path}: {error}; select again, or upgrade opdeps") from error
    why = dict(_REASON.findall(text))
    roots = [r._replace(reason=reasons.parse(why.get(str(r.name), ""))) for r in source.operators]
    return replace(source, operators=roots, recorded=recorded)


def _with_record(selection: Selection, sentences: str, vocabulary: Vocabulary) -> Selection:
    if found := _RUNTIME.findall(sentences):
        graphs_version, named_version = found[-1]  # An input's name comes earlier.
        version = (named_version or graphs_version).replace(versions.ANY_IN_WORDS, versions.ANY)
        selection = replace(selection, runtime=f"{USUAL_FAMILY}-{version}")
    words = re.search(rf"\. {_OPTIONS}((?: --\w+ [\w,-]+)+)\.", sentences)
    given = {
        name: [value] for name, value in re.findall(r" --(\w+) (\S+)", words[1] if words else "")
    }
    options = selection_options.parse(given, vocabulary)
    if on := re.search(rf"\. {_CONDITIONS} ([\w, ]+)\.", sentences):
        conditions = {name: Trigger() for name in on[1].split(", ") if name != "none"}
        selection = replace(selection, conditions=conditions)
    return replace(selection, options=options) if on or words else selection


def _inputs(text: str, file: Path) -> Fingerprint:
    entries = {json.loads(path): digest for digest, path in _INPUT.findall(text)}
    files = {path: digest for path, digest in entries.items() if digest != _FOLDER}
    stored = Fingerprint(files, sorted(entries.keys() - files.keys()))
    return stored.absolute_from(file.resolve().parent)
