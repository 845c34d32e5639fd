"""Lays out what `check` and `diff` both say: the models first, and then all other causes."""

from opdeps.core.by_model import ByModel, Share
from opdeps.core.changes import Changes
from opdeps.core.growth import Growth
from opdeps.reports import changes, estimates, models
from opdeps.reports.document import Block, Heading, Line, Paragraph


def is_by_model(by_model: ByModel | None) -> bool:
    """Whether some of the changes are listed under a model."""
    return bool(by_model and any(each.share.changes for each in by_model.models))


def causes(
    whole: Share,
    by_model: ByModel | None,
    sizes: changes.Sizes | None = None,
    level: str = "notice",
    *,
    is_brief: bool = False,
) -> list[Block]:
    """What no model explains is in view, since that has the lines of C++. The rest is folded."""
    rest = by_model.rest if by_model and is_by_model(by_model) else whole
    blocks = changes.blocks(rest.changes, sizes, level, rest.growth, is_brief=is_brief)
    if is_by_model(by_model):
        blocks = [
            Heading(["Also ", *map(str.lower, each.line)]) if isinstance(each, Heading) else each
            for each in blocks
        ]
    folds = list(models.details(by_model, sizes, level, is_brief=is_brief)) if by_model else []
    return folds + blocks


def summary(whole: Changes, by_model: ByModel | None, *, with_edges: bool = False) -> str:
    if is_by_model(by_model) and not any(each.uncompared for each in whole):
        return f"In all, {changes.short_summary(whole)}."
    return changes.summary(whole, with_edges=with_edges)


def diff(
    whole: Changes, growth: Growth | None, by_model: ByModel | None, *, with_edges: bool
) -> list[Block]:
    lines: list[Line] = [[summary(whole, by_model, with_edges=with_edges)]]
    lines += estimates.of_growth(growth) if growth and (whole or growth.change) else []
    overview = models.overview(by_model) if by_model else []
    return [Paragraph(lines), *overview, *causes(Share(whole, growth), by_model)]
