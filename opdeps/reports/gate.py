"""Describes the gate's result."""

from collections import Counter
from typing import Any

import msgspec

from opdeps.core import gate
from opdeps.core.by_model import Share
from opdeps.core.changes import call_site
from opdeps.core.gate import BinarySize, Comparison, Failure, Pair
from opdeps.core.graph import model
from opdeps.core.parts import LINKED_BY_OPTION, kind_in_words
from opdeps.reports import changes, estimates, models, part_changes
from opdeps.reports import comparison as comparison_report
from opdeps.reports.document import (
    Annotation,
    Block,
    Code,
    Heading,
    Item,
    Line,
    Paragraph,
    Table,
    filled,
    folded_after,
)
from opdeps.support.text import count

_MOVERS, _SHOWN_FAILURES = 10, 5
_GROWTH_KINDS = (gate.NEW_OPERATORS, gate.NEW_PARTS, gate.GROWTH, gate.ESTIMATED_GROWTH)
_NOTHING = BinarySize(0, 0)


def blocks(result: Comparison, recorded: str | None = None) -> list[Block]:
    """`recorded` is the baseline's name, if this run has written it."""
    title = "Size check failed" if result.failures else "Size check passed"
    found: list[Block] = [Heading(["Recorded ", Code(recorded)] if recorded else [title])]
    failures = _with_inner_parts_counted(result.failures)
    for kind in dict.fromkeys(failure.kind for failure in failures):
        parts = [_failure(failure) for failure in failures if failure.kind == kind]
        found += folded_after(
            [item for item, _ in parts], _SHOWN_FAILURES, "{:,} more like those".format
        )
        found += [note._replace(rank=rank) for rank, (_, note) in enumerate(parts)]
    found += comparison(result, is_brief=True)
    found += [] if recorded else [Paragraph(_limits(result))]
    if result.failures and all(failure.kind in gate.WAIVABLE for failure in result.failures):
        flags = Code('--update --reason "why"')
        found.append(
            Paragraph([["To accept this, run the check with ", flags, " and commit the baseline."]])
        )
    return found


def comparison(result: Comparison, *, is_brief: bool = False) -> list[Block]:
    """How the build differs from the baseline. If it `is_brief`, the lesser causes are folded."""
    found: list[Block] = []
    if result.binaries:
        rows = list(map(_totals, result.binaries))
        found.append(Table(["Baseline", "Bytes", "Change", "Compressed change", "Binary"], rows))
    status: list[Line] = [["Not compared: ", Code(name), "."] for name in result.unchecked]
    if result.operators is not None:
        status.insert(0, [f"The selection has {count(result.operators, 'operator')}."])
    if result.changes is not None:
        status[0] = [*status[0], " ", comparison_report.summary(result.changes, result.by_model)]
    if result.options:
        before, now = (Code(" ".join(each.words()) or "none") for each in result.options)
        status.append(["The options were ", before, ", and are ", now, "."])
    growth = result.growth if _wants_estimate(result) else None
    status += estimates.of_growth(growth) if growth else []
    if result.by_model:
        is_current = not any(f.kind in (gate.OUTDATED, gate.INCOMPLETE) for f in result.failures)
        found += models.overview(result.by_model, is_estimated=is_current)
    if status:
        found.append(Paragraph(status))
    if result.changes is not None:
        is_at_fault = any(failure.kind in _GROWTH_KINDS for failure in result.failures)
        level = "error" if is_at_fault else "notice"
        found += comparison_report.causes(
            Share(result.changes, growth), result.by_model, result.sizes, level, is_brief=is_brief
        )
    return found + [block for pair in result.binaries for block in _movers(pair)]


def _wants_estimate(result: Comparison) -> bool:
    """Not if the binaries have measured every new operator, unless a limit is on the estimate."""
    added = result.changes.added.operators if result.changes else []
    is_measured = result.binaries and result.sizes.keys() >= set(added)
    if (result.changes and result.changes.added.parts) or comparison_report.is_by_model(
        result.by_model
    ):
        return True
    return bool(result.limits.max_estimated_growth) or not is_measured


def _with_inner_parts_counted(failures: list[Failure]) -> list[Failure]:
    """One failure in place of those for the parts inside backends, which the causes list again."""
    kinds = Counter(f.part.kind for f in failures if f.part and f.part.kind not in LINKED_BY_OPTION)
    if kinds.total() <= part_changes.MOST_NAMED:
        return failures
    numbers = ", ".join(count(number, f"new {kind_in_words(k)}") for k, number in kinds.items())
    others = [each for each in failures if not (each.part and each.part.kind in kinds)]
    return [*others, Failure(gate.NEW_PARTS, f"Inside its backends, the selection has {numbers}")]


def _failure(failure: Failure) -> tuple[Item, Annotation]:
    line = [*filled(failure.message, failure.names), "."]
    details: list[Line] = []
    file, number = failure.file, failure.line
    for hop in failure.hops:
        site, callee = call_site(hop.chain), Code(hop.callee.removeprefix(model.SYMBOL_PREFIX))
        details.append([changes.caller_name(hop.caller), " -> ", callee, *changes.at(site)])
        if site and site.is_users:
            file, number = site.file, site.line
    message = "\n".join("".join(each) for each in (line, *details))
    title = f"opdeps: {failure.kind}"
    return Item(line, details), Annotation("error", title, message, file, number)


def _totals(pair: Pair) -> list[str]:
    old, new = pair.old, pair.new
    change = compressed = ""
    if old and new:
        change = f"{new.bytes - old.bytes:+,} ({(new.bytes - old.bytes) / (old.bytes or 1):+.2%})"
        compressed = f"{new.compressed - old.compressed:+,}"
    sizes = (f"{size.bytes:,}" if size else "none" for size in (old, new))
    return [*sizes, change, compressed, Code(f"{pair.name} ({pair.abi})")]


def _movers(pair: Pair) -> list[Block]:
    found: list[Block] = []
    old, new = pair.old or _NOTHING, pair.new or _NOTHING
    for what, before, now in (
        ("Library", old.libraries, new.libraries),
        ("Operator", old.operators, new.operators),
    ):
        moved = Counter(now)
        moved.subtract(before)
        names = sorted(filter(moved.get, moved), key=lambda name: (-abs(moved[name]), name))
        if before and now and names:
            rows = [[f"{moved[n]:+,}", f"{now.get(n, 0):,}", Code(n)] for n in names[:_MOVERS]]
            if rest := names[_MOVERS:]:
                sums = f"{sum(moved[n] for n in rest):+,}", f"{sum(now.get(n, 0) for n in rest):,}"
                rows.append([*sums, f"[{len(rest):,} more]"])
            if not found:
                found.append(Heading(["Changed in ", Code(f"{pair.name} ({pair.abi})")]))
            found.append(
                Table(["Change", "Bytes" if what == "Library" else "Own bytes", what], rows)
            )
    return found


def _limits(result: Comparison) -> list[Line]:
    """The limits in force, and those that could have applied to this run but are not set."""
    limits = result.limits
    values: dict[str, object] = {}
    if result.binaries:
        values |= {gate.GROWTH: limits.max_growth, gate.SIZE: limits.max_size}
    if result.operators is not None:
        values[gate.ESTIMATED_GROWTH] = limits.max_estimated_growth
        values[gate.NEW_OPERATORS] = limits.max_new_operators
    spans = [f"{name} {value}" for name, value in values.items() if value is not None]
    in_force = [span for text in spans for span in (", ", text)]
    in_force += [span for name in limits.forbid for span in (", ", "no ", Code(name))]
    line = ["Limits: ", *(in_force[1:] or ["none"]), "."]
    if unset := [name for name, value in values.items() if value is None]:
        line.append(f" Not set: {', '.join(unset)}.")
    if result.operators is not None and not limits.allows_new_parts:
        parts = "no backend, kernel library or further dtype may be added"
        return [line, [f"Without {gate.ESTIMATED_GROWTH}, {parts}."]]
    return [line]


def data(result: Comparison) -> dict[str, Any]:
    limits = result.limits
    return {
        "passed": not result.failures,
        "answer": result.answer,
        "limits": {
            gate.GROWTH: limits.max_growth and str(limits.max_growth),
            gate.SIZE: limits.max_size and limits.max_size.of(0),
            gate.NEW_OPERATORS: limits.max_new_operators,
            gate.FORBIDDEN: limits.forbid,
            gate.ESTIMATED_GROWTH: limits.max_estimated_growth and str(limits.max_estimated_growth),
        },
        "failures": [
            {
                "kind": failure.kind,
                "message": "".join(filled(failure.message, failure.names)),
                "overshoot": failure.overshoot,
                "calls": list(map(changes.hop_data, failure.hops)),
            }
            for failure in result.failures
        ],
        "binaries": [msgspec.to_builtins(pair._asdict()) for pair in result.binaries],
        "operators": result.operators,
        "changes": None if result.changes is None else changes.data(result.changes),
        "unchecked": result.unchecked,
        "estimate": estimates.data(result.growth),
        "models": models.data(result.by_model),
    }
