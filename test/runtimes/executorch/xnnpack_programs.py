"""Builds programs whose one method is a delegate for XNNPACK, with any nodes and tensors."""

from typing import NamedTuple

import flatbuffers

ADD, FULLY_CONNECTED, SIGMOID, CLAMP, MULTIPLY, CONVERT, ATTENTION, SIN = 1, 2, 4, 6, 15, 18, 36, 45
FP32, FP16, QINT8, QCINT8, QDINT8, QBINT4, BF16 = 1, 2, 3, 6, 9, 10, 14
NO_TENSOR = 0xFFFFFFFF


class Tensor(NamedTuple):
    datatype: int
    flags: int = 0
    dynamic_datatype: int = 0
    quantization: int = 0


class Offset(int):
    """A field that refers to something that has been built."""


def _table(builder, *fields):
    """Each field is an `Offset`, a number of four bytes, or a pair of a width and a number."""
    builder.StartObject(len(fields))
    for slot, field in enumerate(fields):
        if isinstance(field, Offset):
            builder.PrependUOffsetTRelativeSlot(slot, field, 0)
        else:
            bits, value = field if isinstance(field, tuple) else (32, field)
            getattr(builder, f"PrependUint{bits}Slot")(slot, value, 0)
    return Offset(builder.EndObject())


def _vector(builder, items):
    builder.StartVector(4, len(items), 4)
    for item in reversed(items):
        builder.PrependUOffsetTRelative(item)
    return Offset(builder.EndVector())


def _value(builder, number, tensor):
    datatype, dynamic = (16, tensor.datatype), (16, tensor.dynamic_datatype)
    plain = _table(builder, datatype, 0, 0, 0, 0, tensor.flags, number, dynamic)
    if not tensor.quantization:
        return _table(builder, (8, 1), plain)
    return _table(
        builder, (8, 2), _table(builder, plain, (8, tensor.quantization), _table(builder))
    )


def payload(tensors, nodes, identifier=b"XN01"):
    """A tensor's id is its index. A node is its tag, and then its fields in the schema's order."""
    builder = flatbuffers.Builder()
    tensors = [each if isinstance(each, Tensor) else Tensor(each) for each in tensors]
    values = _vector(builder, [_value(builder, n, each) for n, each in enumerate(tensors)])
    built = [_table(builder, (8, tag), _table(builder, *fields)) for tag, *fields in nodes]
    builder.Finish(_table(builder, 0, _vector(builder, built), values), identifier)
    return bytes(builder.Output())


def program(*payloads):
    """It has a method for each payload, and those are inline."""
    builder, plans, blocks = flatbuffers.Builder(), [], []
    for number, each in enumerate(payloads):
        name = Offset(builder.CreateString(f"method{number}"))
        blocks.append(_table(builder, Offset(builder.CreateByteVector(each))))
        backend = Offset(builder.CreateString("XnnpackBackend"))
        delegates = _vector(builder, [_table(builder, backend, _table(builder, 0, number))])
        plans.append(_table(builder, name, 0, 0, 0, 0, 0, 0, delegates))
    builder.Finish(
        _table(builder, 0, _vector(builder, plans), 0, _vector(builder, blocks)), b"ET12"
    )
    return bytes(builder.Output())


def unary(tag, datatype=FP32, output=None):
    return payload([datatype, output or datatype], [(tag, 0, 1)])


def binary(tag, datatype=FP32):
    return payload([datatype] * 3, [(tag, 0, 1, 2)])


def linear(*datatypes):
    """Its input's, its weights' and its output's."""
    return payload(datatypes, [(FULLY_CONNECTED, 0, 1, NO_TENSOR, 2)])
