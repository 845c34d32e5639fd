"""The parts of clang's syntax tree that libclang 18 does not show, read from its memory.

Without them, calls would be lost in silence: `Holder h{x}` would lose the conversion of x, and
`[n = count(x)] {}` the call of count. Everything here only reads. The offsets, in 64-bit words, are
those of clang 18's classes; `opdeps.extract.parse.self_check` confirms each of them on a small file
before any result is trusted.
"""

import ctypes

from opdeps.extract import clang
from opdeps.extract.clang import Cursor, K

_WORD = 8
_INIT_LIST_CLASS, _INIT_LIST_BEGIN = 0x35, 2
_RANGE_FOR_INIT, _RANGE_FOR_CONDITION = 2, 6
_SWITCH_FIRST_PART = 3
_LAMBDA_FIRST_CAPTURE = 4
_BINDING_VALUE = 8
_NEXT_DECL, _FIRST_MEMBER, _DEFINITION_DATA = 1, 10, 16
_BASE_COUNTS, _BASE_SPECIFIER_WORDS = 2, 3
_CONTEXT_BITS, _IS_STILL_PRECOMPILED = 9, 1 << 7
_IF_HAS_ELSE, _IS_POLYMORPHIC = 1 << 11, 1 << 10


def _words(address: int, first: int, count: int) -> list[int]:
    return list((ctypes.c_size_t * count).from_address(address + first * _WORD))


def _statements(near: Cursor, pointers: list[int]) -> list[Cursor]:
    """Cursors for raw statements, from having libclang visit a made-up braced list of them."""
    items = (ctypes.c_size_t * len(pointers))(*pointers)
    begin = ctypes.addressof(items)
    end = begin + len(pointers) * _WORD
    made_up = (ctypes.c_size_t * 8)(_INIT_LIST_CLASS, 0, begin, end, end)
    return clang.children(Cursor(K.INIT_LIST, 0, near.decl, ctypes.addressof(made_up), near.unit))


def init_list_elements(init_list: Cursor) -> list[Cursor]:
    """The elements with their constructors, conversions and elided braces filled in."""
    begin, end = _words(init_list.stmt, _INIT_LIST_BEGIN, 2)
    return _statements(init_list, _words(begin, 0, (end - begin) // _WORD) if begin else [])


def range_for_parts(loop: Cursor) -> list[Cursor]:
    """The comparison, the increment and any init-statement."""
    pointers = _words(loop.stmt, _RANGE_FOR_CONDITION, 2) + _words(loop.stmt, _RANGE_FOR_INIT, 1)
    return _statements(loop, pointers)


def switch_header(switch: Cursor, body: Cursor) -> list[Cursor]:
    """The init-statement and the variable, which come before the condition and the body."""
    for count in (0, 1, 2):
        words = _words(switch.stmt, _SWITCH_FIRST_PART, count + 2)
        if words[-1] == body.stmt:
            return _statements(switch, words[:count])
    return []


def has_else(statement: Cursor) -> bool:
    """Without this, `if (a(); b()) c();` looks just like `if (a()) b(); else c();`."""
    return bool(_words(statement.stmt, 0, 1)[0] & _IF_HAS_ELSE)


def captures(closure: Cursor) -> list[Cursor]:
    """The expression that initialises each capture of a lambda."""
    count = len(clang.fields(clang.type_of(closure)))
    return _statements(closure, _words(closure.stmt, _LAMBDA_FIRST_CAPTURE, count))


def binding_value(binding: Cursor) -> list[Cursor]:
    """What one name of a structured binding stands for."""
    return _statements(binding, _words(binding.decl, _BINDING_VALUE, 1))


def bases(definition: Cursor) -> tuple[list[Cursor], list[Cursor]] | None:
    """A class's direct bases and all its virtual ones, even if it is a template instance.

    None if they cannot be read.
    """
    (data,) = _words(definition.decl, _DEFINITION_DATA, 1)
    if not data:
        return None
    if any(word & 1 for word in _words(data, _BASE_COUNTS + 1, 2)):
        clang.size_of(clang.type_of(definition))  # This loads them from the precompiled header.
    counts, direct, virtual = _words(data, _BASE_COUNTS, 3)
    if (direct | virtual) & 1:
        return None

    def specifiers(first: int, count: int) -> list[Cursor]:
        size = _BASE_SPECIFIER_WORDS * _WORD
        return [Cursor(K.BASE, 0, first + i * size, 0, definition.unit) for i in range(count)]

    return specifiers(direct, counts & 0xFFFFFFFF), specifiers(virtual, counts >> 32)


def has_vtable(definition: Cursor) -> bool:
    (data,) = _words(definition.decl, _DEFINITION_DATA, 1)
    return not data or bool(_words(data, 0, 1)[0] & _IS_POLYMORPHIC)


def members(definition: Cursor) -> list[Cursor]:
    """The declarations in a class, even if it is a template instance."""
    if _words(definition.decl, _CONTEXT_BITS, 1)[0] & _IS_STILL_PRECOMPILED:
        clang.pretty_printed(definition, None)  # Nothing else makes libclang load the members.
    found = []
    (pointer,) = _words(definition.decl, _FIRST_MEMBER, 1)
    while pointer:
        found.append(clang.canonical(Cursor(K.UNEXPOSED_DECL, 0, pointer, 1, definition.unit)))
        pointer = _words(pointer, _NEXT_DECL, 1)[0] & ~7
    return found
