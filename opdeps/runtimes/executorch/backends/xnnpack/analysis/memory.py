"""XNNPACK's nodes and tensors, as the interpreter's memory.

Each case is about one node, the focus, and any other node may be anything. A tensor's id, and a
pointer to it, stand for its datatype. Memory only gains values, so the order of writes is of no
account once a run adds none.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass

from opdeps.runtimes.executorch.backends.xnnpack.analysis import ir, values
from opdeps.runtimes.executorch.backends.xnnpack.analysis.interpreter import (
    Code,
    Frame,
    Interpreter,
)
from opdeps.runtimes.executorch.backends.xnnpack.analysis.values import (
    ANYTHING,
    EVERY_CASE,
    UNKNOWN,
    Bits,
    Value,
    joined,
    only_in,
)

CALLBACKS = ("create", "reshape", "setup")
OPERANDS = ("inputs[0]", "inputs[1]", "outputs[0]")
PACKED = "packed_input_datatype"
_NODE, _OPERATOR_DATA = NODE_RECORDS = ("xnn_node", "xnn_operator_data")
_TENSOR_RECORDS = ("xnn_value", "xnn_runtime_value")
# Memory of these types belongs to one node's operator. A layout is a tensor's, and so is shared.
_OPERATORS_ENUMS, _LAYOUT = ("xnn_operator_type", "xnn_fingerprint_id"), "xnn_layout_type"
_OPERAND_LISTS = ("inputs", "outputs")
_NODE_FIELDS = {"unary_operator": "operator", "binary_operator": "operator"}  # They are one union.
_NODE_FIELDS |= {name: name for name in ("type", PACKED, *CALLBACKS)}
FOCUS_INDEX = "the index of the focus"


@dataclass(frozen=True)
class Tensor:
    datatype: int


@dataclass(frozen=True)
class Function:
    name: str
    file: str


@dataclass(frozen=True)
class Node:
    number: int


@dataclass(frozen=True)
class _Operands:
    """A node's list of `inputs` or of `outputs`."""

    node: Hashable
    name: str


FOCUS = Node(0)


@dataclass
class Shared:
    """What a node can do to tensors, which other nodes then see.

    `becomes` has the datatypes that replace each one, and under UNKNOWN those that replace any.
    """

    tensor_flags: int = 0
    layouts: frozenset[Hashable] = frozenset({0})
    becomes: frozenset[tuple[Hashable, Hashable]] = frozenset()


class Memory(Interpreter):
    """`has_grown` says that the focus has gained a value. `subgraph` explains `reviewed_files`."""

    def __init__(self, code: Code, shared: Shared, reviewed_files: Collection[str]) -> None:
        super().__init__(code)
        self.has_grown = False
        self._shared, self._reviewed_files = shared, reviewed_files
        self._fields: dict[tuple[Hashable, str], Value] = defaultdict(dict)
        self._stored: dict[str, Value] = {enum: {0: EVERY_CASE} for enum in _OPERATORS_ENUMS}
        self._is_defining_tensor = False

    def _load(self, node: Hashable, name: str) -> Value:
        value = self._fields.get((node, name), {})
        return joined(value, {UNKNOWN: ~values.cases_of(value)})

    def _store(self, node: Hashable, name: str, new: Value) -> None:
        old = self._fields[node, name]
        self._fields[node, name] = joined(old, new)
        self.has_grown |= node == FOCUS and self._fields[node, name] != old

    def read(self, place: ir.Field | ir.Element, base: Value, index: Value) -> Value:
        if place.enum in self._stored:
            return self._stored[place.enum]
        if place.enum == _LAYOUT:
            return dict.fromkeys(self._shared.layouts, EVERY_CASE)
        if isinstance(place, ir.Field):
            return joined(*(only_in(self._member(place, a), c) for a, c in base.items()))
        pairs = ((a, i, x & y) for a, x in base.items() for i, y in index.items())
        return joined(*(only_in(self._element(place, a, i), c) for a, i, c in pairs))

    def _member(self, field: ir.Field, base: Hashable) -> Value:
        if field.record in NODE_RECORDS and field.name in _OPERAND_LISTS:
            return {_Operands(base, field.name): EVERY_CASE}
        if isinstance(base, Node) and field.record in NODE_RECORDS and field.name in _NODE_FIELDS:
            return self._load(base, _NODE_FIELDS[field.name])
        if field.record in _TENSOR_RECORDS and field.name == "flags":
            return {Bits(self._shared.tensor_flags): EVERY_CASE}
        if isinstance(base, Tensor) and field.name == "datatype":
            return dict.fromkeys(self._datatypes_of(base), EVERY_CASE)
        is_same_tensor = isinstance(base, Tensor) and field.name in ("id", "second")
        return {base: EVERY_CASE} if is_same_tensor else ANYTHING

    def _datatypes_of(self, tensor: Tensor) -> list[Hashable]:
        found: list[Hashable] = [tensor.datatype]
        for datatype in found:
            later = {new for old, new in self._shared.becomes if old in (datatype, UNKNOWN)}
            found += later.difference(found)
        return found

    def _element(self, element: ir.Element, base: Hashable, index: Hashable) -> Value:
        if isinstance(base, _Operands) and not element.record:
            name = f"{base.name}[{index}]"
            return self._load(base.node, name) if name in OPERANDS else ANYTHING
        if isinstance(base, Node | Tensor):
            return {base: EVERY_CASE} if index == 0 else ANYTHING
        if element.record in _TENSOR_RECORDS and isinstance(index, Tensor):
            return {index: EVERY_CASE}
        is_focus = element.record == _NODE and index == FOCUS_INDEX
        return {FOCUS: EVERY_CASE} if is_focus else ANYTHING

    def initialise(self, record: str, enum: str, item: Value) -> None:
        if old := self._stored.get(enum):
            self._stored[enum] = joined(old, item)
            self.has_grown |= old != self._stored[enum]
        if enum == _LAYOUT:
            self._shared.layouts |= set(item)
        if record in _TENSOR_RECORDS:
            self._add_tensor_flags(item)
            self._shared.becomes |= {(UNKNOWN, atom) for atom in item if enum == "xnn_datatype"}
        if record in NODE_RECORDS and item.keys() - {0}:
            for name in (*_NODE_FIELDS.values(), *OPERANDS):
                self._store(FOCUS, name, {UNKNOWN: values.cases_of(item)})

    def write(
        self, frame: Frame, place: ir.Field | ir.Element, base: Value, index: Value, new: Value
    ) -> None:
        self.initialise("", place.enum, new)
        is_reviewed = frame.definition.file in self._reviewed_files
        for atom, cases in only_in(base, frame.state.cases).items():
            if isinstance(place, ir.Field):
                self._write_member(place, atom, only_in(new, cases), is_reviewed=is_reviewed)
            elif place.record in _TENSOR_RECORDS and not (is_reviewed or self._is_defining_tensor):
                self._shared.becomes |= {(UNKNOWN, UNKNOWN)}
            elif isinstance(atom, _Operands) and (isinstance(atom.node, Node) or not is_reviewed):
                names = {f"{atom.name}[{i}]" if isinstance(i, int) else atom.name for i in index}
                for name in (each for each in OPERANDS if each.startswith(tuple(names))):
                    self._store(_node_or_focus(atom.node), name, only_in(new, cases))

    def _write_member(
        self, field: ir.Field, base: Hashable, new: Value, *, is_reviewed: bool
    ) -> None:
        is_copy = field.record == _OPERATOR_DATA and is_reviewed
        if field.record in NODE_RECORDS and field.name in _NODE_FIELDS and not is_copy:
            is_removal = field.name == "type" and list(new) == [0]
            self._store(_node_or_focus(base), _NODE_FIELDS[field.name], {} if is_removal else new)
        elif field.record in _TENSOR_RECORDS and field.name == "flags":
            self._add_tensor_flags(new)
        elif field.record in _TENSOR_RECORDS and field.name == "datatype":
            if isinstance(base, Tensor) or not (is_reviewed or self._is_defining_tensor):
                old = base.datatype if isinstance(base, Tensor) else UNKNOWN
                self._shared.becomes |= {(old, atom) for atom in new}

    def _add_tensor_flags(self, new: Value) -> None:
        for atom in new:
            self._shared.tensor_flags |= values.possible_bits(atom)


def _node_or_focus(node: Hashable) -> Node:
    """A write to a node that is not known may be a write to the focus."""
    return node if isinstance(node, Node) else FOCUS
