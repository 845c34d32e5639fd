"""Reads a TorchScript archive. Its text has no overloads, so torch's compiler has to find them.

torch only compiles a call of a custom operator if it has the schema. So unless a library brings
those, such a model is read in two steps. `read` takes every overload of each name in the text,
which is safe but wide. Once there is a graph, `narrow` gives torch the schemas in the user's
sources, and takes its answer. That is not possible for a custom class, or for a schema that is not
written out, and the model then keeps the wide answer. No schema is ever guessed, because a wrong
result type would pick wrong overloads in the rest of the model.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.model import CLASS_PREFIX
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.opname import OpName
from opdeps.runtimes import model_names
from opdeps.runtimes.lite.live import client
from opdeps.runtimes.lite.models import script_code, source_schemas
from opdeps.runtimes.lite.models.archive import Archive, add_stored_classes, add_stored_tensors
from opdeps.runtimes.lite.models.model import (
    Container,
    ScriptNames,
    TorchModel,
)
from opdeps.support.text import some_of

# Of operators and classes. One that is missing here only makes a model take both steps.
_PYTORCHS_NAMESPACES = {"aten", "prim", "quantized", "_quantized", "sparse", "rnn", "profiler"}


def read(path: Path, archive: Archive, libraries: Sequence[Path]) -> TorchModel:
    model, named = TorchModel(path, container=Container.TORCHSCRIPT), script_code.read(archive)
    for member in ("data.pkl", "constants.pkl"):
        add_stored_classes(model, pickle := archive.read(member))
        add_stored_tensors(model, pickle)
    for name in named.classes:
        model.add_classes(name)
    namespaces = {name.partition("::")[0] for name in named.operators}
    namespaces |= {name.removeprefix(CLASS_PREFIX).partition(".")[0] for name in model.classes}
    if libraries or namespaces <= _PYTORCHS_NAMESPACES:
        _set_operators(model, client.operator_names(path, list(libraries)))
    else:
        _set_operators(model, named.operators | named.primitives)
        model.operators = [root._replace(all_overloads=True) for root in model.operators]
        model.unresolved = named
    return model


def narrow(models: Iterable[Input], graph: OperatorGraph, reporter: Reporter) -> None:
    """Give exact names to the operators of each model that `awaits_graph`."""
    for model in models:
        if isinstance(model, TorchModel) and (named := model.unresolved):
            model.unresolved = None
            if cause := _narrow(model, named, graph):
                _set_operators(model, _every_overload(named, graph))
                reporter.warn(
                    f"{model.path}: every overload of the operators that it names is counted, "
                    f"since {cause}",
                    "that is safe, but for the exact ones use the model's .ptl, or name a build of "
                    "its custom code for this machine with --library",
                )


def _narrow(model: TorchModel, named: ScriptNames, graph: OperatorGraph) -> str | None:
    """Set the model's operators to what torch finds, or return why that cannot be done."""
    own = graph.own_nodes.keys() - graph.runtime.nodes.keys()
    if classes := sorted(model.classes & own):
        return f"torch cannot load it without the code of {some_of(classes)}"
    custom = [each for name in named.operators for each in graph.overloads(name) if each in own]
    schemas = source_schemas.of_operators(graph, custom)
    if unwritten := sorted(set(custom) - schemas.keys()):
        return f"the sources have no schema in one string for {some_of(unwritten)}"
    if not model.path.is_file():
        return "it came through a pipe, which cannot be read twice"
    try:
        found = client.operator_names(model.path, [], list(schemas.values()))
    except client.Lacking as error:
        return f"neither torch nor the analysed sources define {error.name}"
    # Which of several overloads a call takes can depend on the order in which libraries load.
    called = {OpName.parse(name).base for name in found}
    _set_operators(model, {*found, *(n for n in custom if OpName.parse(n).base in called)})
    return None


def _every_overload(named: ScriptNames, graph: OperatorGraph) -> set[str]:
    """A name that the graph lacks is kept as it is, to be reported."""
    exact = {each for name in named.operators for each in graph.overloads(name) or [name]}
    primitives = (each for name in named.primitives for each in graph.overloads(name))
    return exact | set(filter(graph.is_primitive, primitives))


def _set_operators(model: TorchModel, operators: Iterable[str]) -> None:
    model.operators = []
    limited = model_names.Operators(model)
    for name in sorted(operators):
        limited.add(name)
