"""Describes the backends, the parts inside them and the dtypes that only one side has."""

from collections import defaultdict
from collections.abc import Iterator

from opdeps.core import dtypes
from opdeps.core.changes import Difference
from opdeps.core.growth import Growth
from opdeps.core.parts import LINKED_BY_OPTION, Part, Reason, kind_in_words, tag_and_dtype
from opdeps.reports.document import Code, Item, Line
from opdeps.support.amount import rounded
from opdeps.support.text import count

MOST_NAMED = 2  # Of one kind inside a backend. Any more are counted, and folded.


def because(size: int) -> str:
    return f"About {rounded(size, signed=True)}, because "


def part_items(difference: Difference, growth: Growth | None, *, is_added: bool) -> Iterator[Item]:
    """Backends and kernel libraries come first."""
    sizes = growth.by_part if growth else {}
    by_kind = defaultdict(list)
    for part in sorted(difference.parts, key=lambda part: part.kind not in LINKED_BY_OPTION):
        by_kind[part.kind].append(part)
    for kind, members in by_kind.items():
        members.sort(key=lambda part: -sizes.get(part, 0))
        lines = [_part_line(p, difference.parts[p], sizes.get(p, 0), is_added) for p in members]
        if kind in LINKED_BY_OPTION or len(members) <= MOST_NAMED:
            yield from map(Item, lines)
        else:
            size = sum(sizes.get(part, 0) for part in members)
            what = f"{count(len(members), kind_in_words(kind))} are {'new' if is_added else 'gone'}"
            yield Item((), (), because(size) + what if size else what, lines)
    for kind in difference.whole_kinds:
        verb = "is now kept" if is_added else "was kept, and only some are now"
        size = growth.by_whole_kind.get(kind, 0) if growth else 0
        yield Item(
            [f"{because(size)}every " if size else "Every ", f"{kind_in_words(kind)} {verb}"]
        )


def _part_line(part: Part, reason: Reason, size: int, is_added: bool) -> Line:
    line = [f"{because(size)}the " if size else "The ", f"{kind_in_words(part.kind)} "]
    line += [Code(part.name), " is new" if is_added else " is gone"]
    return [*line, ", " if is_added else "; it was ", Code(reason)] if reason else line


def dtype_growth(growth: Growth | None) -> list[Item]:
    if not (growth and growth.for_dtypes):
        return []
    return [Item([because(growth.for_dtypes), "the earlier operators now keep more dtypes"])]


def dtype_items(difference: Difference, *, is_added: bool) -> list[Item]:
    """An item for each operator that both sides have. Under it is the reason for each new dtype.

    A case for no known operator goes by its tag. One that comes or goes with its operator is no
    news, and is left out.
    """
    own, by_user = set(difference.operators), defaultdict[tuple[bool, str], dict[str, Reason]](dict)
    for case, reason in difference.dtypes.items():
        tag, dtype = tag_and_dtype(case)
        user = reason.by.name if reason.by else ""
        if not (user in own if user else _may_be_for(own, tag, is_added)):
            by_user[not user, user or tag].setdefault(dtype, reason)
    items = []
    for (is_tag, name), reasons in sorted(by_user.items()):
        written = {dtypes.written(each): reasons[each] for each in dtypes.in_order(reasons)}
        verb = " now keeps " if is_added else " no longer keeps "
        line = [Code(name), verb, Code(", ".join(written))]
        details = [[f"{each}, ", Code(why)] for each, why in written.items() if why and is_added]
        items.append(Item(["The dtype switch ", *line] if is_tag else line, details))
    return items


def _may_be_for(operators: set[str], tag: str, is_added: bool) -> bool:
    """A baseline does not say whose a case is. In doubt, growth is shown, and a saving is not."""
    return any(not is_added or tag in (name, name.partition("::")[2]) for name in operators)
