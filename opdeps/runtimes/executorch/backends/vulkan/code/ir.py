"""A small language for the C++ that builds a shader's name: numbers, strings, lists and objects.

Only local variables ever change in it. See Note [Objects never change] in `values`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any

import msgspec

THIS = 0  # The local variable that has a method's object. The parameters follow it.


class Builtin(StrEnum):
    """What the interpreter knows without being given its code."""

    JOIN, DIGITS, SAME_TEXT = "join", "digits", "same text"
    LIST, APPEND, LENGTH, ITEM, LAST = "list", "append", "length", "item", "last"
    FIRST_ARGUMENT = "first argument"
    # A graph's values. The kind of one, such as Tensor, is given as a last argument.
    NEXT_VALUE, ADD_VALUE, VALUE_AT = "next value", "add value", "value at"
    IS_KIND, CONTENT = "is kind", "content"


class _Node(msgspec.Struct, array_like=True, tag=True, gc=False):
    """Any expression or statement."""


class Constant(_Node):
    value: int | str


class Unknown(_Node):
    """An expression whose own value is not known. Its parts are evaluated in order."""

    parts: list[Expression] = []


class Local(_Node):
    number: int


class Assign(_Node):
    """It has no effect on a variable that has escaped, unless it `declares` that anew."""

    number: int
    value: Expression
    declares: bool = False


class Escape(_Node):
    """From here on, code that is not followed may change a local variable at any time."""

    number: int


class Field(_Node):
    """`name` is as in `vTensor::dtype_`."""

    base: Expression
    name: str


class UnlessWritten(_Node):
    """A value that is not known if any code writes to this name, as it might to a field."""

    name: str
    value: Expression


class Object(_Node):
    """The `base`, or else a new object, with some more fields."""

    fields: dict[str, Expression]
    base: Expression | None = None


class Operation(_Node):
    """A binary operator of C++'s, or `min` or `max`, on integers."""

    operator: str
    left: Expression
    right: Expression


class Converted(_Node):
    """An integer, in a type that can hold only this range on every platform."""

    value: Expression
    low: int
    high: int


class Choice(_Node):
    """`condition ? yes : no`, which also stands for `!`, `&&` and `||`."""

    condition: Expression
    yes: Expression
    no: Expression


class Apply(_Node):
    builtin: Builtin
    arguments: list[Expression]


class Call(_Node):
    """A call of a function, by its key. The first argument is the object, and any may be absent.

    `outputs` pairs the position of each argument that it may change with that local variable.
    """

    function: str
    line: int
    arguments: list[Expression] = []
    outputs: list[tuple[int, int]] = []


class ByName(_Node):
    """Code that was not resolved, which may call anything of this name with any arguments."""

    name: str
    line: int


class Picker(_Node):
    """A function that a node is given to pick its shader with, at first and on each resize."""

    function: str
    line: int


class Invoke(_Node):
    """A call of a `Picker`, or of an operator that was looked up."""

    callee: Expression
    line: int
    arguments: list[Expression] = []


class Lookup(_Node):
    """The search for a shader or an operator in its registry. It throws if that `is_required`."""

    kind: str
    name: Expression
    line: int
    is_required: bool


class NameInProgram(_Node):
    """The name of any one of a program's calls, as the loader reads it."""


class Device(_Node):
    """A question about the GPU, by the name of the function that asks it."""

    question: str
    is_yes_or_no: bool


class Undefined(_Node):
    """A call of code that is given the graph, and that was not analysed."""

    function: str


class Lambda(_Node):
    """Statements that may run later. They change no variable of ours that has not escaped."""

    body: list[Statement]


class Throw(_Node):
    line: int


Expression = (
    Constant
    | Unknown
    | Local
    | Assign
    | Escape
    | Field
    | UnlessWritten
    | Object
    | Operation
    | Converted
    | Choice
    | Apply
    | Call
    | ByName
    | Picker
    | Invoke
    | Lookup
    | NameInProgram
    | Device
    | Undefined
    | Lambda
    | Throw
)


class If(_Node):
    condition: Expression
    yes: list[Statement]
    no: list[Statement] = []


class Switch(_Node):
    """Each section has its label, or None for `default`, and falls through to the next."""

    value: Expression
    sections: list[tuple[Expression | None, list[Statement]]]


class Loop(_Node):
    condition: Expression
    body: list[Statement]
    step: list[Statement] = []
    tests_first: bool = True


class ForEach(_Node):
    number: int
    items: Expression
    body: list[Statement]


class Break(_Node):
    pass


class Continue(_Node):
    pass


class Return(_Node):
    value: Expression


Statement = Expression | If | Switch | Loop | ForEach | Break | Continue | Return


class Function(msgspec.Struct, array_like=True):
    """A function, a constructor, or the initialiser of a global variable.

    `references` are the parameters that it can write through. Other names may lead to the same
    place, so each is only followed in a call that has it among its `outputs`.
    """

    file: str
    variables: int
    parameters: int
    body: list[Statement]
    references: list[int] = []


def name_in(key: str) -> str:
    """A function's key is its name, as in `ComputeGraph::dtype_of`, then `#` and a digest."""
    return key.partition("#")[0]


def maybe(expression: Expression) -> Expression:
    """An expression that may or may not be evaluated."""
    return Choice(Unknown(), expression, Unknown())


def walk(code: object) -> Iterator[object]:
    """Every expression and statement in some, at any depth."""
    pending = [code]
    while pending:
        if isinstance(each := pending.pop(), _Node):
            yield each
            pending += msgspec.structs.astuple(each)
        elif isinstance(each, list | tuple):
            pending += each
        elif isinstance(each, dict):
            pending += each.values()


def replaced(code: Any, change: Callable[[object], object]) -> Any:
    """A copy, with what `change` returns in place of each expression and statement."""
    if isinstance(code, _Node):
        parts = (replaced(each, change) for each in msgspec.structs.astuple(code))
        return change(type(code)(*parts))
    if isinstance(code, dict):
        return {name: replaced(value, change) for name, value in code.items()}
    if isinstance(code, list | tuple):
        return type(code)(replaced(each, change) for each in code)
    return code


def rewritten(function: Function, change: Callable[[object], object]) -> Function:
    """A copy of a function, with its body `replaced`."""
    return msgspec.structs.replace(function, body=replaced(function.body, change))
