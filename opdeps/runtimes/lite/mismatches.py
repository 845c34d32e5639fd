"""Finds what a model or the sources need that this version of the runtime does not have."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opdeps.error_lists import joined
from opdeps.graph import model as graph_model
from opdeps.graph.network import Network
from opdeps.inputs.records import Input, Kind
from opdeps.model import dtypes
from opdeps.model.diagnostics import Diagnostic, Severity, warning
from opdeps.runtimes.lite import abilities, releases, rules
from opdeps.support.versions import numbers

_INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')


class Obstacle(NamedTuple):
    """Why a runtime cannot load a model, as a clause, and what to do about it."""

    cause: str
    remedy: str


def absent_operators(network: Network, model: Input) -> list[str]:
    """The model's operators that are in one of PyTorch's namespaces, and that the runtime lacks."""
    absent = [root.name for root in model.operators if str(root.name) not in network.nodes]
    if not (absent and model.is_model) or is_later_than_graph(network):
        return []
    namespaces = pytorchs_namespaces(network)
    return sorted({str(name) for name in absent if name.namespace in namespaces})


def is_later_than_graph(network: Network) -> bool:
    """If so, the app's version may well have what the graph that serves for it lacks."""
    return numbers(abilities.of_network(network).in_place_of) > numbers(network.runtime_version)


def pytorchs_namespaces(network: Network) -> set[str]:
    names = filter(graph_model.is_operator, (network.pytorch or network.graph).nodes)
    return {name.partition("::")[0] for name in names}


def obstacles(network: Network, model: Input) -> list[Obstacle]:
    """What keeps the runtime from loading a model, whatever is selected."""
    able, found = abilities.of_network(network), []
    export = f"export the model with PyTorch {abilities.version_of(network)}"
    if model.bytecode_version > able.newest_bytecode:
        cause = f"its bytecode has version {model.bytecode_version}, and the runtime reads up to"
        remedy = (
            f"{export}, or convert it with {rules.BACKPORT.format(version=able.newest_bytecode)}"
        )
        found.append(Obstacle(f"{cause} {able.newest_bytecode}", remedy))
    elif 0 < model.bytecode_version < able.oldest_bytecode:
        found.append(
            Obstacle(f"its bytecode's version, {model.bytecode_version}, is too old", export)
        )
    if model.operator_version > able.newest_operator_version:
        found.append(
            Obstacle(f"its operator version, {model.operator_version}, is too new", export)
        )
    if model.kind == Kind.FLATBUFFER and not able.reads_flatbuffers:
        cause = "it is a flatbuffer, and this version's lite build has no loader for those"
        found.append(Obstacle(cause, "save it without _use_flatbuffer=True"))
    if stored := [dtypes.written(name) for name in able.absent_dtypes if name in model.dtypes]:
        cause = f"it stores tensors of {', '.join(stored)}, which the runtime lacks"
        found.append(Obstacle(cause, "convert them to another dtype"))
    if absent := absent_operators(network, model):
        cause = f"it calls {joined(absent)}, which the runtime lacks"
        remedy = f"{export} or, if the app has another version, name that with --runtime"
        found.append(Obstacle(cause, remedy))
    return found


def heading(network: Network, model: Input) -> str:
    return f"the lite runtime of PyTorch {abilities.version_of(network)} cannot load {model.path}"


def warnings(network: Network, models: list[Input]) -> list[Diagnostic]:
    certain = [
        warning(f"{heading(network, model)}: {each.cause}", each.remedy)
        for model in models
        for each in obstacles(network, model)
    ]
    return [*certain, *doubts(network, models), *newer_apis(network)]


def doubts(network: Network, models: list[Input]) -> Iterator[Diagnostic]:
    """With a union of two versions, warn of the models' operators that only one of them has."""
    uncertain = abilities.of_network(network).uncertain_operators
    for model in (each for each in models if each.is_model):
        if names := sorted(uncertain.intersection(str(root.name) for root in model.operators)):
            yield warning(
                f"PyTorch {network.runtime_version} may be unable to load {model.path}: only one "
                f"of the bundled versions around it has {', '.join(names)}",
                f"a model that was exported with {network.runtime_version} is safe",
            )


def newer_apis(network: Network) -> Iterator[Diagnostic]:
    """A warning at the first include of each API that the headers have and the runtime lacks."""
    version, headers = abilities.version_of(network), network.graph.torch_version or ""
    newer = {
        folder: what
        for folder, (what, since) in releases.NEWER_HEADERS.items()
        if network.pytorch and () < numbers(version) < since <= numbers(headers)
    }
    for file in network.source_files() if newer else ():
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
