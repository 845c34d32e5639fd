"""What one unit says about its dtype switches, as plain data that can be cached and linked."""

import msgspec

from opdeps.runtimes.executorch.kernels.switches.terms import UNKNOWN, Term


class Place(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """A line in a source file. Line 0 stands for the whole file."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Switch(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One dtype switch. `tag`, `dtype` and `guard` are terms, and it runs only if the guard holds.

    `cases` are the numbers of the dtypes that it has code for. After linking, `via` has the calls
    that lead to it.
    """

    place: Place
    tag: int
    dtype: int
    guard: int
    cases: tuple[int, ...]
    via: tuple[Place, ...] = ()


class Call(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A call of the unit's function number `callee`. It runs only if the term `guard` holds."""

    place: Place
    callee: int
    arguments: tuple[int, ...]
    guard: int


class Function(msgspec.Struct, array_like=True):
    """A function, or the initialiser of a global variable.

    `key` is how other units name it, and is empty if they cannot. `parameters` are the names, and
    `on_exit` has a term for each, which is UNKNOWN if the argument escapes. `written` has, by
    position, the last value of each parameter that the function assigns to.
    `succeeds` may hold whenever the function returns without having failed or aborted.
    """

    name: str
    place: Place
    key: str = ""
    parameters: list[str] = []
    is_defined: bool = False
    is_weak: bool = False  # Another unit's definition may take the place of this one.
    is_in_source: bool = False  # It is in the unit's own file, and not in a header.
    runs_at_load: bool = False
    takes_context: bool = False  # Its first parameter is a KernelRuntimeContext.
    may_be_missed: bool = False  # It is only declared, by the project, and takes tensors or dtypes.
    pointers: list[int] = []  # The positions of its parameters that are pointers.
    on_exit: list[int] = []
    written: dict[int, int] = {}
    result: int = UNKNOWN
    succeeds: int = UNKNOWN
    result_on_success: int = UNKNOWN
    switches: list[Switch] = []
    calls: list[Call] = []


class Registration(msgspec.Struct, frozen=True):
    """An EXECUTORCH_LIBRARY, or a Kernel in a table. `name` is empty if it is not a constant.

    A boxed function takes its arguments as one list.
    """

    place: Place
    name: str
    functions: tuple[int, ...]
    is_boxed: bool


class SwitchFacts(msgspec.Struct):
    """One unit's functions. `uncompiled` has the switches in its text that the parser never met."""

    terms: list[Term] = []
    functions: list[Function] = []
    registrations: list[Registration] = []
    uncompiled: list[Place] = []
    casts_const_away: bool = False  # See Note [Const may be cast away].
