"""Lowers expressions to `ir`."""

from abc import ABC, abstractmethod

from opdeps.cxx.conditionals import identifiers_in
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan.analysis import types
from opdeps.runtimes.executorch.backends.vulkan.analysis.cursors import (
    operands_of,
    takes_address,
    unwrapped,
)
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import line_of, qualified_name
from opdeps.runtimes.executorch.backends.vulkan.analysis.variables import Variables
from opdeps.runtimes.executorch.backends.vulkan.code import ir, values

# By libclang's numbers for the operators.
_BINARY = {3: "*", 4: "/", 5: "%", 6: "+", 7: "-", 11: "<", 12: ">", 13: "<=", 14: ">="}
_BINARY |= {15: "==", 16: "!=", 17: "&", 18: "^", 19: "|"}
_COMPOUND = {23: "*", 24: "/", 25: "%", 26: "+", 27: "-", 30: "&", 31: "^", 32: "|"}
_STEPS = {1: ("+", "-"), 2: ("-", "+"), 3: ("+", ""), 4: ("-", "")}  # What undoes a postfix one.
_PLUS, _MINUS = 7, 8
_CONST_CAST = 127
ZERO, ONE = ir.Constant(0), ir.Constant(1)


def as_truth(value: ir.Expression) -> ir.Expression:
    return ir.Choice(value, ONE, ZERO)


def _casts_const_away(source: Cursor, target: Type) -> bool:
    """Whether a cast may let a function change a variable that its caller passed as constant."""
    given = clang.type_of(source)
    if target.kind == T.POINTER and given.kind == T.POINTER:
        given, target = clang.pointee(given), clang.pointee(target)
        if types.range_of(given) and not takes_address(unwrapped(source)):
            return False  # It points to plain memory, which is never followed.
    is_followed = types.range_of(given) or types.standard_name(given) in types.STRINGS | types.LISTS
    is_dropped = clang.is_const(given) and not clang.is_const(target)
    return bool(is_followed and is_dropped and types.is_same(given, target))


class Expressions(Variables, ABC):
    """The expressions of one function."""

    @abstractmethod
    def call(self, cursor: Cursor) -> ir.Expression: ...

    @abstractmethod
    def braces(self, cursor: Cursor, target: Type) -> ir.Expression: ...

    @abstractmethod
    def nested_code(self, cursor: Cursor) -> ir.Expression:
        """A lambda, or a statement inside an expression."""

    def lower(self, cursor: Cursor) -> ir.Expression:
        value = self._by_kind(cursor)
        return ir.Unknown([value]) if self.has_other_forms else value

    def _by_kind(self, cursor: Cursor) -> ir.Expression:
        kind = cursor.kind
        if kind in (K.INTEGER, K.BOOLEAN):
            return self._number(cursor)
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
        if kind in (_CONST_CAST, K.C_CAST) and parts and _casts_const_away(parts[-1], type_):
            return ir.Unknown([self.exposed(parts[-1]), ir.Undefined("what a const_cast changes")])
        is_cast_of_variable = kind in K.CASTS and parts and self.variable_at(parts[-1])
        if is_cast_of_variable and types.standard_name(type_) and not clang.is_const(type_):
            return self.exposed(parts[-1])  # It gives a reference, which may be moved from.
        is_plain_cast = kind in (K.STATIC_CAST, K.FUNCTIONAL_CAST) or (
            kind == K.C_CAST and type_.kind != T.POINTER
        )
        is_wrapper = kind in (K.UNEXPOSED, K.PAREN) and len(clang.children(cursor)) == 1
        if parts and (is_plain_cast or is_wrapper):
            if clang.type_of(parts[-1]).kind in T.ARRAYS:  # It may become a pointer.
                items = self.bound(parts[-1], type_)
                return self.view_of(items) if type_.kind == T.POINTER else items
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
        if isinstance(value, int) and values.LOWEST <= value <= values.HIGHEST:
            return ir.Constant(value)
        if isinstance(value, str) and values.ANY_TEXT not in value:
            return ir.Constant(value)
        return ir.Unknown()

    def _number(self, cursor: Cursor) -> ir.Expression:
        """libclang gives the upper half of an unsigned 64-bit type as negative numbers."""
        number, type_ = clang.constant_int(cursor), clang.type_of(cursor)
        may_be_unsigned = type_.kind not in T.LONGS and clang.size_of(type_) >= 8
        return self.constant(None if number and number < 0 and may_be_unsigned else number)

    def default(self, cursor: Cursor, target: Type, holder: str = "") -> ir.Expression:
        """A default argument or a field's initialiser, which is written outside the function."""
        value = self.bound(cursor, target, holder)
        return ir.Unknown([value]) if self.unit.may_vary(cursor) else value

    def converted(self, value: ir.Expression, source: Type, target: Type) -> ir.Expression:
        if target.kind not in (T.ENUM, *T.NUMBERS) or types.is_same(source, target):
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
            return (
                ir.Unknown()
                if is_format or self.unit.names_varying(cursor)
                else self._number(cursor)
            )
        if target.kind == K.VALUE_PARAMETER:
            return self._number(cursor)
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
        if pointer.kind == T.MEMBER_POINTER:
            return ir.Unknown([value, *self.note_write(inner)])
        self.aliases.update(each.number for each in ir.walk(value) if isinstance(each, ir.Local))
        is_stored = inner.kind in (K.MEMBER_REF, K.CALL) and self.unit.path_of(
            clang.referenced(inner)
        )
        is_plain = is_stored or self.unit.is_own_class(clang.pointee(pointer))
        return self.view_of(value) if is_plain else ir.Unknown([value])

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
                # The right operand has been given the type in which the result is computed.
                old = self.converted(ir.Local(number), type_, clang.type_of(right))
                value = self._arithmetic(_COMPOUND.get(operator, ""), old, value, type_)
            return self.assign(number, value)
        first, second = self.lower(left), self.lower(right)
        if operator == clang.AND:
            return ir.Choice(first, as_truth(second), ZERO)
        if operator == clang.OR:
            return ir.Choice(first, ONE, as_truth(second))
        if not types.range_of(clang.type_of(left)):
            return ir.Unknown([first, second])
        return self._arithmetic(_BINARY.get(operator, ""), first, second, type_)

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
        escapes = self.note_write(cursor, holder)
        return ir.Unknown([value, *escapes]) if escapes else value
