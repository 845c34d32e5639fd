"""Operator names from flat YAML or text lists, and from existing selections."""

import re
from pathlib import Path
from typing import Any

from opdeps import conditions, premises
from opdeps.errors import OpdepsError
from opdeps.premises import Premises
from opdeps.roots.inputs import Input, Kind, parse_root

_EXPECTED = "expected a list of operator names, or a selection with an `operators` mapping"

WRITTEN_BY, INCOMPLETE = "Written by opdeps", "INCOMPLETE"  # In the comments at a file's head.
CONDITIONS, PREMISES = "Conditions that are on:", "Selected with:"
_REASON = re.compile(r"^\s+(\S+): +\{.*?\} +# (.*?)\s*$", re.MULTILINE)


def decode(data: bytes) -> str | None:
    """The text of a file, or None if it is binary."""
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def read(path: Path, text: str) -> Input:
    text = re.sub(r"\r\n?", "\n", text)
    lines = [(n, line.partition("#")[0].strip()) for n, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line]
    if not lines:
        raise OpdepsError(f"{path} names no operator; {_EXPECTED}, or `[]` for none")
    if _is_plain_name(lines[0][1]):
        words = ((n, word) for n, line in lines for word in line.replace(",", " ").split())
        return Input(path, Kind.LIST, [parse_root(word, f"{path}:{n}") for n, word in words])
    document = _yaml(path, text)
    if isinstance(document, list):
        found = Input(path, Kind.LIST, [parse_root(name, str(path)) for name in document])
    else:
        found = _selection(path, document)
    remarks = " ".join(" ".join(re.findall(r"^#(.*)", text, re.MULTILINE)).split())
    found.is_ours, found.is_incomplete = WRITTEN_BY in remarks, f": {INCOMPLETE}:" in remarks
    if found.is_ours:
        _read_record(found, remarks)
    reasons = dict(_REASON.findall(text)) if found.is_ours else {}
    found.operators = [r._replace(reason=reasons.get(str(r.name), "")) for r in found.operators]
    return found


def _yaml(path: Path, text: str) -> Any:
    import yaml

    try:
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise OpdepsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def _read_record(found: Input, remarks: str) -> None:
    if match := re.search(rf"\. {CONDITIONS} ([\w, ]+)\.", remarks):
        found.conditions = tuple(n for n in match[1].split(", ") if n in conditions.BY_NAME)
    if match := re.search(rf"\. {PREMISES}((?: --\w+ [\w,-]+)+)\.", remarks):
        given = dict(re.findall(r" --(\w+) (\S+)", match[1]))
        kinds = (premises.ASSUME, premises.WITH, premises.DTYPES)
        try:
            found.premises = Premises(*(premises.parse(k, [given.get(k, "")]) for k in kinds))
        except ValueError as error:
            raise OpdepsError(f"{found.path}: {error}; select again, or upgrade opdeps") from error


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
    tags = document.get("kernel_metadata")
    for tag, names in tags.items() if isinstance(tags, dict) else ():
        found.tags[str(tag)] = set(map(str, names)) if isinstance(names, list) else set()
    return found
