"""Reads a pickle as plain data. Nothing in it is imported or called."""

import pickletools
from dataclasses import dataclass, field
from typing import Any

from opdeps.support.errors import Malformed

# MobileNetV2's bytecode has about 85,000.
_MAX_OPCODES = 5_000_000
_LITERALS = frozenset(
    {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "BINUNICODE", "BINUNICODE8", "NONE"}
)
_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_WITHOUT_CONTENT = frozenset({"EMPTY_LIST", "EMPTY_DICT", "NEWTRUE", "NEWFALSE"})


@dataclass(eq=False, slots=True)
class Built:
    """Stands for whatever a pickle would import or build, and for its lists, dicts and booleans.

    `name` is the class or function, as `module.name`, and `arguments` what it is called with.
    `values` are those of a dict in their order, or of the dict that is an object's state.
    """

    name: str = ""
    arguments: Any = ()
    values: list[Any] = field(default_factory=list)


def load(data: bytes) -> Any:
    """The tuples, strings, numbers and Builts in a pickle that has the opcodes of PyTorch's."""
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
            elif name == "GLOBAL" or name in _WITHOUT_CONTENT:
                stack.append(Built(str(argument or "").replace(" ", ".")))
            elif name in ("REDUCE", "NEWOBJ", "BINPERSID"):
                given, function = stack.pop(), None if name == "BINPERSID" else stack.pop()
                stack.append(Built(function.name if isinstance(function, Built) else "", given))
            elif name == "BUILD":
                state, instance = stack.pop(), stack[-1]
                if isinstance(state, Built) and isinstance(instance, Built):
                    instance.values = state.values
            elif name in ("APPEND", "SETITEM"):
                _add(
                    stack, [stack.pop(), stack.pop()][::-1] if name == "SETITEM" else [stack.pop()]
                )
            elif name == "MARK":
                outer.append(stack)
                stack = []
            elif name in ("TUPLE", "LIST", "DICT"):
                items, stack = stack, outer.pop()
                stack.append(tuple(items) if name == "TUPLE" else Built())
            elif name in ("APPENDS", "SETITEMS"):
                items, stack = stack, outer.pop()
                _add(stack, items if name == "SETITEMS" else [])
            elif name not in ("PROTO", "STOP"):
                raise Malformed(f"its bytecode has the pickle opcode {name}, which PyTorch rejects")
        if outer or len(stack) != 1:
            raise Malformed("its bytecode is not an intact pickle (it stops before it is complete)")
        return stack.pop()
    except (ValueError, LookupError, OverflowError) as error:
        raise Malformed(f"its bytecode is not an intact pickle ({error!s:.200})") from error


def _add(stack: list[Any], keys_and_values: list[Any]) -> None:
    if isinstance(stack[-1], Built):
        stack[-1].values += keys_and_values[1::2]
