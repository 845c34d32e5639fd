"""Reads operator names from YAML, JSON, text or Python's output, and from a selection's YAML."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from opdeps.core import parts
from opdeps.core.inputs import ONLY_OPERATORS, Root, SelectionFile, parse_root
from opdeps.core.parts import Part
from opdeps.core.selection import Kept, with_shared_dtypes
from opdeps.support import format_versions
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes

_EXPECTED = "expected a list of operator names, or a selection with an `operators` mapping"
# What editors and web pages put into text that is pasted, and bytes that are not UTF-8.
_PLAIN = str.maketrans(
    {"\xa0": " ", "\u202f": " ", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
    | dict.fromkeys("\ufeff\u200b\x1a", "")
    | {chr(code): "?" for code in range(0xDC80, 0xDD00)}
)
_SEPARATORS = str.maketrans(",;'\"", "    ")
# How Python prints one of torch's operators.
_OVERLOAD = re.compile(r"<(?:\w*Op)Overload(?:Packet)?\(op='([\w.]+)'(?:, overload='(\w+)')?\)>")


class Empty(OpdepsError):
    """A list has nothing but blanks and comments."""


def decode(data: bytes) -> str | None:
    """The text of a file, or None if it is binary."""
    text = from_bytes(data)
    return None if "\0" in text else text


def mentions_operators(text: str) -> bool:
    return any(sign in text for sign in ("::", "torch.ops.", "aten."))


def as_typed(text: str) -> str:
    """The text without what editors, web pages and Markdown add. Its lines keep their numbers."""
    return "\n".join(map(_without_markup, text.translate(_PLAIN).split("\n")))


def _without_markup(line: str) -> str:
    bare = line.strip()
    if bare.startswith("//") or (bare.startswith("```") and f"_{bare[3:]}".isidentifier()):
        return ""
    return f"- {bare[2:]}" if bare.startswith(("* ", "\u2022 ")) else line


def read(path: Path, text: str) -> SelectionFile:
    """Read a list or a selection. What opdeps recorded in its comments is not looked at."""
    text = _OVERLOAD.sub(lambda match: ".".join(filter(None, match.groups())), as_typed(text))
    if (kind := format_versions.kind_of(path, text)) not in (None, format_versions.SELECTION):
        raise OpdepsError(f"{path} is an opdeps-{kind} file; {_EXPECTED}")
    lines = [line.partition("#")[0].partition("//")[0].strip() for line in text.split("\n")]
    if not (first := next((line for line in lines if line.strip(",;")), "")):
        raise Empty(f"{path} names no operator; {_EXPECTED}, or `[]` for none")
    document = _python_collection("\n".join(lines)) if "(" in first or "=" in first else None
    if document is None and _starts_with_a_name(first):
        words = (
            (number, word)
            for number, line in enumerate(lines, 1)
            for word in line.translate(_SEPARATORS).split()
        )
        return SelectionFile(path, [parse_root(w, f"{path}:{n}") for n, w in words], is_list=True)
    if document is None:
        from opdeps.files import bounded_yaml

        document = bounded_yaml.load(path, text)
    names = _names(path, document)
    return _selection(path, document) if names is None else SelectionFile(path, names, is_list=True)


def _starts_with_a_name(line: str) -> bool:
    is_word = f"_{line.translate(_SEPARATORS).strip()[:1] or ' '}".isidentifier()
    return is_word and ": " not in line and not line.endswith(":")


def _python_collection(code: str) -> list[object] | None:
    """The items in, say, `ops = ('a', 'b')` or `dict_keys(['a'])`. None if it is not Python."""
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    match statements:
        case [ast.Assign(value=value) | ast.Expr(value=value)]:
            value = value.args[0] if isinstance(value, ast.Call) and len(value.args) == 1 else value
        case _:
            return None
    match value:
        case ast.Dict(keys=keys, values=values) if all(isinstance(v, ast.Constant) for v in values):
            items = list(filter(None, keys))
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            pass
        case ast.Call(args=items):
            pass
        case _:
            items = [value]
    return [each.value if isinstance(each, ast.Constant) else ast.unparse(each) for each in items]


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


def _selection(path: Path, document: Any) -> SelectionFile:
    """Read a selected_ops.yaml. Missing flags have torchgen's defaults."""
    if not isinstance(document, dict):
        raise OpdepsError(f"{path}: {_EXPECTED}")
    keeps_all = bool(document.get("include_all_operators"))
    operators = document.get("operators", {} if keeps_all else None)
    if not isinstance(operators, dict):
        raise OpdepsError(f"{path}: {_EXPECTED}")
    roots = [_entry(path, name, flags) for name, flags in operators.items()]
    classes = document.get("custom_classes") or []
    if not isinstance(classes, list) or not all(isinstance(name, str) for name in classes):
        raise OpdepsError(f"{path}: custom_classes should be a list of names")
    kept: Kept = {Part(parts.CUSTOM_CLASS, name): () for name in sorted(classes)}
    whole = replace(
        ONLY_OPERATORS, kept=kept, pruned=frozenset(() if keeps_all else [parts.OPERATOR])
    )
    tags = document.get("kernel_metadata")
    by_tag = {
        str(tag): list(map(str, names)) if isinstance(names, list) else []
        for tag, names in (tags.items() if isinstance(tags, dict) else ())
    }
    recorded = with_shared_dtypes(whole, by_tag)
    if document.get("include_all_non_op_selectives"):
        recorded = replace(whole, kept=recorded.kept)
    return SelectionFile(path, roots, recorded=recorded)


def _entry(path: Path, name: object, flags: object) -> Root:
    if not isinstance(flags, dict):
        raise OpdepsError(f"{path}: the entry for {name} should be a mapping of flags")
    return parse_root(name, str(path), is_exact=True)._replace(
        all_overloads=bool(flags.get("include_all_overloads", True)),
        is_flagged=bool(flags.get("is_root_operator", True)),
    )
