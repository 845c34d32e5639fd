"""The values of the evaluator, and the memory that holds them.

A value is a list of atoms, any of which it may be. A Cell among them means "whatever that cell
holds", so variables, pointers, references and copies are all the same thing. Cells only grow.
Each remembers who read it, and those readers run again when it does.
"""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import islice

_MAX_NESTING = 6


class Marker(enum.Enum):
    """A value that has no content: unknown, a null pointer, or the absence of a kernel."""

    UNKNOWN = enum.auto()
    NULL = enum.auto()
    NO_KERNEL = enum.auto()  # A fallthrough.
    __hash__ = object.__hash__  # Enum's own is written in Python, and these are hashed very often.


UNKNOWN = Marker.UNKNOWN


@dataclass(frozen=True, slots=True)
class String:
    """A string, or the known start of one.

    `whole` is false if more follows at run time. `joins` counts the concatenations that made it, to
    bound its growth in a loop.
    """

    text: str
    whole: bool = True
    joins: int = 0


@dataclass(frozen=True, slots=True)
class DispatchKey:
    """A dispatch key or a device type, by the name of its enumerator."""

    name: str


@dataclass(frozen=True, slots=True)
class Function:
    """A callable: a function pointer, a closure or a functor.

    `origin` is the key of the symbol that took its address. A closure has the `frame` that it was
    made in. `receiver` holds a closure's captures, or a functor's object.
    """

    symbol: int
    origin: int = 0
    frame: Frame | None = None
    receiver: Cell | None = None

    @property
    def taken_at(self) -> tuple[int, int]:
        """The reference that took this function's address: the referrer's key, and its own."""
        return self.origin, self.symbol


@dataclass(frozen=True, slots=True)
class Handle:
    """A c10::OperatorHandle, with the place where its operator was looked up."""

    operator: str
    place: int


@dataclass(frozen=True, slots=True)
class Library:
    """A torch::Library. `namespace` is None if unknown, and `key` if it is for any backend."""

    namespace: str | None
    key: str | None


@dataclass(frozen=True, slots=True)
class CustomClass:
    """A torch::class_, by its qualified name."""

    name: str


@dataclass(frozen=True, slots=True)
class OperatorName:
    """A c10::OperatorName. The name and the overload are fields of `cell`, as they are in C++."""

    cell: Cell


@dataclass(frozen=True, slots=True)
class KeyedKernel:
    """A kernel together with its dispatch key, as `torch::dispatch(key, f)` returns."""

    code: Cell
    key: str | None


@dataclass(frozen=True, slots=True)
class Parameter:
    """A placeholder for what the callers of `function` pass. Needing it opens the function."""

    function: int


class Cell:
    """A place in memory, with all the values that were ever stored in it.

    `owner` is the cell that this is a field or item of, and `label` the field's name. `readers`
    must run again when it changes, and with `has_field_readers` also when it gets a new field.
    Nothing can write to or through a cell that `is_fixed`. If it `is_reordered`, each of its items
    may be at any index.
    """

    __slots__ = (
        "atoms",
        "fields",
        "has_field_readers",
        "is_fixed",
        "is_reordered",
        "items",
        "label",
        "owner",
        "readers",
    )

    def __init__(self, owner: Cell | None = None, label: str = "") -> None:
        self.owner, self.label = owner, label
        self.atoms: dict[Atom, None] = {}
        self.fields: dict[str, Cell] = {}
        self.items: dict[Hashable, Cell] = {}
        self.readers: dict[Hashable, None] = {}
        self.has_field_readers = self.is_fixed = self.is_reordered = False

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
    """The variables of one call of a function, or of one iteration of a loop.

    `outer` has the variables of the enclosing scope.
    """

    symbol: int
    path: Path = ()
    caller: Frame | None = None
    outer: Frame | None = None
    iteration: tuple[int, Cell, Hashable] | None = None  # The loop, its container, the item's key.
    cells: dict[Hashable, Cell] = field(default_factory=dict)
    inner: dict[Hashable, Frame] = field(default_factory=dict)

    def cell(self, name: Hashable) -> Cell:
        if name not in self.cells:
            self.cells[name] = Cell()
        return self.cells[name]

    def find(self, name: Hashable) -> Cell | None:
        """The cell of a variable in this scope or an enclosing one, if it has one."""
        frame: Frame | None = self
        while frame and name not in frame.cells:
            frame = frame.outer
        return frame.cells[name] if frame else None


class Memory:
    """Reads and writes cells, and tracks which tasks depend on which.

    `reader` is the task that is running, and `stale` collects those that must run again.
    `fields_named` lists the cells of each field, in all objects. `steps` measures the work done.
    """

    def __init__(self) -> None:
        self.fields_named: dict[str, list[Cell]] = defaultdict(list)
        self.reader: Hashable = None
        self.stale: dict[Hashable, None] = {}
        self.steps = 0

    def watch(self, cell: Cell) -> Cell:
        """Have the running task run again when the cell changes."""
        cell.readers[self.reader] = None
        return cell

    def _changed(self, cell: Cell) -> None:
        self.stale.update(cell.readers)
        cell.readers.clear()

    def add(self, cell: Cell, value: Iterable[Atom]) -> Cell:
        """Store a value in a cell, beside what it holds. If that is new, its readers run again."""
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

    def field(self, cell: Cell, name: str) -> Cell:
        if name not in cell.fields:
            self.fields_named[name].append(cell.field(name))
            if cell.has_field_readers:
                self._changed(cell)
        return cell.fields[name]

    def reorder(self, cell: Cell) -> None:
        if not cell.is_reordered:
            cell.is_reordered = True
            self._changed(cell)

    def clobber(self, value: Value) -> list[Leaf]:
        """Make all that can be written through a value unknown. Return the leaves that it had."""
        cells, leaves = self.dereference(value, fields=True, fixed=False)
        for cell in cells:
            self.add(cell, [UNKNOWN])
        return leaves

    def callables(self, value: Value) -> tuple[list[Function | Handle], list[Leaf]]:
        """All that can be called anywhere inside a value, and the other leaves met on the way."""
        seen: dict[Leaf, None] = {}
        while value:
            new = [leaf for leaf in self.dereference(value, fields=True)[1] if leaf not in seen]
            seen.update(dict.fromkeys(new))
            value = [leaf.code for leaf in new if isinstance(leaf, KeyedKernel)]
            value += [leaf.receiver for leaf in new if isinstance(leaf, Function) and leaf.receiver]
        return [leaf for leaf in seen if isinstance(leaf, Function | Handle)], list(seen)

    def dereference(
        self, value: Value, *, items: bool = True, fields: bool = False, fixed: bool = True
    ) -> tuple[list[Cell], list[Leaf]]:
        """Every cell and leaf that a value leads to."""
        cells: list[Cell] = []
        leaves: list[Leaf] = []
        # Breadth first. Cells share most of their atoms, and a dict drops the repeats at C's speed.
        found, visited = dict.fromkeys(value), 0
        while visited < len(found):
            level, visited = list(islice(found, visited, None)), len(found)
            for atom in level:
                if not isinstance(atom, Cell):
                    leaves.append(atom)
                elif fixed or not atom.is_fixed:
                    atom.readers[self.reader] = None
                    cells.append(atom)
                    found.update(atom.atoms)
                    self.steps += len(atom.atoms) + 1
                    if items and atom.items:
                        found.update(dict.fromkeys(atom.items.values()))
                    if fields:
                        atom.has_field_readers = True
                        found.update(dict.fromkeys(atom.fields.values()))
        return cells, leaves
