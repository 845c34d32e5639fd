"""Lowers one function, constructor or global variable, so that it holds for every build."""

import itertools
import re
from collections.abc import Iterator

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.clang import Cursor, Type
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.executorch.backends.vulkan.analysis import api_names, evaluation_order, types
from opdeps.runtimes.executorch.backends.vulkan.analysis.statements import Statements
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import (
    Definition,
    Unit,
    line_of,
    parameter_name,
    qualified_name,
)
from opdeps.runtimes.executorch.backends.vulkan.analysis.variables import in_field
from opdeps.runtimes.executorch.backends.vulkan.code import ir

_SWITCH = re.compile(r"\bswitch\s*\(")


def definition_of(unit: Unit, declaration: Cursor) -> Definition | None:
    """None if another unit has it. A class stands for its implicit constructor."""
    if not (path := unit.path_of(declaration)):
        return None
    if declaration.kind in K.FUNCTIONS and not clang.is_definition(declaration):
        return _stand_in(unit, declaration, path)
    if declaration.kind == K.VAR and not clang.is_valid(clang.initializer(declaration)):
        return None
    lowering = _Lowering(unit, path)
    body = lowering.code_of(declaration)
    if lowering.needs_opaque or lowering.needs_changing:
        first, lowering = lowering, _Lowering(unit, path, lowering.all_changed())
        lowering.is_opaque, lowering.has_other_forms = first.needs_opaque, first.needs_no_values
        body = lowering.code_of(declaration)
    parameters = max(clang.argument_count(declaration), 0)
    variables = max(len(lowering.numbers), parameters) + 1
    references = [
        number
        for number, type_ in enumerate(clang.parameter_types(declaration), 1)
        if type_.kind == T.LVALUE_REFERENCE and lowering.is_shared(type_)
    ]
    function = ir.Function(unit.layout.display(path), variables, parameters, body, references)
    is_users = unit.is_users_file(path) and declaration.kind in K.FUNCTIONS
    for number, type_ in lowering.replaced_objects.items():
        if lowering.aliases[number]:
            lowering.overwrite(type_)
    changed = range(variables) if lowering.has_other_forms else lowering.changed
    changes = {*lowering.passed_on, *(("", number) for number in changed)}
    own = {(by, parameter_name(declaration, n)) for by, n in changes if 0 < n <= parameters}
    writes = lowering.writes | own
    return Definition(function, sorted(writes), is_users, sorted(lowering.fields_used))


def _stand_in(unit: Unit, function: Cursor, path: str) -> Definition | None:
    """What is assumed if no unit defines a function. Its file is left empty to mark that."""
    if clang.is_pure(function) or not types.is_written(function):
        return None
    if clang.spelling(function).startswith("__builtin_"):  # It is declared where it is first used.
        return None
    taken = clang.parameter_types(function)
    numbers = range(1, len(taken) + 1)
    body: list[ir.Statement] = list(map(ir.Escape, numbers))
    if api_names.is_given_the_graph(taken) or not unit.is_users_file(path):
        body.append(ir.Undefined(qualified_name(function)))
    writes = [("", parameter_name(function, number)) for number in numbers]
    return Definition(ir.Function("", len(taken) + 1, len(taken), body), writes, False, [])


class _Lowering(Statements):
    needs_no_values = False

    def code_of(self, declaration: Cursor) -> list[ir.Statement]:
        parameters = [self.declare(each) for each in clang.parameters(declaration)]
        line = line_of(declaration)
        # Where the callers are not known, any may write through the reference that it returns.
        is_indirect = clang.is_virtual(declaration) or clang.spelling(declaration) == "operator()"
        self.name = "" if is_indirect else qualified_name(declaration)
        if declaration.kind in K.RECORDS:
            return [
                *self._construct(clang.type_of(declaration), [], line),
                ir.Return(ir.Local(ir.THIS)),
            ]
        parts = clang.children(declaration)
        start: list[ir.Statement] = []
        if declaration.kind == K.CONSTRUCTOR:
            start = self._construct(clang.type_of(clang.parent(declaration)), parts, line)
        elif declaration.kind in K.FUNCTIONS:
            self.result = clang.result_type(declaration)
        body: list[ir.Statement]
        if declaration.kind == K.VAR:
            value = self.bound(clang.initializer(declaration), clang.type_of(declaration))
            body = [ir.Return(ir.Unknown([value]) if self.is_opaque else value)]
        else:
            body = [s for p in parts if p.kind in K.STATEMENTS for s in self.body(p)]
        if self.result and self.result.kind != T.VOID and body and isinstance(body[-1], ir.If):
            body.append(ir.Throw(line))  # No valid run gets here, as after an `if constexpr`.
        self.needs_opaque |= declaration.kind == K.FUNCTION_TEMPLATE
        if self.is_opaque:
            body += map(ir.Escape, parameters)
        body = [*self._other_forms(declaration), *body]
        self.needs_opaque |= not evaluation_order.settle([*start, *body])
        if declaration.kind == K.CONSTRUCTOR:
            escapes = (
                ir.Escape(n) for n in parameters if self.is_opaque or n in self.all_changed()
            )
            return [*start, ir.Lambda(body), *escapes, ir.Return(ir.Local(ir.THIS))]
        return body

    def _other_forms(self, declaration: Cursor) -> list[ir.Expression]:
        """What another build's #if and macros may have it do, as far as their text shows."""
        text, (first, last) = self.unit.texts[self.path], clang.lines_of(declaration)
        written = text.text(first, last)
        varying = self.unit.varying_macros(written)
        directives = set(text.directives_in(first, last))
        parsed = set(_first_lines(declaration)) if directives else set()
        code = [*varying, *text.skipped(first, last, parsed).values()]
        expanded = f"{written} {self.unit.macros.bodies_in(written)}"
        code += [*_switch_initialisers(expanded), *self.unit.other_overloads(expanded)]
        if text.is_conditional(first):  # Its file may have another definition for other builds.
            code += self.unit.skipped[self.path]
        if code or (not self.is_opaque and directives - self.placed):
            self.needs_opaque = self.needs_no_values = True
        return self.by_names(" ".join(code), first)

    def _construct(self, type_: Type, parts: list[Cursor], line: int) -> list[ir.Statement]:
        """Give the object its bases and fields, and then run all that may be called on it later."""
        statements = list[ir.Statement]()
        written, of_bases = {}, {}
        for target, value in itertools.pairwise(parts):
            if target.kind == K.MEMBER_INITIALIZER and value.kind in K.EXPRESSIONS:
                written[clang.spelling(target)] = value
            elif value.kind in K.EXPRESSIONS:  # It constructs a base, or delegates.
                of_bases[clang.type_of(value).identity] = value
        if delegated := of_bases.get(type_.identity):
            return [ir.Assign(ir.THIS, self.lower(delegated))]
        made: ir.Expression
        for base in types.bases_of(type_):
            given = of_bases.pop(base.identity, None)
            made = self.lower(given) if given else ir.Unknown(self.hidden_constructors(base, line))
            is_followed = self._has_one_plain_base(type_)
            statements.append(ir.Assign(ir.THIS, made if is_followed else ir.Unknown([made])))
        statements += map(self.lower, of_bases.values())  # The virtual bases of its bases.
        for field in clang.fields(type_):
            name, field_type = qualified_name(field), clang.type_of(field)
            if given := written.get(clang.spelling(field)):
                made = self.bound(given, field_type, holder=name)
            elif given := types.default_of(field):
                made = self.default(given, field_type, holder=name)
            elif types.standard_name(field_type) in ("vector", "unordered_map", "map"):
                made = ir.Unknown()  # It starts empty, so it constructs no items.
            else:
                made = ir.Unknown(self.hidden_constructors(field_type, line))
            statements.append(
                ir.Assign(ir.THIS, ir.Object({name: in_field(made, field_type)}, ir.Local(ir.THIS)))
            )
        later = (self.unit.key_of(each) for each in types.called_unseen(type_))
        return [*statements, *(ir.maybe(ir.Call(key, line, [ir.Local(ir.THIS)])) for key in later)]

    def _has_one_plain_base(self, type_: Type) -> bool:
        """Whether it has only one base, and the fields which that was given still hold for it.

        A virtual base is constructed by another class. Instances of one template share names.
        """
        bases = [each for each in types.members_of(type_) if each.kind == K.BASE]
        if len(bases) != 1 or not (path := self.unit.path_of(bases[0])):
            return False
        code = self.unit.texts[path].text(*clang.lines_of(bases[0]))
        inherited = map(types.class_name, types.classes_within(clang.type_of(bases[0])))
        return (
            "virtual" not in self.unit.names_behind(code)
            and types.class_name(type_) not in inherited
        )


def _switch_initialisers(code: str) -> Iterator[str]:
    """The text of each `first` in `switch (first; value)`, which libclang 18 does not show."""
    for match in _SWITCH.finditer(code):
        depth = 1
        for at in range(match.end(), len(code)):
            depth += (code[at] in "({") - (code[at] in ")}")
            if depth == 1 and code[at] == ";":
                yield code[match.end() : at]
            if not depth:
                break


def _first_lines(cursor: Cursor) -> Iterator[int]:
    yield clang.lines_of(cursor)[0]
    for each in clang.children(cursor):
        yield from _first_lines(each)
