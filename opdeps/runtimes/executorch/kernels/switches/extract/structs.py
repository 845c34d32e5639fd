"""Says which structs are followed field by field, and where in its term each field is.

Only a plain struct is: one with no bases, bit-fields or methods of its own, and no default that
refers to the object. Nothing can then change a field but code that names the variable.
"""

from typing import NamedTuple

from opdeps.cxx.tree import clang, hidden, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import Context
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node


class Slot(NamedTuple):
    """The position of a field, among so many."""

    position: int
    among: int


class Structs:
    """The plain structs of one unit."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._fields: dict[Decl, list[Cursor]] = {}

    def fields(self, type_: clang.Type) -> list[Cursor]:
        """The fields of a plain struct. Any other type has none."""
        record = self._context.declarations.record(type_) if type_.kind == T.RECORD else None
        if record and record not in self._fields:
            self._fields[record] = clang.fields(type_) if self._is_plain(record) else []
        return self._fields[record] if record else []

    def _is_plain(self, record: Decl) -> bool:
        definition = clang.definition(record.cursor)
        if record.kind == K.UNION or record.is_closure or not clang.is_valid(definition):
            return False
        if record.standard or hidden.bases(definition) != ([], []):
            return False
        return all(map(_is_plain_member, hidden.members(definition)))

    def is_assignable(self, type_: clang.Type) -> bool:
        """Whether assignments to a variable of this type, or to its fields, are followed."""
        return type_.kind in (T.ENUM, T.BOOL) or bool(self.fields(type_))

    def is_pointer_to_assignable(self, type_: clang.Type) -> bool:
        """Whether a parameter of this type is a pointer that may be an out-parameter."""
        if type_.kind != T.POINTER:
            return False
        target = clang.pointee(type_)
        return not clang.is_const(target) and self.is_assignable(target)

    def is_followed(self, field: Cursor) -> bool:
        """Whether a field keeps the value that it is given. A reference may see a later one."""
        type_ = clang.type_of(field)
        if type_.kind == T.LVALUE_REFERENCE:
            target = clang.pointee(type_)
            is_const_object = bool(target.kind == T.RECORD and clang.is_const(target))
            return is_const_object and not self.is_assignable(target)
        return type_.kind in (T.ENUM, T.BOOL, T.RECORD) and not clang.is_mutable_field(field)

    def slot(self, field: Cursor) -> Slot | None:
        """Where a field is, if it is a plain struct's."""
        fields = [each.decl for each in self.fields(clang.type_of(clang.parent(field)))]
        return Slot(fields.index(field.decl), len(fields)) if field.decl in fields else None

    def path(self, target: Node) -> tuple[Node, list[Slot]]:
        """Split `s.inner.type` into `s` and the fields that lie within it, the outermost first."""
        slots: list[Slot] = []
        while target.kind == K.MEMBER_REF and target.target.kind == K.FIELD and target.children:
            slot = self.slot(target.target)
            if not slot or clang.type_of(target.target).kind in T.REFERENCES:
                break
            slots.insert(0, slot)
            target = target.children[0]
        return target, slots


def _is_plain_member(member: Cursor) -> bool:
    if member.kind != K.FIELD:
        is_method = member.kind in K.METHODS or member.kind == K.FUNCTION_TEMPLATE
        return not is_method or bool(clang.is_defaulted(member))
    default = syntax.default_value(member)
    nodes = syntax.walk([default] if default else [])
    sees_object = any(node.kind in (K.THIS, K.MEMBER_REF, K.LAMBDA) for node in nodes)
    return not (sees_object or clang.is_bit_field(member))
