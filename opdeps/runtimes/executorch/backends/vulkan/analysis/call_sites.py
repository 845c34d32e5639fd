"""Takes a call apart, and recognises the arguments that name a function or a text."""

from typing import NamedTuple

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.kinds import K
from opdeps.runtimes.executorch.backends.vulkan.analysis import types
from opdeps.runtimes.executorch.backends.vulkan.analysis.cursors import (
    operands_of,
    takes_address,
    unwrapped,
)
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import line_of


class Site(NamedTuple):
    """One call. `receiver` is a method's object, unless that is an implicit `this`."""

    cursor: Cursor
    callee: Cursor
    receiver: Cursor | None
    arguments: list[Cursor]

    @property
    def name(self) -> str:
        return clang.spelling(self.callee)

    @property
    def line(self) -> int:
        return line_of(self.cursor)

    @property
    def written(self) -> list[Cursor]:
        """Its arguments, without the default ones."""
        return [each for each in self.arguments if not is_default(each)]


def is_default(argument: Cursor) -> bool:
    return argument.kind == K.UNEXPOSED and not clang.children(argument)


def site_at(cursor: Cursor) -> Site | None:
    """None for a call through a pointer, for one that is not resolved, and for anything else."""
    if (cursor := unwrapped(cursor)).kind != K.CALL:
        return None
    callee, parts, given = clang.referenced(cursor), operands_of(cursor), clang.parameters(cursor)
    if callee.kind == K.CONSTRUCTOR:
        return Site(cursor, callee, None, given)
    if callee.kind not in K.FUNCTIONS or not parts:
        return None
    if parts[0].kind == K.MEMBER_REF and clang.referenced(parts[0]).kind in K.METHODS:
        return Site(cursor, callee, next(iter(operands_of(parts[0])), None), given)
    is_operator = clang.spelling(callee).startswith("operator")
    if is_operator and callee.kind in K.METHODS and given:
        return Site(cursor, callee, given[0], given[1:])
    is_direct = is_operator or unwrapped(parts[0]).kind in (K.DECL_REF, K.MEMBER_REF)
    return Site(cursor, callee, None, given) if is_direct else None


def function_at(cursor: Cursor) -> Cursor | None:
    """The function that an expression names, or takes the address of, or wraps for calling."""
    cursor, site = unwrapped(cursor), site_at(cursor)
    if site and types.standard_name(clang.type_of(cursor)) == "function":
        is_wrapper = site.callee.kind == K.CONSTRUCTOR and len(site.arguments) == 1
        return function_at(site.arguments[0]) if is_wrapper else None
    if site and site.name == "bind" and types.is_in_std(site.callee):
        placeholders = [clang.spelling(unwrapped(each)) for each in site.arguments[1:]]
        return function_at(site.arguments[0]) if placeholders == ["_1", "_2"] else None
    if takes_address(cursor):
        return function_at(operands_of(cursor)[0])
    is_function = cursor.kind == K.DECL_REF and clang.referenced(cursor).kind == K.FUNCTION
    return clang.referenced(cursor) if is_function else None


def literal_at(cursor: Cursor) -> str | None:
    """The text of a string literal, or of a `std::string` that is made from one."""
    site = site_at(cursor)
    if site and site.callee.kind == K.CONSTRUCTOR and len(site.written) == 1:
        return literal_at(site.written[0])
    return syntax.string_value(inner) if (inner := unwrapped(cursor)).kind == K.STRING else None
