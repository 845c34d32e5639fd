"""Reads the schemas of the user's operators from the lines where the graph has them defined."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from opdeps.core.graph.model import Kernel
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.opname import OpName
from opdeps.support.text import from_bytes

_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n]*|/\*.*?\*/|\\\n)"""
    r"""|R"(?P<mark>\w*)\((?P<raw>.*?)\)(?P=mark)"|"(?P<plain>(?:[^"\\]|\\.)*+)"|.""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"\n": "", "n": " ", "t": " "}


def of_operators(graph: OperatorGraph, operators: list[str]) -> dict[str, str]:
    """The schema of each that is defined by a string literal, in the order of the definitions.

    One that a macro puts together, or that torch infers from a function's type, is left out.
    """
    definitions = sorted(
        (kernel, name)
        for name in operators
        for kernel in graph.nodes[name].kernels
        if kernel.defines
    )
    files = graph.source_files
    found: dict[str, set[str]] = {}
    for kernel, name in definitions:
        found.setdefault(name, set()).update(_at(kernel, OpName.parse(name), files) or {""})
    return {name: text for name, (text, *others) in found.items() if text and not others}


def _at(definition: Kernel, name: OpName, files: Sequence[str]) -> set[str]:
    """The graph's paths start at the project's root, and those in `files` are absolute."""
    own_name = re.escape(str(name).removeprefix(f"{name.namespace}::"))
    pattern = re.compile(rf"\s*(?:{name.namespace}::)?{own_name}\s*(\(.*\)\s*->.+)", re.DOTALL)
    ending, schemas = "/" + re.sub(r"^(\.\./|/)+", "", definition.file), set()
    for file in (Path(each) for each in files if each.endswith(ending)):
        try:
            lines = from_bytes(file.read_bytes()).split("\n")
        except OSError:
            return set()
        literals = _arguments_that_are_strings("\n".join(lines[max(definition.line - 1, 0) :]))
        matches = filter(None, map(pattern.fullmatch, literals))
        schemas |= {f"{name}{' '.join(match[1].split())}" for match in matches}
    return schemas


def _arguments_that_are_strings(code: str) -> Iterator[str]:
    """Those in the statement that `code` starts with. Adjacent literals are joined."""
    pieces: list[str] = []
    for token in _TOKEN.finditer(code):
        if token["raw"] is not None:
            pieces.append(token["raw"])
        elif token["plain"] is not None:
            pieces.append(_ESCAPE.sub(lambda each: _ESCAPED.get(each[1], each[1]), token["plain"]))
        elif not token["blank"]:
            if pieces and token[0] in ",)":  # Anything else may be a macro that adds to the text.
                yield "".join(pieces)
            if token[0] == ";":
                return
            pieces = []
