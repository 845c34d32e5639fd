"""Describes a comparison: causes first, and their consequences under them."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from opdeps.gate.changes import Cause, Changes, KeptDtype, Surplus, call_site
from opdeps.graph import model
from opdeps.graph.model import Chain, Step
from opdeps.graph.network import Hop
from opdeps.model import dtypes
from opdeps.model.diagnostics import Diagnostic, note
from opdeps.reports.document import Annotation, Block, Code, Heading, Item, Line, Paragraph
from opdeps.select.listing import Listing
from opdeps.support.text import count

_Sizes = Mapping[str, tuple[int, int]]
_CALLERS = {model.ROOT: "An exported function", model.BASE: "Code that runs whatever the model"}


def summary(changes: Changes, *, with_edges: bool) -> str:
    if not changes:
        return "No operator or edge differs." if with_edges else "No operator differs."
    added, removed = changes
    text = f"{count(len(added.operators), 'operator')} added, {len(removed.operators):,} removed"
    if added.dtypes or removed.dtypes:
        text += f"; {count(len(added.dtypes), 'dtype case')} added, {len(removed.dtypes):,} removed"
    edges = f"; {count(len(added.edges), 'edge')} added, {len(removed.edges):,} removed"
    return f"{text}{edges}." if with_edges else f"{text}."


def blocks(changes: Changes, sizes: _Sizes | None = None, level: str = "notice") -> list[Block]:
    """The causes, the costliest first. `sizes` are as in the gate's `Verdict`."""
    found: list[Block] = []
    for title, surplus in (("Added", changes.added), ("Removed", changes.removed)):
        is_added = surplus is changes.added
        if surplus.causes or surplus.dtypes:
            found.append(Heading([title]))
        known = sizes if sizes and is_added else {}
        for cause in sorted(surplus.causes, key=lambda c: -known.get(c.operator, (0, 0))[1]):
            item = _item(cause, known, is_added=is_added)
            found.append(item)
            if is_added and (cause.is_new or level == "notice"):
                found.append(_annotation(cause, item, level))
        found += _dtype_items(surplus.dtypes, is_added=is_added)
    return found


def _dtype_items(changed: list[KeptDtype], *, is_added: bool) -> Iterator[Item]:
    """One item for each tag. Under it is the reason for each dtype that was added."""
    for tag, group in groupby(changed, lambda kept: kept.tag):
        reasons = {dtypes.written(kept.dtype): kept.reason for kept in group}
        verb = " now keeps " if is_added else " no longer keeps "
        details: list[Line] = [[f"{name}, ", Code(why)] for name, why in reasons.items() if why]
        yield Item(
            ["The tag ", Code(tag), verb, Code(", ".join(reasons))], details if is_added else []
        )


def diff(changes: Changes, *, with_edges: bool) -> list[Block]:
    return [Paragraph([[summary(changes, with_edges=with_edges)]]), *blocks(changes)]


def at(site: Step | None) -> Line:
    return [" at ", Code(f"{site.file}:{site.line}")] if site else []


def caller_name(name: str) -> str:
    return _CALLERS.get(name) or Code(name)


def _own_steps(chain: Chain) -> list[Line]:
    """The user's lines in a chain, if there are several: any of them may be the new one."""
    own = [step for step in chain if not step.file.startswith("<")]
    return [[Code(f"{s.file}:{s.line}"), "  ", Code(s.function)] for s in own] if own[1:] else []


def _item(cause: Cause, sizes: _Sizes, *, is_added: bool) -> Item:
    def name(operator: str) -> Line:
        own, retained = sizes.get(operator, (0, 0))
        needs = f", {retained:,} with its needs" if retained > own else ""
        return [Code(operator), f" ({own:,} bytes{needs})" if retained else ""]

    if cause.caller and cause.is_only_listed:
        verb = " is now listed; " if is_added else " is no longer listed; "
        line = [*name(cause.operator), verb, Code(cause.caller), " calls it", *at(cause.site)]
    elif cause.caller:
        verb = " now calls " if is_added else " no longer calls "
        still = ", which was needed already" if is_added else ", which is still needed"
        line = [caller_name(cause.caller), verb, *name(cause.operator), *at(cause.site)]
        if not cause.is_new:
            line.append(still)
    else:
        line = [*name(cause.operator), " is new" if is_added else " is gone"]
        if cause.reason:
            line += [", " if is_added else "; it was ", Code(cause.reason)]
    folded = [
        [*name(h.callee), ", for ", Code(h.caller), *at(call_site(h.chain))] for h in cause.brings
    ]
    verb = " calls " if is_added else " called "
    folded += [
        [Code(hop.caller), verb, Code(hop.callee), *at(call_site(hop.chain))] for hop in cause.calls
    ]
    groups = {"more operator": cause.brings, "other edge": cause.calls}
    parts = [count(len(hops), noun) for noun, hops in groups.items() if hops]
    head = "This brings in" if is_added else "This takes out"
    return Item(line, _own_steps(cause.chain), f"{head} {' and '.join(parts)}", folded)


def _annotation(cause: Cause, item: Item, level: str) -> Annotation:
    lines = ["".join(line) for line in (item.line, *item.details)]
    if cause.brings:
        lines.append(f"This brings in {', '.join(hop.callee for hop in cause.brings)}")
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


def _causes(surplus: Surplus) -> Iterator[dict[str, Any]]:
    for cause in surplus.causes:
        call = cause.caller and hop_data(Hop(cause.caller, cause.operator, cause.chain), cause.site)
        yield {
            "operator": cause.operator,
            "call": call,
            "reason": cause.reason,
            "brings": [{"operator": hop.callee, "caller": hop.caller} for hop in cause.brings],
        }


def _dtype_data(kept: KeptDtype) -> dict[str, str]:
    return kept._asdict() | {"dtype": dtypes.written(kept.dtype)}


def data(changes: Changes) -> dict[str, Any]:
    return {
        key: {
            "operators": surplus.operators,
            "edges": list(map(hop_data, surplus.edges)),
            "causes": list(_causes(surplus)),
        }
        | ({"dtypes": list(map(_dtype_data, surplus.dtypes))} if surplus.dtypes else {})
        for key, surplus in changes._asdict().items()
    }


def runtime_notes(old: Listing, new: Listing) -> list[Diagnostic]:
    if old.runtime and new.runtime and old.runtime != new.runtime:
        return [note(f"{old.path} is for {old.runtime}, and {new.path} for {new.runtime}")]
    return []


def setting_notes(old: Listing, new: Listing) -> list[Diagnostic]:
    """Notes on how two selections were made, which can make them differ with no new call."""
    notes = runtime_notes(old, new)
    if old.conditions is None or new.conditions is None:
        return notes
    notes += [
        note(f"the condition `{name}` is on only for {ours.path}")
        for ours, theirs in ((new, old), (old, new))
        for name in ours.conditions or ()
        if name not in (theirs.conditions or ())
    ]
    before, after = (" ".join(each.premises.words()) or "none" for each in (old, new))
    if before != after:
        notes.append(note(f"the options were {before}, and are {after}"))
    return notes
