"""A selection that was written earlier: its operators, and why each is there."""

from dataclasses import dataclass, field
from pathlib import Path

from opdeps.core import dtypes
from opdeps.core.graph import model, solve
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Kind
from opdeps.core.parts import Part
from opdeps.core.selection_options import NONE, SelectionOptions
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.closure import EVERY_BRANCH, Selection

_CALLER = "for "


def is_prunable(operator: model.Node) -> bool:
    """Whether a selective build leaves the operator out, if it is not selected."""
    defining = [kernel for kernel in operator.kernels if kernel.defines] or operator.kernels
    return all(kernel.selective or kernel.is_generated for kernel in defining)


@dataclass(frozen=True)
class Listing:
    """The operators in a selection's file. `reasons` says why each is there, if the file does."""

    path: Path
    reasons: dict[str, str]
    is_closed: bool = False  # opdeps wrote it, so it had every callee at that time.
    is_incomplete: bool = False
    conditions: tuple[str, ...] | None = None  # The conditions that were on, if it records them.
    premises: SelectionOptions = NONE
    dtypes: dict[str, dict[str, str]] | None = None  # As `kept_dtypes` in an `Input`.
    runtime: str = ""  # As in an `Input`.
    # If it prunes as PyTorch's build does: each tag's dtypes, and the classes without namespaces.
    kernel_metadata: dict[str, tuple[str, ...]] | None = None
    custom_classes: tuple[str, ...] = ()
    has_premises: bool = True  # False if nothing says which `premises` it was made with.
    has_dtypes: bool = True  # False if it may have pruned dtypes, and does not say.
    # These are as in an `Input`.
    unlisted: tuple[str, ...] = ()
    parts: dict[Part, str] | None = None
    dtype_users: dict[tuple[str, str], set[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, source: Input, graph: OperatorGraph) -> "Listing":
        reasons = {}
        if source.keeps_all_operators:
            reasons = dict.fromkeys(filter(model.is_operator, graph.nodes), "all are kept")
        for root in source.operators:
            name = str(root.name)
            reason = root.reason
            if not reason and source.kind == Kind.SELECTION and not source.is_ours:
                reason = f"in {source.path.name}" if root.flagged else ""
            family = graph.overloads(name) if root.all_overloads else []
            reasons |= dict.fromkeys(family or [name], reason)
        reasons = dict(sorted(reasons.items()))
        return cls(
            source.path,
            reasons,
            source.is_ours,
            source.is_incomplete,
            source.conditions,
            source.premises,
            source.kept_dtypes,
            source.runtime,
            {tag: dtypes.in_order(names) for tag, names in source.tags.items()} or None,
            tuple(sorted(source.classes)) if source.tags else (),
            has_premises=source.conditions is not None,
            unlisted=source.unlisted,
            parts=source.parts,
            dtype_users=source.dtype_users,
        )

    @classmethod
    def of(cls, path: Path, chosen: Selection) -> "Listing":
        return cls(
            path,
            dict(chosen.operators),
            True,
            chosen.is_incomplete,
            tuple(chosen.on),
            chosen.premises,
            kernel_metadata=dict.fromkeys(chosen.tags, chosen.dtypes) or None,
            custom_classes=chosen.custom_classes() if chosen.tags else (),
        )

    def solved(self, graph: OperatorGraph) -> solve.Solution:
        """What its operators need, by the graph as it is now."""
        given = self.conditions
        if given is None:  # If opdeps wrote it and recorded none, it kept every branch.
            given = tuple((EVERY_BRANCH if self.is_closed else NONE).conditions())
        # From the roots first, so that what turns a condition on is named as its cause.
        usual = {name: "" for name in given if conditions.BY_NAME[name].is_usual}
        roots = (name for name in self.reasons if not self.caller(name))
        made = solve.solve(graph.whole, roots, usual)
        found = solve.solve(graph.whole, self.reasons, dict.fromkeys([*given, *made.on], ""))
        return found._replace(on=found.on | made.on)

    def view(self, graph: OperatorGraph) -> OperatorGraph:
        """The graph without the calls that cannot run in a build of it."""
        return graph.under(self.solved(graph).on)

    def caller(self, name: str) -> str | None:
        """The operator, class or special node that the file says it is there for."""
        reason = self.reasons.get(name, "")
        caller = reason.removeprefix(_CALLER)
        is_node = caller in (model.BASE, model.ROOT) or model.is_class(caller)
        return caller if caller != reason and (is_node or caller in self.reasons) else None

    def roots(self, graph: OperatorGraph) -> list[str]:
        """The operators that were asked for or, if the file does not say, that no other calls."""
        graph = self.view(graph)
        found = [name for name, why in self.reasons.items() if why and not self.caller(name)]
        called = {callee for name in self.reasons for callee in graph.calls(name)}
        needed = set(graph.closure([*found, model.BASE, model.ROOT]))
        for name in sorted(self.reasons, key=lambda name: name in called):
            if name not in needed and not self.caller(name):
                found.append(name)
                needed.update(graph.closure([name]))
        return sorted(found)

    def dominators(self, graph: OperatorGraph) -> dict[str, str]:
        """For each operator that is there only because of one other, that other."""
        starts = [*self.roots(graph), model.BASE, model.ROOT]
        return self.view(graph).dominators(starts, self.reasons)

    def outside(self, held: set[str], graph: OperatorGraph) -> tuple[list[str], list[str]]:
        """The operators that a binary holds although they are not listed, in two groups.

        The first are those that a selective build prunes, and the second the user's that it cannot.
        """
        prunable, fixed = [], []
        for name in sorted((held - self.reasons.keys()) & graph.nodes.keys()):
            kernels = graph.nodes[name].kernels
            if not any(kernel.function for kernel in kernels):
                continue  # It has no code. torchgen's template has one such schema in every build.
            if is_prunable(graph.nodes[name]):
                prunable.append(name)
            elif graph.beneath and name not in graph.beneath.nodes and graph.top.has_dispatcher:
                fixed.append(name)
        return prunable, fixed
