"""The CMake file that applies a selection to ExecuTorch's own, unpatched build.

It has the selection as data, followed by the code in data/apply_selection.cmake.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from opdeps.runtimes.executorch import header, installation, libraries, needs
from opdeps.runtimes.executorch.needs import Needs

_CODE = Path(__file__).with_name("data") / "apply_selection.cmake"


def portable(selection: Needs, folder: Path) -> Needs:
    """The needs with paths that start at `folder`, so that a project can be moved."""

    def relative(path: str) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    return msgspec.structs.replace(
        selection,
        programs=list(map(relative, selection.programs)),
        own_sources=list(map(relative, selection.own_sources)),
        own_graph=selection.own_graph and relative(selection.own_graph),
    )


def lines(selection: Needs, folder: Path) -> list[str]:
    """The file, to be written into `folder`."""
    moved, by_library = portable(selection, folder), selection.libraries
    options = {libraries.BACKEND_OPTIONS.get(name, "") for name in selection.backends} - {""}
    options.update(
        o for each in libraries.LIBRARIES if each.name in by_library for o in each.options
    )
    portable_ones, optimized, quantized = (
        by_library.get(each.name, [])
        for each in (libraries.PORTABLE, libraries.OPTIMIZED, libraries.QUANTIZED)
    )
    variables: dict[str, Iterable[object]] = {
        "RUNTIME": [selection.runtime],
        "PORTABLE_OPERATORS": portable_ones,
        "OPTIMIZED_OPERATORS": optimized,
        "QUANTIZED_OPERATORS": quantized,
        "PRIMITIVE_MACROS": selection.primitive_macros or [],
        "KERNEL_SOURCES": ["ALL"] if selection.kernel_sources is None else selection.kernel_sources,
        "OPTIONS": sorted(options),
        "SLOTS": [selection.slots],
        "LLM_SLOTS": [selection.llm_slots],
        "ANALYSED_FILES": installation.ANALYSED_FILES,
        "NOT_ANALYSED": [installation.NOT_ANALYSED],
        "SOURCES_DIGEST": [selection.sources_digest],
        "PROGRAMS": moved.programs,
        "PROGRAM_DIGESTS": map(_file_digest, selection.programs),
        "ROOTS": selection.roots,
        "OWN_GRAPH": [moved.own_graph],
        "OWN_SOURCES": moved.own_sources,
        "OWN_SOURCES_DIGEST": [installation.digest(list(map(Path, selection.own_sources)))],
    }
    return [
        f"# {header.heading(selection)}",
        "# Configure ExecuTorch, or an app that has it as a subdirectory, with",
        "#   -DCMAKE_PROJECT_executorch_INCLUDE=<the absolute path of this file>",
        "",
        *(_assignment(name, [str(v) for v in values]) for name, values in variables.items()),
        _assignment("HEADER", ["\n".join([*header.lines(selection), ""])]),
        "",
        _CODE.read_text(encoding="utf-8"),
        *needs.record(moved, "#"),
    ]


def _file_digest(path: str) -> str:
    """An earlier selection may name a program that is gone."""
    if not os.path.isfile(path):
        return "absent"
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _assignment(name: str, values: list[str]) -> str:
    """A semicolon would split an item in two, and a lone bracket would join it to the next."""
    codes = str.maketrans({"%": "%25", ";": "%3B", "[": "%5B", "]": "%5D", "\\": "%5C"})
    is_path = name in ("PROGRAMS", "OWN_SOURCES", "OWN_GRAPH")
    items = [_bracketed(value.translate(codes) if is_path else value) for value in values]
    separator = "\n  " if len(items) > 1 else " "
    return f"set(OPDEPS_{name}{separator}{separator.join(items or [_bracketed('')])})"


def _bracketed(text: str) -> str:
    """A bracket argument, in which CMake expands nothing."""
    level = ""
    while f"]{level}]" in f"{text}]":
        level += "="
    return f"[{level}[{text}]{level}]"
