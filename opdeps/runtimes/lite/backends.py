"""Finds what a model asks for that no mobile build has, whatever is selected.

PyTorch's mobile build generates kernels only for dense tensors, plain and quantized, on the CPU
and optionally for Vulkan and Metal.
"""

from collections.abc import Iterator
from typing import NamedTuple

from opdeps.core.graph import solve
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.verdict import Consequence, Finding
from opdeps.runtimes.lite import checks
from opdeps.runtimes.lite.conditions import constants

_LAYOUTS = {"sparse": "sparse", "mkldnn": "MKLDNN", "nested": "nested"}
_OPTIONAL_DEVICES = ("vulkan", "metal")


class Absence(NamedTuple):
    """One such need, as a clause. Unless it `is_certain`, it is on a branch that may never run."""

    text: str
    is_certain: bool


def absences(graph: OperatorGraph, model: Input) -> list[Absence]:
    found = dict(sorted(_absences(graph, model))) if model.is_model else {}  # The certain ones win.
    return sorted(map(Absence._make, found.items()), key=lambda each: not each.is_certain)


def _absences(graph: OperatorGraph, model: Input) -> Iterator[Absence]:
    for condition in model.stored & _LAYOUTS.keys():
        yield Absence(_lacking(f"it stores a {_LAYOUTS[condition]} tensor", condition), True)
    certain = {call.operator for call in model.calls if call.is_certain}
    for name in (str(root.name) for root in model.operators):
        node = graph.nodes.get(name)
        if (layout := solve.needed_by(graph, name)) in _LAYOUTS and layout:
            yield Absence(_lacking(f"it calls {name}", layout), name in certain)
        elif node and not checks.has_kernel(node):
            yield Absence(f"it calls {name}, which has no kernel for the CPU", name in certain)
    for request in constants.requests(model, graph.arguments):
        asks, is_certain = f"it asks {request.call.operator} for", request.call.is_certain
        if request.is_constant and request.turns_on in _LAYOUTS:
            layout = request.turns_on
            yield Absence(_lacking(f"{asks} a {_LAYOUTS[layout]} tensor", layout), is_certain)
        elif request.device and not request.device.startswith(_OPTIONAL_DEVICES):
            text = f"{asks} the device {request.device!r:.40}, which a mobile build does not have"
            yield Absence(text, is_certain)


def _lacking(need: str, layout: str) -> str:
    return f"{need}, and a mobile build has no {_LAYOUTS[layout]} kernels"


def findings(graph: OperatorGraph, model: Input) -> list[Finding]:
    """The `absences`, as reasons why the model fails."""
    return [
        Finding(Consequence.NEVER_RUNS, each.text, "change the model")
        if each.is_certain
        else Finding(Consequence.MAY_FAIL, f"on a branch, {each.text}", "take that branch out")
        for each in absences(graph, model)
    ]
