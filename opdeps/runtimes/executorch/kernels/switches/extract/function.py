"""Reads one function: its expressions, and with them its switches, calls and registrations."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple, Self

from opdeps.core import dtypes
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import Context
from opdeps.cxx.tree.declarations import Decl, constant_text
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.executorch.kernels.switches.extract import (
    api_names,
    const_casts,
    known_calls,
    registrations,
)
from opdeps.runtimes.executorch.kernels.switches.extract.bodies import Bodies, Body
from opdeps.runtimes.executorch.kernels.switches.extract.flow import Flow
from opdeps.runtimes.executorch.kernels.switches.extract.structs import Slot
from opdeps.runtimes.executorch.kernels.switches.extract.variables import Variables, binding_names
from opdeps.runtimes.executorch.kernels.switches.facts import Call, Place, Registration, Switch
from opdeps.runtimes.executorch.kernels.switches.terms import FALSE, TRUE, UNKNOWN, Operation, Terms

_FOLLOWED_TYPES = T.INDIRECT | {T.ENUM, T.BOOL, T.RECORD}


class Unit(NamedTuple):
    """What the readers of one unit's functions share. `number` gives a function's number."""

    context: Context
    bodies: Bodies
    terms: Terms
    number: Callable[[Decl], int]
    locate: Callable[[Cursor], Place]


class FunctionReader(Flow):
    """Finds one function's dtype switches, calls and registrations, in terms of its parameters.

    After `read_function`, its attributes are as in `facts.Function`.
    """

    result_operation = Operation.RESULT
    parameter_types = _FOLLOWED_TYPES

    def __init__(self, unit: Unit, function: Body) -> None:
        self._unit, self._declarations = unit, unit.context.declarations
        super().__init__(unit.terms, Variables(function, unit.bodies, self._declarations), function)
        self._structs = unit.bodies.structs
        self._on_entry: dict[int, int] = {}
        self.calls: list[Call] = []
        self.registrations: list[Registration] = []
        self._cases: dict[tuple[Place, int, int, int], set[int]] = defaultdict(set)
        self._plain_calls: set[tuple[int, Decl]] = set()  # Each is an expression and its callee.
        self._registered: set[int] = set()  # The expressions that name a registered function.
        self.rules |= {
            **dict.fromkeys((K.UNEXPOSED, K.PAREN, *K.CASTS), self._conversion),
            K.BOOLEAN: self._constant,
            K.STRING: lambda node: self.terms.constant(syntax.string_value(node.cursor)),
            K.DECL_REF: self._name,
            K.MEMBER_REF: self._member,
            K.UNARY: self._unary,
            K.BINARY: self._binary,
            K.CONDITIONAL: self._conditional,
            K.LAMBDA: self._lambda_for_later,
            K.CALL: self._call,
            K.INIT_LIST: self._braces,
            K.UNEXPOSED_DECL: self._structured_binding,
        }

    def read_function(self) -> Self:
        function = self.body
        parameters = function.parameters()
        arguments = [self._parameter(each, position) for position, each in enumerate(parameters)]
        self.on_exit = list(map(self.unless_changed, parameters, arguments))
        self._on_entry = {p.decl: value for p, value in zip(parameters, self.on_exit, strict=True)}
        self.result = self.read_body(function, arguments)
        self.written = {
            position: self._last_value(each)
            for position, each in enumerate(parameters)
            if each.decl in self.variables.reassigned
        }
        self.switches = [Switch(*key, tuple(sorted(cases))) for key, cases in self._cases.items()]
        return self

    def _last_value(self, parameter: Cursor) -> int:
        if parameter.decl not in self.variables.references:
            return UNKNOWN
        make = self.terms.make
        values = (make(Operation.WHEN, e.guard, e.values[parameter.decl]) for e in self.exits)
        return make(Operation.EITHER, *values)

    def _parameter(self, parameter: Cursor, position: int) -> int:
        is_followed = clang.type_of(parameter).kind in self.parameter_types
        return self.terms.make(Operation.PARAMETER, detail=position) if is_followed else UNKNOWN

    def unless_changed(self, variable: Cursor, value: int) -> int:
        if variable.decl in self.variables.escaped or value == UNKNOWN:
            return UNKNOWN
        if const_casts.could_be_overwritten(variable):
            value = self.terms.make(Operation.IF_CONST_HOLDS, value)
        for loan, callee, position in dict.fromkeys(self.variables.lent.get(variable.decl, ())):
            parts = value, self.terms.constant(position)
            value = self.terms.make(loan, *parts, detail=self._unit.number(callee))
        return value

    def read_body(self, body: Body, arguments: list[int]) -> int:
        result = super().read_body(body, arguments)
        self._record_mentions(body)
        return result

    def _record_mentions(self, body: Body) -> None:
        """All other references, such as to a destructor or a callback, may lead to any call."""
        others = [(method, method.cursor) for method in body.definition.overriders]
        for target, cursors in body.references.mentions.items():
            if (code := self._unit.bodies.code_behind(target)) in self._unit.bodies.relevant:
                unread = (c for c in cursors if (c.stmt, target) not in self._plain_calls)
                others += [(code, c) for c in unread if c.stmt not in self._registered][:1]
        for callee, cursor in others:
            self._record_call(callee, [], cursor)

    def _constant(self, node: Node) -> int | None:
        value = clang.constant_int(node.cursor)
        return None if value is None else self.small_constant(value)

    def _conversion(self, node: Node) -> int | None:
        if len(node.children) != 1:
            return self.in_any_order(node)
        (operand,) = node.children
        value = self.read(operand)
        if node.kind == K.PAREN or (value == UNKNOWN and operand.kind != K.INTEGER):
            return value
        before, after = (clang.unqualified(clang.type_of(each.cursor)) for each in (operand, node))
        if operand.kind == K.STRING and after.kind in T.ARRAYS:
            # Compilers agree on `__func__`, but each spells `__PRETTY_FUNCTION__` in its own way.
            return None if " " in syntax.string_value(operand.cursor) else value
        if before.identity == after.identity:
            return value
        if after.kind in (T.ENUM, T.BOOL):
            return self._constant(node)
        return value if node.kind == K.UNEXPOSED else None

    def _name(self, node: Node) -> int | None:
        target = node.target
        if target.decl in self.values:
            value = self.values[target.decl]
            is_shared = target.decl in self.variables.references  # See Note [Out-parameters].
            return None if is_shared and value != self._on_entry.get(target.decl, value) else value
        if target.kind == K.ENUMERATOR:
            return self.small_constant(clang.enumerator_value(target))
        if target.kind != K.VAR:
            return None
        if clang.type_of(node.cursor).kind in (T.ENUM, T.BOOL):
            return self._constant(node)
        if clang.spelling(target) == api_names.EMPTY_OPTIONAL:
            return self.terms.constant(None)
        text = constant_text(clang.definition_or_self(target))
        return None if text is None else self.terms.constant(text)

    def _member(self, node: Node) -> int | None:
        owner = self.read_children(node)
        if node.target.kind == K.VAR:
            return self._name(node)
        if owner == UNKNOWN or node.target.kind != K.FIELD:
            return None
        if slot := self._structs.slot(node.target):
            return self._field(owner, node.target, slot.position)
        position = api_names.PAIR_FIELDS.get(clang.spelling(node.target))
        return None if position is None else self._element(owner, position)

    def _element(self, whole: int, position: int) -> int:
        return self.terms.make(Operation.ELEMENT, whole, detail=position)

    def _field(self, struct: int, field: Cursor, position: int) -> int:
        return self._element(struct, position) if self._structs.is_followed(field) else UNKNOWN

    def _braces(self, node: Node) -> int:
        type_ = clang.type_of(node.cursor)
        if len(node.children) == 1 and syntax.has_type(node.children[0], type_):
            return self.read(node.children[0])  # As in `Type{other}`.
        if not node.children or len(node.children) != len(self._structs.fields(type_)):
            return self.in_any_order(node)
        return self.terms.make(Operation.PAIR, *map(self.read, node.children))

    def _constructed(self, call: Node, passed: list[Node], arguments: list[int]) -> int | None:
        """A plain struct that is made from its defaults, or a tuple from its elements."""
        type_ = clang.type_of(call.cursor)
        record = self._declarations.record(type_)
        if not passed and (fields := self._structs.fields(type_)):
            defaults = map(syntax.default_value, fields)
            parts = [(self._constant(each) if each else None) or UNKNOWN for each in defaults]
            return self.terms.make(Operation.PAIR, *parts)
        if not (record and record.name in api_names.TUPLES and len(passed) > 1):
            return None
        elements = clang.template_arguments(type_)
        if len(elements) != len(passed) or not all(map(syntax.has_type, passed, elements)):
            return None
        return self.terms.make(Operation.PAIR, *arguments)

    def _structured_binding(self, node: Node) -> None:
        names = binding_names(node)
        whole = [UNKNOWN, *(self.read(part) for part in node.children if part not in names)][-1]
        declared = clang.type_of(node.cursor)
        if clang.has_global_storage(node.cursor) == 1 or (
            declared.kind in T.REFERENCES and self._may_change(node)
        ):
            whole = UNKNOWN
        type_ = clang.without_reference(declared)
        record, fields = self._declarations.record(type_), self._structs.fields(type_)
        for position, name in enumerate(names):
            self.in_any_order(name)
            value = UNKNOWN
            if record and record.name in api_names.TUPLES and type_.kind == T.RECORD:
                value = self._element(whole, position)
            elif len(fields) == len(names) and not name.children:  # It has no `get` of its own.
                value = self._field(whole, fields[position], position)
            self.values[name.cursor.decl] = self.unless_changed(name.cursor, value)

    def _assign(self, target: Node, value: int) -> None:
        """Give a variable, or a field of one, a new value."""
        name, slots = self.variables.path(target)
        whole = self._replaced(self.values.get(name.target.decl, UNKNOWN), slots, value)
        self.values[name.target.decl] = self.unless_changed(name.target, whole)

    def _replaced(self, whole: int, slots: list[Slot], value: int) -> int:
        if not slots:
            return value
        (position, count), *inner = slots
        parts = [self._element(whole, each) for each in range(count)]
        parts[position] = self._replaced(parts[position], inner, value)
        return self.terms.make(Operation.PAIR, *parts)

    def _unary(self, node: Node) -> int | None:
        operator = clang.unary_operator(node.cursor)
        if operator == clang.NOT:
            return self.terms.negated(self.read_operand(node.children[-1]))
        value = self.read_children(node)
        # A pointer stands for what it points to.
        return value if operator in (clang.ADDRESS_OF, clang.DEREFERENCE) else None

    def _binary(self, node: Node) -> int | None:
        if len(node.children) != 2:
            return self.in_any_order(node)
        operator = clang.binary_operator(node.cursor)
        left = self.read_operand(node.children[0])
        condition = left if operator == clang.AND else TRUE
        condition = self.terms.negated(left) if operator == clang.OR else condition
        right = self._read_if(condition, node.children[1])
        if operator == clang.ASSIGN:
            name, _ = self.variables.path(node.children[0])
            if name.target.decl in self.variables.assigned_in.get(node, ()):
                self._assign(node.children[0], right)
        elif operator != clang.COMMA and clang.type_of(node.children[1].cursor).kind == T.POINTER:
            right = UNKNOWN  # As in `read_operand`.
        return known_calls.of_binary_operator(self.terms, operator, left, right)

    def _conditional(self, node: Node) -> int | None:
        if len(node.children) != 3:
            return self.in_any_order(node)
        test, if_true, if_false = node.children
        condition = self.read_operand(test)
        first = self._read_if(condition, if_true)
        second = self._read_if(self.terms.negated(condition), if_false)
        return self.terms.choice(condition, first, second)

    def _read_if(self, condition: int, operand: Node) -> int:
        """Read an operand that is evaluated only under a condition."""
        guard, self.guard = self.guard, self.terms.narrowed(self.guard, condition)
        value = self.read(operand)
        self.forget(self.variables.assigned_in.get(operand))
        self.guard = guard
        return value

    def _lambda_for_later(self, node: Node) -> None:
        """See Note [A lambda belongs to its creator]."""
        if node.cursor.stmt in self._registered:
            return
        self.in_any_order(node)
        values, self.values = self.values, dict(self.values)
        self.forget(self.variables.reassigned | self.variables.references)
        for operator in filter(self._unit.bodies.relevant.__contains__, self.body.lambdas[node]):
            if body := self._unit.bodies.of(operator):
                self.read_body(body, [])
        self.values = values

    def _call(self, node: Node) -> int | None:
        if node.target.kind not in K.FUNCTIONS or node in self.body.references.virtual_calls:
            return self.in_any_order(node)
        callee, bodies = self._declarations.of(node.target), self._unit.bodies
        receiver, passed = syntax.split_call(node)
        if callee.name in api_names.REGISTERING and len(passed) > 1:
            self._register(node, callee, passed)
        closure = syntax.strip(receiver) if receiver and callee.is_lambda else None
        if closure and closure.kind == K.LAMBDA and (body := bodies.of(callee)):
            self.in_any_order(closure)
            return self._call_in_place(body, list(map(self.read, passed)))
        subject = self.read(receiver) if receiver else None
        arguments = list(map(self.read, passed))
        for other in (c for c in node.children if c is not receiver and c not in passed):
            name = syntax.strip(other)
            if name.kind in (K.DECL_REF, K.MEMBER_REF) and name.target.kind in K.FUNCTIONS:
                self._plain_calls.add((name.cursor.stmt, callee))
                other = name.children[0] if name.children else name
            if other is not receiver:
                self.read(other)
        self._plain_calls.add((node.cursor.stmt, callee))
        if callee.name == api_names.CHECK and len(arguments) == 2:
            self._record_check(node, *arguments)
            return TRUE  # The header keeps every case that can be asked about.
        if callee.is_lambda or callee.name in api_names.REGISTERING:
            return None
        self._record_call(callee, arguments, node.cursor)
        for position, output in enumerate(passed):
            if output in self.variables.outputs:
                parts, number = (
                    (self.terms.constant(position), *arguments),
                    self._unit.number(callee),
                )
                self._assign(output, self.terms.make(Operation.WRITTEN, *parts, detail=number))
        if callee.kind == K.CONSTRUCTOR and (made := self._constructed(node, passed, arguments)):
            return made
        if clang.result_type(callee.cursor).kind == T.POINTER and self._may_change(node):
            return None
        if subject is None:
            known = known_calls.of_function(self.terms, callee, arguments, node, passed)
        else:
            known = known_calls.of_method(self.terms, callee, subject, arguments, passed)
        return self._result(callee, arguments) if known is None else known

    def _call_in_place(self, closure: Body, arguments: list[int]) -> int | None:
        """Read a lambda that is called where it is written."""
        is_needed = closure.decl in self._unit.bodies.relevant or _has_followed_result(closure.decl)
        return self.read_body(closure, arguments) if is_needed else None

    def _result(self, callee: Decl, arguments: list[int]) -> int | None:
        gives_enum = clang.result_type(callee.cursor).kind == T.ENUM
        if not (gives_enum or (set(arguments) - {UNKNOWN} and _has_followed_result(callee))):
            return None
        return self.terms.make(self.result_operation, *arguments, detail=self._unit.number(callee))

    def _record_call(self, callee: Decl, arguments: list[int], at: Cursor) -> None:
        if callee in self._unit.bodies.relevant and self.guard != FALSE:
            place, number = self._unit.locate(at), self._unit.number(callee)
            self.calls.append(Call(place, number, tuple(arguments), self.guard))

    def _record_check(self, check: Node, tag: int, dtype: int) -> None:
        """The checks in the cases of one `switch` are recorded together, as that switch."""
        case = self.case
        if case and dtype == self.terms.constant(case.label):
            place = self._unit.locate(case.switch.cursor)
            self._cases[place, tag, case.subject, case.guard].add(case.label)
        else:
            place = self._unit.locate(check.cursor)
            self._cases[place, tag, dtype, self.guard].update(range(len(dtypes.ALL)))

    def _register(self, call: Node, callee: Decl, passed: list[Node]) -> None:
        name = self.terms.items[self.read(passed[0])]
        text = name.detail if name.operation == Operation.CONSTANT else None
        is_boxed = callee.name == api_names.KERNEL_CONSTRUCTOR
        functions = registrations.functions_in(self._unit.context, passed[-1], is_boxed=is_boxed)
        if isinstance(text, str) and functions:  # They run only if the operator is called.
            self._registered.update(node.cursor.stmt for node in syntax.walk(passed[-1:]))
        numbers = tuple(map(self._unit.number, functions))
        place = self._unit.locate(call.cursor)
        self.registrations.append(Registration(place, str(text or ""), numbers, is_boxed))


def _has_followed_result(function: Decl) -> bool:
    return clang.result_type(function.cursor).kind in _FOLLOWED_TYPES
