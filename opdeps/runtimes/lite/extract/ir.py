"""A small language for how names and callables move through one C++ function.

Only values that can carry an operator name, a dispatch key, a kernel or a library appear in it,
so most functions have no body here at all. Pointers, references and casts are transparent.
Statements are not ordered by control flow: a variable holds everything ever stored in it.

`m.def(prefix + "_out", &kernel)` inside `void add(torch::Library& m, std::string prefix)` is:

    ApiCall(DEF, receiver=Var(m), texts=[Concat([Var(prefix), Text("_out")])], code=[Code(kernel)])
"""

from __future__ import annotations

import msgspec

from opdeps.cxx.torch_api import Role

THIS = 0
RESULT = 1
FIRST_VARIABLE = 2

# Note [What is not understood escapes]
# A value that goes where no rule follows it is *exposed*, in one or both of these ways. Its
# callables may then be called by anyone, so they are kept. Its names may be overwritten, so they
# become unknown. A missing rule thus costs bytes or a report, and never a call.
CALLABLES, WRITES = 1, 2
RECEIVER = -1  # The position of a call's object, among its arguments.


class _Node(msgspec.Struct, array_like=True, tag=True, gc=False):
    """A term or a statement. It is stored as an array that starts with its class's name."""

    pass


class Unknown(_Node):
    """A value computed at run time."""


class Null(_Node):
    """A null pointer, such as the one that ends a table."""


class Text(_Node):
    """A constant string."""

    value: str


class Key(_Node):
    """A dispatch key or device type, by its enumerator."""

    name: str


class Code(_Node):
    """The address of a function."""

    symbol: int


class Closure(_Node):
    """A lambda expression. It sees the variables around it, and `holds` those it may call."""

    symbol: int
    holds: list[Term] = []


class CodeOr(_Node):
    """The callable in `value`; failing that, the call operators that its type has."""

    value: Term
    symbols: list[int]


class Var(_Node):
    """A local, parameter or temporary. Numbers are unique within a translation unit."""

    number: int


class Global(_Node):
    """A global or static variable, by its symbol's key."""

    symbol: int


class Field(_Node):
    """A field of an object. The fields of a pair or a tuple are named by position.

    If it `is_indirect`, something outside the object can be written through it.
    """

    base: Term
    name: str
    is_indirect: bool = False


class Item(_Node):
    """Elements of a container: one constant index, the current iteration of a loop, or any."""

    base: Term
    index: int | None = None
    loop: int | None = None


class Record(_Node):
    """A new object with values for its fields. `site` numbers the expression that makes it."""

    site: int
    fields: list[tuple[str, Term]]


class Items(_Node):
    """A new array with its elements. `site` numbers the expression that makes it."""

    site: int
    items: list[Term]


class Concat(_Node):
    """Strings joined end to end."""

    parts: list[Term]


class Either(_Node):
    """Any of several values. With no options, a value that nothing has set."""

    options: list[Term]


Term = (
    Unknown
    | Null
    | Text
    | Key
    | Code
    | Closure
    | CodeOr
    | Var
    | Global
    | Field
    | Item
    | Record
    | Items
    | Concat
    | Either
)


class Let(_Node):
    """The declaration of a local variable, with its initial value."""

    variable: int
    value: Term


class Store(_Node):
    """An assignment. `through` is set when the target is a pointer or reference.

    `exposes` says how the value is exposed if the target turns out to be unknown.
    """

    target: Term
    value: Term
    through: bool = False
    exposes: int = 0


class Append(_Node):
    """The addition of an element to a container. `site` numbers the call that adds it.

    `exposes` is as for Store.
    """

    site: int
    container: Term
    value: Term
    exposes: int = 0


class Reorder(_Node):
    """A container's elements may move to other indices."""

    container: Term


class Expose(_Node):
    """A value goes where no rule follows it. See Note [What is not understood escapes]."""

    value: Term
    exposes: int
    place: int


class Call(_Node):
    """A call to a symbol, or through the pointer that a term holds.

    `result` is the variable that receives the value, and for a constructor the new object.
    `mutable` has the positions of the arguments that the callee may write to, or write through.
    """

    result: int
    callee: int | Term
    receiver: Term | None
    args: list[Term]
    place: int
    mutable: list[int] = []
    virtual: bool = False
    wanted: bool = False


class ApiCall(_Node):
    """A call to one of PyTorch's registration or look-up functions, arguments sorted by type."""

    result: int
    role: Role
    receiver: Term | None
    texts: list[Term]
    keys: list[Term]
    code: list[Term]
    objects: list[Term]
    place: int
    selective: bool = False  # The name is in a TORCH_SELECTIVE_* macro.


class Escape(_Node):
    """A lambda is handed to code that may call it with any arguments."""

    closure: Term
    place: int


class Loop(_Node):
    """A loop that runs `body` once per element of the containers, so each table row stays whole."""

    site: int
    over: list[Term]
    body: list[Statement]


Statement = Let | Store | Append | Reorder | Expose | Call | ApiCall | Escape | Loop


class Body(msgspec.Struct, array_like=True, gc=False):
    """The IR of one function. `effects` is false if it only computes its result.

    If it `has_writable_result`, its caller can write through its result.
    """

    parameters: list[int]
    statements: list[Statement]
    effects: bool
    has_writable_result: bool = False


def nothing() -> Either:
    return Either([])


def either(options: list[Term]) -> Term:
    return options[0] if len(options) == 1 else Either(options)
