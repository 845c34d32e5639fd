"""Builds flatbuffers, and programs whose methods are each one delegate."""

import flatbuffers


class Offset(int):
    """A field that refers to something that has been built."""


def table(builder, *fields):
    """Each field is an `Offset`, a number of four bytes, or a pair of a width and a number."""
    builder.StartObject(len(fields))
    for slot, field in enumerate(fields):
        if isinstance(field, Offset):
            builder.PrependUOffsetTRelativeSlot(slot, field, 0)
        else:
            bits, value = field if isinstance(field, tuple) else (32, field)
            getattr(builder, f"PrependUint{bits}Slot")(slot, value, 0)
    return Offset(builder.EndObject())


def vector(builder, items):
    builder.StartVector(4, len(items), 4)
    for item in reversed(items):
        builder.PrependUOffsetTRelative(item)
    return Offset(builder.EndVector())


def text(builder, string):
    return Offset(builder.CreateString(string))


def program(backend, payloads, compile_specs=()):
    """It has a method for each payload, and those are inline."""
    builder, plans, blocks = flatbuffers.Builder(), [], []
    for number, each in enumerate(payloads):
        blocks.append(table(builder, Offset(builder.CreateByteVector(each))))
        specs = [
            table(builder, text(builder, key), Offset(builder.CreateByteVector(value)))
            for key, value in compile_specs
        ]
        fields = text(builder, backend), table(builder, 0, number), vector(builder, specs)
        delegates = vector(builder, [table(builder, *fields)])
        plans.append(table(builder, text(builder, f"method{number}"), 0, 0, 0, 0, 0, 0, delegates))
    builder.Finish(table(builder, 0, vector(builder, plans), 0, vector(builder, blocks)), b"ET12")
    return bytes(builder.Output())
