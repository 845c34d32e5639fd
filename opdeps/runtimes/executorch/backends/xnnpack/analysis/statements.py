"""Lowers one definition to `ir`, so that it holds whichever way its #if directives go."""

from opdeps.cxx.conditionals import (
    Conditionals,
    identifiers_in,
)
from opdeps.cxx.macros import Macros
from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.xnnpack.analysis import ir, skipped_code
from opdeps.runtimes.executorch.backends.xnnpack.analysis.expressions import (
    Expressions,
    line_of,
    name_of,
)

_GOTO = 210


class Lowering:
    """Where it meets control flow that it has no rule for, the definition becomes opaque."""

    def __init__(
        self,
        declaration: Cursor,
        file: str,
        conditionals: Conditionals,
        macros: Macros,
        *,
        is_cxx: bool,
    ) -> None:
        self.expressions = Expressions(is_cxx=is_cxx)
        self._declaration, self._file, self._conditionals = declaration, file, conditionals
        self._first, self._last = clang.lines_of(declaration)
        self._has_directives = bool(conditionals.directives_in(self._first, self._last))
        self._macros = macros
        self._varying = " ".join(macros.varying_in(conditionals.text(self._first, self._last)))
        self._is_opaque = skipped_code.has_hidden_effects(macros.bodies_in(self._varying))
        self._parsed_lines: set[int] = set()
        self._labels: set[str] = set()
        self._continues = 0
        self._placed: set[int] = set()  # The first lines of the skipped code that has its place.
        self.has_skipped_code = False

    def definition(self) -> ir.Definition:
        cursor, parts = self._declaration, clang.children(self._declaration)
        name, is_external = clang.spelling(cursor), clang.is_external(cursor)
        definition = ir.Definition(name, self._file, line_of(cursor), is_external, [])
        if cursor.kind in (K.FUNCTION, K.METHOD) and parts and parts[-1].kind == K.BLOCK:
            definition.result = clang.type_spelling(clang.result_type(cursor))
            definition.parameters = list(map(self._parameter, clang.parameters(cursor)))
            defaults = [d for p in clang.parameters(cursor) for d in clang.children(p)]
            body: list[ir.Statement] = list(map(self.expressions.lower, defaults))
            body += self._statement(parts[-1], self._conditionals.branches_at(self._first))
        else:
            self.expressions.trusts_numbers = not self._varying
            body, self._is_opaque = list(map(self.expressions.lower, parts)), True
            calls = (each for each in ir.walk(body) if isinstance(each, ir.Call))
            definition.runs_at_load = cursor.kind == K.VAR and next(calls, None) is not None
        classes = [ir.Mention(name, self._first) for name in sorted(self.expressions.classes)]
        definition.body = [*self._skipped_code(), *classes, *body]
        definition.untracked = frozenset(self.expressions.untracked)
        definition.is_opaque = self._is_opaque or self.expressions.has_statements
        return definition

    def _parameter(self, cursor: Cursor) -> ir.Parameter:
        self.expressions.declare(cursor)
        type_ = clang.type_of(cursor)
        record = name_of(clang.without_pointers(type_), T.RECORD)
        spelled = clang.type_spelling(type_)
        return ir.Parameter(clang.spelling(cursor), spelled, record, type_.kind == T.ENUM)

    def _skipped_code(self) -> list[ir.Statement]:
        """The effects of the skipped code that is not simply between two statements."""
        stretches = self._conditionals.skipped(self._first, self._last, self._parsed_lines)
        self.has_skipped_code = bool(stretches)
        code = "\n".join(stretches.values())
        names = enumerate(self.expressions.names)
        self.expressions.untracked.update(n for n, v in names if skipped_code.may_change(code, v))
        others = "\n".join(text for line, text in stretches.items() if line not in self._placed)
        self._is_opaque |= bool(others) or skipped_code.has_hidden_effects(
            self._macros.bodies_in(code)
        )
        hidden = self._macros.bodies_in(f"{code} {self._varying}")
        return skipped_code.effects(f"{others}\n{hidden}", self._first, ())

    def _block(
        self, block: Cursor, parts: list[Cursor], around: tuple[int, ...]
    ) -> list[ir.Statement]:
        """Its statements, with the effects of any skipped code between them."""
        (done, last), lowered = clang.lines_of(block), list[ir.Statement]()
        for part in (*parts, None):
            start, end = clang.lines_of(part) if part else (last, last)
            for line, code in self._conditionals.skipped(done, start, {start}).items():
                if skipped_code.is_self_contained(code):
                    self._placed.add(line)
                    effects = skipped_code.effects(code, line, self.expressions.names)
                    self._is_opaque |= not self._labels.isdisjoint(code.replace(";", " ").split())
                    self._continues += "continue" in code
                    lowered += effects
            lowered += self._statement(part, around) if part else []
            done = end
        return lowered

    def _expression(self, cursor: Cursor) -> ir.Expression:
        if self._has_directives and self._conditionals.directives_in(*clang.lines_of(cursor)):
            self._is_opaque = True
        text = self._conditionals.text(*clang.lines_of(cursor)) if self._varying else ""
        self.expressions.trusts_numbers = not self._macros.may_vary_numbers(text)
        return self.expressions.lower(cursor)

    def _statement(self, cursor: Cursor, around: tuple[int, ...]) -> list[ir.Statement]:
        """`around` are the branches of directives that the enclosing statement is in."""
        if not self._has_directives:
            return self._plain(cursor, around)
        first, last = clang.lines_of(cursor)
        self._parsed_lines.add(first)
        branches = self._conditionals.branches_at(first)
        lowered = self._plain(cursor, branches)
        if branches != self._conditionals.branches_at(last):  # As in `if (...) {...} else #endif`.
            if cursor.kind == K.IF and isinstance(choice := lowered[-1], ir.If):
                choice.condition = ir.Other([choice.condition])
            else:
                self._is_opaque = True
        if branches == around[: len(branches)]:
            return lowered
        self._is_opaque |= any(isinstance(each, ir.Case | ir.Label) for each in lowered)
        return [ir.If(ir.Other(), lowered)]

    def _plain(self, cursor: Cursor, around: tuple[int, ...]) -> list[ir.Statement]:
        kind, parts = cursor.kind, clang.children(cursor)

        def lower(*statements: Cursor) -> list[ir.Statement]:
            return [each for part in statements for each in self._statement(part, around)]

        def nested(*statements: Cursor) -> list[ir.Statement]:
            lowered = lower(*statements)
            self._is_opaque |= any(isinstance(each, ir.Case | ir.Label) for each in lowered)
            return lowered

        if kind in K.EXPRESSIONS:
            lowered = self._expression(cursor)
            is_end = isinstance(lowered, ir.Call) and lowered.name == "__builtin_unreachable"
            return [ir.Jump(ir.UNREACHABLE) if is_end else lowered]
        if kind == K.VAR:
            return self._variable(cursor, parts)
        if kind == K.BLOCK and self._has_directives:
            return self._block(cursor, parts, around)
        if kind in (K.BLOCK, K.DECL_STMT, K.EMPTY, K.UNEXPOSED_STATEMENT):
            return lower(*parts)
        if kind == K.IF and parts[0].kind in K.EXPRESSIONS:
            return [ir.If(self._expression(parts[0]), nested(parts[1]), nested(*parts[2:]))]
        if kind == K.SWITCH and len(parts) == 2:
            return [ir.Switch(self._expression(parts[0]), self._without_labels(lower(parts[1])))]
        if kind == K.DEFAULT or (kind == K.CASE and len(parts) == 2):
            return [self._case(parts[0]) if kind == K.CASE else ir.Case(None), *lower(parts[-1])]
        if kind in K.LOOPS:
            return self._loop(cursor, parts, around)
        if kind == K.RETURN:
            return [ir.Return(self._expression(parts[0]) if parts else ir.Other())]
        if kind in (K.BREAK, K.CONTINUE):
            self._continues += kind == K.CONTINUE
            return [ir.Jump(ir.BREAK if kind == K.BREAK else ir.CONTINUE)]
        if kind == K.LABEL:
            self._labels.add(name := clang.spelling(cursor))
            return [ir.Label(name), *lower(*parts)]
        if kind == _GOTO and (name := clang.spelling(parts[0])) not in self._labels:
            return [ir.Jump(name)]
        self._is_opaque |= kind in K.STATEMENTS or kind in K.RECORDS
        return list(map(self.expressions.lower, parts))

    def _case(self, label: Cursor) -> ir.Case:
        self._expression(label)  # It may name an enum, or a macro that varies.
        value = clang.constant_int(label)
        self._is_opaque |= value is None or not self.expressions.trusts_numbers
        return ir.Case(value)

    def _without_labels(self, body: list[ir.Statement]) -> list[ir.Statement]:
        self._is_opaque |= any(isinstance(each, ir.Label) for each in body)
        return body

    def _variable(self, variable: Cursor, parts: list[Cursor]) -> list[ir.Statement]:
        local, given = self.expressions.declare(variable), clang.initializer(variable)
        value = self._expression(given) if clang.is_valid(given) else ir.Other()
        if clang.type_of(variable).kind in T.REFERENCES and clang.is_valid(given):
            value = self.expressions.bound(given)
        others = [
            self.expressions.lower(part)
            for part in parts
            if part.kind not in K.EXPRESSIONS or part.stmt != given.stmt
        ]
        if clang.has_attributes(variable):  # It may name a function, as `cleanup` does.
            words = identifiers_in(self._conditionals.text(*clang.lines_of(variable)))
            others += [ir.Mention(word, line_of(variable)) for word in sorted(words)]
        return [*others, self.expressions.assign(local, value)]

    def _loop(
        self, loop: Cursor, parts: list[Cursor], around: tuple[int, ...]
    ) -> list[ir.Statement]:
        """Its head is only evaluated, so a loop may run any number of times."""
        assigned = self.expressions.assigned
        start = len(assigned)
        body_part = parts.pop(0 if loop.kind == K.DO else -1)
        head = [self._statement(part, around) for part in parts]
        body_start, continues = len(assigned), self._continues
        body = self._statement(body_part, around)
        self._is_opaque |= any(isinstance(each, ir.Case | ir.Label) for each in body)
        if loop.kind == K.DO and clang.constant_int(parts[0]) == 0 and continues == self._continues:
            # A `break` leaves a switch too.
            return [ir.Switch(ir.Other(), [ir.Case(None), *body, *head[0]])]
        lowered = ir.Loop(sorted(set(assigned[start:])), body, [s for each in head for s in each])
        if loop.kind == K.FOR and len(head) == 3:
            match head[1]:
                case [ir.Binary("<", ir.Local(counter), ir.Field(name=limit))]:
                    if counter not in assigned[body_start:]:
                        lowered.counter, lowered.limit = counter, limit
        return [lowered]
