"""A small language for C functions: their branches, their calls, and their simple values."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec


class _Node(msgspec.Struct, array_like=True, tag=True, gc=False):
    """Any expression or statement."""


class Number(_Node):
    value: int


class Local(_Node):
    """A parameter or a local variable, by its number within the function."""

    number: int


class OutputId(_Node):
    """The address of a local variable, as the argument for a parameter named `id_out`."""

    number: int


class Mention(_Node):
    """A function, a global variable or a class, anywhere but as the callee of a call."""

    name: str
    line: int


class Call(_Node):
    """A call of a named function. The object of a method is its first argument."""

    name: str
    line: int
    arguments: list[Expression]


class Field(_Node):
    """A member of a `record`. If it holds an enumerator, `enum` names its type."""

    base: Expression
    record: str
    name: str
    enum: str = ""


class Element(_Node):
    """`base[index]`, `*base` or `base + index`. Its type is the named record or enum, if any."""

    base: Expression
    index: Expression
    record: str = ""
    enum: str = ""


class Initialiser(_Node):
    """A list in braces, for a `record` or an array. Each item comes with the name of its enum."""

    record: str
    items: list[tuple[str, Expression]]


class Binary(_Node):
    """`operator` is one of == != < <= > >= & | ^ << -."""

    operator: str
    left: Expression
    right: Expression


class Choice(_Node):
    """`condition ? yes : no`, which also stands for `!`, `&&` and `||`."""

    condition: Expression
    yes: Expression
    no: Expression


class Assign(_Node):
    target: Expression
    value: Expression


class UnseenWrite(_Node):
    """Code that was not parsed writes to a field of this name, in one of the `records`."""

    field: str
    records: list[str] = []


class Other(_Node):
    """Any other expression. Its parts are evaluated, and its own value is not known."""

    parts: list[Expression] = []


Expression = (
    Number
    | Local
    | OutputId
    | Mention
    | Call
    | Field
    | Element
    | Initialiser
    | Binary
    | Choice
    | Assign
    | UnseenWrite
    | Other
)


class If(_Node):
    condition: Expression
    yes: list[Statement]
    no: list[Statement] = []


class Switch(_Node):
    """Its `Case` labels are among the statements of its own body."""

    value: Expression
    body: list[Statement]


class Case(_Node):
    value: int | None  # None for `default`.


class Loop(_Node):
    """Any loop. `changes` are the locals that it assigns to, and `step` runs after its body.

    In `for (...; i < x->field; i++)`, where nothing else changes `i`, `counter` is that variable
    and `limit` the name of the field.
    """

    changes: list[int]
    body: list[Statement]
    step: list[Statement]
    counter: int | None = None
    limit: str = ""


class Label(_Node):
    name: str


class Jump(_Node):
    """`break`, `continue`, or a `goto` to a later label."""

    label: str


class Return(_Node):
    value: Expression


Statement = Expression | If | Switch | Case | Loop | Label | Jump | Return
BREAK, CONTINUE, UNREACHABLE = "break", "continue", "unreachable code"


def walk(code: object) -> Iterator[object]:
    """Every expression and statement in some, at any depth."""
    pending = [code]
    while pending:
        if isinstance(each := pending.pop(), _Node):
            yield each
            pending += msgspec.structs.astuple(each)
        elif isinstance(each, list | tuple):
            pending += each


class Parameter(msgspec.Struct, array_like=True):
    """`type` is as C spells it. `record` names the struct that it points to, if any."""

    name: str
    type: str
    record: str
    is_enum: bool


class Definition(msgspec.Struct, array_like=True):
    """A function, or a global variable or class with all the code in it.

    `result` is a function's type as C spells it, and empty for anything else. The `untracked`
    locals may be changed in ways that the body does not show. If it `is_opaque`, the order of the
    statements is not known either, so all of them may run, with any values.
    """

    name: str
    file: str
    line: int
    is_external: bool
    body: list[Statement]
    parameters: list[Parameter] = []
    result: str = ""
    untracked: frozenset[int] = frozenset()
    is_opaque: bool = True
    is_included: bool = False  # It is in a header, so other files have it too.
    runs_at_load: bool = False

    def names_used(self) -> set[str]:
        return {each.name for each in walk(self.body) if isinstance(each, Call | Mention)}


class UnitCode(msgspec.Struct):
    """What one source file defines, with the inline functions and the enums that it uses."""

    definitions: list[Definition] = []
    enums: dict[str, dict[str, int]] = {}
