"""What a worker remembers between units, so as to walk shared library code only once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from opdeps.cxx.facts import file_id
from opdeps.cxx.project.layout import Layout
from opdeps.runtimes.lite.conditions import Outcomes


@dataclass
class Memo:
    """The library functions that earlier units found to lead nowhere, and so need no walk.

    By each function's key, `inert` has its flags, and `traits` its outcomes and whether it calls a
    pointer.

    Only code in `files` is remembered. They are those of one precompiled header, so no macro can
    make them differ between the units that share it.
    """

    files: frozenset[int] = frozenset()
    inert: dict[int, int] = field(default_factory=dict)
    traits: dict[int, tuple[Outcomes | None, bool]] = field(default_factory=dict)


_MEMOS: dict[tuple[str | None, Layout], Memo] = {}


def for_header(path: str, inputs: Iterable[str], layout: Layout) -> Memo:
    """The memo that this worker shares among the units that use one precompiled header."""
    if (path, layout) not in _MEMOS:
        names = ["<built-in>", *map(layout.display, inputs)]
        _MEMOS[path, layout] = Memo(frozenset(map(file_id, names)))
    return _MEMOS[path, layout]
