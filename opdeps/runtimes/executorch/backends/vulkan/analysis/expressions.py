"""Lowers expressions to `ir`, and notes whatever they allow to be changed."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection

from opdeps.cxx.conditionals import identifiers_in
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan.analysis import types
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import Unit, line_of, qualified_name
from opdeps.runtimes.executorch.backends.vulkan.code import ir, values

# By libclang's numbers for the operators.
_BINARY = {3: "*", 4: "/", 5: "%", 6: "+", 7: "-", 11: "<", 12: ">", 13: "<=", 14: ">="}
_BINARY |= {15: "==", 16: "!=", 17: "&", 18: "^", 19: "|"}
_COMPOUND = {23: "*", 24: "/", 25: "%", 26: "+", 27: "-", 30: "&", 31: "^", 32: "|"}
_STEPS = {1: ("+", "-"), 2: ("-", "+"), 3: ("+", ""), 4: ("-", "")}  # What undoes a postfix one.
_PLUS, _MINUS = 7, 8
_NAMING = (K.DECL_REF, K.MEMBER_REF, K.CALL)
ZERO, ONE = ir.Constant(0), ir.Constant(1)


def operands_of(cursor: Cursor) -> list[Cursor]:
    return [each for each in clang.children(cursor) if each.kind in K.EXPRESSIONS]


def unwrapped(cursor: Cursor) -> Cursor:
    """An expression without its parentheses and implicit conversions."""
    while cursor.kind in (K.UNEXPOSED, K.PAREN) and len(inner := clang.children(cursor)) == 1:
        cursor = inner[0]
    return cursor


def takes_address(cursor: Cursor) -> bool:
    return cursor.kind == K.UNARY and clang.unary_operator(cursor) == clang.ADDRESS_OF


def as_truth(value: ir.Expression) -> ir.Expression:
    return ir.Choice(value, ONE, ZERO)


class Expressions(ABC):
    """The expressions of one function.

    `changed` collects the local variables that change after they are declared. Some code can only
    be lowered with all of those at hand, so it is lowered a second time, as `changing`. If the
    function `is_opaque`, no variable is followed. If it `has_other_forms`, no literal is either.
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
        self.is_opaque = self.has_other_forms = self.needs_opaque = False

    @abstractmethod
    def call(self, cursor: Cursor) -> ir.Expression: ...

    @abstractmethod
    def braces(self, cursor: Cursor, target: Type) -> ir.Expression: ...

    @abstractmethod
    def nested_code(self, cursor: Cursor) -> ir.Expression:
        """A lambda, or a statement inside an expression."""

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

    def lower(self, cursor: Cursor) -> ir.Expression:
        kind = cursor.kind
        if kind in (K.INTEGER, K.BOOLEAN):
            return self.constant(clang.constant_int(cursor))
        if kind == K.STRING:
            return self.constant(syntax.string_value(cursor))
        if kind == K.THIS:
            return ir.Local(ir.THIS)
        if kind in (K.DECL_REF, K.MEMBER_REF):
            return self._reference(cursor)
        if kind == K.CALL:
            return self.call(cursor)
        if kind == K.INIT_LIST:
            return self.braces(cursor, clang.type_of(cursor))
        if kind == K.LAMBDA or kind in K.STATEMENTS:
            return self.nested_code(cursor)
        if kind == K.THROW:
            return ir.Unknown([*map(self.lower, operands_of(cursor)), ir.Throw(line_of(cursor))])
        return self._compound(cursor, operands_of(cursor))

    def _compound(self, cursor: Cursor, parts: list[Cursor]) -> ir.Expression:
        kind, type_ = cursor.kind, clang.type_of(cursor)
        is_plain_cast = kind in (K.STATIC_CAST, K.FUNCTIONAL_CAST) or (
            kind == K.C_CAST and type_.kind != T.POINTER
        )
        is_wrapper = kind in (K.UNEXPOSED, K.PAREN) and len(clang.children(cursor)) == 1
        if parts and (is_plain_cast or is_wrapper):
            if clang.type_of(parts[-1]).kind in T.ARRAYS:  # It may become a pointer.
                return self.bound(parts[-1], type_)
            return self.converted(self.lower(parts[-1]), clang.type_of(parts[-1]), type_)
        if kind == K.NEW and len(parts) == 1 and self.unit.is_own_class(clang.type_of(parts[0])):
            return self.lower(parts[0])
        if kind == K.UNARY:
            return self._unary(cursor, parts[0])
        if kind in (K.BINARY, K.COMPOUND_ASSIGN):
            return self._binary(cursor, *parts)
        if kind == K.CONDITIONAL:
            return ir.Choice(*map(self.lower, parts))
        if kind == K.SUBSCRIPT and clang.type_of(array := unwrapped(parts[0])).kind in T.ARRAYS:
            return ir.Apply(ir.Builtin.ITEM, [self.lower(array), self.lower(parts[1])])
        if kind == K.SUBSCRIPT:
            return ir.Unknown(list(map(self.lower, parts)))
        return self.without_rule(cursor)

    def without_rule(self, cursor: Cursor) -> ir.Expression:
        """It may evaluate any of its parts, and change them."""
        parts = [
            c for c in clang.children(cursor) if c.kind in K.EXPRESSIONS or c.kind in K.STATEMENTS
        ]
        return ir.Unknown([ir.maybe(self.exposed(each)) for each in parts])

    def constant(self, value: int | str | None) -> ir.Expression:
        if isinstance(value, int):
            is_plain = values.LOWEST <= value <= values.HIGHEST
        else:
            is_plain = value is not None and values.ANY_TEXT not in value
        is_known = value is not None and is_plain and not self.has_other_forms
        return ir.Constant(value) if value is not None and is_known else ir.Unknown()

    def converted(self, value: ir.Expression, source: Type, target: Type) -> ir.Expression:
        if source.kind == target.kind or target.kind not in (T.ENUM, *T.NUMBERS):
            return value
        given, wanted = types.range_of(source), types.range_of(target)
        if not (given and wanted):
            return ir.Unknown([value])
        if target.kind == T.BOOL:
            return as_truth(value)
        is_safe = wanted[0] <= given[0] and given[1] <= wanted[1] and source.kind != T.ENUM
        return value if is_safe else ir.Converted(value, *wanted)

    def _reference(self, cursor: Cursor) -> ir.Expression:
        target, line = clang.referenced(cursor), line_of(cursor)
        base = [self.lower(each) for each in operands_of(cursor)]
        if (number := self.numbers.get(target.decl)) and not self.is_opaque:
            self.aliases[number] += 1
            is_callable = number in self.callables  # This use is not a call, so it may be any.
            local = ir.Local(number)
            return ir.maybe(ir.Invoke(local, line)) if is_callable else local
        if target.kind == K.ENUMERATOR:
            is_format = clang.spelling(target).startswith("VK_FORMAT_")
            return self.constant(None if is_format else clang.enumerator_value(target))
        if target.kind == K.VALUE_PARAMETER:
            return self.constant(clang.constant_int(cursor))
        if target.kind == K.FIELD:
            self.aliases.subtract(each.number for each in base if isinstance(each, ir.Local))
            return self._field(target, base[0] if base else ir.Local(ir.THIS))
        if target.kind in K.FUNCTIONS:
            return ir.Unknown([*base, self.with_any_arguments(target, line)])
        if clang.as_variable(target).kind == K.VAR and clang.has_global_storage(target) == 1:
            return self._global(target, base, line)
        if target.kind in (K.VAR, K.PARAMETER, K.UNEXPOSED_DECL):
            return ir.Unknown()
        # In a generic lambda, a name may not be resolved yet.
        names = identifiers_in(self.unit.texts[self.path].text(*clang.lines_of(cursor)))
        return ir.Unknown([*base, *self.by_names(" ".join(names), line)])

    def _field(self, field: Cursor, base: ir.Expression) -> ir.Expression:
        owner, type_ = clang.parent(field), clang.type_of(field)
        self.fields_used.add(name := qualified_name(field))
        is_shared = type_.kind in T.REFERENCES and not self.unit.is_own_class(clang.pointee(type_))
        is_plain = owner.kind != K.UNION and not (is_shared or clang.is_bit_field(field))
        return ir.Field(base, name) if is_plain else ir.Unknown([base])

    def _global(self, variable: Cursor, base: list[ir.Expression], line: int) -> ir.Expression:
        if not self.unit.path_of(variable) or clang.parent(variable).kind in K.FUNCTIONS:
            return ir.Unknown(base)
        key, type_ = self.unit.key_of(variable), clang.type_of(variable)
        if clang.is_const(type_) and not (base or types.allows_writing(type_)):
            return ir.Call(key, line)
        self.unit.at_load.add(key)
        return ir.Unknown(base)

    def with_any_arguments(self, function: Cursor, line: int) -> ir.Expression:
        """A function that is named, and not called here, may be called from anywhere."""
        if not self.unit.path_of(clang.definition_or_self(function)):
            return ir.Unknown()
        return ir.maybe(ir.Call(self.unit.key_of(function), line))

    def by_names(self, code: str, line: int) -> list[ir.Expression]:
        """Code that is only text may call any function, and write to any field, that it names."""
        names = sorted(self.unit.names_behind(code))
        self.writes.update(("", f"::{name}") for name in names)
        return [ir.ByName(name, line) for name in names]

    def _unary(self, cursor: Cursor, operand: Cursor) -> ir.Expression:
        operator, type_ = clang.unary_operator(cursor), clang.type_of(cursor)
        if operator == clang.NOT:
            return ir.Choice(self.lower(operand), ZERO, ONE)
        if operator in (_PLUS, _MINUS):
            return self._arithmetic(
                "-" if operator == _MINUS else "+", ZERO, self.lower(operand), type_
            )
        if operator == clang.ADDRESS_OF:
            return self._address(operand, type_, "")
        if operator == clang.DEREFERENCE:
            value = self.lower(operand)
            return value if type_.kind == T.RECORD else ir.Unknown([value])
        if operator not in _STEPS:
            return ir.Unknown([self.lower(operand)])
        if not (number := self.variable_at(operand)):
            return ir.Unknown([self.exposed(operand)])
        step, undoing = _STEPS[operator]
        stepped = self.assign(number, self._arithmetic(step, ir.Local(number), ONE, type_))
        return ir.Operation(undoing, stepped, ONE) if undoing else stepped

    def _address(self, operand: Cursor, pointer: Type, holder: str) -> ir.Expression:
        """A pointer stands for what it points to, which must not be in a variable that changes."""
        value, inner = self.bound(operand, pointer, holder), unwrapped(operand)
        self.aliases.update(each.number for each in ir.walk(value) if isinstance(each, ir.Local))
        is_stored = inner.kind in (K.MEMBER_REF, K.CALL) and self.unit.path_of(
            clang.referenced(inner)
        )
        is_plain = is_stored or self.unit.is_own_class(clang.pointee(pointer))
        return value if is_plain else ir.Unknown([value])

    def _arithmetic(
        self, symbol: str, left: ir.Expression, right: ir.Expression, type_: Type
    ) -> ir.Expression:
        if not (symbol and (limits := types.range_of(type_))):
            return ir.Unknown([left, right])
        result = ir.Operation(symbol, left, right)
        is_plain = limits[0] == values.LOWEST or symbol[0] in "<>=!"
        return result if is_plain else ir.Converted(result, *limits)

    def _binary(self, cursor: Cursor, left: Cursor, right: Cursor) -> ir.Expression:
        operator, type_ = clang.binary_operator(cursor), clang.type_of(cursor)
        if operator == clang.ASSIGN or cursor.kind == K.COMPOUND_ASSIGN:
            value = self.bound(right, clang.type_of(left))
            if not (number := self.variable_at(left)):
                return ir.Unknown([value, self.exposed(left)])
            if operator != clang.ASSIGN:
                value = self._arithmetic(
                    _COMPOUND.get(operator, ""), ir.Local(number), value, type_
                )
            return self.assign(number, value)
        first, second = self.lower(left), self.lower(right)
        if operator == clang.AND:
            return ir.Choice(first, as_truth(second), ZERO)
        if operator == clang.OR:
            return ir.Choice(first, ONE, as_truth(second))
        if not types.range_of(clang.type_of(left)):
            return ir.Unknown([first, second])
        return self._arithmetic(_BINARY.get(operator, ""), first, second, type_)

    def is_shared(self, type_: Type) -> bool:
        """Whether it is a reference or a pointer that may change a number, a string or a list.

        Code that is given an object can only write to its fields, which is seen there.
        """
        is_object = self.unit.is_own_class(clang.without_pointers(type_))
        return types.allows_writing(type_) and not is_object

    def bound(self, cursor: Cursor, target: Type, holder: str = "") -> ir.Expression:
        """An expression that initialises a variable, a parameter or a field of some type.

        See `Definition` for the `holder`.
        """
        if cursor.kind == K.INIT_LIST and clang.type_of(cursor).kind == T.VOID:
            return self.braces(cursor, clang.without_reference(target))
        is_shared = self.is_shared(target)
        if is_shared and takes_address(inner := unwrapped(cursor)):
            return self._address(operands_of(inner)[0], clang.type_of(inner), holder)
        return self.exposed(cursor, holder) if is_shared else self.lower(cursor)

    def exposed(self, cursor: Cursor, holder: str = "") -> ir.Expression:
        """An expression through which something may write, now or at any later time."""
        value, type_ = self.lower(cursor), clang.without_pointers(clang.type_of(unwrapped(cursor)))
        if self.unit.is_own_class(type_):
            self.overwrite(type_)
            return value
        escapes = self._note_write(cursor, holder)
        return ir.Unknown([value, *escapes]) if escapes else value

    def overwrite(self, type_: Type) -> None:
        """Note that any object of a class may be replaced where it stands."""
        self.writes.update(("", types.class_name(each)) for each in types.classes_within(type_))

    def _note_write(self, cursor: Cursor, holder: str) -> list[ir.Expression]:
        """Find where the place that an expression stands for is kept."""
        target = clang.referenced(cursor) if cursor.kind in _NAMING else cursor
        if cursor.kind == K.DECL_REF:
            if (number := self.numbers.get(target.decl)) is None:
                return []
            self.changed.add(number)
            return [ir.Escape(number)]
        if target.kind == K.FIELD or (target.kind in K.FUNCTIONS and self.unit.path_of(target)):
            self.writes.add((holder, qualified_name(target)))
            return []
        if target.kind == K.CONSTRUCTOR or cursor.kind == K.LAMBDA:
            return []
        parts = operands_of(cursor)
        if cursor.kind == K.CALL and parts and parts[0].kind == K.MEMBER_REF:
            parts = parts[:1]  # The result of a method is part of its object, not of an argument.
        elif cursor.kind == K.CALL:
            parts = [each for each in parts if not clang.is_const(clang.type_of(each))]
        # A number that has been read from a variable no longer leads to it.
        places = (
            p for p in parts if not (p.kind == K.UNEXPOSED and types.range_of(clang.type_of(p)))
        )
        return [escape for each in places for escape in self._note_write(each, holder)]
