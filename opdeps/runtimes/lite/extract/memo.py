"""What a worker remembers between units, so as to walk shared library code only once."""

from dataclasses import dataclass, field

from opdeps.cxx.facts import file_id
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.tree.context import ParsedUnit
from opdeps.runtimes.lite.conditions import Outcomes


@dataclass
class Memo:
    """The library functions that earlier units found to lead nowhere, and so need no walk.

    By each function's key, `inert` has its flags, its outcomes and whether it calls a pointer.

    Only code in `files` is remembered. They are those of one precompiled header, so no macro can
    make them differ between the units that share it.
    """

    files: frozenset[int] = frozenset()
    inert: dict[int, tuple[int, Outcomes | None, bool]] = field(default_factory=dict)


_MEMOS: dict[tuple[str, Layout], Memo] = {}


def memo_for_unit(unit: ParsedUnit) -> Memo:
    """The memo that this worker shares among the units that use one precompiled header."""
    if not unit.precompiled:
        return Memo()
    (path, inputs), layout = unit.precompiled, unit.layout
    if (path, layout) not in _MEMOS:
        names = ["<built-in>", *map(layout.display, inputs)]
        _MEMOS[path, layout] = Memo(frozenset(map(file_id, names)))
    return _MEMOS[path, layout]
