"""The Objective-C in a .mm file.

Its runtime can call any method by name, from code that we never see, so each is an export. So is
each instance variable and property of a C++ class, which that runtime constructs and copies.

A message is a virtual call of its selector, which every method of that name overrides. A block is
read as part of the function that writes it.
"""

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.carriers import mentions_torch
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.lite.extract.facts import Flag


def is_entry_point(member: Cursor) -> bool:
    if member.kind in K.OBJC_METHODS:
        return bool(clang.is_definition(member))
    return member.kind in K.OBJC_DATA and clang.type_of(member).kind in (T.RECORD, *T.ARRAYS)


def member_flags(member: Decl) -> int:
    runs_at_load = member.kind == K.OBJC_CLASS_METHOD and member.spelling == "load"
    return Flag.EXPORTED | (Flag.LOAD_TIME if runs_at_load else 0)


def selector_flags(selector: Decl) -> int:
    """The flags of a selector's symbol.

    A method that has none of PyTorch's types is FOREIGN: it may well be implemented in plain
    Objective-C or Swift.
    """
    method = selector.cursor
    needs_torch = any(
        map(mentions_torch, [*clang.parameter_types(method), clang.result_type(method)])
    )
    return Flag.VIRTUAL | (0 if needs_torch else Flag.FOREIGN)
