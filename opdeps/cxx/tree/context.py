"""A parsed unit, and the tables that an extractor asks about it."""

from collections.abc import Iterable
from typing import NamedTuple

from opdeps.cxx.project.layout import Layout
from opdeps.cxx.tree import clang
from opdeps.cxx.tree.carriers import Carriers
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Declarations
from opdeps.cxx.tree.project_code import ProjectCode
from opdeps.cxx.tree.records import Records
from opdeps.cxx.tree.symbol_names import SymbolNames


class ParsedUnit(NamedTuple):
    """What an extractor's `extract` function is given: one translation unit's syntax tree.

    `name` is unique among units. `precompiled` is the header that it was parsed with, and the files
    in that header. It is None after an error, which can make code vanish from those files.
    """

    cursor: Cursor
    name: str
    source: str
    layout: Layout
    is_cxx: bool
    precompiled: tuple[str, Iterable[str]] | None = None


class Context:
    """The tables of one unit's declarations, classes and types."""

    def __init__(self, unit: ParsedUnit) -> None:
        self.top_level = clang.children(unit.cursor)
        self.declarations = Declarations(unit.name, unit.layout)
        self.records = Records(self.declarations, self.top_level, unit.is_cxx)
        self.carriers = Carriers(self.declarations, self.records)
        self.project_code = ProjectCode(self.declarations, self.top_level)
        self.symbol_names = SymbolNames(self.declarations, self.project_code, self.top_level)
