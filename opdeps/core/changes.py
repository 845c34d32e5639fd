"""What one selection or graph has that another lacks, sorted into causes and consequences.

A selection is closed. So if it lacked an operator, a call of that operator from one that it had
must be new, and a baseline needs to record no edges.
"""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from opdeps.core import dtypes, parts, reach
from opdeps.core.graph import model
from opdeps.core.graph.model import Chain, Step
from opdeps.core.graph.operator_graph import Hop, OperatorGraph
from opdeps.core.parts import NO_REASON, Part, Reason
from opdeps.core.selection import Selection, is_other_kind

_SPECIAL = (model.BASE, model.ROOT)
_HEADER = re.compile(r"\.(h|hh|hpp|hxx|inc|inl)$")


class Side(NamedTuple):
    """One of the two things compared. A graph has `edges`, and a selection has none."""

    selection: Selection
    graph: OperatorGraph
    edges: Mapping[tuple[str, str], Chain] = {}

    @classmethod
    def of_graph(cls, path: Path, graph: OperatorGraph) -> "Side":
        own = [name for name, node in graph.top.nodes.items() if node.kind != model.SYMBOL]
        edges = {(name, to): chain for name in own for to, chain in graph.calls(name).items()}
        return cls(reach.everything(graph, path), graph, edges)


@dataclass
class Cause:
    """A call of `operator` or, with no `caller`, the operator as a root, for `reason`.

    `brings` are the other operators that come with it, each after its caller. `calls` are the
    other edges of all these, if graphs are compared.
    """

    operator: str
    caller: str | None = None
    chain: Chain = ()
    site: Step | None = None
    reason: Reason = NO_REASON
    is_new: bool = True  # False if the other side has the operator, and lacks only this call.
    is_only_listed: bool = False  # The other side has the call too, and lacks only the operator.
    brings: list[Hop] = field(default_factory=list)
    calls: list[Hop] = field(default_factory=list)


@dataclass
class Difference:
    """What one side has and the other lacks.

    `dtypes` has the dtype cases, and `parts` all else but operators, each with its reason. This
    side has all the parts of the `whole_kinds`, and the other only some. The other side may or may
    not have those in `uncompared`, since it does not record its own.
    """

    operators: list[str] = field(default_factory=list)
    edges: list[Hop] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    dtypes: dict[Part, Reason] = field(default_factory=dict)
    parts: dict[Part, Reason] = field(default_factory=dict)
    whole_kinds: list[str] = field(default_factory=list)
    uncompared: list[Part] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any((self.causes, self.dtypes, self.parts, self.whole_kinds, self.uncompared))


class Changes(NamedTuple):
    added: Difference
    removed: Difference

    def __bool__(self) -> bool:
        return any(self)


def compare(old: Side, new: Side) -> Changes:
    return Changes(_difference(new, old), _difference(old, new))


def _difference(our_side: Side, their_side: Side) -> Difference:
    found = _operator_difference(our_side, their_side)
    ours, theirs = our_side.selection, their_side.selection
    found.dtypes = _extra_dtypes(ours, theirs)
    extra = {part: why for part, why in ours.other_parts.items() if part not in theirs.kept}
    found.parts = {part: why for part, why in extra.items() if part.kind in theirs.pruned}
    found.whole_kinds = sorted(filter(ours.keeps_whole, filter(is_other_kind, theirs.pruned)))
    # Any other part only comes with an operator or a backend, so it is never in doubt by itself.
    if parts.BACKEND in theirs.unrecorded:
        found.uncompared = [part for part in extra if part.kind == parts.BACKEND]
    return found


def _has_dtypes_by_tag(selection: Selection) -> bool:
    return parts.DTYPE_CASE in selection.pruned and not selection.shares_dtypes


def _extra_dtypes(ours: Selection, theirs: Selection) -> dict[Part, Reason]:
    """Nothing, unless both keep dtypes for each tag apart."""
    if not (_has_dtypes_by_tag(ours) and _has_dtypes_by_tag(theirs)):
        return {}
    cases = (parts.dtype_case(tag, d) for tag, names in ours.dtypes_by_tag.items() for d in names)
    return {case: ours.reason(case) for case in cases if case not in theirs.kept}


def wider_dtypes(old: Selection, new: Selection) -> tuple[str, ...]:
    """The dtypes that operators of the old selection keep only in the new one."""
    if _has_dtypes_by_tag(old) and _has_dtypes_by_tag(new):
        wider = (case for case in _extra_dtypes(new, old) if _is_for_old_code(new.kept[case], old))
        return dtypes.in_order({parts.tag_and_dtype(case)[1] for case in wider})
    before, now = (
        set[str]().union(*each.dtypes_by_tag.values())
        if parts.DTYPE_CASE in each.pruned
        else set(dtypes.ALL)
        for each in (old, new)
    )
    return dtypes.in_order(now - before) if before else ()


def _is_for_old_code(reasons: tuple[Reason, ...], old: Selection) -> bool:
    """A case with no known user, or one for code that is no kernel, counts as that too."""
    return not reasons or any(not each.by or each.by in old.kept for each in reasons)


def call_site(chain: Chain, familiar: Container[Step] = ()) -> Step | None:
    """The line most likely to be responsible: the user's, in no `familiar` use, and in no header.

    Among equals it is the last. A helper such as `look_up(name)` is on every chain through it.
    """

    def rank(step: Step) -> tuple[bool, ...]:
        return step.is_users, step not in familiar, not _HEADER.search(step.file)

    return max(reversed(chain), key=rank, default=None)


def _operator_difference(ours: Side, theirs: Side) -> Difference:
    selection = ours.selection
    extra = selection.operators.keys() - theirs.selection.operators.keys()
    edges = [
        Hop(*pair, ours.edges[pair]) for pair in sorted(ours.edges.keys() - theirs.edges.keys())
    ]
    if not extra and not edges:
        return Difference()
    on = reach.solved(selection, ours.graph).on
    ours = ours._replace(graph=ours.graph.under(on))
    calls = _calls_of(extra, ours, {c: each.maker for c, each in on.items() if each.maker in extra})
    entering = {(hop.caller, hop.callee): hop for hops in calls.values() for hop in hops}
    entering |= {(hop.caller, hop.callee): hop for hop in edges}
    familiar = {
        step
        for name in ours.graph.own_nodes
        for to, chain in ours.graph.calls(name).items()
        if (name, to) not in entering or name in extra
        for step in chain
    }
    causes = [
        Cause(callee, caller, chain, call_site(chain, familiar), is_new=callee in extra)
        for caller, callee, chain in sorted(entering.values())
        if caller not in extra
    ]
    placed = {cause.operator for cause in causes}
    roots = extra.intersection(reach.roots(selection, ours.graph)) - placed
    causes += [Cause(name, reason=selection.operators[name]) for name in sorted(roots)]
    placed |= roots
    explained: dict[str, Cause] = {}

    def follow(cause: Cause) -> None:
        queue = [cause.operator] if cause.is_new and cause.operator not in explained else []
        for name in queue:
            explained[name] = cause
            for hop in calls.get(name, ()):
                if hop.callee not in placed:
                    placed.add(hop.callee)
                    cause.brings.append(hop)
                    queue.append(hop.callee)

    for cause in causes:
        # Two selections have one graph of the runtime, so none of its calls is new.
        is_runtimes = bool(cause.chain) and not any(step.is_users for step in cause.chain)
        cause.is_only_listed = is_runtimes and (cause.caller, cause.operator) not in ours.edges
        follow(cause)
    for name in sorted(extra):
        if name not in placed:  # Only a file that was edited by hand has such a cycle.
            placed.add(name)
            causes.append(Cause(name))
            follow(causes[-1])
    brought = {(hop.caller, hop.callee) for cause in causes for hop in cause.brings}
    for hop in edges:
        if hop.caller in explained and (hop.caller, hop.callee) not in brought:
            explained[hop.caller].calls.append(hop)
    causes.sort(key=lambda cause: (-len(cause.brings), not cause.is_new))
    return Difference(sorted(extra), edges, causes)


def _calls_of(operators: set[str], side: Side, makers: dict[str, str]) -> dict[str, list[Hop]]:
    """The calls of these operators, by caller: the graph's, and those that the file names.

    An old call that a new condition opens is put down to that condition's maker.
    """
    found: dict[str, list[Hop]] = {}
    for name in (*_SPECIAL, *side.selection.operators):
        calls = side.graph.calls(name)
        for owner in filter(model.is_class, list(calls)):
            calls = {
                to: calls[owner] + rest for to, rest in side.graph.calls(owner).items()
            } | calls
        found[name] = [Hop(name, to, chain) for to, chain in calls.items() if to in operators]
    for name in sorted(operators):
        if caller := side.selection.caller(name):
            hops = found.setdefault(caller, [])
            if all(hop.callee != name for hop in hops):
                hops.append(Hop(caller, name, side.graph.calls(caller).get(name, ())))
    for caller in sorted(found.keys() - operators) if makers else ():
        for hop in list(found[caller]):
            needs = side.graph.conditions(caller, hop.callee)
            maker = next((makers[name] for name in needs if name in makers), None)
            if maker:
                found[caller].remove(hop)
            if maker and maker != hop.callee:
                found[maker].append(Hop(maker, hop.callee, ()))
    return found
