"""Operator names from YAML, JSON, text or Python's output, and from existing selections."""

import re
from pathlib import Path
from typing import Any

from opdeps.core import fingerprint, selection_options
from opdeps.core.graph.model import USUAL_FAMILY
from opdeps.core.inputs import Input, Kind, Root, parse_root
from opdeps.core.selection_options import SelectionOptions
from opdeps.runtimes.lite import conditions
from opdeps.support import format_versions, versions
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes

_EXPECTED = "expected a list of operator names, or a selection with an `operators` mapping"

WRITTEN_BY, INCOMPLETE = "Written by opdeps", "INCOMPLETE"  # In the comments at a file's head.
CLOSED_FOR = "Closed for PyTorch"
_IN_PLACE_OF = ", in place of"  # In stored files, this may lead on to the version that was named.
CONDITIONS, PREMISES = "Conditions that are on:", "Selected with:"
_REASON = re.compile(r"^ +(\S+): +\{[^}\n]*\} +# (.*\S)", re.MULTILINE)
# What editors and web pages put into text that is pasted, and bytes that are not UTF-8.
_PLAIN = str.maketrans(
    {"\xa0": " ", "\u202f": " ", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
    | dict.fromkeys("\ufeff\u200b\x1a", "")
    | {chr(code): "?" for code in range(0xDC80, 0xDD00)}
)
_OVERLOAD = re.compile(r"<(?:\w*Op)Overload(?:Packet)?\(op='([\w.]+)'(?:, overload='(\w+)')?\)>")
# `ops = `, and then a tuple, or a call such as `dict_keys([`.
_ASSIGNMENT = re.compile(r"\A((?:[ \t]*(?:#.*)?\n)*[ \t]*)\w+ *= *(?=[\[({])")
_CALL = re.compile(r"((?:[ \t]*(?:#.*)?\n)*[ \t]*)\w*\(((?s:.*))\)\s*")
_FOREIGN_LINE = re.compile(r"^[ \t]*(//.*|```\w*[ \t]*$)", re.MULTILINE)  # Or Markdown's fence.
_BULLET = re.compile(r"^[ \t]*[*\u2022] ", re.MULTILINE)
_COMMENT = re.compile(r"#|//")


def decode(data: bytes) -> str | None:
    """The text of a file, or None if it is binary."""
    text = from_bytes(data)
    return None if "\0" in text else text


def mentions_operators(text: str) -> bool:
    return any(sign in text for sign in ("::", "torch.ops.", "aten."))


def as_typed(text: str) -> str:
    """The text without what editors, web pages and Markdown add. Its lines keep their numbers."""
    text = re.sub(r"\r\n?", "\n", text)
    text = text if text.isascii() and "\x1a" not in text else text.translate(_PLAIN)
    return _FOREIGN_LINE.sub("", text)


def read(path: Path, text: str) -> Input:
    text = as_typed(text)
    if (kind := format_versions.kind_of(path, text)) not in (None, format_versions.SELECTION):
        raise OpdepsError(f"{path} is an opdeps-{kind} file; {_EXPECTED}")
    text = _without_python(_BULLET.sub("- ", text))
    lines = [(n, _COMMENT.split(line, 1)[0].strip()) for n, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line.strip(",;")]
    if not lines:
        raise OpdepsError(f"{path} names no operator; {_EXPECTED}, or `[]` for none")
    if _is_plain_name(lines[0][1]):
        words = ((n, word) for n, line in lines for word in re.findall(r"""[^\s,;'"]+""", line))
        return Input(path, Kind.LIST, [parse_root(word, f"{path}:{n}") for n, word in words])
    from opdeps.files import bounded_yaml

    document = bounded_yaml.load(path, text)
    names = _names(path, document)
    result = _selection(path, document) if names is None else Input(path, Kind.LIST, names)
    comments = re.findall(r"^#(.*)", fingerprint.without_comments(text), re.MULTILINE)
    remarks = " ".join(" ".join(comments).split())
    result.is_ours, result.is_incomplete = WRITTEN_BY in remarks, f": {INCOMPLETE}:" in remarks
    if result.is_ours:
        _read_record(result, remarks, text)
    reasons = dict(_REASON.findall(text)) if result.is_ours else {}
    result.operators = [r._replace(reason=reasons.get(str(r.name), "")) for r in result.operators]
    return result


def _without_python(text: str) -> str:
    """Turn what Python prints for a collection of operators into YAML, line for line."""
    text = _OVERLOAD.sub(lambda match: ".".join(filter(None, match.groups())), text)
    text = _ASSIGNMENT.sub(r"\1", text)
    if call := _CALL.fullmatch(text):
        before, inside = call.groups()
        return before + (inside if inside.lstrip()[:1] in ("[", "{") else f"[{inside}]")
    return text


def _names(path: Path, document: Any) -> list[Root] | None:
    """The names in a list, a set, or a mapping from names to counts. None for anything else."""
    if isinstance(document, dict) and len(document) == 1 and "operators" in document:
        document = document["operators"] if isinstance(document["operators"], list) else None
    if isinstance(document, dict) and document:
        is_counted = all(isinstance(value, int | None) for value in document.values())
        is_named = all(mentions_operators(str(key)) for key in document)
        document = list(document) if is_counted and is_named else None
    if not isinstance(document, list | set):
        return None
    return [parse_root(name, str(path)) for name in document if name not in (None, "")]


def _read_record(selection: Input, remarks: str, text: str) -> None:
    """Read the runtime, conditions, premises and inputs that a selection's comments record."""
    version = rf" (\d+\.\d+\.\d+|{re.escape(versions.ANY_IN_WORDS)})"
    if found := re.findall(rf"\. {CLOSED_FOR}{version}(?:{_IN_PLACE_OF}{version})?\.", remarks):
        graphs_version, named_version = found[-1]  # An input's name comes earlier.
        name = (named_version or graphs_version).replace(versions.ANY_IN_WORDS, versions.ANY)
        selection.runtime = f"{USUAL_FAMILY}-{name}"
    if match := re.search(rf"\. {CONDITIONS} ([\w, ]+)\.", remarks):
        selection.conditions = tuple(n for n in match[1].split(", ") if n in conditions.BY_NAME)
    try:
        selection.fingerprint = fingerprint.from_comments(text, selection.path)
        if match := re.search(rf"\. {PREMISES}((?: --\w+ [\w,-]+)+)\.", remarks):
            given = dict(re.findall(r" --(\w+) (\S+)", match[1]))
            kinds = selection_options.KINDS
            selection.premises = SelectionOptions(
                *(selection_options.parse(k, [given.get(k, "")]) for k in kinds)
            )
    except ValueError as error:
        raise OpdepsError(f"{selection.path}: {error}; select again, or upgrade opdeps") from error


def _is_plain_name(line: str) -> bool:
    is_word = re.match(r"""[,;\s]*['"]?\w""", line) is not None
    return is_word and ": " not in line and not line.endswith(":")


def _selection(path: Path, document: Any) -> Input:
    """Read a selected_ops.yaml. Missing flags have torchgen's defaults."""
    if not isinstance(document, dict):
        raise OpdepsError(f"{path}: {_EXPECTED}")
    selection = Input(path, Kind.SELECTION)
    selection.keeps_all_operators = bool(document.get("include_all_operators"))
    selection.keeps_all_else = bool(document.get("include_all_non_op_selectives"))
    operators = document.get("operators", {} if selection.keeps_all_operators else None)
    if not isinstance(operators, dict):
        raise OpdepsError(f"{path}: {_EXPECTED}")
    for name, flags in operators.items():
        if not isinstance(flags, dict):
            raise OpdepsError(f"{path}: the entry for {name} should be a mapping of flags")
        selection.operators.append(
            parse_root(name, str(path), is_exact=True)._replace(
                all_overloads=bool(flags.get("include_all_overloads", True)),
                flagged=bool(flags.get("is_root_operator", True)),
            )
        )
    classes = document.get("custom_classes") or []
    if not isinstance(classes, list) or not all(isinstance(name, str) for name in classes):
        raise OpdepsError(f"{path}: custom_classes should be a list of names")
    selection.classes = set(classes)
    tags = document.get("kernel_metadata")
    for tag, names in tags.items() if isinstance(tags, dict) else ():
        selection.tags[str(tag)] = set(map(str, names)) if isinstance(names, list) else set()
    return selection
