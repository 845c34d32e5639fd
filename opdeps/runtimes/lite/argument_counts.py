"""Compares how many arguments a model passes with how many each operator takes in a runtime."""

from collections.abc import Iterator

from opdeps.core import verdict
from opdeps.core.graph.model import Arity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.verdict import Consequence, Finding
from opdeps.runtimes.lite import abilities
from opdeps.runtimes.lite.models import stack_balance
from opdeps.runtimes.lite.models.model import CONVERT, TorchModel
from opdeps.runtimes.lite.models.stack_balance import Imbalance
from opdeps.support.text import some_of

_SHOWN = 8
_SAVE_AGAIN = f"save it again in the runtime's version of PyTorch, with {CONVERT}"


def wrong(graph: OperatorGraph, model: TorchModel, export: str) -> Iterator[Finding]:
    """The calls that cannot run. `export` says how to export the model for this runtime."""
    arities, title = _arities(graph), f"PyTorch {graph.runtime_version}"
    for name, passed in sorted(model.argument_counts.items()):
        taken = arities[name].arguments if name in arities else None
        if taken is not None and passed > taken:
            text = f"it passes {passed} arguments to {name}, which takes {taken} in {title}"
            remedy = f"leave out the newer argument, or {export}"
            yield Finding(Consequence.NEVER_RUNS, text, remedy)
    if suspects := _imbalance(graph, model).suspects:
        which = ("at least one of " if suspects[1:] else "") + some_of(suspects, _SHOWN)
        text = (
            f"its old bytecode passes the exporter's number of arguments to {which}, and {title} "
            "takes another number"
        )
        yield Finding(Consequence.NEVER_RUNS, text, _SAVE_AGAIN)


def unchecked(graph: OperatorGraph, model: TorchModel) -> Iterator[Finding]:
    """An unknown, if the number of arguments in some of the model's calls could not be checked."""
    if not graph.runtime.arities:
        if model.argument_counts or model.uncounted_code != ():
            text = "this graph of PyTorch does not say how many arguments each operator takes"
            yield verdict.unknown(text, "analyse the checkout again")
    elif names := _imbalance(graph, model).unchecked:
        text = f"its old bytecode does not say how many arguments it gives {some_of(names)}"
        yield verdict.unknown(text, _SAVE_AGAIN)


def _arities(graph: OperatorGraph) -> dict[str, Arity]:
    may_have_grown = abilities.is_later_than_any_bundled(graph.runtime)
    return graph.top.arities | ({} if may_have_grown else graph.runtime.arities)


def _imbalance(graph: OperatorGraph, model: TorchModel) -> Imbalance:
    if model.uncounted_code == ():
        return Imbalance([], [])
    # This takes exact numbers, which a graph that stands in for another version does not have.
    if model.uncounted_code is None or graph.runtime.is_stand_in:
        return Imbalance([], sorted(model.names))
    able, arities = abilities.of_graph(graph.runtime), _arities(graph)
    for name, last_version, arguments in able.upgraded:
        if model.operator_version <= last_version and name in arities:
            arities[name] = Arity(arguments, arities[name].results)
    for name in able.varying:
        arities.pop(name, None)
    return stack_balance.find(model.uncounted_code, arities)
