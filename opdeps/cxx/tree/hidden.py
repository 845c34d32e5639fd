"""The parts of clang's syntax tree that libclang 18 does not show, read from its memory.

Without them, calls would be lost in silence: `Holder h{x}` would lose the conversion of x, and
`[n = count(x)] {}` the call of count. Everything here only reads. The offsets, in 64-bit words, are
those of clang 18's classes; `opdeps.cxx.tree.self_check` confirms each of them on a small file
before any result is trusted. A new constant needs a check there.
"""

import ctypes
from typing import NamedTuple

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.kinds import K

_WORD = 8

# InitListExpr: the number in its first byte, and its vector of elements (begin, end, capacity).
_INIT_LIST_CLASS, _INIT_LIST_BEGIN = 0x35, 2
# CXXForRangeStmt: init, range, begin, end, condition, increment, variable and body, in that order.
_RANGE_FOR_INIT, _RANGE_FOR_CONDITION = 2, 6
# SwitchStmt: the init-statement and the variable if it has them, then the condition and the body.
_SWITCH_FIRST_PART = 3
# IfStmt: a bit of its first word.
_IF_HAS_ELSE = 1 << 11
# LambdaExpr: the initialiser of each capture, then the body.
_LAMBDA_FIRST_CAPTURE = 4
# BindingDecl: its expression, which follows the declaration of the whole structured binding.
_BINDING_VALUE = 8
# DeclStmt: its one declaration or, with the lowest bit set, a group of them.
_DECLARED = 1
# Decl: the next declaration in the same class; a word of flags, the bit that says that it is used,
# and the number that the flags start with for the object that a template argument of class type is.
_NEXT_DECL = 1
_DECL_BITS, _IS_USED, _ARGUMENT_OBJECT_CLASS = 3, 1 << 42, 0x1B
# TemplateParamObjectDecl: its APValue. APValue: its size, and the numbers of its kinds. Its kind is
# followed by a number or a pointer, and then by two 32-bit counts or another pointer.
_ARGUMENT_VALUE, _VALUE_WORDS = 8, 9
_INTEGER, _ADDRESS, _ARRAY, _STRUCT, _UNION, _MEMBER_POINTER = 2, 7, 9, 10, 11, 12
# CXXRecordDecl: a word of flags and one of its bits, the first member (the last comes next), and
# the DefinitionData, three words after the pointer to the class's first declaration.
_CONTEXT_BITS, _IS_STILL_PRECOMPILED = 9, 1 << 7
_FIRST_MEMBER, _DEFINITION_DATA = 10, 16
# DefinitionData: a bit of its first word, and the 32-bit counts of the direct and of the virtual
# bases. Pointers to the two arrays of CXXBaseSpecifier follow the counts.
_IS_POLYMORPHIC = 1 << 10
_BASE_COUNTS, _BASE_SPECIFIER_WORDS = 2, 3
# Set in such a pointer while it is only an offset into the precompiled header.
_IS_UNLOADED_POINTER = 1


def _words(address: int, first: int, count: int) -> list[int]:
    return list((ctypes.c_size_t * count).from_address(address + first * _WORD))


def _statements(near: Cursor, pointers: list[int]) -> list[Cursor]:
    """Cursors for raw statements, from having libclang visit a made-up braced list of them."""
    items = (ctypes.c_size_t * len(pointers))(*pointers)
    begin = ctypes.addressof(items)
    end = begin + len(pointers) * _WORD
    # A whole InitListExpr, with zeros for its type and for all that follows the vector.
    made_up = (ctypes.c_size_t * 8)(_INIT_LIST_CLASS)
    made_up[_INIT_LIST_BEGIN : _INIT_LIST_BEGIN + 3] = [begin, end, end]
    return clang.children(Cursor(K.INIT_LIST, 0, near.decl, ctypes.addressof(made_up), near.unit))


def _declaration(near: Cursor, pointer: int) -> Cursor:
    return clang.canonical(Cursor(K.UNEXPOSED_DECL, 0, pointer, 1, near.unit))


def _two_counts(address: int, word: int) -> list[int]:
    return list((ctypes.c_uint32 * 2).from_address(address + word * _WORD))


def implicit_variable(statement: Cursor) -> Cursor | None:
    """The variable in a declaration that the compiler wrote, such as a coroutine's promise."""
    (pointer,) = _words(statement.stmt, _DECLARED, 1)
    declared = None if pointer % _WORD else _declaration(statement, pointer)
    return declared if declared and declared.kind == K.VAR else None


def is_used(first_declaration: Cursor) -> bool:
    """Whether the compiler found that some code needs this function or variable."""
    return bool(_words(first_declaration.decl, _DECL_BITS, 1)[0] & _IS_USED)


class Address(NamedTuple):
    """A constant pointer to a function, a variable or a member, or to `offset` bytes after it."""

    target: Cursor
    offset: int = 0


# A list has an array's elements, a class's bases and then its fields, or a union's one member.
Constant = int | Address | list["Constant"] | None


def argument_value(declaration: Cursor) -> Constant:
    """The value of a template argument of class type. None for any other declaration."""
    if _words(declaration.decl, _DECL_BITS, 1)[0] >> 32 & 0x7F != _ARGUMENT_OBJECT_CLASS:
        return None
    return _constant(declaration, declaration.decl + _ARGUMENT_VALUE * _WORD)


def _constant(near: Cursor, address: int) -> Constant:
    """Read an APValue. Floating-point numbers, and pointers to no declaration, are None."""
    kind = _two_counts(address, 0)[0]
    first, second, offset = _words(address, 1, 3)
    if kind == _INTEGER:
        return first
    if kind in (_ARRAY, _STRUCT):
        low, high = _two_counts(address, 2)
        # One last element stands for all of an array's that are not written.
        count = low + high if kind == _STRUCT else min(low + 1, high)
        return [_constant(near, first + i * _VALUE_WORDS * _WORD) for i in range(count)]
    if kind == _UNION:
        return [_constant(near, second)]
    if kind == _MEMBER_POINTER and (member := first & ~(_WORD - 1)):
        return Address(_declaration(near, member))
    if kind == _ADDRESS and first and not first % _WORD:
        return Address(clang.as_variable(_declaration(near, first)), offset)
    return 0 if kind == _ADDRESS and not first else None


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
    """Whether an `if` has an `else`.

    In libclang, `if (a(); b()) c();` looks just like `if (a()) b(); else c();`.
    """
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
    if any(map(_is_unloaded, _base_arrays(data))):
        clang.size_of(clang.type_of(definition))  # This loads them from the precompiled header.
    direct, virtual = _base_arrays(data)
    if _is_unloaded(direct) or _is_unloaded(virtual):
        return None
    direct_count, virtual_count = _base_counts(data)

    def specifiers(first: int, count: int) -> list[Cursor]:
        size = _BASE_SPECIFIER_WORDS * _WORD
        return [Cursor(K.BASE, 0, first + i * size, 0, definition.unit) for i in range(count)]

    return specifiers(direct, direct_count), specifiers(virtual, virtual_count)


def _base_counts(data: int) -> list[int]:
    return _two_counts(data, _BASE_COUNTS)


def _base_arrays(data: int) -> list[int]:
    return _words(data, _BASE_COUNTS + 1, 2)


def _is_unloaded(pointer: int) -> bool:
    return bool(pointer & _IS_UNLOADED_POINTER)


def has_vtable(definition: Cursor) -> bool:
    """Whether a class has virtual methods, its own or inherited. True if that cannot be read."""
    (data,) = _words(definition.decl, _DEFINITION_DATA, 1)
    return not data or bool(_words(data, 0, 1)[0] & _IS_POLYMORPHIC)


def members(definition: Cursor) -> list[Cursor]:
    """The declarations in a class, even if it is a template instance."""
    if _has_unloaded_members(definition):
        clang.pretty_printed(definition, None)  # Nothing else makes libclang load the members.
    cursors = []
    (pointer,) = _words(definition.decl, _FIRST_MEMBER, 1)
    while pointer:
        cursors.append(_declaration(definition, pointer))
        pointer = _next_declaration(pointer)
    return cursors


def _has_unloaded_members(definition: Cursor) -> bool:
    return bool(_words(definition.decl, _CONTEXT_BITS, 1)[0] & _IS_STILL_PRECOMPILED)


def _next_declaration(declaration: int) -> int:
    # Declarations are aligned to a word, and clang keeps flags in the bits that this leaves free.
    return _words(declaration, _NEXT_DECL, 1)[0] & ~(_WORD - 1)
