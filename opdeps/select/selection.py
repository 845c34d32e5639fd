"""Closes a set of operators over the graph."""

from collections.abc import Mapping
from dataclasses import dataclass

from opdeps import runtime_facts
from opdeps.graph import model
from opdeps.graph.model import Problem
from opdeps.graph.network import Network


@dataclass(frozen=True)
class Selection:
    """`operators` is sorted, and maps each to the input or the caller that needs it.

    `lacking` lists the operators, classes and PyTorch symbols whose own needs no graph knows.
    """

    operators: Mapping[str, str]
    classes: tuple[str, ...] = ()
    lacking: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


def close(network: Network, roots: Mapping[str, str]) -> Selection:
    """`roots` maps each name to the reason for it."""
    callers = network.closure([*roots, model.BASE, model.ROOT])
    own = network.graph.nodes.values() if network.pytorch else ()
    asked = {*roots, *(name for node in own for name in (*node.edges, *node.classes))}
    callers = {
        name: caller
        for name, caller in callers.items()
        if name in network.nodes
        or name in asked
        or not name.startswith(runtime_facts.PYTHON_NAMESPACES)
    }
    lacking = (name for name in callers if name not in network.nodes)
    return Selection(
        {
            name: roots.get(name) or f"for {callers[name]}"
            for name in sorted(filter(model.is_operator, callers))
        },
        tuple(sorted(filter(model.is_class, callers))),
        tuple(sorted(filter(_is_worth_naming, lacking))),
        tuple(network.blocking_problems()),
    )


def _is_worth_naming(name: str) -> bool:
    # A virtual method that PyTorch's graph does not have is one that PyTorch never overrides.
    return not name.startswith(model.VIRTUAL_PREFIX)


def own_roots(graph: model.Graph) -> dict[str, str]:
    """Everything that the analysed sources register."""
    names = (*graph.names(model.OPERATOR), *graph.names(model.CLASS))
    return dict.fromkeys(names, "in the sources")
