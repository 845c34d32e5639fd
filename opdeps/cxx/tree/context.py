"""What the stages of extraction share while they work on one unit."""

from opdeps.cxx.ir import FIRST_VARIABLE
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.tree.carriers import Carriers
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl, Declarations
from opdeps.cxx.tree.exposure import Exposure
from opdeps.cxx.tree.project_code import ProjectCode
from opdeps.cxx.tree.records import Records
from opdeps.cxx.tree.syntax import Node


class Context:
    """The tables of one unit's declarations, classes and types, and its numbering of variables."""

    def __init__(
        self, unit_name: str, layout: Layout, top_level: list[Cursor], is_cxx: bool
    ) -> None:
        self.declarations = Declarations(unit_name, layout)
        self.records = Records(self.declarations, top_level, is_cxx)
        self.carriers = Carriers(self.declarations, self.records)
        self.exposure = Exposure(self.declarations, self.records, self.carriers)
        self.project_code = ProjectCode(self.declarations, top_level)
        # The variables of enclosing functions that each lambda's body uses, by the lambda's key.
        self.captures: dict[int, list[Cursor]] = {}
        self.dead_branches: dict[Decl, list[Node]] = {}  # Of the project's functions.
        self._numbers: dict[int, int] = {}
        self._next = FIRST_VARIABLE

    def fresh_number(self) -> int:
        self._next += 1
        return self._next - 1

    def number(self, variable: Cursor) -> int:
        """The IR's number for a local variable or parameter."""
        if variable.decl not in self._numbers:
            self._numbers[variable.decl] = self.fresh_number()
        return self._numbers[variable.decl]
