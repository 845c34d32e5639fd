"""The CMake file that applies a selection to ExecuTorch's own, unpatched build.

It has the selection as data, followed by the code in data/apply_selection.cmake.
"""

from collections.abc import Iterable
from pathlib import Path

from opdeps.core import parts
from opdeps.runtimes.executorch import header, installation, record
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.executorch.needs import Needs

_CODE = Path(__file__).with_name("data") / "apply_selection.cmake"
_PATH_VARIABLES = ("PROGRAMS", "FOLDERS", "OWN_SOURCES", "OWN_GRAPH")


def lines(selection: Needs, folder: Path) -> list[str]:
    """The file, to be written into `folder`."""
    moved, by_library = record.relative_to(selection, folder), selection.libraries
    portable, optimized, quantized = (
        by_library.get(each.name, [])
        for each in (libraries.PORTABLE, libraries.OPTIMIZED, libraries.QUANTIZED)
    )
    fixed = filter(None, map(catalogue.BY_NAME.get, selection.fixed_backends))
    variables: dict[str, Iterable[object]] = {
        "RUNTIME": [selection.runtime],
        "CPU_OPERATORS": sorted({*portable, *optimized}),
        "QUANTIZED_OPERATORS": quantized,
        "PRIMITIVE_MACROS": selection.primitive_macros or [],
        "KERNEL_SOURCES": ["ALL"] if selection.kernel_sources is None else selection.kernel_sources,
        **_options(selection),
        "FIXED_OPTIONS": [backend.option for backend in fixed],
        "REFUSED_BY_OPTIMIZED": selection.refused_by_optimized[:1],
        "SLOTS": [selection.slots],
        "LLM_SLOTS": [selection.llm_slots],
        "ANALYSED_FILES": installation.ANALYSED_FILES,
        "NOT_ANALYSED": [installation.NOT_ANALYSED],
        "SOURCES_DIGESTS": selection.sources_digest.split(),
        "PROGRAMS": moved.inputs.models,
        "PROGRAM_DIGESTS": moved.inputs.models.values(),
        "FOLDERS": moved.inputs.folders,
        "ROOTS": selection.roots,
        "OWN_GRAPH": [moved.own_graph],
        "OWN_SOURCES": moved.own_sources,
        "OWN_SOURCES_DIGEST": [installation.digest(list(map(Path, selection.own_sources)))],
    }
    code = [
        f"# {header.heading(selection)}",
        "# Configure ExecuTorch, or an app that has it as a subdirectory, with",
        "#   -DCMAKE_PROJECT_executorch_INCLUDE=<the absolute path of this file>",
        "",
        *(_assignment(name, [str(v) for v in values]) for name, values in variables.items()),
        _assignment("HEADER", ["\n".join([*header.lines(selection), ""])]),
        "",
        _CODE.read_text(encoding="utf-8"),
    ]
    return record.appended(code, moved, "#")


def _options(selection: Needs) -> dict[str, list[str]]:
    """The options to turn on, each with the part that needs it and the platforms that have it."""
    variables: dict[str, list[str]] = {"OPTIONS": []}
    for part in selection.parts():
        if part.kind == parts.PartKind.KERNEL_LIBRARY:
            option, platforms = libraries.BY_NAME[part.name].options[0], list[str]()
        elif backend := catalogue.BY_NAME.get(part.name):
            option, platforms = backend.option, list(backend.platforms)
        else:
            continue
        variables["OPTIONS"].append(option)
        variables |= {f"PART_OF_{option}": [part.in_words], f"PLATFORMS_OF_{option}": platforms}
    return variables


def _assignment(name: str, values: list[str]) -> str:
    """A semicolon would split an item in two, and a lone bracket would join it to the next."""
    codes = str.maketrans({"%": "%25", ";": "%3B", "[": "%5B", "]": "%5D", "\\": "%5C"})
    is_path = name in _PATH_VARIABLES
    items = [_bracketed(value.translate(codes) if is_path else value) for value in values]
    separator = "\n  " if len(items) > 1 else " "
    return f"set(OPDEPS_{name}{separator}{separator.join(items or [_bracketed('')])})"


def _bracketed(text: str) -> str:
    """A bracket argument, in which CMake expands nothing."""
    level = ""
    while f"]{level}]" in f"{text}]":
        level += "="
    return f"[{level}[{text}]{level}]"
