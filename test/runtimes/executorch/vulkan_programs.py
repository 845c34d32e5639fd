"""Builds programs whose one method is a delegate for Vulkan, with any calls and values."""

from typing import NamedTuple

import delegated_programs
import flatbuffers
from delegated_programs import Offset, table, text, vector

BOOL, UINT8, INT8, INT32, HALF, FLOAT = range(6)
BUFFER, TEXTURE, DEFAULT = 0, 1, 255
WIDTH_PACKED, HEIGHT_PACKED, CHANNELS_PACKED = range(3)
_NONE, _INT, _BOOL, _TENSOR, _INT_LIST, _VALUE_LIST = 1, 2, 4, 5, 6, 9
_NOT_CONSTANT, _UNSET = 0xFFFFFFFF, 127


class Tensor(NamedTuple):
    datatype: int = FLOAT
    storage: int = TEXTURE
    sizes: tuple = (8, 8)
    layout: int = WIDTH_PACKED
    is_weight: bool = False


class NewKind(NamedTuple):
    tag: int


def weight(*sizes, datatype=FLOAT):
    return Tensor(datatype, sizes=sizes, is_weight=True)


def _numbers(builder, numbers, width=4):
    builder.StartVector(width, len(numbers), width)
    for number in reversed(numbers):
        getattr(builder, f"PrependInt{8 * width}")(number)
    return Offset(builder.EndVector())


class _Values:
    def __init__(self, builder):
        self.builder, self.built, self.tensors = builder, [], []

    def add(self, value):
        """Return its index. A list has tensors, and a tuple has numbers."""
        tag, fields = self._tag_and_fields(value)
        self.built.append(table(self.builder, (8, tag), table(self.builder, *fields)))
        if isinstance(value, Tensor) and not value.is_weight:
            self.tensors.append(len(self.built) - 1)
        return len(self.built) - 1

    def _tag_and_fields(self, value):
        match value:
            case Tensor(datatype, storage, sizes, layout, is_weight):
                start = (
                    (8, datatype),
                    _numbers(self.builder, sizes),
                    0 if is_weight else _NOT_CONSTANT,
                )
                return _TENSOR, (*start, _NOT_CONSTANT, (8, storage), (8, layout), (8, _UNSET))
            case NewKind(tag):
                return tag, ()
            case bool():
                return _BOOL, [(8, value)]
            case int():
                return _INT, [(64, value)]
            case tuple():
                return _INT_LIST, [_numbers(self.builder, value, 8)]
            case list():
                return _VALUE_LIST, [_numbers(self.builder, list(map(self.add, value)))]
        return _NONE, ()


def payload(*calls, version="0", identifier=b"VK00"):
    """A call is an operator's name and then its arguments. The first tensor is the input, and the
    last one the output.
    """
    builder = flatbuffers.Builder()
    builder.ForceDefaults(True)
    values, built = _Values(builder), []
    for name, *arguments in calls:
        indices = _numbers(builder, list(map(values.add, arguments)))
        built.append(table(builder, 0, text(builder, name), indices))
    fields = text(builder, version), vector(builder, built), vector(builder, values.built)
    ends = [_numbers(builder, each) for each in (values.tensors[:1], values.tensors[-1:])]
    builder.Finish(table(builder, *fields, *ends), identifier)
    return bytes(builder.Output())


def program(*payloads, **compile_specs):
    specs = [(key, number.to_bytes(4, "little")) for key, number in compile_specs.items()]
    return delegated_programs.program("VulkanBackend", payloads, specs)


def add(tensor):
    return "aten.add.Tensor", tensor, tensor, 1, tensor


def cat(count, tensor):
    return "aten.cat.default", [tensor] * count, 0, tensor
