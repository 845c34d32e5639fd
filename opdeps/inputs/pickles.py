"""Reads a pickle as plain data. Nothing in it is imported or called."""

import pickletools
from typing import Any

from opdeps.inputs.records import Malformed

# MobileNetV2's bytecode has about 85,000.
_MAX_OPCODES = 5_000_000
_OBJECT = object()  # Stands for whatever a pickle would build, and for its lists and dicts.
_LITERALS = frozenset(
    {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "BINUNICODE", "BINUNICODE8", "NONE"}
)
_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
# How many values each opcode takes, to leave one that is of no interest.
_OPAQUE = {
    **dict.fromkeys(("GLOBAL", "EMPTY_LIST", "EMPTY_DICT", "NEWTRUE", "NEWFALSE"), 0),
    "BINPERSID": 1,
    **dict.fromkeys(("REDUCE", "NEWOBJ", "BUILD", "APPEND"), 2),
    "SETITEM": 3,
}


def load(data: bytes) -> Any:
    """The tuples, strings and numbers in a pickle that uses the opcodes of PyTorch's pickler."""
    stack: list[Any] = []
    outer: list[list[Any]] = []
    memo: dict[Any, Any] = {}
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            name = opcode.name
            if count > _MAX_OPCODES:
                raise Malformed(f"its bytecode has over {_MAX_OPCODES:,} pickle opcodes")
            if name in ("BINPUT", "LONG_BINPUT"):
                memo[argument] = stack[-1]
            elif name in ("BINGET", "LONG_BINGET"):
                stack.append(memo[argument])
            elif name in _LITERALS:
                stack.append(argument)
            elif name in _TUPLES:
                stack.append(tuple(reversed([stack.pop() for _ in range(_TUPLES[name])])))
            elif name in _OPAQUE:
                for _ in range(_OPAQUE[name]):
                    stack.pop()
                stack.append(_OBJECT)
            elif name == "MARK":
                outer.append(stack)
                stack = []
            elif name in ("TUPLE", "LIST", "DICT"):
                items, stack = stack, outer.pop()
                stack.append(tuple(items) if name == "TUPLE" else _OBJECT)
            elif name in ("APPENDS", "SETITEMS"):
                stack = outer.pop()
            elif name not in ("PROTO", "STOP"):
                raise Malformed(f"its bytecode has the pickle opcode {name}, which PyTorch rejects")
        if outer or len(stack) != 1:
            raise Malformed("its bytecode is not an intact pickle (it stops before it is complete)")
        return stack.pop()
    except (ValueError, LookupError, OverflowError) as error:
        raise Malformed(f"its bytecode is not an intact pickle ({error!s:.200})") from error
