"""Reads the calls of one delegate, without its weights."""

from collections.abc import Hashable
from typing import NamedTuple

from opdeps.runtimes.executorch.programs.payloads import Payload
from opdeps.runtimes.executorch.programs.program import Delegate
from opdeps.support.errors import Malformed
from opdeps.support.flatbuffer import Table

_HEADER, _FORMAT, _VERSIONS = b"VH00", b"VK00", ("0", "")
# Field numbers of its schema.fbs, and the kinds of value in the order of their tags.
_VERSION, _CALLS, _VALUES, _INPUTS, _OUTPUTS, _CONSTANTS = range(6)
_DATATYPE, _SIZES, _CONSTANT_ID, _STORAGE, _LAYOUT, _STAGING_DATATYPE = 0, 1, 2, 4, 5, 6
_NAME, _ARGUMENTS, _KEY = 1, 2, 2
_KINDS = (
    *("None", "Int", "Double", "Bool", "Tensor", "IntList", "DoubleList", "BoolList"),
    *("ValueList", "String", "SymInt"),
)
_DEFAULT, _UNSET = 255, 127
_LONGEST_LIST = 1024  # The items of a longer one are taken to be unknown.
STORAGE_SPEC, LAYOUT_SPEC = "storage_type_override", "memory_layout_override"


class Tensor(NamedTuple):
    """A tensor on the GPU, in the schema's numbers. A storage or layout of None is the default.

    Its `sizes` are those with which it is loaded. Each is None where any size is meant.
    """

    datatype: int
    storage: int | None
    layout: int | None
    sizes: tuple[int | None, ...]
    staging_datatype: int


class Weight(NamedTuple):
    """A constant tensor, which an operator has to copy to the GPU."""

    datatype: int
    sizes: tuple[int, ...]


class Plain(NamedTuple):
    """Any other value. `content` is None if opdeps does not follow it."""

    kind: str
    content: Hashable = None


Argument = Tensor | Weight | Plain


class Call(NamedTuple):
    operator: str
    arguments: tuple[Argument, ...]


def of_any_size(value: Argument) -> Argument:
    """A value as it may be after any resize, which keeps only the number of a tensor's sizes."""
    match value:
        case Tensor(sizes=sizes):
            return value._replace(sizes=(None,) * len(sizes))
        case Plain("ValueList", tuple(items)):
            return Plain("ValueList", tuple(map(of_any_size, items)))
    return value


class Contents(NamedTuple):
    """The distinct calls, inputs and outputs of a delegate.

    `storage` and `layout` are the defaults that its compile specs set, if any.
    """

    calls: tuple[Call, ...]
    inputs: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    storage: int | None = None
    layout: int | None = None


def read(payload: Payload) -> Delegate:
    if not (buffer := payload.flatbuffer(_HEADER, _FORMAT)):
        return Delegate(doubt=f"its format is not {_FORMAT.decode()}")
    graph = buffer.root().require(_CALLS, _VALUES)
    keys = {each.text(_KEY) for each in graph.tables(_CONSTANTS)} - {""}
    if (version := graph.text(_VERSION)) not in _VERSIONS:
        return Delegate(None, keys, f"its schema has the version {version!a}, which is new")
    stored = list(graph.tables(_VALUES))
    if not all(0 < each.tag(0) <= len(_KINDS) for each in stored):
        return Delegate(None, keys, "it has a kind of value that is new")
    values = list(map(_value, stored))

    def named(table: Table, field: int) -> tuple[Argument, ...]:
        return tuple(_with_items(values, index) for (index,) in table.records(field, "i"))

    calls = (Call(each.name(_NAME), named(each, _ARGUMENTS)) for each in graph.tables(_CALLS))
    inputs, outputs = (tuple(dict.fromkeys(named(graph, each))) for each in (_INPUTS, _OUTPUTS))
    storage, layout = (_number_in(payload, key) for key in (STORAGE_SPEC, LAYOUT_SPEC))
    contents = Contents(tuple(dict.fromkeys(calls)), inputs, outputs, storage, layout)
    return Delegate(contents, keys, operations=len(graph.items(_CALLS)))


def _number_in(payload: Payload, key: str) -> int | None:
    """The backend keeps only the lowest byte of the last spec with a key."""
    given = [value for name, value in payload.compile_specs if name == key]
    if any(len(each) != 4 for each in given):
        raise Malformed(f"the compile spec {key} of a delegate for Vulkan is not four bytes long")
    return given[-1][0] if given else None


def _value(union: Table) -> Argument:
    kind, value = _KINDS[union.tag(0) - 1], union.table(1)
    assert value, "a union with a tag has a value"
    if kind == "Tensor":
        return _tensor(value)
    if kind in ("Int", "Bool"):
        return Plain(kind, value.number(0, "q" if kind == "Int" else "?"))
    if kind == "String":
        return Plain(kind, value.short_text(0) or None)
    if kind in ("IntList", "ValueList") and len(value.items(0)) <= _LONGEST_LIST:
        return Plain(kind, tuple(n for (n,) in value.records(0, "q" if kind == "IntList" else "i")))
    return Plain(kind)


def _tensor(tensor: Table) -> Tensor | Weight:
    datatype, sizes = tensor.number(_DATATYPE, "b"), [n for (n,) in tensor.records(_SIZES, "I")]
    if tensor.number(_CONSTANT_ID, "i") >= 0:
        return Weight(datatype, tuple(sizes))
    storage, layout = (tensor.number(each, "B", _DEFAULT) for each in (_STORAGE, _LAYOUT))
    staging = tensor.number(_STAGING_DATATYPE, "b", _UNSET)
    return Tensor(
        datatype,
        None if storage == _DEFAULT else storage,
        None if layout == _DEFAULT else layout,
        tuple(sizes),
        datatype if staging == _UNSET else staging,
    )


def _with_items(values: list[Argument], index: int, *, is_item: bool = False) -> Argument:
    """A value, with the items of a list of values in place of their indices."""
    if not 0 <= index < len(values):
        raise Malformed("a delegate for Vulkan names a value that it does not have")
    match values[index]:
        case Plain("ValueList", tuple(indices)):
            items = (
                None if is_item else tuple(_with_items(values, n, is_item=True) for n in indices)
            )
            return Plain("ValueList", items)
    return values[index]
