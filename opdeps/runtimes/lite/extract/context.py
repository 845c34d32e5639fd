"""What the stages of the lite interpreter's extractor share while they work on one unit."""

from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import Context, ParsedUnit
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.conditions import Outcomes
from opdeps.runtimes.lite.extract.exposure import Exposure
from opdeps.runtimes.lite.extract.facts import Symbol
from opdeps.runtimes.lite.extract.ir import FIRST_VARIABLE


class LiteContext(Context):
    """A unit's tables, what the walk has learned about each declaration, and the IR's numbering."""

    def __init__(self, unit: ParsedUnit) -> None:
        super().__init__(unit)
        self.exposure = Exposure(self.declarations, self.records, self.carriers)
        self.symbols: dict[Decl, Symbol] = {}  # Of every declaration whose visit has begun.
        self.finished: set[Decl] = set()  # Those whose visit has ended.
        self.inert: set[Decl] = set()  # Walking these adds nothing to the facts. See Memo.
        self.calling_pointers: set[Decl] = set()  # These may call a pointer that they are given.
        # Each is, or runs, a function of the project's that stores or converts what it is given.
        self.moving_values: set[Decl] = set()
        self.outcomes: dict[Decl, Outcomes | None] = {}  # Of visited functions, and of enums.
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
