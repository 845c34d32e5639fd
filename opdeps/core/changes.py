"""What one selection or graph has that another lacks, sorted into causes and consequences.

A selection is closed. So if it lacked an operator, a call of that operator from one that it had
must be new, and a baseline needs to record no edges.
"""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from opdeps.core import dtypes
from opdeps.core.graph import model
from opdeps.core.graph.model import Chain, Step
from opdeps.core.graph.operator_graph import Hop, OperatorGraph
from opdeps.core.listing import Listing
from opdeps.core.parts import Part, PartKind
from opdeps.runtimes.lite import closure

_SPECIAL = (model.BASE, model.ROOT)
_HEADER = re.compile(r"\.(h|hh|hpp|hxx|inc|inl)$")


class Side(NamedTuple):
    """One of the two things compared. A graph has `edges`, and a selection has none."""

    listing: Listing
    graph: OperatorGraph
    edges: Mapping[tuple[str, str], Chain] = {}

    @classmethod
    def of_graph(cls, path: Path, graph: OperatorGraph) -> "Side":
        own = [name for name, node in graph.top.nodes.items() if node.kind != model.SYMBOL]
        edges = {(name, to): chain for name in own for to, chain in graph.calls(name).items()}
        chosen = closure.close(graph, closure.own_roots(graph.top))
        return cls(Listing.of(path, chosen), graph, edges)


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
    reason: str = ""
    is_new: bool = True  # False if the other side has the operator, and lacks only this call.
    is_only_listed: bool = False  # The other side has the call too, and lacks only the operator.
    brings: list[Hop] = field(default_factory=list)
    calls: list[Hop] = field(default_factory=list)


class KeptDtype(NamedTuple):
    """A case that the switches with this tag keep. `reason` may be empty."""

    tag: str
    dtype: str
    reason: str


@dataclass
class Difference:
    """What one side has and the other lacks.

    `parts` has the backends and kernel libraries, each with the reason. The other side may or may
    not have those in `uncompared`, since it does not record its own.
    """

    operators: list[str]
    edges: list[Hop]
    causes: list[Cause]
    dtypes: list[KeptDtype] = field(default_factory=list)
    parts: dict[Part, str] = field(default_factory=dict)
    uncompared: list[Part] = field(default_factory=list)


class Changes(NamedTuple):
    added: Difference
    removed: Difference

    def __bool__(self) -> bool:
        return any(each.causes or each.dtypes or each.parts or each.uncompared for each in self)


def compare(old: Side, new: Side) -> Changes:
    changes = Changes(_surplus(new, old), _surplus(old, new))
    for surplus, ours, theirs in zip(changes, (new, old), (old, new), strict=True):
        surplus.dtypes = _extra_dtypes(ours.listing, theirs.listing)
        _add_parts(surplus, ours.listing.parts or {}, theirs.listing.parts)
    return changes


def _add_parts(surplus: Difference, ours: dict[Part, str], theirs: dict[Part, str] | None) -> None:
    """A kernel library only comes with an operator, so it is never in doubt by itself."""
    if theirs is None:
        surplus.uncompared = [part for part in ours if part.kind == PartKind.BACKEND]
    else:
        surplus.parts = {part: reason for part, reason in ours.items() if part not in theirs}


def _extra_dtypes(ours: Listing, theirs: Listing) -> list[KeptDtype]:
    """Nothing, unless both record their dtypes."""
    if ours.dtypes is None or theirs.dtypes is None:
        return []
    return [
        KeptDtype(tag, dtype, reason)
        for tag, kept in ours.dtypes.items()
        for dtype, reason in kept.items()
        if dtype not in theirs.dtypes.get(tag, ())
    ]


def wider_dtypes(old: Listing, new: Listing) -> list[str]:
    """The dtypes that operators of the old selection keep only in the new one."""
    if old.dtypes is not None and new.dtypes is not None:
        wider = {
            case.dtype
            for case in _extra_dtypes(new, old)
            if _is_for_old_operator(new.dtype_users.get((case.tag, case.dtype)), old)
        }
    elif old.dtypes is not None:
        wider = set(dtypes.ALL).difference(*old.dtypes.values()) if old.dtypes else set()
    else:
        before, now = (
            {name for names in each.kernel_metadata.values() for name in names}
            if each.kernel_metadata
            else set(dtypes.ALL)
            for each in (old, new)
        )
        wider = now - before
    return [name for name in dtypes.ALL if name in wider]


def _is_for_old_operator(users: set[str] | None, old: Listing) -> bool:
    """A case with no known user, or one for code that is no kernel, counts as that too."""
    return not users or any(not name or name in old.reasons for name in users)


def call_site(chain: Chain, familiar: Container[Step] = ()) -> Step | None:
    """The line most likely to be responsible: the user's, in no `familiar` use, and in no header.

    Among equals it is the last. A helper such as `look_up(name)` is on every chain through it.
    """

    def rank(step: Step) -> tuple[bool, ...]:
        return not step.file.startswith("<"), step not in familiar, not _HEADER.search(step.file)

    return max(reversed(chain), key=rank, default=None)


def _surplus(ours: Side, theirs: Side) -> Difference:
    listing = ours.listing
    extra = listing.reasons.keys() - theirs.listing.reasons.keys()
    edges = [
        Hop(*pair, ours.edges[pair]) for pair in sorted(ours.edges.keys() - theirs.edges.keys())
    ]
    if not extra and not edges:
        return Difference([], [], [])
    on = listing.solved(ours.graph).on
    ours = ours._replace(graph=ours.graph.under(on))
    calls = _calls_of(extra, ours, {c: each.maker for c, each in on.items() if each.maker in extra})
    entering = {(hop.caller, hop.callee): hop for hops in calls.values() for hop in hops}
    entering |= {(hop.caller, hop.callee): hop for hop in edges}
    familiar = {
        step
        for name in (ours.graph.top.nodes if ours.graph.beneath else ())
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
    roots = extra.intersection(listing.roots(ours.graph)) - placed
    causes += [Cause(name, reason=listing.reasons[name]) for name in sorted(roots)]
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
        # Two selections have one graph of PyTorch, so none of its calls is new.
        is_pytorchs = bool(cause.chain) and all(step.file.startswith("<") for step in cause.chain)
        cause.is_only_listed = is_pytorchs and (cause.caller, cause.operator) not in ours.edges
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
    for name in (*_SPECIAL, *side.listing.reasons):
        calls = side.graph.calls(name)
        for owner in filter(model.is_class, list(calls)):
            calls = {
                to: calls[owner] + rest for to, rest in side.graph.calls(owner).items()
            } | calls
        found[name] = [Hop(name, to, chain) for to, chain in calls.items() if to in operators]
    for name in sorted(operators):
        if caller := side.listing.caller(name):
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
