"""Looks inside libclang's expressions."""

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.kinds import K


def operands_of(cursor: Cursor) -> list[Cursor]:
    return [each for each in clang.children(cursor) if each.kind in K.EXPRESSIONS]


def unwrapped(cursor: Cursor) -> Cursor:
    """An expression without its parentheses and implicit conversions."""
    while cursor.kind in (K.UNEXPOSED, K.PAREN) and len(inner := clang.children(cursor)) == 1:
        cursor = inner[0]
    return cursor


def takes_address(cursor: Cursor) -> bool:
    return cursor.kind == K.UNARY and clang.unary_operator(cursor) == clang.ADDRESS_OF
