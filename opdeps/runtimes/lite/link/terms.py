"""Evaluates IR terms against the evaluator's memory."""

from collections import defaultdict
from collections.abc import Hashable

from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.facts import Flag
from opdeps.runtimes.lite.link.program import Program
from opdeps.runtimes.lite.link.values import (
    UNKNOWN,
    Cell,
    DispatchKey,
    Frame,
    Function,
    Leaf,
    Marker,
    Memory,
    Parameter,
    String,
    Value,
)

_MAX_JOINS = 12
_MAX_STRINGS = 512
_ANY_INDEX = "any"
# In a lambda that is evaluated on its own, this variable stands for all that it captures.
CAPTURES = "captures"


class Terms:
    """Gives IR terms their values. It owns the memory, with the cells of globals and fields."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.memory = Memory()
        self.globals: dict[int, Cell] = {}
        # What was stored in each field of some object that we could not identify.
        self.unknown_object_fields: dict[str, Cell] = defaultdict(Cell)
        # What was written through each such field, if it is a pointer, a reference or a view.
        self.unknown_object_pointees: dict[str, Cell] = defaultdict(Cell)
        self.outside = Cell()  # The target of a store that goes we know not where.
        self.open_functions: dict[int, None] = {}
        self._final = Cell()
        self._openness: dict[int, Cell] = defaultdict(Cell)

    # Note [Empty may mean early]
    # A cell can be empty because its initialiser has not been evaluated yet. What we assume about
    # a cell that stays empty must not be stored before then, since cells never shrink.
    def is_final(self) -> bool:
        """Whether evaluation has settled once, so that an empty cell may be taken to stay empty.

        If not, the running task is run again when it has.
        """
        return bool(self.memory.watch(self._final).atoms)

    def make_final(self) -> None:
        self.memory.add(self._final, [UNKNOWN])

    def is_open(self, function: int) -> bool:
        """Whether what the function does depends on what it is given."""
        return bool(self.memory.watch(self._openness[function]).atoms)

    def known(self, leaves: list[Leaf]) -> tuple[list[Leaf], bool]:
        """The leaves that are not Parameters, and whether any were.

        The function of each Parameter becomes open, so that its callers supply the value.
        """
        rest: list[Leaf] = []
        for leaf in leaves:
            if isinstance(leaf, Parameter):
                self.memory.add(self._openness[leaf.function], [UNKNOWN])
                self.open_functions[leaf.function] = None
            else:
                rest.append(leaf)
        return rest, len(rest) != len(leaves)

    def leaves(self, value: Value) -> list[Leaf]:
        return [leaf for leaf in self.memory.dereference(value)[1] if leaf is not Marker.NULL]

    def value(self, term: ir.Term, frame: Frame) -> Value:
        """All that a term may be in a frame. The running task becomes a reader of what it uses."""
        memory = self.memory
        match term:
            case ir.Var(number):
                cell = frame.find(number) or frame.find(CAPTURES)
                return [cell or UNKNOWN]
            case ir.Text(text):
                return [String(text)]
            case ir.Unknown():
                return [UNKNOWN]
            case ir.Null():
                return [Marker.NULL]
            case ir.Key(name):
                return [DispatchKey(name)]
            case ir.Code(symbol):
                return [Function(symbol, frame.symbol)]
            case ir.Closure(symbol, holds):
                held = [atom for part in holds for atom in self.value(part, frame)]
                state = memory.add(frame.cell(("captures", symbol)), held) if holds else None
                return [Function(symbol, frame=frame, receiver=state)]
            case ir.CodeOr():
                return self._code(term, frame)
            case ir.Global(symbol):
                return [self._global(symbol)]
            case ir.Field():
                return self._field(term, frame)
            case ir.Item():
                return self._item(term, frame, self.value(term.base, frame))
            case ir.Either(options):
                return [atom for option in options for atom in self.value(option, frame)]
            case ir.Concat(parts):
                return self._concat([self.value(part, frame) for part in parts])
            case ir.Record(site, fields):
                record = frame.cell(site)
                for name, part in fields:
                    memory.add(memory.field(record, name), self.value(part, frame))
                return [record]
            case ir.Items(site, items):
                array = frame.cell(site)
                for index, part in enumerate(items):
                    memory.add(memory.item(array, index), self.value(part, frame))
                return [array]

    def _global(self, symbol: int) -> Cell:
        if symbol not in self.globals:
            flags = self.program.flags(symbol)
            is_exported = flags & Flag.EXPORTED and flags & Flag.MUTABLE
            settable = is_exported and (flags & Flag.HOLDS_NAMES or not flags & Flag.HOLDS_CODE)
            known = flags & Flag.DEFINED and not settable
            self.globals[symbol] = self.memory.add(Cell(), [] if known else [UNKNOWN])
            self.globals[symbol].is_fixed = bool(flags & Flag.FIXED)
        return self.globals[symbol]

    def _code(self, term: ir.CodeOr, frame: Frame) -> Value:
        value = self.value(term.value, frame)
        leaves = self.leaves(value)
        if any(isinstance(leaf, Function) for leaf in leaves):
            return value
        callables: Value = [leaf for leaf in leaves if isinstance(leaf, Parameter)]
        for symbol in term.symbols:
            if self.program.flags(symbol) & Flag.LAMBDA:
                callables += [Function(symbol)] if leaves or self.is_final() else []
            else:
                receiver = self.memory.add(frame.cell(("receiver", id(term))), value)
                callables.append(Function(symbol, frame.symbol, receiver=receiver))
        return callables

    def _field(self, term: ir.Field, frame: Frame) -> Value:
        cells, leaves = self.memory.dereference(self.value(term.base, frame))
        value: Value = [self.memory.field(cell, term.name) for cell in cells]
        value += [x if isinstance(x, Parameter) or x is Marker.NULL else UNKNOWN for x in leaves]
        unplaced = self.memory.watch(self.unknown_object_fields[term.name])
        if UNKNOWN in leaves and not term.name.isdigit():  # The value may be written through.
            return [*value, unplaced, *self._unknown_object_pointees(term)]
        return [*value, unplaced] if unplaced.atoms or unplaced.items or unplaced.fields else value

    def _unknown_object_pointees(self, field: ir.Field) -> list[Cell]:
        return [self.unknown_object_pointees[field.name]] if field.is_indirect else []

    def _item(self, term: ir.Item, frame: Frame, base: Value) -> Value:
        cells, leaves = self.memory.dereference(base, items=False)
        containers = [cell for cell in cells if cell.items]
        if not containers:
            return base if self.is_final() else list(leaves)
        value: Value = list(leaves)
        value += [
            cell
            for cell in cells
            if not cell.items and not any(isinstance(atom, Cell) for atom in cell.atoms)
        ]
        iteration = _current_iteration(frame, term.loop)
        key: Hashable = iteration[1] if iteration else term.index
        for cell in containers:
            if iteration and iteration[0] in containers:  # An appended item is in every alias.
                if cell is iteration[0] or (key in cell.items and not isinstance(key, int)):
                    value.append(cell.items[key])
            elif isinstance(key, int) and not cell.is_reordered:
                # An item that was appended may be at any index.
                value += [c for k, c in cell.items.items() if k == key or not isinstance(k, int)]
            else:
                value += cell.items.values()
        return value

    def _concat(self, parts: list[Value]) -> Value:
        strings = [String("")]
        parameters: Value = []
        for part in parts:
            leaves = self.leaves(part) or ([UNKNOWN] if self.is_final() else [])
            parameters += [leaf for leaf in leaves if isinstance(leaf, Parameter)]
            endings = [
                leaf if isinstance(leaf, String) else String("", whole=False)
                for leaf in leaves
                if not isinstance(leaf, Parameter)
            ]
            joined = [
                String(a.text + b.text, b.whole, max(a.joins, b.joins)) if a.whole else a
                for a in strings
                for b in endings
            ]
            strings = list(dict.fromkeys(joined))
            if len(strings) > _MAX_STRINGS:
                return [UNKNOWN]
        return parameters + [
            String(s.text, s.whole, s.joins + 1) if s.joins < _MAX_JOINS else UNKNOWN
            for s in strings
        ]

    def targets(self, term: ir.Term, frame: Frame, *, through: bool) -> list[Cell]:
        """The cells that a store to `term` changes. If there may be others, `outside` is one."""
        value: Value
        if isinstance(term, ir.Field):
            cells, leaves = self.memory.dereference(self.value(term.base, frame))
            value = [self.memory.field(cell, term.name) for cell in cells]
            if set(self.known(leaves)[0]) - {Marker.NULL}:
                value.append(
                    self.outside if term.name.isdigit() else self.unknown_object_fields[term.name]
                )
                value += self._unknown_object_pointees(term) if through else ()
        elif isinstance(term, ir.Item):
            containers = self.targets(term.base, frame, through=True)
            index = _ANY_INDEX if term.index is None else term.index
            return [c if c is self.outside else self.memory.item(c, index) for c in containers]
        elif isinstance(term, ir.Var) and not (through or frame.find(term.number)):  # A capture.
            return [self.outside] if self.known(self.leaves(self.value(term, frame)))[0] else []
        else:
            value = self.value(term, frame)
        if through:
            cells, leaves = self.memory.dereference(value, items=False)
            is_lost = UNKNOWN in self.known(leaves)[0]
        else:
            cells, is_lost = [atom for atom in value if isinstance(atom, Cell)], UNKNOWN in value
        if isinstance(term, ir.Global) and not self.program.flags(term.symbol) & Flag.DEFINED:
            is_lost = True
        return [*cells, self.outside] if is_lost else cells


def _current_iteration(frame: Frame | None, loop: int | None) -> tuple[Cell, Hashable] | None:
    """The container and the item's key for the current iteration of a loop, if inside it."""
    while frame and loop is not None:
        if frame.iteration and frame.iteration[0] == loop:
            return frame.iteration[1:]
        frame = frame.outer
    return None
