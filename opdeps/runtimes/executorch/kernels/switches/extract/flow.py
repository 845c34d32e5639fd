"""Follows a function's statements, keeping the value of each variable and the conditions so far."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import chain, repeat
from typing import NamedTuple

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.executorch.kernels.switches.extract.bodies import Body
from opdeps.runtimes.executorch.kernels.switches.extract.variables import Variables, switch_sections
from opdeps.runtimes.executorch.kernels.switches.terms import FALSE, TRUE, UNKNOWN, Operation, Terms


class Case(NamedTuple):
    """The case that is being read. `subject` and `guard` are those of its whole `switch`."""

    switch: Node
    subject: int
    guard: int
    label: int


class Exit(NamedTuple):
    """One way out of a body, with the terms of the result and of the variables there."""

    guard: int
    result: int
    values: dict[int, int]


class Flow(ABC):
    """Interprets a function's statements over terms. A subclass adds the rules for expressions.

    `guard` is a term that holds whenever the current statement runs, and may hold at other times.
    `values` has the term of each variable, by its declaration. `returned` may hold whenever the
    body that was read last comes to its end or to a `return`, and `exits` has the guard and the
    values at each of those.
    """

    def __init__(self, terms: Terms, variables: Variables, body: Body) -> None:
        self.terms, self.variables, self.body = terms, variables, body
        self.values: dict[int, int] = {}
        self.case: Case | None = None
        self._guard = self.returned = TRUE
        self.exits: list[Exit] = []
        self._returns: list[Exit] = []
        self._breaks: list[int] = []
        self._loop_variables: dict[int, int] = {}
        self.rules: dict[int, Callable[[Node], int | None]] = {
            K.BLOCK: self._in_order,
            K.DECL_STMT: self._in_order,
            K.VAR: self._declaration,
            K.IF: self._if,
            K.SWITCH: self._switch,
            K.RANGE_FOR: self._range_for,
            K.RETURN: self._return,
            K.BREAK: self._break,
        }

    @property
    def guard(self) -> int:
        return self._guard

    @guard.setter
    def guard(self, guard: int) -> None:
        self._guard = TRUE if self.variables.has_jumps else guard

    @abstractmethod
    def unless_changed(self, variable: Cursor, value: int) -> int:
        """The term of a variable that was given this value, allowing for how else it is used."""

    def read(self, node: Node) -> int:
        """Read a statement or an expression, and return its value."""
        value = self.rules.get(node.kind, self.in_any_order)(node)
        return UNKNOWN if value is None else value

    def read_operand(self, node: Node) -> int:
        """Read what is tested or compared. That is unknown for a pointer, which is an address."""
        value = self.read(node)
        return UNKNOWN if clang.type_of(node.cursor).kind == T.POINTER else value

    def read_children(self, node: Node) -> int:
        """Read a node's children in order, and return the value of the last."""
        return [UNKNOWN, *map(self.read, node.children)][-1]

    def read_body(self, body: Body, arguments: list[int]) -> int:
        """Read a function, or a lambda within it, and return its result."""
        outer = self.body, self.guard, self.values, self.case, self._returns
        self.body, self.values, self.case, self._returns = body, dict(self.values), None, []
        for parameter, argument in zip(
            body.parameters(), chain(arguments, repeat(UNKNOWN)), strict=False
        ):
            self.values[parameter.decl] = self.unless_changed(parameter, argument)
        for tree in body.definition.trees:
            self.read(tree)
        terms = self.terms
        results = (terms.make(Operation.WHEN, each.guard, each.result) for each in self._returns)
        result = terms.make(Operation.EITHER, *results)
        self.exits = [Exit(self.guard, UNKNOWN, self.values), *self._returns]
        self.returned = terms.make(Operation.OR, *(each.guard for each in self.exits))
        self.body, self.guard, self.values, self.case, self._returns = outer
        return result

    def small_constant(self, value: int) -> int:
        """The term of an enum's or a boolean's value, or UNKNOWN if a conversion may change it."""
        return self.terms.constant(value) if value in syntax.FITS_EVERY_INTEGER else UNKNOWN

    def forget(self, variables: set[int] | None) -> None:
        self.values |= dict.fromkeys(variables or (), UNKNOWN)

    def in_any_order(self, node: Node) -> int:
        """The rule for all that has no other, such as a loop: any part may run, at any time."""
        guard, breaks, assigned = self.guard, self._breaks, self.variables.assigned_in.get(node)
        self._breaks = [] if node.kind in K.LOOPS else breaks
        for child in node.children:
            self.forget(assigned)
            self.read(child)
            self.guard = guard
        self.forget(assigned)
        self._breaks = breaks
        return UNKNOWN

    def _in_order(self, node: Node) -> None:
        for child in node.children:
            self.read(child)

    def _declaration(self, node: Node) -> None:
        variable, type_ = node.cursor, clang.type_of(node.cursor)
        value = self.read_children(node)
        value = self._loop_variables.get(variable.decl, value)
        if type_.kind in (T.ENUM, T.BOOL) and node.children:
            constant = clang.constant_int(node.children[-1].cursor)
            value = value if constant is None else self.small_constant(constant)
        is_mutable_array = type_.kind in T.ARRAYS and not clang.is_const(type_)
        if is_mutable_array or (type_.kind in T.REFERENCES and self._may_change(node)):
            value = UNKNOWN
        if clang.has_global_storage(variable) != 1:
            self.values[variable.decl] = self.unless_changed(variable, value)

    def _may_change(self, reference: Node) -> bool:
        """Whether a reference may be to a variable that is assigned while the reference lives."""
        named = {n.target.decl for n in syntax.walk(reference.children) if n.kind == K.DECL_REF}
        return any(self.variables.owners[v] is self.body for v in named & self.variables.reassigned)

    def _if(self, node: Node) -> None:
        if not (parts := syntax.split_if(node)):
            self.in_any_order(node)
            return
        header, test, branches = parts
        for statement in header:
            self.read(statement)
        terms, condition = self.terms, self.read_operand(test)
        if (constant := clang.constant_int(test.cursor)) is not None:
            condition = TRUE if constant else FALSE
        guard, before, ends, falls_through = self.guard, self.values, [], True
        for position, taken in enumerate((condition, terms.negated(condition))):
            self.guard, self.values = terms.narrowed(guard, taken), dict(before)
            entry = self.guard
            for branch in branches[position : position + 1]:
                self.read(branch)
            falls_through &= self.guard == entry
            ends.append((self.guard, self.values))
        (first_guard, first), (second_guard, second) = ends
        self.guard = guard if falls_through else terms.make(Operation.OR, first_guard, second_guard)
        self.values = second if first_guard == FALSE else first
        if FALSE not in (first_guard, second_guard):
            for variable in self.variables.assigned_in.get(node, set()) & before.keys():
                self.values[variable] = terms.choice(condition, first[variable], second[variable])

    def _switch(self, node: Node) -> None:
        if len(node.children) < 2 or self.variables.has_jumps:
            self.in_any_order(node)
            return
        terms, sections = self.terms, switch_sections(node)
        subject = [self.read(child) for child in node.children[:-1]][-1]
        guard, outer, self._breaks = self.guard, (self.case, self._breaks), []
        numbers = {label: syntax.case_value(label) for labels, _ in sections for label in labels}
        tests = {
            label: UNKNOWN if n is None else terms.make(Operation.EQUAL, subject, terms.constant(n))
            for label, n in numbers.items()
            if label.kind == K.CASE
        }
        no_case_matches = terms.negated(terms.make(Operation.OR, *tests.values()))
        self.guard = FALSE
        for labels, statement in sections:
            if labels:
                is_only_way_in = self.guard == FALSE and len(labels) == 1
                number = numbers[labels[0]] if is_only_way_in else None
                self.case = None if number is None else Case(node, subject, guard, number)
                self.forget(self.variables.assigned_in.get(node))
            for label in labels:
                jump = terms.narrowed(guard, tests.get(label, no_case_matches))
                self.guard = terms.make(Operation.OR, self.guard, jump)
            self.read(statement)
        skipped = FALSE if len(tests) < len(numbers) else terms.narrowed(guard, no_case_matches)
        self.guard = terms.make(Operation.OR, self.guard, skipped, *self._breaks)
        self.forget(self.variables.assigned_in.get(node))
        self.case, self._breaks = outer

    def _range_for(self, node: Node) -> None:
        if len(node.children) > 2 and node.children[0].kind == K.VAR:
            variable, items = node.children[:2]
            element = self.terms.make(Operation.ELEMENT, self.read(items))
            self._loop_variables[variable.cursor.decl] = element
        self.in_any_order(node)

    def _return(self, node: Node) -> None:
        value = self.read_children(node)
        self._returns.append(Exit(self.guard, value, dict(self.values)))
        self.guard = FALSE

    def _break(self, _node: Node) -> None:
        self._breaks.append(self.guard)
        self.guard = FALSE
