"""Describes a binary's components, and what a selection would save of them."""

from collections import Counter
from typing import Any

from opdeps.binary.size.composition import OVERHEAD
from opdeps.binary.size.savings import Component, Savings
from opdeps.reports.document import Block, Code, Line, Paragraph, Table
from opdeps.support.amount import rounded
from opdeps.support.text import count

_TOTAL = "[total]"


def blocks(new: Savings | None, old: Savings | None, *, is_diff: bool) -> list[Block]:
    """The table, and the sentences under it."""
    pairs = _pairs(new, old)
    total, base = sum(size for _, size, _ in pairs), sum(before for _, _, before in pairs)

    def numbers(size: int, before: int) -> list[str]:
        return [f"{size:,}", f"{size - before:+,}" if is_diff else f"{size / (total or 1):.1%}"]

    rows = []
    for row, size, before in pairs:
        notes = [row.needed, Code(row.clue.setting)] if size else ["", ""]
        rows.append([*numbers(size, before), row.clue.name, *notes])
        for kind, files in () if is_diff else sorted(row.share.files.items()):
            if kind != row.clue.name:
                rows.append([*numbers(row.share.parts[kind], 0), f". {kind} ({files:,})", "", ""])
    rows.append([*numbers(total, base), _TOTAL, "", ""])
    header = ["Bytes", "Change" if is_diff else "Share", "Component", "Needed", "To remove it"]
    lines = summary(new) if new else []
    return [Table(header, rows, notes=2), *([Paragraph(lines)] if lines else [])]


def _pairs(new: Savings | None, old: Savings | None) -> list[tuple[Component, int, int]]:
    """Each component of either build, with its bytes now and before."""
    now, before = ({c.clue.name: c for c in side.components} if side else {} for side in (new, old))

    def size(row: Component | None) -> int:
        return row.share.bytes if row else 0

    rows = {**now, **{name: row for name, row in before.items() if name not in now}}
    return [(row, size(now.get(name)), size(before.get(name))) for name, row in rows.items()]


def summary(savings: Savings) -> list[Line]:
    """What a selection would save, and what that figure assumes."""
    total, lines = sum(row.share.bytes for row in savings.components), list[Line]()
    least, most = savings.least, savings.most
    if savings.selection and least == most:
        source = Code(savings.selection.path)
        saved = (
            f"save about {rounded(most)} ({most / total:.0%}), and leave {rounded(total - most)}"
        )
        lines.append(["A build from ", source, f" would {saved if most else 'save nothing more'}."])
    elif most:
        known = "The selection does not say all" if savings.selection else "No programs are known"
        span = f"between {rounded(least)} and" if least else "up to"
        lines += [
            [f"{known}. A selection would save {span} {rounded(most)} ({most / total:.0%})."],
            [
                "The most is for programs that need no backend and no kernel; for yours, run ",
                Code("opdeps select PROGRAM..."),
                " first.",
            ],
        ]
    if savings.cost_table:
        lines.append(
            ["What stays of a pruned part is estimated from ", Code(savings.cost_table), "."]
        )
    lines += [
        [Code(f"--assume {word}"), f" would save {rounded(size)} more."]
        for word, size in savings.assumptions.items()
    ]
    return lines


def _largest_parts(row: Component, top: int) -> list[tuple[str, int]]:
    """The `top` parts of a component, or all if that is 0, and one for the others."""
    if row.clue.name == OVERHEAD:
        return []
    parts = sorted((+row.share.parts).items(), key=lambda part: (-part[1], part[0]))
    shown, others = parts[: top or None], Counter(dict(parts[top:] if top else ()))
    return shown + ([(f"[{count(len(others), 'other part')}]", others.total())] if others else [])


def data(new: Savings | None, old: Savings | None, top: int, *, is_diff: bool) -> dict[str, Any]:
    """The fields that a binary has in JSON."""
    rows = [
        {
            "name": row.clue.name,
            "bytes": size,
            **({"base": before} if is_diff else {}),
            "about": row.clue.about,
            "needed": row.needed or None,
            "setting": row.clue.setting or None,
            "advice": row.clue.advice or None,
            "saving": {"least": row.least if size else 0, "most": row.most if size else 0},
            "parts": [
                {"name": name, "bytes": part}
                | ({"files": row.share.files[name]} if name in row.share.files else {})
                for name, part in (_largest_parts(row, top) if size else ())
            ],
        }
        for row, size, before in _pairs(new, old)
    ]
    saving = new and {
        "least": new.least,
        "most": new.most,
        "selection": str(new.selection.path) if new.selection else None,
        "cost_table": new.cost_table or None,
        "assumptions": new.assumptions,
    }
    return {"components": rows, "saving": saving}
