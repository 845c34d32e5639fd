"""Lowers the expressions of one function to `ir`."""

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.xnnpack.analysis import ir

# By libclang's numbers for the operators.
_BINARY = {7: "-", 8: "<<", 11: "<", 12: ">", 13: "<=", 14: ">=", 15: "==", 16: "!="}
_BINARY |= {17: "&", 18: "^", 19: "|"}
_COMPOUND = {30: "&", 31: "^", 32: "|"}
_ADD, _COMPLEMENT, _OUTPUT_PARAMETER = 6, 9, "id_out"
_NAME_REFERENCES = frozenset({K.TYPE_REF, 45, 49})  # Also of a template, and of overloads.
_WIDE_TYPES = frozenset({T.ENUM, T.POINTER, T.RECORD, T.FUNCTION, 9, 10, 11, 17, 18, 19, *T.ARRAYS})
_ZERO, _ONE = ir.Number(0), ir.Number(1)


def line_of(cursor: Cursor) -> int:
    return clang.file_and_line(clang.location(cursor))[1]


def name_of(type_: Type, kind: int) -> str:
    """The name of a record or an enum, or nothing if the type is not of that kind."""
    return clang.spelling(clang.type_declaration(type_)) if type_.kind == kind else ""


def _without_wrappers(cursor: Cursor) -> Cursor:
    while cursor.kind in (K.UNEXPOSED, K.PAREN) and len(inner := clang.children(cursor)) == 1:
        cursor = inner[0]
    return cursor


def _as_truth(value: ir.Expression) -> ir.Expression:
    return ir.Choice(value, _ONE, _ZERO)


class Expressions:
    """It also collects what the rest of the lowering has to know about them.

    `assigned` has a local's number for each assignment. `enums` are those whose enumerators were
    named, and `classes` those whose methods were called. `has_statements` says that an expression
    held some, as a lambda does. While it `trusts_numbers`, every build has the same ones.
    """

    def __init__(self, *, is_cxx: bool) -> None:
        self._is_cxx = is_cxx
        self.numbers: dict[int, int] = {}
        self.names: list[str] = []
        self.untracked: set[int] = set()
        self.assigned: list[int] = []
        self.enums: list[Cursor] = []
        self.has_statements = False
        self.trusts_numbers = True
        self.classes: set[str] = set()

    def declare(self, variable: Cursor) -> ir.Local:
        self.numbers[variable.decl] = len(self.names)
        self.names.append(clang.spelling(variable))
        local, type_ = ir.Local(len(self.names) - 1), clang.type_of(variable)
        is_shared = type_.kind in T.REFERENCES and not clang.is_const(clang.pointee(type_))
        if is_shared or type_.kind in T.ARRAYS or clang.has_global_storage(variable) == 1:
            self.untracked.add(local.number)
        return local

    def lower(self, cursor: Cursor) -> ir.Expression:
        kind = cursor.kind
        if kind in (K.INTEGER, K.BOOLEAN):
            value = clang.constant_int(cursor)
            return ir.Other() if value is None else self._number(value)
        if kind == K.DECL_REF and not any(c.kind == 49 for c in clang.children(cursor)):
            return self._reference(cursor)
        if kind in _NAME_REFERENCES:
            return ir.Mention(clang.spelling(clang.referenced(cursor)), line_of(cursor))
        if kind == K.SIZEOF:
            return ir.Other()
        parts = clang.children(cursor)
        if kind == K.CALL:
            return self._call(cursor, parts)
        if kind == K.INIT_LIST:
            record = name_of(clang.innermost_type(clang.type_of(cursor)), T.RECORD)
            return ir.Initialiser(record, [(self._enum_of(p), self._item(p)) for p in parts])
        if (kind in (K.UNEXPOSED, K.PAREN) and len(parts) == 1) or (kind in K.CASTS and parts):
            return self._converted(self.lower(parts[-1]), clang.type_of(cursor))
        if kind == K.MEMBER_REF and (field := clang.referenced(cursor)).kind == K.FIELD:
            return self._field(field, parts)
        if kind == K.SUBSCRIPT:
            return self._element(self.lower(parts[0]), self.lower(parts[1]), clang.type_of(cursor))
        if kind == K.UNARY:
            return self._unary(cursor, parts[0])
        if kind in (K.BINARY, K.COMPOUND_ASSIGN):
            return self._binary(cursor, *map(self.lower, parts))
        if kind == K.CONDITIONAL:
            return ir.Choice(*map(self.lower, parts))
        self.has_statements |= kind in K.STATEMENTS
        return ir.Other([self.bound(part) for part in parts])

    def bound(self, cursor: Cursor) -> ir.Expression:
        """An expression to which C++ may bind a reference, and so change it later."""
        value = self.lower(cursor)
        if self._is_cxx and isinstance(value, ir.Local) and cursor.kind != K.UNEXPOSED:
            if not clang.is_const(clang.type_of(cursor)):
                self.untracked.add(value.number)
        return value

    def assign(self, target: ir.Expression, value: ir.Expression) -> ir.Expression:
        if isinstance(target, ir.Local):
            self.assigned.append(target.number)
        elif isinstance(target, ir.Choice | ir.Other | ir.Assign):  # C++ can assign to these.
            self.untracked.update(n.number for n in ir.walk(target) if isinstance(n, ir.Local))
        return ir.Assign(target, value)

    def _number(self, value: int) -> ir.Expression:
        return ir.Number(value) if self.trusts_numbers and abs(value) < 1 << 32 else ir.Other()

    def _reference(self, cursor: Cursor) -> ir.Expression:
        target = clang.referenced(cursor)
        if target.decl in self.numbers:
            return ir.Local(self.numbers[target.decl])
        if target.kind == K.ENUMERATOR:
            self.enums.append(clang.parent(target))
            return self._number(clang.enumerator_value(target))
        return ir.Mention(clang.spelling(target), line_of(cursor))

    def _converted(self, value: ir.Expression, type_: Type) -> ir.Expression:
        if type_.kind == T.BOOL:
            return _as_truth(value)
        return value if type_.kind in _WIDE_TYPES else ir.Other([value])

    def _field(self, field: Cursor, parts: list[Cursor]) -> ir.Expression:
        base = self.lower(parts[0]) if parts else ir.Other()
        record = clang.parent(field)
        while clang.is_anonymous_member(record):
            record = clang.parent(record)
        if isinstance(base, ir.Field) and not base.name:  # C names the anonymous union too.
            base = base.base
        name = "" if _is_anonymous(field) else clang.spelling(field)
        return ir.Field(base, clang.spelling(record), name, name_of(clang.type_of(field), T.ENUM))

    def _element(self, base: ir.Expression, index: ir.Expression, type_: Type) -> ir.Expression:
        return ir.Element(base, index, name_of(type_, T.RECORD), name_of(type_, T.ENUM))

    def _enum_of(self, item: Cursor) -> str:
        """The enum of a value in braces. In C, an enumerator's own type is only `int`."""
        item = _without_wrappers(item)
        parts = clang.children(item)
        if item.kind == K.DECL_REF and (target := clang.referenced(item)).kind == K.ENUMERATOR:
            return clang.spelling(clang.parent(target))
        if item.kind in (K.CONDITIONAL, K.UNEXPOSED) and parts:
            return self._enum_of(parts[-1])
        return name_of(clang.type_of(item), T.ENUM)

    def _item(self, item: Cursor) -> ir.Expression:
        """A value in braces, without the `.field =` before it."""
        parts = clang.children(item) if item.kind == K.UNEXPOSED else []
        return self.lower(parts[-1] if parts and parts[0].kind == K.MEMBER_INITIALIZER else item)

    def _unary(self, cursor: Cursor, operand: Cursor) -> ir.Expression:
        operator, value = clang.unary_operator(cursor), self.lower(operand)
        if operator == clang.NOT:
            return ir.Choice(value, _ZERO, _ONE)
        if operator == _COMPLEMENT:
            return ir.Binary("^", value, ir.Number(-1))
        if operator == clang.DEREFERENCE:
            return self._element(value, _ZERO, clang.type_of(cursor))
        if operator == clang.ADDRESS_OF:
            if clang.type_of(operand).kind in (T.RECORD, T.FUNCTION, *T.ARRAYS):
                return value
            if isinstance(value, ir.Local):
                self.untracked.add(value.number)
        elif operator not in clang.INCREMENTS:
            return ir.Other([value])
        return ir.Other([self.assign(value, ir.Other())])

    def _binary(self, cursor: Cursor, left: ir.Expression, right: ir.Expression) -> ir.Expression:
        operator = clang.binary_operator(cursor)
        if operator == clang.ASSIGN:
            return self.assign(left, right)
        if cursor.kind == K.COMPOUND_ASSIGN:
            symbol = _COMPOUND.get(operator)
            return self.assign(
                left, ir.Binary(symbol, left, right) if symbol else ir.Other([right])
            )
        if operator == clang.AND:
            return ir.Choice(left, _as_truth(right), _ZERO)
        if operator == clang.OR:
            return ir.Choice(left, _ONE, _as_truth(right))
        if operator == _ADD and (type_ := clang.type_of(cursor)).kind == T.POINTER:
            return ir.Element(left, right, name_of(clang.pointee(type_), T.RECORD) or "other")
        symbol = _BINARY.get(operator)
        return ir.Binary(symbol, left, right) if symbol else ir.Other([left, right])

    def _call(self, cursor: Cursor, parts: list[Cursor]) -> ir.Expression:
        callee, given = clang.referenced(cursor), clang.parameters(cursor)
        if callee.kind not in K.FUNCTIONS:
            return ir.Other([self.bound(part) for part in parts])
        if callee.kind in K.METHODS:
            self.classes.add(clang.spelling(clang.parent(callee)))
        names = [clang.spelling(each) for each in clang.parameters(callee)] + [""] * len(given)
        arguments = [self._argument(*each) for each in zip(given, names, strict=False)]
        if parts and parts[0].kind == K.MEMBER_REF:
            arguments.insert(0, self.lower(next(iter(clang.children(parts[0])), parts[0])))
        return ir.Call(clang.spelling(callee), line_of(cursor), arguments)

    def _argument(self, argument: Cursor, parameter: str) -> ir.Expression:
        inner = _without_wrappers(argument)
        if parameter == _OUTPUT_PARAMETER and inner.kind == K.UNARY:
            target = self.lower(clang.children(inner)[0])
            if isinstance(target, ir.Local) and clang.unary_operator(inner) == clang.ADDRESS_OF:
                self.assigned.append(target.number)
                return ir.OutputId(target.number)
        return self.bound(argument)


def _is_anonymous(field: Cursor) -> bool:
    return bool(clang.is_anonymous_member(clang.type_declaration(clang.type_of(field))))
