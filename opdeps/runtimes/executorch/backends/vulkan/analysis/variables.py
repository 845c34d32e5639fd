"""Keeps track of a function's variables, and of whatever its code allows to be changed."""

from collections import Counter
from collections.abc import Collection

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan.analysis import types
from opdeps.runtimes.executorch.backends.vulkan.analysis.cursors import operands_of, unwrapped
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import Unit, qualified_name
from opdeps.runtimes.executorch.backends.vulkan.code import ir

_NAMING = (K.DECL_REF, K.MEMBER_REF, K.CALL)


def in_field(value: ir.Expression, type_: Type) -> ir.Expression:
    """What a field is given. A view is only followed if it shows a literal, which cannot change."""
    is_view = types.is_text(type_) and types.standard_name(type_) != "basic_string"
    return ir.Unknown([value]) if is_view and not isinstance(value, ir.Constant) else value


class Variables:
    """The local variables of one function, and its writes to objects.

    `changed` collects the local variables that change after they are declared. Some code can only
    be lowered with all of those at hand, so it is lowered a second time, as `changing`. The first
    time, it sets `needs_changing`. If the function `is_opaque`, no variable is followed. If it
    `has_other_forms` in other builds, no value is followed at all.
    """

    def __init__(self, unit: Unit, path: str, changing: Collection[int] = ()) -> None:
        self.unit, self.path, self.changing = unit, path, changing
        self.numbers: dict[int, int] = {}  # Of the variables, by their declarations.
        self.declared: list[Cursor] = []
        self.changed: set[int] = set()
        self.passed_on: set[tuple[str, int]] = set()  # The callees' parameters that may change one.
        self.aliases = Counter[int]()  # How often each may have had a reference bound to it.
        self.replaced_objects: dict[int, Type] = {}  # The variables that are given a new object.
        self.writes: set[tuple[str, str]] = set()
        self.fields_used: set[str] = set()
        self.callables: set[int] = set()  # The variables that have an operator's function.
        self.is_opaque = self.has_other_forms = False
        self.needs_opaque = self.needs_changing = False

    def all_changed(self) -> set[int]:
        return self.changed | {number for _, number in self.passed_on}

    def declare(self, variable: Cursor) -> int:
        self.declared.append(variable)
        return self.numbers.setdefault(variable.decl, len(self.numbers) + 1)

    def variable_at(self, cursor: Cursor) -> int | None:
        """The number of the followed variable that an expression is."""
        if self.is_opaque or (cursor := unwrapped(cursor)).kind != K.DECL_REF:
            return None
        number = self.numbers.get(clang.referenced(cursor).decl)
        return None if number in self.callables else number

    def assign(self, number: int, value: ir.Expression) -> ir.Expression:
        self.changed.add(number)
        return ir.Assign(number, value)

    def may_change_later(self, value: ir.Expression) -> bool:
        """Whether it is taken from a variable that changes anywhere in the function."""
        used = {each.number for each in ir.walk(value) if isinstance(each, ir.Local)}
        self.needs_changing |= bool(used)
        return not used.isdisjoint(self.changing)

    def view_of(self, value: ir.Expression) -> ir.Expression:
        """A pointer or a view is followed as a copy, unless what it shows may change."""
        return ir.Unknown([value]) if self.may_change_later(value) else value

    def kept_as(self, value: ir.Expression, type_: Type) -> ir.Expression:
        """What a new object is given. It may keep a reference to an item of a list."""
        is_reference = type_.kind in T.REFERENCES and self.unit.is_own_class(clang.pointee(type_))
        return self.view_of(value) if is_reference and not isinstance(value, ir.Local) else value

    def is_shared(self, type_: Type) -> bool:
        """Whether it is a reference or a pointer that may change a number, a string or a list.

        Code that is given an object can only write to its fields, which is seen there.
        """
        return types.allows_writing(type_) and not self.unit.is_own_class(clang.pointee(type_))

    def with_any_arguments(self, function: Cursor, line: int) -> ir.Expression:
        """A function that is named, and not called here, may be called from anywhere."""
        if not self.unit.path_of(clang.definition_or_self(function)):
            return ir.Unknown()
        if function.kind in K.FUNCTIONS and self.is_shared(clang.result_type(function)):
            self.writes.add(("", qualified_name(function)))
        return ir.maybe(ir.Call(self.unit.key_of(function), line))

    def by_names(self, code: str, line: int) -> list[ir.Expression]:
        """Code that is only text may call any function, and write to any field, that it names."""
        names = sorted(self.unit.names_behind(code))
        self.writes.update(("", f"::{name}") for name in names)
        return [ir.ByName(name, line) for name in names]

    def overwrite(self, type_: Type) -> None:
        """Note that any object of a class may be replaced where it stands."""
        self.writes.update(("", types.class_name(each)) for each in types.classes_within(type_))

    def note_write(self, cursor: Cursor, holder: str = "") -> list[ir.Expression]:
        """Find where the place that an expression stands for is kept."""
        target = clang.referenced(cursor) if cursor.kind in _NAMING else cursor
        if cursor.kind == K.DECL_REF and target.kind != K.FIELD:
            if (number := self.numbers.get(target.decl)) is None:
                return []
            type_ = clang.type_of(target)
            if clang.is_const(type_) and not types.allows_writing(type_):
                return []
            self.changed.add(number)
            return [ir.Escape(number)]
        if target.kind == K.FIELD or (target.kind in K.FUNCTIONS and self.unit.path_of(target)):
            self.writes.add((holder, qualified_name(target)))
            return []
        if target.kind == K.CONSTRUCTOR or cursor.kind == K.LAMBDA:
            return []
        parts = operands_of(cursor)
        if cursor.kind in K.CASTS and parts:  # It may give the bytes of an object.
            source = clang.without_pointers(clang.type_of(unwrapped(parts[-1])))
            if self.unit.is_own_class(source):
                self.overwrite(source)
        if cursor.kind == K.CALL and parts and parts[0].kind == K.MEMBER_REF:
            parts = parts[:1]  # The result of a method is part of its object, not of an argument.
        elif cursor.kind == K.CALL:
            parts = [each for each in parts if not clang.is_const(clang.type_of(each))]
        # A number that has been read from a variable no longer leads to it.
        places = (
            p for p in parts if not (p.kind == K.UNEXPOSED and types.range_of(clang.type_of(p)))
        )
        return [escape for each in places for escape in self.note_write(each, holder)]
