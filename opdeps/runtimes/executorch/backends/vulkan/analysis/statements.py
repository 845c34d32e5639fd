"""Lowers a function's statements to `ir`."""

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan.analysis import evaluation_order, types
from opdeps.runtimes.executorch.backends.vulkan.analysis.calls import Calls
from opdeps.runtimes.executorch.backends.vulkan.analysis.cursors import operands_of
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import line_of
from opdeps.runtimes.executorch.backends.vulkan.code import ir

_NAMESPACE_ALIAS, _USING_DIRECTIVE, _USING, _CAPTURE, _STATIC_ASSERT = 33, 34, 35, 50, 602
_ONLY_DECLARES = K.RECORDS | K.ALIASES | {K.ENUM, K.FUNCTION}
_ONLY_DECLARES |= {_NAMESPACE_ALIAS, _USING_DIRECTIVE, _USING, _STATIC_ASSERT}


class Statements(Calls):
    """Where it meets control flow that it has no rule for, it sets `needs_opaque`.

    `result` is the type that the function returns, and `name` stands for a reference that it
    returns. `placed` has the lines of the #if directives that stand plainly between two statements.
    """

    result: Type | None = None
    name = ""
    placed: frozenset[int] = frozenset()

    def body(self, cursor: Cursor) -> list[ir.Statement]:
        return [self._in_any_order(cursor)] if self.is_opaque else self._statement(cursor)

    def _in_any_order(self, cursor: Cursor) -> ir.Expression:
        """Each expression in it may or may not be evaluated, and no variable is followed."""
        if cursor.kind == K.UNEXPOSED_DECL:
            return ir.maybe(self._structured_binding(cursor))
        if cursor.kind == K.LAMBDA:
            code = [*_new_captures(cursor), clang.children(cursor)[-1]]
            return ir.Unknown(list(map(self._in_any_order, code)))
        if cursor.kind in K.EXPRESSIONS:
            return ir.maybe(self.lower(cursor))
        may_bind = cursor.kind in (K.RETURN, K.RANGE_FOR) or (
            cursor.kind == K.VAR and types.allows_writing(clang.type_of(cursor))
        )
        parts = [
            ir.maybe(self._shared(each))
            if may_bind and each.kind in K.EXPRESSIONS
            else self._in_any_order(each)
            for each in clang.children(cursor)
        ]
        return ir.Unknown(parts)

    def _shared(self, cursor: Cursor) -> ir.Expression:
        """An expression to which a reference may be bound. See `bound` for objects."""
        type_ = clang.without_pointers(clang.type_of(cursor))
        is_safe = self.unit.is_own_class(type_) or clang.is_const(type_)
        return self.lower(cursor) if is_safe else self.exposed(cursor)

    def _structured_binding(self, declaration: Cursor) -> ir.Expression:
        """Its names are not followed, so they may write to all that they can."""
        is_writable = types.allows_writing(clang.type_of(declaration))
        lower = self.exposed if is_writable else self._shared
        return ir.Unknown(list(map(lower, operands_of(declaration))))

    def nested_code(self, cursor: Cursor) -> ir.Expression:
        self.needs_opaque |= cursor.kind != K.LAMBDA
        if self.is_opaque or cursor.kind != K.LAMBDA:
            return self._in_any_order(cursor)
        self.needs_changing = True
        captures = [self._variable(each) for each in _new_captures(cursor)]
        outer, parts = len(self.numbers), clang.children(cursor)
        start = [
            self._declared(p, ir.Unknown(), ir.Unknown()) for p in parts if p.kind == K.PARAMETER
        ]
        result, self.result = self.result, None
        body = self._statement(parts[-1])
        self.result = result
        used = {
            each.number
            for each in ir.walk(body)
            if isinstance(each, ir.Local | ir.Assign | ir.Escape)
        }
        escapes = [ir.Escape(n) for n in sorted(used) if n <= outer and n in self.changing]
        for variable in self.declared:  # A capture may be a copy that differs from its original.
            number, type_ = self.numbers[variable.decl], clang.type_of(variable)
            if number in used and types.has_own_copying(clang.without_reference(type_)):
                start.append(ir.Assign(number, ir.Unknown()))
        return ir.Unknown([*captures, *escapes, ir.Lambda([*start, *body])])

    def _statements(self, cursors: list[Cursor]) -> list[ir.Statement]:
        return [each for cursor in cursors for each in self._statement(cursor)]

    def _statement(self, cursor: Cursor) -> list[ir.Statement]:
        kind = cursor.kind
        if kind in K.EXPRESSIONS:
            return [self.lower(cursor)]
        parts = clang.children(cursor)
        if kind == K.VAR:
            return [self._variable(cursor)]
        if kind == K.UNEXPOSED_DECL:
            return [self._structured_binding(cursor)]
        if kind == K.BLOCK:
            return self._block(cursor, parts)
        if kind in (K.DECL_STMT, K.EMPTY, K.UNEXPOSED_STATEMENT):
            return self._statements([each for each in parts if each.kind not in K.ATTRIBUTES])
        if kind == K.IF:
            return self._if(parts)
        if kind == K.SWITCH and len(parts) == 2 and parts[1].kind == K.BLOCK:
            return [self._switch(parts[0], clang.children(parts[1]))]
        if kind in (K.WHILE, K.DO, K.FOR):
            return self._loop(kind, parts)
        if kind == K.RANGE_FOR and len(parts) == 3:
            return [self._for_each(*parts)]
        if kind == K.RETURN:
            return [ir.Return(self._returned(parts[0]) if parts else ir.Unknown())]
        if kind in (K.BREAK, K.CONTINUE):
            return [ir.Break() if kind == K.BREAK else ir.Continue()]
        self.needs_opaque |= kind not in _ONLY_DECLARES
        return []

    def _block(self, block: Cursor, parts: list[Cursor]) -> list[ir.Statement]:
        """A statement under an #if of its own may or may not be compiled."""
        text, (done, last) = self.unit.texts[self.path], clang.lines_of(block)
        if not text.directives_in(done, last):
            return self._statements(parts)
        lowered, around = list[ir.Statement](), text.branches_at(done)
        for part in parts:
            start, end = clang.lines_of(part)
            self.placed |= set(text.directives_in(done, start))
            known = {clang.spelling(each) for each in self.declared}
            own, done = self._statement(part), end
            is_conditional = text.branches_at(start) != around
            if is_conditional and part.kind == K.DECL_STMT:  # It might hide another variable.
                self.needs_opaque |= not known.isdisjoint(map(clang.spelling, clang.children(part)))
            lowered += [ir.If(ir.Unknown(), own)] if is_conditional else own
        self.placed |= set(text.directives_in(done, last))
        return lowered

    def _returned(self, cursor: Cursor) -> ir.Expression:
        if not self.result:
            return self._shared(cursor)
        return self.bound(cursor, self.result, holder=self.name)

    def _variable(self, variable: Cursor) -> ir.Expression:
        type_, given = clang.type_of(variable), clang.initializer(variable)
        is_static = clang.has_global_storage(variable) == 1
        if clang.is_valid(given) and not is_static and (lookup := self.operator_at(given)):
            self.callables.add(number := self.declare(variable))
            return ir.Assign(number, lookup, declares=True)
        value = self.bound(given, type_) if clang.is_valid(given) else ir.Unknown()
        if clang.has_attributes(variable):  # It may name a function, as `cleanup` does.
            code = self.unit.texts[self.path].text(*clang.lines_of(variable))
            is_plain = "cleanup" not in self.unit.names_behind(code)
            value = (
                value if is_plain else ir.Unknown([value, *self.by_names(code, line_of(variable))])
            )
        if is_static and not (clang.is_const(type_) and _is_constant(value)):
            return ir.maybe(value)  # It has what some earlier call gave it.
        return self._declared(variable, value, value)

    def _declared(
        self, variable: Cursor, value: ir.Expression, origin: ir.Expression
    ) -> ir.Expression:
        """A reference is followed as a copy, unless it or what it refers to may change."""
        type_, number = clang.type_of(variable), self.declare(variable)
        declaration = ir.Assign(number, value, declares=True)
        if type_.kind not in T.REFERENCES:
            return declaration
        is_copy = not (self.is_shared(type_) or self.may_change_later(origin))
        return declaration if is_copy else ir.Unknown([declaration, ir.Escape(number)])

    def _if(self, parts: list[Cursor]) -> list[ir.Statement]:
        """libclang does not say whether the first part is the condition, or comes before it."""
        if parts[0].kind == K.VAR and parts[1].kind == K.DECL_STMT:
            return self._if(parts[1:])
        ways: list[list[ir.Statement]] = []
        if len(parts) < 4 and _is_condition(parts[0]):
            condition = self.lower(parts[0])
            ways.append([ir.If(condition, self._statement(parts[1]), self._statements(parts[2:]))])
        if len(parts) > 2 and (_is_condition(parts[1]) or not ways):
            ways.append([*self._statement(parts[0]), *self._if(parts[1:])])
        self.needs_opaque |= not ways
        return [ir.If(ir.Unknown(), *ways)] if len(ways) > 1 else next(iter(ways), [])

    def _switch(self, value: Cursor, parts: list[Cursor]) -> ir.Statement:
        switch = ir.Switch(self.lower(value), [])
        for part in parts:
            while part.kind in (K.CASE, K.DEFAULT):
                *labels, part = clang.children(part)
                self.needs_opaque |= len(labels) > 1
                switch.sections.append((self.lower(labels[0]) if labels else None, []))
            statements = self._statement(part)
            if switch.sections:
                switch.sections[-1][1].extend(statements)
        return switch

    def _loop(self, kind: int, parts: list[Cursor]) -> list[ir.Statement]:
        if kind == K.DO:
            body = self._statement(parts[0])
            has_jump = any(isinstance(each, ir.Break | ir.Continue) for each in ir.walk(body))
            is_once = clang.constant_int(parts[1]) == 0 and not has_jump
            condition = self.lower(parts[1])
            return [*body, condition] if is_once else [ir.Loop(condition, body, tests_first=False)]
        *head, last = parts
        if kind == K.WHILE and len(head) == 1:
            return [ir.Loop(self.lower(head[0]), self._statement(last))]
        if kind == K.FOR and len(head) == 3 and K.VAR not in (head[0].kind, head[1].kind):
            start, condition = self._statement(head[0]), self.lower(head[1])
            return [*start, ir.Loop(condition, self._statement(last), self._statement(head[2]))]
        # libclang does not say which parts of the head are there, so any may run at any time.
        any_time = ir.Loop(ir.Unknown(), [ir.If(ir.Unknown(), self._statement(p)) for p in head])
        return [any_time, ir.Loop(ir.Unknown(), self._statement(last), [any_time])]

    def _for_each(self, variable: Cursor, items: Cursor, body: Cursor) -> ir.Statement:
        type_, item_type = clang.type_of(variable), types.item_type(clang.type_of(items))
        listed = self.bound(items, type_) if type_.kind in T.REFERENCES else self.lower(items)
        if variable.kind != K.VAR:
            return ir.ForEach(self.declare(variable), self._shared(items), self._statement(body))
        number = self.declare(variable)
        wanted, item = clang.without_reference(type_), ir.Local(number)
        is_plain = item_type and (types.is_same(item_type, wanted) or types.range_of(wanted))
        value = self.converted(item, item_type, wanted) if item_type and is_plain else ir.Unknown()
        # The list is read once, at the start, so its items are lost if the loop may change them.
        used = {each.number for each in ir.walk(listed) if isinstance(each, ir.Local)}
        statements = [self._declared(variable, value, ir.Unknown()), *self._statement(body)]
        is_changed = not used.isdisjoint(evaluation_order.changed_in(statements))
        return ir.ForEach(number, ir.Unknown([listed]) if is_changed else listed, statements)


def _new_captures(lambda_: Cursor) -> list[Cursor]:
    """The variables that a lambda declares, as in `[copy = value]`.

    Among the lambda's children, libclang 18 has only the operands of such a `value`.
    """
    captures = (each for each in clang.children(lambda_) if each.kind == _CAPTURE)
    return [
        clang.referenced(each)
        for each in captures
        if clang.location(each).offset == clang.location(clang.referenced(each)).offset
    ]


def _is_condition(cursor: Cursor) -> bool:
    return cursor.kind in K.EXPRESSIONS and clang.type_of(cursor).kind in (T.BOOL, T.DEPENDENT)


def _is_constant(value: ir.Expression) -> bool:
    return not any(isinstance(each, ir.Local | ir.Device) for each in ir.walk(value))
