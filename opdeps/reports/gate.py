"""Describes the gate's verdict."""

from collections import Counter
from typing import Any

import msgspec

from opdeps.gate import check
from opdeps.gate.baseline import Weight
from opdeps.gate.changes import call_site
from opdeps.gate.check import Failure, Limits, Pair, Verdict
from opdeps.graph import model
from opdeps.reports import changes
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
)
from opdeps.support.text import count

_MOVERS = 10
_NOTHING = Weight(0, 0)


def blocks(verdict: Verdict, recorded: str | None = None) -> list[Block]:
    """`recorded` is the baseline's name, if this run has written it."""
    title = "Size check failed" if verdict.failures else "Size check passed"
    found: list[Block] = [Heading(["Recorded ", Code(recorded)] if recorded else [title])]
    for failure in verdict.failures:
        found += _failure(failure)
    found += comparison(verdict)
    found += [] if recorded else [Paragraph([_limits(verdict.limits)])]
    if verdict.failures and all(failure.kind in check.WAIVABLE for failure in verdict.failures):
        flags = Code('--update --reason "why"')
        found.append(
            Paragraph([["To accept this, run the check with ", flags, " and commit the baseline."]])
        )
    return found


def comparison(verdict: Verdict) -> list[Block]:
    """How the build differs from the baseline."""
    found: list[Block] = []
    if verdict.binaries:
        rows = list(map(_totals, verdict.binaries))
        found.append(Table(["Baseline", "Bytes", "Change", "Compressed change", "Binary"], rows))
    status: list[Line] = [["Not compared: ", Code(name), "."] for name in verdict.unchecked]
    if verdict.operators is not None:
        status.insert(0, [f"The selection has {count(verdict.operators, 'operator')}."])
    if verdict.changes is not None:
        status[0] = [*status[0], " ", changes.summary(verdict.changes, with_edges=False)]
    if status:
        found.append(Paragraph(status))
    if verdict.changes:
        is_at_fault = any(f.kind in (check.NEW_OPERATORS, check.GROWTH) for f in verdict.failures)
        found += changes.blocks(
            verdict.changes, verdict.sizes, "error" if is_at_fault else "notice"
        )
    return found + [block for pair in verdict.binaries for block in _movers(pair)]


def _failure(failure: Failure) -> list[Block]:
    line = [*filled(failure.message, failure.names), "."]
    details: list[Line] = []
    file, number = failure.file, failure.line
    for hop in failure.hops:
        site, callee = call_site(hop.chain), Code(hop.callee.removeprefix(model.SYMBOL_PREFIX))
        details.append([changes.caller_name(hop.caller), " -> ", callee, *changes.at(site)])
        if site and not site.file.startswith("<"):
            file, number = site.file, site.line
    message = "\n".join("".join(each) for each in (line, *details))
    return [
        Item(line, details),
        Annotation("error", f"opdeps: {failure.kind}", message, file, number),
    ]


def _totals(pair: Pair) -> list[str]:
    old, new = pair.old, pair.new
    change = compressed = ""
    if old and new:
        change = f"{new.bytes - old.bytes:+,} ({(new.bytes - old.bytes) / (old.bytes or 1):+.2%})"
        compressed = f"{new.compressed - old.compressed:+,}"
    sizes = (f"{weight.bytes:,}" if weight else "none" for weight in (old, new))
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


def _limits(limits: Limits) -> Line:
    amounts = {"growth": limits.max_growth, "size": limits.max_size}
    parts = [f"{name} {amount}" for name, amount in amounts.items() if amount is not None]
    if limits.max_new_operators is not None:
        parts.append(count(limits.max_new_operators, "new operator"))
    forbidden = [span for name in limits.forbid for span in (", no ", Code(name))]
    return ["Limits: ", ", ".join(parts) or "none on growth", *forbidden, "."]


def data(verdict: Verdict) -> dict[str, Any]:
    limits = verdict.limits
    return {
        "passed": not verdict.failures,
        "limits": {
            check.GROWTH: limits.max_growth and str(limits.max_growth),
            check.SIZE: limits.max_size and limits.max_size.of(0),
            check.NEW_OPERATORS: limits.max_new_operators,
            check.FORBIDDEN: limits.forbid,
        },
        "failures": [
            {
                "kind": failure.kind,
                "message": "".join(filled(failure.message, failure.names)),
                "overshoot": failure.overshoot,
                "calls": list(map(changes.hop_data, failure.hops)),
            }
            for failure in verdict.failures
        ],
        "binaries": [msgspec.to_builtins(pair._asdict()) for pair in verdict.binaries],
        "operators": verdict.operators,
        "changes": None if verdict.changes is None else changes.data(verdict.changes),
        "unchecked": verdict.unchecked,
    }
