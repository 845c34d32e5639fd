"""Finds the casts that take `const` away from something that can hold a dtype.

Note [Const may be cast away]
A variable that is passed by const reference is taken to keep its value. Such a cast breaks that
promise, for any variable of the functions that are running. So the value of each variable is
wrapped in a term. Linking makes that UNKNOWN in the unit with the cast, in those that call into it,
and in all that these call.
"""

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.executorch.kernels.switches.extract import api_names
from opdeps.runtimes.executorch.kernels.switches.extract.structs import Structs


def casts_const_away(node: Node, structs: Structs) -> bool:
    """Whether this is a cast through which a dtype, or what decides one, could be overwritten."""
    if node.kind not in K.CASTS or not node.children:
        return False
    operand = node.children[-1]
    before, after = clang.type_of(operand.cursor), clang.type_of(node.cursor)
    if after.kind == T.VOID:
        return False
    loses_const = _loses_const(before, after)
    if before.kind == T.POINTER:
        if after.kind == T.BOOL:
            return False
        original = clang.type_of(syntax.strip(operand).cursor)
        before, target = map(clang.without_pointers, (original, after))
        loses_const |= _loses_const(before, target)
        while original.kind == T.POINTER:  # It may also let a pointer on the way be overwritten.
            original = clang.pointee(original)
            after = clang.pointee(after) if after.kind == T.POINTER else after
            loses_const |= _loses_const(original, after)
        after = target
    return loses_const and any(_can_hold_dtype(each, structs) for each in (before, after))


def could_be_overwritten(variable: clang.Cursor) -> bool:
    """Whether such a cast could change this variable. It may not write to a const object."""
    type_ = clang.type_of(variable)
    is_followed = clang.without_pointers(type_).kind in (T.ENUM, T.BOOL, T.RECORD)
    return is_followed and (type_.kind in T.INDIRECT or not clang.is_const(type_))


def _loses_const(before: clang.Type, after: clang.Type) -> bool:
    return bool(clang.is_const(before) and not clang.is_const(after))


def _can_hold_dtype(type_: clang.Type, structs: Structs) -> bool:
    return (
        type_.kind in (T.ENUM, T.BOOL)
        or any(map(structs.is_followed, structs.fields(type_)))
        or bool(api_names.FOLLOWED_CLASSES.search(clang.type_spelling(type_)))
    )
