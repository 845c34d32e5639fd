"""Follows constants through a method's instructions, to the operators that they are passed to.

The bytecode is a stack machine's, and each of its registers is set once. So one pass in order is
enough, if what a loop carries counts as unknown. So does all that an instruction with no rule here
leaves on the stack.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from opdeps.runtimes.lite.models.model import (
    Argument,
    Computed,
    OperatorCall,
)

# The opcodes in the order of their numbers (runtime/instruction.h), as far as we have rules.
OPCODES = (
    *("OP", "OPN", "LOAD", "MOVE", "STOREN", "STORE", "DROP", "DROPR", "LOADC", "JF", "JMP"),
    *("LOOP", "RET", "WAIT", "CALL", "GUARD", "TYPECHECK", "FAIL_GUARD", "PROFILE_OP"),
    *("TAIL_CALL", "INTERFACE_CALL", "GET_ATTR", "SET_ATTR", "LIST_UNPACK", "TUPLE_CONSTRUCT"),
    *("NAMED_TUPLE_CONSTRUCT", "LIST_CONSTRUCT", "DICT_CONSTRUCT", "CREATE_OBJECT", "ISINSTANCE"),
    *("TUPLE_SLICE", "TUPLE_INDEX", "RAISE_EXCEPTION", "DICT_INDEX", "UNCHECKED_CAST", "__IS__"),
    *("UN_INITIALIZED", "__ISNOT__", "FORMAT", "DEVICE", "DTYPE", "DIM", "__NOT__", "TO_LIST"),
    *("NUM_TO_TENSOR", "IS_CUDA"),
)
# How many values each of these takes, to leave one that is of no interest.
_TAKES = {
    **dict.fromkeys(("DIM", "__NOT__", "NUM_TO_TENSOR", "IS_CUDA", "TUPLE_SLICE", "ISINSTANCE"), 1),
    **dict.fromkeys(("TUPLE_INDEX", "DICT_INDEX", "__IS__", "__ISNOT__"), 2),
}
_TAKES_X = ("TUPLE_CONSTRUCT", "FORMAT")
_TAKES_N = ("NAMED_TUPLE_CONSTRUCT", "LIST_CONSTRUCT", "DICT_CONSTRUCT")
# These return a dtype, layout or device that a tensor has, or that two such promote to.
_PASS_ON = ("prim::dtype", "prim::layout", "prim::device", "prim::type", "aten::result_type")
# These return one of their arguments, or the device that it names.
_RETURN_ARGUMENT = (
    *("prim::unchecked_cast", "prim::unchecked_unwrap_optional", "aten::_unwrap_optional"),
    *("aten::device", "aten::promote_types"),
)
_FOLLOWED = (*_PASS_ON, *_RETURN_ARGUMENT)
_DEEPEST, _MOST_VALUES = 64, 16


class Stored(NamedTuple):
    """One of the model's stored objects, as its container identifies it."""

    identity: Any


_Value = frozenset[int | str | Computed | Stored | None]
_UNKNOWN: Argument = frozenset({Computed.UNKNOWN})
_PASSED_ON: Argument = frozenset({Computed.PASSED_ON})
Constant = int | str | Computed | Stored | None


class Method(NamedTuple):
    """A method's code. An instruction is an opcode and its operands X and N.

    Each operator has the number of arguments that the model gives it, or -1 in old bytecode.
    `selves` are the stored objects of the method's class.
    """

    instructions: Sequence[tuple[str, int, int]]
    operators: Sequence[tuple[str, int]]
    constant: Callable[[int], Constant]
    selves: Sequence[Stored]


def calls(
    methods: Sequence[Method], attribute: Callable[[Stored, int], Constant]
) -> Iterator[OperatorCall]:
    """The calls in all of a model's methods. `attribute` reads a slot of a stored object."""
    changed = {x for method in methods for code, x, _ in method.instructions if code == "SET_ATTR"}

    def read(owner: Constant, slot: int) -> Constant:
        if isinstance(owner, Stored) and slot not in changed:
            return attribute(owner, slot)
        return Computed.UNKNOWN

    for method in methods:
        yield from _Machine(method, read).run()


class _Machine:
    """Runs one method on sets of values. Below the known part of its stack, all is unknown."""

    def __init__(self, method: Method, read: Callable[[Constant, int], Constant]) -> None:
        self._method, self._read = method, read
        self._stack: list[_Value] = []
        self._registers: dict[int, _Value] = {}
        self._jumps: dict[int, list[_Value]] = {}  # The stack at each target that lies ahead.

    def run(self) -> Iterator[OperatorCall]:
        previous = ""
        for position, (code, x, n) in enumerate(self._method.instructions):
            if (arriving := self._jumps.pop(position, None)) is not None:
                self._stack = arriving if previous == "JMP" else _joined(self._stack, arriving)
                previous = "JMP"
            if code in ("OP", "OPN") and 0 <= x < len(self._method.operators):
                name, count = self._method.operators[x]
                yield self._call(name, n if code == "OPN" else count)
            elif code in ("JF", "JMP", "LOOP"):
                self._jump(code, position + x, is_forward=x > 0)
            elif code in ("STORE", "STOREN") and position == 0:  # The arguments, `self` first.
                self._registers[x] = _limited(frozenset(self._method.selves)) or _UNKNOWN
            elif code == "STOREN" and previous != "JMP":  # The results of one operator.
                self._stack.clear()
            else:
                self._move(code, x, n)
            del self._stack[:-_DEEPEST]
            previous = code

    def _pop(self, count: int) -> list[_Value]:
        count = max(0, min(count, _DEEPEST))
        taken = self._stack[max(0, len(self._stack) - count) :]
        del self._stack[len(self._stack) - len(taken) :]
        return [*(_UNKNOWN for _ in range(count - len(taken))), *taken]

    def _call(self, name: str, count: int) -> OperatorCall:
        base = name.partition(".")[0]
        count = 1 if count < 0 and name.startswith("prim::") and name in _FOLLOWED else count
        given = self._pop(len(self._stack) if count < 0 else count)
        if name in _RETURN_ARGUMENT and count > 0:
            self._stack.append(_limited(given[0].union(*given[1:])))
        else:
            self._stack.append(_PASSED_ON if base in _PASS_ON else _UNKNOWN)
        return OperatorCall(name, tuple(map(_argument, given)), count >= 0, not self._jumps)

    def _jump(self, code: str, target: int, *, is_forward: bool) -> None:
        self._pop({"JF": 1, "LOOP": _DEEPEST}.get(code, 0))
        if is_forward:
            self._jumps[target] = _joined(self._jumps.get(target, self._stack), self._stack)

    def _move(self, code: str, x: int, n: int) -> None:
        stack = self._stack
        if code in ("LOAD", "MOVE"):
            stack.append(self._registers.get(x, _UNKNOWN))
        elif code in ("STORE", "STOREN"):
            self._registers.update(enumerate(self._pop(n if code == "STOREN" else 1), x))
        elif code == "LOADC":
            stack.append(frozenset({self._method.constant(x)}))
        elif code == "GET_ATTR":
            stack.append(frozenset(self._read(owner, x) for owner in self._pop(1)[0]))
        elif code in ("DTYPE", "DEVICE"):
            self._pop(1)
            stack.append(_PASSED_ON)
        elif code == "UN_INITIALIZED":
            stack.append(frozenset())
        elif code == "DROP":
            self._pop(1)
        elif (count := combined_by(code, x, n)) is not None:
            self._pop(count)
            stack.append(_UNKNOWN)
        elif code not in ("DROPR", "UNCHECKED_CAST"):
            stack.clear()


def combined_by(code: str, x: int, n: int) -> int | None:
    """How many values an instruction takes, if all it does is to make one value out of them."""
    return x if code in _TAKES_X else n if code in _TAKES_N else _TAKES.get(code)


def _joined(first: list[_Value], second: list[_Value]) -> list[_Value]:
    """The stack where two branches meet. Only their tops are sure to correspond."""
    return [_limited(a | b) for a, b in zip(reversed(first), reversed(second), strict=False)][::-1]


def _limited(value: _Value) -> _Value:
    return value if len(value) <= _MOST_VALUES else _UNKNOWN


def _argument(value: _Value) -> Argument:
    return frozenset(Computed.UNKNOWN if isinstance(each, Stored) else each for each in value)
