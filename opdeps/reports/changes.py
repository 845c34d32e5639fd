"""Describes a comparison: causes first, and their consequences under them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import starmap
from typing import Any, NamedTuple

from opdeps.core import dtypes
from opdeps.core.changes import Cause, Changes, Difference, call_site
from opdeps.core.diagnostics import Diagnostic, note
from opdeps.core.graph import model
from opdeps.core.graph.model import Chain, Step
from opdeps.core.graph.operator_graph import Hop
from opdeps.core.growth import Growth
from opdeps.core.parts import LINKED_BY_OPTION, Part, Reason, kind_in_words, tag_and_dtype
from opdeps.core.selection import Selection
from opdeps.reports import part_changes
from opdeps.reports.document import (
    SHORT_FOLD,
    Annotation,
    Block,
    Code,
    Heading,
    Item,
    Line,
    folded_after,
)
from opdeps.reports.frames import without_lambdas
from opdeps.support.amount import rounded
from opdeps.support.text import count, listed

Sizes = Mapping[str, tuple[int, int]]
_SHOWN_CAUSES, _SHOWN = 5, 3
_CALLERS = {model.ROOT: "An exported function", model.BASE: "Code that runs whatever the model"}


def summary(changes: Changes, *, with_edges: bool) -> str:
    if not changes:
        return "No operator or edge differs." if with_edges else "No operator differs."
    added, removed = changes
    text = f"{count(len(added.operators), 'operator')} added, {len(removed.operators):,} removed"
    if added.dtypes or removed.dtypes:
        text += f"; {count(len(added.dtypes), 'dtype case')} added, {len(removed.dtypes):,} removed"
    for kind in sorted({part.kind for part in (*added.parts, *removed.parts)}):
        more, fewer = (sum(part.kind == kind for part in each.parts) for each in changes)
        text += f"; {count(more, kind_in_words(kind))} added, {fewer:,} removed"
    for kind in added.whole_kinds:
        text += f"; every {kind_in_words(kind)} is now kept"
    for kind in removed.whole_kinds:
        text += f"; not every {kind_in_words(kind)} is kept any more"
    if uncompared := [part.name for each in changes for part in each.uncompared]:
        backends = count(len(uncompared), "backend")
        text += f"; {backends} not compared, as one side does not record its own"
    edges = f"; {count(len(added.edges), 'edge')} added, {len(removed.edges):,} removed"
    return f"{text}{edges}." if with_edges else f"{text}."


def short_summary(changes: Changes) -> str:
    """Such as `3 operators and 1 backend added; 2 operators removed`. Empty if nothing differs."""
    clauses = []
    for difference, verb in zip(changes, ("added", "removed"), strict=True):
        kinds = Counter(part.kind for part in difference.parts)
        inner = sum(number for kind, number in kinds.items() if kind not in LINKED_BY_OPTION)
        numbers = {kind_in_words(kind): kinds[kind] for kind in sorted(LINKED_BY_OPTION)}
        numbers |= {"backend part": inner, "operator": len(difference.operators)}
        numbers["dtype case"] = len(difference.dtypes)
        counted = [count(number, noun) for noun, number in numbers.items() if number]
        counted += ["the rest of a backend"] if difference.whole_kinds else []
        if counted:
            clauses.append(f"{listed(counted)} {verb}")
    return "; ".join(clauses)


def blocks(
    changes: Changes,
    sizes: Sizes | None = None,
    level: str = "notice",
    growth: Growth | None = None,
    *,
    is_brief: bool = False,
) -> list[Block]:
    """The causes, the costliest first. `sizes` are as in the gate's `Comparison`.

    If it `is_brief`, all but the first few are folded.
    """
    first_causes = {c.operator: c for c in reversed(changes.added.causes) if c.is_new}
    costs = _Costs(sizes or {}, growth, first_causes)
    causes = sorted(changes.added.causes, key=lambda cause: -costs.of_cause(cause))
    added = [_item(cause, costs, is_added=True) for cause in causes]
    annotations = [
        _annotation(cause, item, level)._replace(rank=rank)
        for rank, (cause, item) in enumerate(zip(causes, added, strict=True))
        if cause.is_new or level == "notice"
    ]
    removed = [
        _item(cause, _Costs({}, None, {}), is_added=False) for cause in changes.removed.causes
    ]
    wider = part_changes.dtype_items(changes.added, is_added=True)
    narrower = part_changes.dtype_items(changes.removed, is_added=False)

    def few(items: list[Item], shown: int, noun: str) -> list[Item]:
        shown = shown if is_brief else len(items)
        return folded_after(items, shown, lambda number: count(number, f"more {noun}"))

    added = [
        *part_changes.part_items(changes.added, growth, is_added=True),
        *few(added, _SHOWN_CAUSES, "cause"),
        *part_changes.dtype_growth(growth),
        *few(wider, _SHOWN, "dtype change"),
    ]
    removed = [
        *part_changes.part_items(changes.removed, None, is_added=False),
        *few(removed, _SHOWN, "cause"),
        *few(narrower, _SHOWN, "dtype change"),
    ]
    found: list[Block] = [Heading(["Added"]), *added, *annotations] if added else []
    return found + ([Heading(["Removed"]), *removed] if removed else [])


class _Costs(NamedTuple):
    """What is known of the new operators' bytes. A measured figure wins over an estimate.

    If several causes name one operator, its estimate goes to the one in `first_causes`.
    """

    measured: Sizes
    growth: Growth | None
    first_causes: Mapping[str, Cause]

    def estimate_of_cause(self, cause: Cause) -> int:
        is_first = self.first_causes.get(cause.operator) is cause
        return self.growth.by_cause[cause.operator] if self.growth and is_first else 0

    def of_cause(self, cause: Cause) -> int:
        return self.estimate_of_cause(cause) or self.measured.get(cause.operator, (0, 0))[1]

    def of_operator(self, name: str) -> int:
        estimate = self.growth.by_operator.get(name, 0) if self.growth else 0
        return self.measured[name][0] if name in self.measured else estimate

    def measured_label(self, name: str) -> Line:
        own, retained = self.measured.get(name, (0, 0))
        needs = f", {retained:,} with its needs" if retained > own else ""
        return [Code(name), f" ({own:,} bytes{needs})" if retained else ""]

    def label(self, name: str) -> Line:
        if name in self.measured or not (size := self.of_operator(name)):
            return self.measured_label(name)
        return [Code(name), f" (about {rounded(size)})"]


def at(site: Step | None) -> Line:
    return [" at ", Code(f"{site.file}:{site.line}")] if site else []


def caller_name(name: str) -> str:
    return _CALLERS.get(name) or Code(name)


def _own_steps(chain: Chain) -> list[Line]:
    """The user's lines in a chain, if there are several: any of them may be the new one."""
    own = [step for step in without_lambdas(chain) if step.is_users]
    return [[Code(f"{s.file}:{s.line}"), "  ", Code(s.function)] for s in own] if own[1:] else []


def _item(cause: Cause, costs: _Costs, *, is_added: bool) -> Item:
    name = costs.measured_label(cause.operator)
    line: list[str]
    if cause.caller and cause.is_only_listed:
        verb = " is now listed; " if is_added else " is no longer listed; "
        line = [*name, verb, Code(cause.caller), " calls it", *at(cause.site)]
    elif cause.caller:
        verb = " now calls " if is_added else " no longer calls "
        still = ", which was needed already" if is_added else ", which is still needed"
        line = [caller_name(cause.caller), verb, *name, *at(cause.site)]
        if not cause.is_new:
            line.append(still)
    else:
        line = [*name, " is new" if is_added else " is gone"]
        if cause.reason:
            line += [", " if is_added else "; it was ", Code(cause.reason)]
    if size := costs.estimate_of_cause(cause):
        subject = line[0] if isinstance(line[0], Code) else line[0].lower()
        line = [part_changes.because(size), subject, *line[1:]]
    brought = sorted(cause.brings, key=lambda hop: -costs.of_operator(hop.callee))
    folded = [
        [*costs.label(hop.callee), ", for ", Code(hop.caller), *at(call_site(hop.chain))]
        for hop in brought
    ]
    verb = " calls " if is_added else " called "
    folded += [
        [Code(hop.caller), verb, Code(hop.callee), *at(call_site(hop.chain))] for hop in cause.calls
    ]
    groups = {"more operator": cause.brings, "other edge": cause.calls}
    parts = [count(len(hops), noun) for noun, hops in groups.items() if hops]
    head = "This brings in" if is_added else "This takes out"
    details = _own_steps(cause.chain) + _costliest(cause, costs)
    return Item(line, details, f"{head} {' and '.join(parts)}", folded)


def _costliest(cause: Cause, costs: _Costs) -> list[Line]:
    """A line for the few operators that matter, if the cause brings many."""
    names = [cause.operator, *(hop.callee for hop in cause.brings)]
    names = sorted(filter(costs.of_operator, names), key=lambda name: -costs.of_operator(name))
    spans = [span for name in names[:_SHOWN] for span in (", ", *costs.label(name))]
    return [["The costliest: ", *spans[1:]]] if spans and len(cause.brings) > SHORT_FOLD else []


def _annotation(cause: Cause, item: Item, level: str) -> Annotation:
    lines = ["".join(line) for line in (item.line, *item.details)]
    if cause.brings:
        names = ", ".join(hop.callee for hop in cause.brings)
        is_short = len(cause.brings) <= SHORT_FOLD
        lines.append(f"This brings in {names}" if is_short else item.summary)
    title = count(1 + len(cause.brings), "new operator") if cause.is_new else "New call"
    site = cause.site
    return Annotation(
        level, title, "\n".join(lines), *((site.file, site.line) if site else ("", 0))
    )


def hop_data(hop: Hop, site: Step | None = None) -> dict[str, Any]:
    site = site or call_site(hop.chain)
    return {
        "caller": hop.caller,
        "callee": hop.callee,
        "file": site and site.file,
        "line": site and site.line,
        "chain": [{"function": s.function, "file": s.file, "line": s.line} for s in hop.chain],
    }


def _causes(difference: Difference) -> Iterator[dict[str, Any]]:
    for cause in difference.causes:
        call = cause.caller and hop_data(Hop(cause.caller, cause.operator, cause.chain), cause.site)
        yield {
            "operator": cause.operator,
            "call": call,
            "reason": str(cause.reason),
            "brings": [{"operator": hop.callee, "caller": hop.caller} for hop in cause.brings],
        }


def _dtype_data(case: Part, reason: Reason) -> dict[str, str]:
    tag, dtype = tag_and_dtype(case)
    return {"tag": tag, "dtype": dtypes.written(dtype), "reason": str(reason)}


def data(changes: Changes) -> dict[str, Any]:
    return {
        key: {
            "operators": difference.operators,
            "edges": list(map(hop_data, difference.edges)),
            "causes": list(_causes(difference)),
            "parts": [
                {**part._asdict(), "reason": str(why)} for part, why in difference.parts.items()
            ],
            "uncompared": [part._asdict() for part in difference.uncompared],
        }
        | (
            {"dtypes": list(starmap(_dtype_data, difference.dtypes.items()))}
            if difference.dtypes
            else {}
        )
        | ({"whole_kinds": difference.whole_kinds} if difference.whole_kinds else {})
        for key, difference in changes._asdict().items()
    }


def setting_notes(old: Selection, new: Selection) -> list[Diagnostic]:
    """Notes on how two selections were made, which can make them differ with no new call."""
    notes = []
    if old.runtime and new.runtime and old.runtime != new.runtime:
        notes.append(note(f"{old.path} is for {old.runtime}, and {new.path} for {new.runtime}"))
    if old.conditions is not None and new.conditions is not None:
        notes += [
            note(f"the condition `{name}` is on only for {ours.path}")
            for ours, theirs in ((new, old), (old, new))
            for name in ours.conditions or ()
            if name not in (theirs.conditions or ())
        ]
    if old.options and new.options and old.options != new.options:
        before, now = (" ".join(each.stated.words()) or "none" for each in (old, new))
        notes.append(note(f"the options were {before}, and are {now}"))
    return notes
