"""The values of the evaluator, and the memory that holds them.

A value is a list of atoms, any of which it may be. A Cell among them means "whatever that cell
holds", so variables, pointers, references and copies are all the same thing. Cells only grow.
Each remembers who read it, and those readers run again when it does.
"""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

_MAX_NESTING = 6


class Marker(enum.Enum):
    UNKNOWN = enum.auto()
    NULL = enum.auto()
    NO_KERNEL = enum.auto()  # A fallthrough.


UNKNOWN = Marker.UNKNOWN


@dataclass(frozen=True, slots=True)
class String:
    """`whole` is false if more follows at run time. `joins` bounds growth in a loop."""

    text: str
    whole: bool = True
    joins: int = 0


@dataclass(frozen=True, slots=True)
class DispatchKey:
    name: str


@dataclass(frozen=True, slots=True)
class Function:
    """`origin` took its address. A closure has a `frame`; `receiver` is its or a functor's own."""

    symbol: int
    origin: int = 0
    frame: Frame | None = None
    receiver: Cell | None = None

    @property
    def handover(self) -> tuple[int, int]:
        """Identifies the reference that produced this value."""
        return self.origin, self.symbol


@dataclass(frozen=True, slots=True)
class Handle:
    operator: str
    place: int


@dataclass(frozen=True, slots=True)
class Library:
    namespace: str | None
    key: str | None


@dataclass(frozen=True, slots=True)
class CustomClass:
    name: str


@dataclass(frozen=True, slots=True)
class OperatorName:
    """The name and overload are fields of `cell`, as they are of c10::OperatorName."""

    cell: Cell


@dataclass(frozen=True, slots=True)
class KeyedKernel:
    code: Cell
    key: str | None


@dataclass(frozen=True, slots=True)
class Parameter:
    """Whatever the callers of `function` pass. Needing it makes that function open."""

    function: int


class Cell:
    """`owner` is the cell that this is a field or item of, and `label` the field's name."""

    __slots__ = ("atoms", "fields", "items", "label", "owner", "readers")

    def __init__(self, owner: Cell | None = None, label: str = "") -> None:
        self.owner, self.label = owner, label
        self.atoms: dict[Atom, None] = {}
        self.fields: dict[str, Cell] = {}
        self.items: dict[Hashable, Cell] = {}
        self.readers: dict[Hashable, None] = {}

    def field(self, name: str) -> Cell:
        if name not in self.fields:
            self.fields[name] = self.part(name)
        return self.fields[name]

    def part(self, label: str) -> Cell:
        """A cell for a new field or item. Lists and trees fold onto themselves, to stay finite."""
        depth, outer = 0, self
        while outer.owner:
            if outer.label == label and label and not label.isdigit():
                return outer
            depth, outer = depth + 1, outer.owner
        return Cell(self, label) if depth < _MAX_NESTING else self


Leaf = (
    Marker
    | String
    | DispatchKey
    | Function
    | Handle
    | Library
    | CustomClass
    | OperatorName
    | KeyedKernel
    | Parameter
)
Atom = Leaf | Cell
Value = list[Atom]
Path = tuple[tuple[int, int], ...]  # For each function on the way, its key and the place in it.


@dataclass(eq=False, slots=True)
class Frame:
    """One call of a function, or one turn of a loop. `outer` has the variables around it."""

    symbol: int
    path: Path = ()
    caller: Frame | None = None
    outer: Frame | None = None
    turn: tuple[int, Cell, Hashable] | None = None  # The loop, its container, the item's key.
    cells: dict[Hashable, Cell] = field(default_factory=dict)
    inner: dict[Hashable, Frame] = field(default_factory=dict)

    def cell(self, name: Hashable) -> Cell:
        if name not in self.cells:
            self.cells[name] = Cell()
        return self.cells[name]

    def find(self, name: Hashable) -> Cell | None:
        frame: Frame | None = self
        while frame and name not in frame.cells:
            frame = frame.outer
        return frame.cells[name] if frame else None


class Memory:
    """`reader` is whoever is running, and `stale` collects those who must run again."""

    def __init__(self) -> None:
        self.reader: Hashable = None
        self.stale: dict[Hashable, None] = {}

    def watch(self, cell: Cell) -> Cell:
        cell.readers[self.reader] = None
        return cell

    def _changed(self, cell: Cell) -> None:
        self.stale.update(cell.readers)
        cell.readers.clear()

    def add(self, cell: Cell, value: Iterable[Atom]) -> Cell:
        before = len(cell.atoms)
        for atom in value:
            if atom is not cell:
                cell.atoms[atom] = None
        if len(cell.atoms) != before:
            self._changed(cell)
        return cell

    def item(self, cell: Cell, key: Hashable) -> Cell:
        if key not in cell.items:
            cell.items[key] = cell.part("")
            self._changed(cell)
        return cell.items[key]

    def callables(self, value: Value) -> tuple[list[Function | Handle], list[Leaf]]:
        """All that can be called anywhere inside a value, and the other leaves met on the way."""
        found: dict[Leaf, None] = {}
        while value:
            new = [leaf for leaf in self.spread(value, fields=True)[1] if leaf not in found]
            found.update(dict.fromkeys(new))
            value = [leaf.code for leaf in new if isinstance(leaf, KeyedKernel)]
            value += [leaf.receiver for leaf in new if isinstance(leaf, Function) and leaf.receiver]
        return [leaf for leaf in found if isinstance(leaf, Function | Handle)], list(found)

    def spread(
        self, value: Value, *, items: bool = True, fields: bool = False
    ) -> tuple[list[Cell], list[Leaf]]:
        """Every cell and leaf that a value leads to."""
        cells: list[Cell] = []
        leaves: list[Leaf] = []
        queue, seen = list(value), set[Atom]()
        for atom in queue:
            if atom in seen:
                continue
            seen.add(atom)
            if isinstance(atom, Cell):
                atom.readers[self.reader] = None
                cells.append(atom)
                queue += atom.atoms
                queue += atom.items.values() if items else ()
                queue += atom.fields.values() if fields else ()
            else:
                leaves.append(atom)
        return cells, leaves
