"""Finds what a model or the sources need that this version of the runtime does not have."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from opdeps.core import dtypes
from opdeps.core.diagnostics import Diagnostic, Severity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.verdict import Consequence, Finding
from opdeps.runtimes.lite import abilities, argument_counts, releases, rules
from opdeps.runtimes.lite.models.model import TorchModel
from opdeps.support import versions
from opdeps.support.text import some_of
from opdeps.support.versions import numbers

_INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')


def absent_operators(graph: OperatorGraph, model: TorchModel) -> list[str]:
    """The model's operators that are in one of PyTorch's namespaces, and that the runtime lacks."""
    absent = [root.name for root in model.operators if str(root.name) not in graph.nodes]
    if not absent or abilities.is_later_than_any_bundled(graph.runtime):
        return []
    return sorted({str(name) for name in absent if name.namespace in graph.runtime_namespaces})


def obstacles(graph: OperatorGraph, model: TorchModel) -> list[Finding]:
    """What keeps the runtime from loading a model or making its calls, whatever is selected."""
    title = f"PyTorch {graph.runtime_version}"
    export = f"export the model with {title}"
    if graph.runtime_name.endswith(versions.ANY):
        export = "export the model with the PyTorch that the app ships"
    unloadable = [
        Finding(Consequence.NEVER_LOADS, f"{title} cannot load it: {cause}", remedy)
        for cause, remedy in _load_obstacles(graph, model, export)
    ]
    return [*unloadable, *argument_counts.wrong(graph, model, export)]


def _load_obstacles(
    graph: OperatorGraph, model: TorchModel, export: str
) -> Iterator[tuple[str, str]]:
    """Each cause, as a clause, and its remedy. `export` is the usual one."""
    able = abilities.of_graph(graph.runtime)
    if model.bytecode_version > able.newest_bytecode:
        cause = f"its bytecode has version {model.bytecode_version}, and the runtime reads up to"
        backport = rules.BACKPORT.format(version=able.newest_bytecode)
        yield f"{cause} {able.newest_bytecode}", f"{export}, or convert it with {backport}"
    elif 0 < model.bytecode_version < able.oldest_bytecode:
        yield f"its bytecode's version, {model.bytecode_version}, is too old", export
    if model.operator_version > able.newest_operator_version:
        yield f"its operator version, {model.operator_version}, is too new", export
    if model.is_flatbuffer and not able.reads_flatbuffers:
        cause = "it is a flatbuffer, and this version's lite build has no loader for those"
        yield cause, "save it without _use_flatbuffer=True"
    if stored := [dtypes.written(name) for name in able.absent_dtypes if name in model.dtypes]:
        cause = f"it stores tensors of {', '.join(stored)}, which the runtime lacks"
        yield cause, "convert them to another dtype"
    if absent := absent_operators(graph, model):
        remedy = f"{export} or, if the app has another version, name that with --runtime"
        yield f"it calls {some_of(absent)}, which the runtime lacks", remedy


def newer_apis(graph: OperatorGraph) -> Iterator[Diagnostic]:
    """A warning at the first include of each API that the headers have and the runtime lacks."""
    version, headers = graph.runtime_version, graph.top.torch_version or ""
    release = numbers(version) or max(map(numbers, releases.SOURCES))
    newer = {
        folder: what
        for folder, (what, since) in releases.NEWER_HEADERS.items()
        if graph.user and release < since <= numbers(headers)
    }
    for file in graph.source_files if newer else ():
        for number, line in enumerate(abilities.text_of(Path(file)).split("\n"), 1):
            match = _INCLUDE.match(line)
            for folder in [each for each in newer if match and match[1].startswith(each)]:
                yield Diagnostic(
                    Severity.WARNING,
                    f"the lite runtime of PyTorch {version} cannot load code that uses "
                    f"{newer.pop(folder)}, which that version lacks",
                    f"{os.path.relpath(file)}:{number}",
                    "use <torch/library.h> and ATen or, if the app has a later version, name that "
                    "with --runtime",
                )
