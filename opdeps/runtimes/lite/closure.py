"""Closes a set of operators over the graph."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from opdeps.core import dtypes
from opdeps.core.fingerprint import Fingerprint
from opdeps.core.graph import model, solve
from opdeps.core.graph.model import Problem
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection_options import NONE, SelectionOptions
from opdeps.cxx import torch_api
from opdeps.runtimes.lite import conditions


@dataclass(frozen=True)
class Selection:
    """What a runtime has to be built with.

    `operators` is sorted, and maps each to the input or the caller that needs it. `lacking` lists
    the operators, classes and PyTorch symbols whose own needs no graph knows. `on` holds the
    conditions that are switched on. If dtypes are selected, the AT_DISPATCH macros with these
    `tags` keep `dtypes` and no others.
    """

    operators: Mapping[str, str]
    classes: tuple[str, ...] = ()
    lacking: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    premises: SelectionOptions = NONE
    on: Mapping[str, solve.Origin] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    details: object = None  # What only its runtime's formats read.
    unknown_dtype: solve.Origin | None = None  # Where a dtype is only known at run time.
    is_incomplete: bool = False  # It rests on a graph that may lack calls.
    fingerprint: Fingerprint = field(default_factory=Fingerprint)  # Of its inputs.

    def custom_classes(self) -> tuple[str, ...]:
        """Its classes as PyTorch's build names them, without their namespaces."""
        return tuple(sorted({name.rpartition(".")[2] for name in self.classes}))


EVERY_BRANCH = SelectionOptions(added=(conditions.EVERY_BRANCH,))


def close(
    graph: OperatorGraph,
    roots: Mapping[str, str],
    premises: SelectionOptions = EVERY_BRANCH,
    inputs: Sequence[Input] = (),
    also_on: Mapping[str, str] | None = None,
) -> Selection:
    """Select the roots and all that they can call.

    `roots` maps each name to the reason for it, and `inputs` are the files that they come from.
    `also_on` has further conditions to switch on, each with the reason.
    """
    graph = graph.whole
    shown = solve.shown_by(graph, inputs, are_dtypes_stated=bool(premises.dtypes))
    callers, on = solve.solve(graph, roots, premises.conditions() | shown | dict(also_on or {}))
    nodes = filter(None, map(graph.nodes.get, callers)) if premises.dtypes else ()
    tags = {tag for node in nodes for tag, ways in node.tags.items() if model.open_way(ways, on)}
    operators = operators_of(graph, roots, callers)
    lacking = (n for n in callers if n not in graph.nodes)
    lacking = (n for n in lacking if n in operators or not model.is_operator(n))
    return Selection(
        operators,
        tuple(sorted(filter(model.is_class, callers))),
        tuple(sorted(filter(_is_worth_naming, lacking))),
        tuple(graph.blocking_problems()),
        premises,
        {each.name: on[each.name] for each in conditions.TABLE if each.name in on},
        tuple(sorted(tags)),
        _dtypes(premises, on, inputs),
        unknown_dtype=next(
            (o for name, o in on.items() if dtypes.made(name) == dtypes.UNKNOWN), None
        ),
        is_incomplete=bool(graph.blocking_problems()),
    )


def operators_of(
    graph: OperatorGraph, roots: Mapping[str, str], callers: Mapping[str, str]
) -> dict[str, str]:
    """The operators of a closure that a build can have, each with the reason for it."""
    own = graph.top.nodes.values() if graph.beneath else ()
    asked = {*roots, *(name for node in own for name in (*node.edges, *node.classes))}
    return {
        name: roots.get(name) or f"for {callers[name]}"
        for name in sorted(filter(model.is_operator, callers))
        if name in graph.nodes or name in asked or not name.startswith(torch_api.PYTHON_NAMESPACES)
    }


def _dtypes(
    premises: SelectionOptions, on: Iterable[str], inputs: Sequence[Input]
) -> tuple[str, ...]:
    kept = {*premises.dtypes, *dtypes.INTERNAL}
    kept.update(*(dtypes.FOR_CONDITION.get(name, ()) for name in on))
    kept.update(filter(None, map(dtypes.made, on)))
    for each in inputs:
        kept.update(each.dtypes, *each.tags.values())
    return tuple(name for name in dtypes.ALL if name in kept and premises.dtypes)


def _is_worth_naming(name: str) -> bool:
    # A virtual method that PyTorch's graph does not have is one that PyTorch never overrides.
    return not name.startswith(model.VIRTUAL_PREFIX)


def own_roots(graph: model.Graph) -> dict[str, str]:
    """Everything that the analysed sources register."""
    names = (*graph.names(model.OPERATOR), *graph.names(model.CLASS))
    return dict.fromkeys(names, "in the sources")
