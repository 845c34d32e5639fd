"""Sorts C++ types into those whose values are followed, and all others."""

from collections.abc import Iterator

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan.code.values import HIGHEST, LOWEST

_ASCII, _BYTE, _UNSIGNED, _SIGNED = (0, 127), (0, 255), (0, HIGHEST), (LOWEST, HIGHEST)
# By libclang's numbers for the types. An enum may be as narrow as a signed byte.
_RANGES = {4: _ASCII, 5: _BYTE, 8: (0, 65535), 13: _ASCII, 14: (-128, 127), 16: (-32768, 32767)}
_RANGES |= dict.fromkeys((9, 10, 11), _UNSIGNED) | dict.fromkeys((17, 18, 19), _SIGNED)
_RANGES |= {T.ENUM: _ASCII, T.BOOL: (0, 1)}
STRINGS = frozenset({"basic_string", "basic_string_view"})
LISTS = frozenset({"vector", "array", "initializer_list"})
SMART_POINTERS = frozenset({"unique_ptr", "shared_ptr"})
_COMPARISONS = frozenset({"operator==", "operator!=", "operator<", "operator>"})
# What a container, an algorithm or a range-based `for` calls on the objects that it is given.
_CALLED_BY_PROTOCOL = _COMPARISONS | {"begin", "end", "operator()", "operator*", "operator++"}


def range_of(type_: Type) -> tuple[int, int] | None:
    """The numbers that an integer type holds on every platform. None for any other type."""
    return _RANGES.get(type_.kind)


def is_in_std(declaration: Cursor) -> bool:
    while clang.is_valid(outer := clang.parent(declaration)) and outer.kind != K.UNIT:
        declaration = outer
    return declaration.kind == K.NAMESPACE and clang.spelling(declaration) == "std"


def class_name(type_: Type) -> str:
    """Without namespaces or template arguments. Nothing for a type that is no class."""
    return clang.spelling(clang.type_declaration(type_)) if type_.kind == T.RECORD else ""


def standard_name(type_: Type) -> str:
    """Such as `vector`, for a class of the standard library. Otherwise nothing."""
    is_standard = type_.kind == T.RECORD and is_in_std(clang.type_declaration(type_))
    return class_name(type_) if is_standard else ""


def is_text(type_: Type) -> bool:
    if type_.kind == T.POINTER or type_.kind in T.ARRAYS:
        return clang.innermost_type(type_).kind in T.CHARS and item_type(type_) is None
    return standard_name(type_) in STRINGS


def is_view(type_: Type) -> bool:
    """Whether it is a text whose characters are kept elsewhere."""
    return is_text(type_) and standard_name(type_) != "basic_string"


def item_type(type_: Type) -> Type | None:
    """That of a list's items. None for any other type, and for an array of characters."""
    if type_.kind in T.ARRAYS:
        return None if (item := clang.element_type(type_)).kind in T.CHARS else item
    return clang.template_arguments(type_)[0] if standard_name(type_) in LISTS else None


def fixed_length(type_: Type) -> int:
    """That of an array or a `std::array`. It is negative for any other type."""
    fields = clang.fields(type_) if standard_name(type_) == "array" else []
    return int(clang.array_size(clang.type_of(fields[0]) if fields else type_))


def is_same(first: Type, second: Type) -> bool:
    return bool(clang.unqualified(first).identity == clang.unqualified(second).identity)


def allows_writing(type_: Type) -> bool:
    """Whether it is a pointer or an lvalue reference to something that can be changed."""
    if type_.kind not in (T.POINTER, T.LVALUE_REFERENCE):
        return False
    target = clang.pointee(type_)
    return target.kind != T.FUNCTION and (not clang.is_const(target) or allows_writing(target))


def members_of(type_: Type) -> list[Cursor]:
    """An instance of a template lists none, so it gets those of the template."""
    declaration = clang.type_declaration(type_)
    members = clang.children(declaration)
    if not members and clang.is_instance(declaration):
        return clang.children(clang.definition_or_self(clang.template_of(declaration)))
    return members


def bases_of(type_: Type) -> list[Type]:
    return [clang.type_of(each) for each in members_of(type_) if each.kind == K.BASE]


def constructors_of(type_: Type) -> list[Cursor]:
    """Those that its author wrote, without the ones that copy or move."""
    return [
        each
        for each in members_of(type_)
        if each.kind == K.CONSTRUCTOR and not (copies(each) or clang.is_deleted(each))
    ]


def copies(constructor: Cursor) -> bool:
    return bool(clang.is_copy_constructor(constructor) or clang.is_move_constructor(constructor))


def has_own_copying(type_: Type) -> bool:
    """Whether a copy of an object may differ from it, since code of its author's makes that."""
    members = (member for each in classes_within(type_) for member in members_of(each))
    return any(m.kind == K.CONSTRUCTOR and copies(m) and is_written(m) for m in members)


def is_written(function: Cursor) -> bool:
    return not (clang.is_defaulted(function) or clang.is_deleted(function))


def is_called_unseen(member: Cursor) -> bool:
    """Whether it is a method that may run with no call that shows which it is."""
    is_virtual = member.kind == K.METHOD and clang.is_virtual(member)
    is_in_protocol = clang.spelling(member) in _CALLED_BY_PROTOCOL and member.kind in (
        K.METHOD,
        K.FUNCTION_TEMPLATE,
    )
    return bool(is_virtual or is_in_protocol or member.kind == K.DESTRUCTOR)


def called_unseen(type_: Type) -> list[Cursor]:
    return list(filter(is_called_unseen, members_of(type_)))


def classes_within(type_: Type) -> Iterator[Type]:
    """A class, its bases and the classes of its fields, at any depth, outside of `std`."""
    while type_.kind in T.ARRAYS:
        type_ = clang.element_type(type_)
    if type_.kind == T.RECORD and not standard_name(type_):
        yield type_
        for inner in (*bases_of(type_), *map(clang.type_of, clang.fields(type_))):
            yield from classes_within(inner)


def default_of(declaration: Cursor) -> Cursor | None:
    """A parameter's default argument, or a field's initialiser."""
    if clang.type_of(declaration).kind in T.ARRAYS or clang.is_bit_field(declaration):
        return None  # Its size would look like one.
    last = next((c for c in reversed(clang.children(declaration)) if c.kind in K.EXPRESSIONS), None)
    if last and declaration.kind == K.FIELD:  # One that ends earlier is part of the field's type.
        return last if clang.extent(last).end == clang.extent(declaration).end else None
    return last
