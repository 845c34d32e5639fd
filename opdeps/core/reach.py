"""Lays a selection on the operator graph: its roots, and what those reach."""

from pathlib import Path

from opdeps.core import parts
from opdeps.core.graph import model, solve
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.parts import Reason
from opdeps.core.selection import Selection, kept_of


def solved(selection: Selection, graph: OperatorGraph) -> solve.Solution:
    """What the selection's operators need, by the graph as it is now."""
    graph, usual = graph.whole, {each.name for each in graph.rules.conditions if each.is_usual}
    if selection.conditions is not None:
        given = list(selection.conditions)
    else:  # If opdeps made it and recorded none, it kept every branch.
        given = [c.name for c in graph.rules.conditions if c.is_usual or selection.is_ours]
    # From the roots first, so that what turns a condition on is named as its cause.
    starts = (name for name in selection.operators if not selection.caller(name))
    made = solve.solve(graph, starts, {name: "" for name in given if name in usual})
    found = solve.solve(graph, selection.operators, dict.fromkeys([*given, *made.on], ""))
    return found._replace(on=found.on | made.on)


def needed_operators(selection: Selection, graph: OperatorGraph) -> dict[str, Reason]:
    """The selection's operators, and all that they can call."""
    return solve.operators_of(graph, selection.operators, solved(selection, graph))


def view(selection: Selection, graph: OperatorGraph) -> OperatorGraph:
    """The graph without the calls that cannot run in a build of the selection."""
    return graph.under(solved(selection, graph).on)


def roots(selection: Selection, graph: OperatorGraph) -> list[str]:
    """The operators that were asked for or, if nothing says which, that no other calls."""
    graph, operators = view(selection, graph), selection.operators
    found = [name for name, reason in operators.items() if reason and not selection.caller(name)]
    called = {callee for name in operators for callee in graph.calls(name)}
    needed = set(graph.closure([*found, model.BASE, model.ROOT]))
    for name in sorted(operators, key=lambda name: name in called):
        if name not in needed and not selection.caller(name):
            found.append(name)
            needed.update(graph.closure([name]))
    return sorted(found)


def dominators(selection: Selection, graph: OperatorGraph) -> dict[str, str]:
    """For each operator that is there only because of one other, that other."""
    starts = [*roots(selection, graph), model.BASE, model.ROOT]
    return view(selection, graph).dominators(starts, selection.operators)


def registered_by_sources(graph: OperatorGraph) -> dict[str, Reason]:
    """Every operator and class that the analysed sources register, as roots."""
    names = (*graph.top.names(model.OPERATOR), *graph.top.names(model.CLASS))
    return dict.fromkeys(names, parts.IN_THE_SOURCES)


def everything(graph: OperatorGraph, path: Path) -> Selection:
    """All that the analysed sources register, and all that this calls on any branch."""
    own, conditions = registered_by_sources(graph), (each.name for each in graph.rules.conditions)
    operators = solve.operators_of(
        graph, own, solve.solve(graph, own, dict.fromkeys(conditions, ""))
    )
    return Selection(
        kept=kept_of(parts.OPERATOR, operators),
        pruned=frozenset({parts.OPERATOR}),
        unrecorded=parts.LINKED_BY_OPTION,
        path=path,
        is_ours=True,
        is_incomplete=bool(graph.blocking_problems()),
    )


def is_prunable(operator: model.Node) -> bool:
    """Whether a selective build leaves the operator out, if it is not selected."""
    defining = [kernel for kernel in operator.kernels if kernel.defines] or operator.kernels
    return all(kernel.selective or kernel.is_generated for kernel in defining)


def unselected(
    selection: Selection, held: set[str], graph: OperatorGraph
) -> tuple[list[str], list[str]]:
    """The operators that a binary has `held` although they are not selected, in two groups.

    The first are those that a selective build prunes, and the second the user's that it cannot.
    """
    prunable, fixed = [], []
    for name in sorted((held - selection.operators.keys()) & graph.nodes.keys()):
        if not any(kernel.function for kernel in graph.nodes[name].kernels):
            continue  # It has no code. A code generator may leave such a schema in every build.
        if is_prunable(graph.nodes[name]):
            prunable.append(name)
        elif name not in graph.runtime.nodes and graph.top.has_dispatcher:
            fixed.append(name)
    return prunable, fixed
