"""Finds what a model or the sources need that this version of the runtime does not have."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from opdeps.core import dtypes, verdict
from opdeps.core.diagnostics import Diagnostic, Severity
from opdeps.core.graph.model import Arity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.verdict import Consequence, Finding
from opdeps.runtimes.lite import abilities, releases, rules
from opdeps.runtimes.lite.models import stack_balance
from opdeps.runtimes.lite.models.model import CONVERT, TorchModel
from opdeps.support import versions
from opdeps.support.text import some_of
from opdeps.support.versions import numbers

_SHOWN = 8
_SAVE_AGAIN = f"save it again in the runtime's version of PyTorch, with {CONVERT}"
_INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')


def absent_operators(graph: OperatorGraph, model: TorchModel) -> list[str]:
    """The model's operators that are in one of PyTorch's namespaces, and that the runtime lacks."""
    absent = [root.name for root in model.operators if str(root.name) not in graph.nodes]
    if not absent or _is_later_than_any_graph(graph):
        return []
    return sorted({str(name) for name in absent if name.namespace in graph.runtime_namespaces})


def _is_later_than_any_graph(graph: OperatorGraph) -> bool:
    """If so, the app's version may well have what the graph that stands in for it lacks."""
    is_stand_in = graph.runtime.is_stand_in
    return is_stand_in and numbers(graph.runtime_version) > max(map(numbers, releases.SOURCES))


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
    return [*unloadable, *_wrong_argument_counts(graph, model, title, export)]


def _wrong_argument_counts(
    graph: OperatorGraph, model: TorchModel, title: str, export: str
) -> Iterator[Finding]:
    arities = _arities(graph)
    for name, passed in sorted(model.argument_counts.items()):
        taken = arities[name].arguments if name in arities else None
        if taken is not None and passed > taken:
            text = f"it passes {passed} arguments to {name}, which takes {taken} in {title}"
            yield Finding(
                Consequence.NEVER_RUNS, text, f"leave out the newer argument, or {export}"
            )
    if suspects := _imbalance(graph, model).suspects:
        which = (
            suspects[0] if len(suspects) == 1 else f"at least one of {some_of(suspects, _SHOWN)}"
        )
        text = (
            f"it gives {which} another number of arguments than that takes in {title}, and its "
            "old bytecode leaves no room for defaults"
        )
        yield Finding(Consequence.NEVER_RUNS, text, _SAVE_AGAIN)


def uncounted_arguments(graph: OperatorGraph, model: TorchModel) -> Iterator[Finding]:
    """An unknown, if the number of arguments in some of the model's calls could not be checked."""
    if not graph.runtime.arities:
        if model.argument_counts or model.uncounted_code != ():
            text = "this graph of PyTorch does not say how many arguments each operator takes"
            yield verdict.unknown(text, "analyse the checkout again")
    elif unchecked := _imbalance(graph, model).unchecked:
        text = f"its old bytecode does not say how many arguments it gives {some_of(unchecked)}"
        yield verdict.unknown(text, _SAVE_AGAIN)


def _arities(graph: OperatorGraph) -> dict[str, Arity]:
    return graph.top.arities | ({} if _is_later_than_any_graph(graph) else graph.runtime.arities)


def _imbalance(graph: OperatorGraph, model: TorchModel) -> stack_balance.Imbalance:
    if model.uncounted_code is None:
        return stack_balance.Imbalance([], sorted(model.names))
    if not model.uncounted_code:
        return stack_balance.Imbalance([], [])
    able, arities = abilities.of_graph(graph.runtime), _arities(graph)
    for name, last_version, arguments in able.upgraded:
        if model.operator_version <= last_version and name in arities:
            arities[name] = Arity(arguments, arities[name].results)
    for name in able.varying:
        arities.pop(name, None)
    return stack_balance.find(model.uncounted_code, arities)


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
