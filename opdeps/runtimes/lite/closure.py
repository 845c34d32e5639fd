"""Closes a set of operators over the graph."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from opdeps.core import dtypes, parts
from opdeps.core.graph import model, solve
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.graph.rules import Trigger
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.parts import Reason
from opdeps.core.selection import Selection, kept_of, with_shared_dtypes
from opdeps.core.selection_options import SelectionOptions
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.conditions import evidence
from opdeps.runtimes.lite.models.model import TorchModel


@dataclass
class Closure:
    """The `details` of a selection that was just closed.

    `lacking` lists the operators, classes and PyTorch symbols whose own needs no graph knows. If
    dtypes are selected, every AT_DISPATCH macro keeps `dtypes` and no others, and `unknown_dtype`
    says where one is only known at run time. A selection for any version has that of each one.
    """

    lacking: list[str]
    dtypes: tuple[str, ...]
    unknown_dtype: Trigger | None
    by_version: Mapping[str, Selection] = field(default_factory=dict)


def details_of(selection: Selection) -> Closure:
    assert isinstance(selection.details, Closure)
    return selection.details


def close(
    graph: OperatorGraph,
    roots: Mapping[str, Reason],
    options: SelectionOptions,
    inputs: Sequence[Input] = (),
    also_on: Mapping[str, str] | None = None,
) -> Selection:
    """Select the roots and all that they can call.

    `roots` maps each name to the reason for it, and `inputs` are the files that they come from.
    `also_on` has further conditions to switch on, each with the reason.
    """
    graph = graph.whole
    shown = evidence.shown_by(graph, inputs, are_dtypes_stated=bool(options.dtypes))
    solution = solve.solve(
        graph, roots, {**graph.rules.stated_by(options), **shown, **(also_on or {})}
    )
    (callers, on), operators = solution, solve.operators_of(graph, roots, solution)
    classes = {
        name: roots.get(name) or Reason(parts.of_node(callers[name]))
        for name in sorted(filter(model.is_class, callers))
    }
    absent = (name for name in callers if name not in graph.nodes)
    details = Closure(
        sorted(n for n in absent if n in operators or _is_class_or_plain_symbol(n)),
        _dtypes(options, on, inputs) if options.dtypes else (),
        next((why for name, why in on.items() if dtypes.made(name) == dtypes.UNKNOWN), None),
    )
    selection = Selection(
        graph.runtime_name,
        kept_of(parts.OPERATOR, operators) | kept_of(parts.CUSTOM_CLASS, classes),
        frozenset({parts.OPERATOR}),
        parts.LINKED_BY_OPTION,
        is_ours=True,
        options=options,
        conditions={each.name: on[each.name] for each in conditions.TABLE if each.name in on},
        details=details,
    )
    if not details.dtypes:
        return selection
    nodes, off = filter(None, map(graph.nodes.get, callers)), graph.rules.off(on)
    tags = {tag for node in nodes for tag, ways in node.tags.items() if model.open_way(ways, off)}
    return with_shared_dtypes(selection, dict.fromkeys(sorted(tags), details.dtypes))


def _is_class_or_plain_symbol(name: str) -> bool:
    """A virtual method that PyTorch's graph does not have is one that PyTorch never overrides."""
    return not (model.is_operator(name) or name.startswith(model.VIRTUAL_PREFIX))


def _dtypes(
    options: SelectionOptions, on: Iterable[str], inputs: Sequence[Input]
) -> tuple[str, ...]:
    kept = {*options.dtypes, *dtypes.INTERNAL}
    kept.update(*(dtypes.FOR_CONDITION.get(name, ()) for name in on))
    kept.update(filter(None, map(dtypes.made, on)))
    for each in inputs:
        if isinstance(each, TorchModel):
            kept.update(each.dtypes)
        elif isinstance(each, SelectionFile):
            kept.update(*each.recorded.dtypes_by_tag.values())
    return dtypes.in_order(kept)
