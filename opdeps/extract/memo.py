"""What a worker remembers between units, so as to walk shared library code only once."""

from dataclasses import dataclass, field

from opdeps.conditions import Outcomes
from opdeps.facts import file_id
from opdeps.paths import Layout


@dataclass
class Memo:
    """`inert` has the flags, outcomes and `calls_pointer` of functions that lead nowhere, by key.

    Only code in `files` is remembered. They are those of one precompiled header, so no macro can
    make them differ between the units that share it.
    """

    files: frozenset[int] = frozenset()
    inert: dict[int, tuple[int, Outcomes | None, bool]] = field(default_factory=dict)


_MEMOS: dict[tuple[str | None, Layout], Memo] = {}


def for_header(path: str, inputs: list[str], layout: Layout) -> Memo:
    if (path, layout) not in _MEMOS:
        names = ["<built-in>", *map(layout.display, inputs)]
        _MEMOS[path, layout] = Memo(frozenset(map(file_id, names)))
    return _MEMOS[path, layout]
