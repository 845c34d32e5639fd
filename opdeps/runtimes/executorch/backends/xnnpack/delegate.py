"""Reads the nodes of one delegate, without its weights."""

from typing import NamedTuple

from opdeps.runtimes.executorch.programs.payloads import Payload
from opdeps.runtimes.executorch.programs.program import Delegate
from opdeps.support.errors import Malformed
from opdeps.support.flatbuffer import Table

_HEADER, _FORMATS = b"XH00", (b"XN00", b"XN01")
# The first fields of the tables that are read, and the first tags of one union.
LAYOUT = {
    "XNNGraph": (
        *("version", "xnodes", "xvalues", "num_externs", "input_ids", "output_ids"),
        *("constant_buffer", "mem_buffer_sizes", "constant_data"),
    ),
    "XNNTensorValue": (
        *("datatype", "num_dims", "dims", "constant_buffer_idx", "external_id", "flags"),
        *("id_out", "dq_datatype"),
    ),
    "XNNQuantizedTensorValue": ("tensor_value", "quant_params"),
    "XValueUnion": ("XNNTensorValue", "XNNQuantizedTensorValue"),
    "XNode": ("xnode_union",),
    "XValue": ("xvalue_union",),
}
_NODES, _VALUES, _CONSTANTS = map(LAYOUT["XNNGraph"].index, ("xnodes", "xvalues", "constant_data"))
_DATATYPE, _FLAGS, _ID, _DYNAMIC = map(
    LAYOUT["XNNTensorValue"].index, ("datatype", "flags", "id_out", "dq_datatype")
)
_PLAIN, _QUANTIZED, _QUANTIZATION, _KINDS_OF_QUANTIZATION, _KEY = 1, 2, 1, 4, 2
KNOWN_FLAGS = 3  # Those of a tensor that is an input, and that is an output.
# The loader puts a CONVERT node after a tensor that is quantized on the way in.
CONVERT, DYNAMIC_DATATYPE = "XNNConvert", "qdint8"


class Datatype(NamedTuple):
    """A tensor's datatype, by its number in the schema."""

    number: int
    is_quantized_on_the_way_in: bool


class Node(NamedTuple):
    """A node's tag, by its number. Only a version's schema says which of its fields are tensors.

    So `fields` has the datatype that each would have, or None if there is no such tensor. Those
    after the last one that is stored are 0.
    """

    tag: int
    fields: tuple[Datatype | None, ...]


class Contents(NamedTuple):
    """The distinct nodes and datatypes of a delegate. `first` is that of the tensor with id 0."""

    nodes: frozenset[Node]
    datatypes: frozenset[Datatype]
    first: Datatype | None


def read(payload: Payload) -> Delegate:
    if not (buffer := payload.flatbuffer(_HEADER, *_FORMATS)):
        return Delegate(doubt="its format is not XN00 or XN01")
    graph = buffer.root().require(_NODES, _VALUES)
    keys = {each.text(_KEY) for each in graph.tables(_CONSTANTS)} - {""}
    datatypes: dict[int, Datatype] = {}
    for value in graph.tables(_VALUES):
        if not (tensor := _tensor_in(value)):
            return Delegate(None, keys, "it has a kind of tensor or of quantization that is new")
        if tensor.number(_FLAGS, "I") & ~KNOWN_FLAGS:
            return Delegate(None, keys, "it has a tensor with a flag that is new")
        datatype = Datatype(tensor.number(_DATATYPE, "h"), bool(tensor.number(_DYNAMIC, "h")))
        if datatypes.setdefault(tensor.number(_ID, "I"), datatype) != datatype:
            raise Malformed("two tensors of a delegate for XNNPACK have the same id")
    nodes = frozenset(
        Node(node.tag(0), tuple(map(datatypes.get, _value_of(node).words())))
        for node in graph.tables(_NODES)
    )
    contents = Contents(nodes, frozenset(datatypes.values()), datatypes.get(0))
    return Delegate(contents, keys, operations=len(graph.items(_NODES)))


def _value_of(union: Table) -> Table:
    if not (value := union.table(1)):
        raise Malformed("a node or a tensor of a delegate for XNNPACK is empty")
    return value


def _tensor_in(value: Table) -> Table | None:
    kind, inner = value.tag(0), _value_of(value)
    if kind == _QUANTIZED and 0 < inner.tag(_QUANTIZATION) <= _KINDS_OF_QUANTIZATION:
        return inner.require(0).table(0)
    return inner if kind == _PLAIN else None
