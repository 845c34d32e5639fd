"""Builds programs whose one method is a delegate for XNNPACK, with any nodes and tensors."""

from typing import NamedTuple

import delegated_programs
import flatbuffers
from delegated_programs import table, vector

ADD, FULLY_CONNECTED, SIGMOID, CLAMP, MULTIPLY, CONVERT, ATTENTION, SIN = 1, 2, 4, 6, 15, 18, 36, 45
FP32, FP16, QINT8, QCINT8, QDINT8, QBINT4, BF16 = 1, 2, 3, 6, 9, 10, 14
NO_TENSOR = 0xFFFFFFFF


class Tensor(NamedTuple):
    datatype: int
    flags: int = 0
    dynamic_datatype: int = 0
    quantization: int = 0


def _value(builder, number, tensor):
    datatype, dynamic = (16, tensor.datatype), (16, tensor.dynamic_datatype)
    plain = table(builder, datatype, 0, 0, 0, 0, tensor.flags, number, dynamic)
    if not tensor.quantization:
        return table(builder, (8, 1), plain)
    return table(builder, (8, 2), table(builder, plain, (8, tensor.quantization), table(builder)))


def payload(tensors, nodes, identifier=b"XN01"):
    """A tensor's id is its index. A node is its tag, and then its fields in the schema's order."""
    builder = flatbuffers.Builder()
    tensors = [each if isinstance(each, Tensor) else Tensor(each) for each in tensors]
    values = vector(builder, [_value(builder, n, each) for n, each in enumerate(tensors)])
    built = [table(builder, (8, tag), table(builder, *fields)) for tag, *fields in nodes]
    builder.Finish(table(builder, 0, vector(builder, built), values), identifier)
    return bytes(builder.Output())


def program(*payloads):
    return delegated_programs.program("XnnpackBackend", payloads)


def unary(tag, datatype=FP32, output=None):
    return payload([datatype, output or datatype], [(tag, 0, 1)])


def binary(tag, datatype=FP32):
    return payload([datatype] * 3, [(tag, 0, 1, 2)])


def linear(*datatypes):
    """Its input's, its weights' and its output's."""
    return payload(datatypes, [(FULLY_CONNECTED, 0, 1, NO_TENSOR, 2)])
