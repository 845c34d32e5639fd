"""Describes a comparison by model: a row for each, its lost delegation, and its details."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from opdeps.core.by_model import ByModel, ModelChange, Share
from opdeps.core.delegation import Move, Shift
from opdeps.core.model_records import ModelRecord
from opdeps.reports import changes, estimates
from opdeps.reports.document import Annotation, Block, Code, Fold, Item, Line, Paragraph, Table
from opdeps.support.amount import rounded
from opdeps.support.text import count

_HEADER = ("Status", "Delegates", "Runtime change", "File bytes", "File change", "Model")
_MOST_ROWS, _MOST_UNCHANGED_ROWS, _MOST_NAMES = 50, 5, 4
_UNKNOWN = "not known"
_STATUS_OF_SHIFT = {
    Shift.LOST: "lost its delegation",
    Shift.TO_CPU: "moved work to the CPU",
    Shift.TO_BACKEND: "changed its delegate",
    Shift.MORE_ON_CPU: "more on the CPU",
}


def overview(result: ByModel, *, is_estimated: bool = True) -> list[Block]:
    """The table, and what has left a delegate. The rows add up to the last one.

    Unless it `is_estimated`, the selection may not be that of today's models.
    """
    changed = [each for each in result.models if _is_news(each, result)]
    unchanged = [each for each in result.models if not _is_news(each, result)]
    if not changed:
        size = sum(each.new.size for each in unchanged if each.new)
        state = "No model has changed. " if result.knows_old_models else ""
        return [Paragraph([[f"{state}{count(len(unchanged), 'model')}: {size:,} bytes."]])]

    def figures(models: Sequence[ModelChange], *more: Share) -> list[str]:
        shares = [*(each.share for each in models), *more]
        size, change = sum(m.new.size for m in models if m.new), sum(m.size_change for m in models)
        files = [f"{size:,}", _signed(change) if result.knows_old_models else _UNKNOWN]
        return [_estimate(shares) if is_estimated else _UNKNOWN, *(files if models else ["", ""])]

    def row(model: ModelChange) -> list[str]:
        return [_status(model, result), _delegates(model), *figures([model]), Code(model.path)]

    changed.sort(key=lambda each: not each.move)  # No such row is to be summed away.
    rows = list(map(row, changed[:_MOST_ROWS]))
    if others := changed[_MOST_ROWS:]:
        rows.append(["", "", *figures(others), f"{len(others):,} more"])
    if len(unchanged) <= _MOST_UNCHANGED_ROWS:
        rows += map(row, unchanged)
    else:
        status = _status(unchanged[0], result)
        rows.append([status, "", *figures(unchanged), count(len(unchanged), "other model")])
    if result.rest.growth and (result.rest.changes or result.rest.growth.change):
        rows.append(["", "", *figures([], result.rest), "Other changes"])
    if len(rows) > 1:
        rows.append(["", "", *figures(result.models, result.rest), "Total"])
    blocks: list[Block] = [Table(_HEADER, rows, text_columns=2)]
    moves = [(each, _move_line(each, each.move)) for each in changed if each.move]
    blocks += [Item(line) for _, line in moves[:_MOST_ROWS]]
    for model, line in moves:
        level = "notice" if model.move and model.move.shift == Shift.MORE_ON_CPU else "warning"
        title = _status(model, result).capitalize().replace("cpu", "CPU")
        blocks.append(Annotation(level, title, "".join(line), os.path.abspath(model.path)))
    return blocks


def details(
    result: ByModel, sizes: changes.Sizes | None, level: str, *, is_brief: bool
) -> Iterator[Block]:
    """A fold and an annotation for each model that changes the selection. `level` is for growth."""
    for rank, model in enumerate(each for each in result.models if _is_news(each, result)):
        own, growth = model.share
        summary = changes.short_summary(own)
        lines: list[Line] = []
        alone, counted = rounded(model.alone, signed=True), growth.change if growth else 0
        if model.alone > max(counted, 0) and alone != rounded(counted, signed=True):
            lines.append([f"By itself it would add about {alone}. Shared code counts only once."])
        if own or lines:
            inner = changes.blocks(own, sizes, growth=growth, is_brief=is_brief)
            inner = [block for block in inner if not isinstance(block, Annotation)]
            title = [Code(model.path), f": {summary or 'it needs what other models add'}"]
            yield Fold(title, [Paragraph(lines), *inner] if lines else inner)
        if model.new and (own or lines or model.size_change):
            message = [f"Runtime: {_estimate([model.share])}", summary, *map("".join, lines)]
            if result.knows_old_models:
                message.append(f"File: {_signed(model.size_change)} bytes, to {model.new.size:,}")
            yield Annotation(
                level if own.added or lines else "notice",
                "New model" if _status(model, result) == "new" else "Changed model",
                "\n".join(filter(None, message)),
                os.path.abspath(model.path),
                rank=rank,
            )


def _is_news(model: ModelChange, result: ByModel) -> bool:
    if not result.knows_old_models:
        return bool(model.share.growth or model.alone)
    return not model.has_same_content or bool(model.old_path or model.size_change)


def _state(model: ModelChange, result: ByModel) -> str:
    """As JSON spells it."""
    if not result.knows_old_models:
        return "unrecorded"
    if not (model.old and model.new):
        return "new" if model.new else "removed"
    if not model.has_same_content or model.size_change:
        return "changed"
    return "renamed" if model.old_path else "unchanged"


def _status(model: ModelChange, result: ByModel) -> str:
    if model.move:
        return _STATUS_OF_SHIFT[model.move.shift]
    if not result.knows_old_models:
        return "needs new parts" if _is_news(model, result) else "needs nothing new"
    state = _state(model, result)
    return "replaced" if model.old_path and state == "changed" else state


def _delegates(model: ModelChange) -> str:
    record = model.new or model.old
    names = ", ".join(record.workload.backends) if record else ""
    return Code(names) if names else "none"


def _signed(number: int) -> str:
    return f"{number:+,}" if number else "0"


def _estimate(shares: Sequence[Share]) -> str:
    """A part with no figure is never counted as nothing."""
    growths = [each.growth for each in shares if each.growth]
    if any(each.uncounted for each in growths):
        return _UNKNOWN
    change = sum(each.change for each in growths)
    return f"about {rounded(change, signed=True)}" if change else "0"


def _listed(entries: Sequence[Line]) -> Line:
    shown = entries if len(entries) <= _MOST_NAMES + 1 else entries[:_MOST_NAMES]
    more = [f" and {len(entries) - len(shown):,} more"] if len(shown) < len(entries) else []
    return [*[span for entry in shown for span in (", ", *entry)][1:], *more]


def _move_line(model: ModelChange, move: Move) -> Line:
    line: list[str] = [Code(model.path)]
    line += [", in place of ", Code(model.old_path), ","] if model.old_path else []
    sources, targets = (
        _listed([[Code(n)] for n in names]) for names in (move.sources, move.targets)
    )
    if move.shift == Shift.LOST:
        line += [" lost its delegation to ", *sources, "."]
    elif move.shift == Shift.MORE_ON_CPU:
        line.append(" does more outside its delegates.")
    else:
        line += [" moved work from ", *sources, " to ", *(targets or ["the CPU"]), "."]
    most_first = sorted(move.kernels.items(), key=lambda item: item[1][0] - item[1][1])
    kernels = [
        [Code(name), f" ({now:,} calls, up from {before:,})" if before else ""]
        for name, (before, now) in most_first
    ]
    return [*line, " The CPU kernels now run ", *_listed(kernels), "."] if kernels else line


def _record_data(record: ModelRecord | None) -> dict[str, Any] | None:
    if not record:
        return None
    backends = {name: each._asdict() for name, each in record.workload.backends.items()}
    return {"bytes": record.size, "delegates": backends, "kernels": dict(record.workload.kernels)}


def _move_data(move: Move | None) -> dict[str, Any] | None:
    if not move:
        return None
    kernels = {name: {"old": old, "new": new} for name, (old, new) in move.kernels.items()}
    return {"kind": move.shift.value, "from": move.sources, "to": move.targets, "kernels": kernels}


def data(result: ByModel | None) -> list[dict[str, Any]] | None:
    if not result:
        return None
    return [
        {
            "path": each.path,
            "old_path": each.old_path or None,
            "status": _state(each, result),
            "old": _record_data(each.old),
            "new": _record_data(each.new),
            "delegation": _move_data(each.move),
            "changes": changes.data(each.share.changes),
            "estimate": estimates.data(each.share.growth),
            "alone": each.alone,
        }
        for each in result.models
    ]
