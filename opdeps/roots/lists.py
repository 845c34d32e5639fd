"""Operator names from flat YAML or text lists, and from existing selections."""

import re
from pathlib import Path
from typing import Any

import yaml

from opdeps.errors import OpdepsError
from opdeps.roots.inputs import Input, Kind, parse_root

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_EXPECTED = "expected a list of operator names, or a selection with an `operators` mapping"

WRITTEN_BY, INCOMPLETE = "Written by opdeps", "INCOMPLETE"  # In the comments at a file's head.
_REASON = re.compile(r"^\s+(\S+): +\{.*?\} +# (.*?)\s*$", re.MULTILINE)


def decode(data: bytes) -> str | None:
    """The text of a file, or None if it is binary."""
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def read(path: Path, text: str) -> Input:
    lines = [(n, line.partition("#")[0].strip()) for n, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line]
    if not lines:
        raise OpdepsError(f"{path} names no operator; {_EXPECTED}, or `[]` for none")
    if _is_plain_name(lines[0][1]):
        words = ((n, word) for n, line in lines for word in line.replace(",", " ").split())
        return Input(path, Kind.LIST, [parse_root(word, f"{path}:{n}") for n, word in words])
    try:
        document = yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise OpdepsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if isinstance(document, list):
        found = Input(path, Kind.LIST, [parse_root(name, str(path)) for name in document])
    else:
        found = _selection(path, document)
    remarks = " ".join(" ".join(re.findall(r"^#(.*)", text, re.MULTILINE)).split())
    found.is_ours, found.is_incomplete = WRITTEN_BY in remarks, f": {INCOMPLETE}:" in remarks
    reasons = dict(_REASON.findall(text)) if found.is_ours else {}
    found.operators = [r._replace(reason=reasons.get(str(r.name), "")) for r in found.operators]
    return found


def _is_plain_name(line: str) -> bool:
    return (line[0].isalpha() or line[0] == "_") and ": " not in line and not line.endswith(":")


def _selection(path: Path, document: Any) -> Input:
    """Missing flags have torchgen's defaults."""
    if not isinstance(document, dict):
        raise OpdepsError(f"{path}: {_EXPECTED}")
    found = Input(path, Kind.SELECTION)
    found.keeps_all_operators = bool(document.get("include_all_operators"))
    found.keeps_all_else = bool(document.get("include_all_non_op_selectives"))
    operators = document.get("operators", {} if found.keeps_all_operators else None)
    if not isinstance(operators, dict):
        raise OpdepsError(f"{path}: {_EXPECTED}")
    for name, flags in operators.items():
        if not isinstance(flags, dict):
            raise OpdepsError(f"{path}: the entry for {name} should be a mapping of flags")
        found.operators.append(
            parse_root(name, str(path))._replace(
                all_overloads=bool(flags.get("include_all_overloads", True)),
                flagged=bool(flags.get("is_root_operator", True)),
            )
        )
    classes = document.get("custom_classes") or []
    if not isinstance(classes, list) or not all(isinstance(name, str) for name in classes):
        raise OpdepsError(f"{path}: custom_classes should be a list of names")
    found.classes = set(classes)
    return found
