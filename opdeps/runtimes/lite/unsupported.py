"""Finds what a model asks for that no mobile build has, whatever is selected.

PyTorch's mobile build generates kernels only for dense tensors, plain and quantized, on the CPU
and optionally for Vulkan and Metal.
"""

from collections.abc import Iterator

from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.verdict import Consequence, Finding
from opdeps.runtimes.lite import checks
from opdeps.runtimes.lite.conditions import constants, evidence
from opdeps.runtimes.lite.models.model import TorchModel

_LAYOUTS = {"sparse": "sparse", "mkldnn": "MKLDNN", "nested": "nested"}
_OPTIONAL_DEVICES = ("vulkan", "metal")


def findings(graph: OperatorGraph, model: TorchModel) -> list[Finding]:
    """One for each such need, those on a branch that may never run last."""
    is_certain = dict(sorted(_needs(graph, model)))  # Of two with one text, the certain one wins.
    return [
        Finding(Consequence.NEVER_RUNS, text, "change the model")
        if is_certain[text]
        else Finding(Consequence.MAY_FAIL, f"on a branch, {text}", "take that branch out")
        for text in sorted(is_certain, key=lambda text: not is_certain[text])
    ]


def _needs(graph: OperatorGraph, model: TorchModel) -> Iterator[tuple[str, bool]]:
    """Each as a clause, and whether it is certain to arise."""
    for condition in model.stored & _LAYOUTS.keys():
        yield _lacking(f"it stores a {_LAYOUTS[condition]} tensor", condition), True
    certain = {call.operator for call in model.calls if call.is_certain}
    for name in model.names:
        node = graph.nodes.get(name)
        if (layout := evidence.needed_by(graph, name)) in _LAYOUTS and layout:
            yield _lacking(f"it calls {name}", layout), name in certain
        elif node and not checks.has_kernel(node):
            yield f"it calls {name}, which has no kernel for the CPU", name in certain
    for request in constants.requests(model, graph.arguments):
        asks, is_certain = f"it asks {request.call.operator} for", request.call.is_certain
        if request.is_constant and request.turns_on in _LAYOUTS:
            layout = request.turns_on
            yield _lacking(f"{asks} a {_LAYOUTS[layout]} tensor", layout), is_certain
        elif request.device and not request.device.startswith(_OPTIONAL_DEVICES):
            text = f"{asks} the device {request.device!r:.40}, which a mobile build does not have"
            yield text, is_certain


def _lacking(need: str, layout: str) -> str:
    return f"{need}, and a mobile build has no {_LAYOUTS[layout]} kernels"
