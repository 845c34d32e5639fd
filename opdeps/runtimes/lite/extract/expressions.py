"""Lowers expressions to IR terms. What is not understood becomes Unknown, never nothing."""

from opdeps.cxx import torch_api
from opdeps.cxx.torch_api import Role
from opdeps.cxx.tree import clang, definitions, syntax, template_values
from opdeps.cxx.tree.carriers import Kind
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl, constant_text
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.references import References
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.extract import ir, standard_library, template_terms
from opdeps.runtimes.lite.extract.builder import Builder
from opdeps.runtimes.lite.extract.context import LiteContext

_MAY_HOLD_CODE = (Kind.CLOSURE, Kind.CODE, Kind.OBJECT)
_NULLS = frozenset({K.NULLPTR, K.GNU_NULL, K.THROW})


class Expressions(Builder):
    """A Builder that lowers expressions. `values` has the terms of calls already emitted."""

    def __init__(
        self, context: LiteContext, parameters: list[Cursor], references: References
    ) -> None:
        super().__init__(context, parameters)
        self.references = references
        self.values: dict[Node, ir.Term] = {}
        self._calls: dict[Node, ir.Call] = {}

    def term(self, node: Node) -> ir.Term:
        written, node = node, syntax.strip(node)
        if node.kind == K.STRING:
            return ir.Text(syntax.string_value(node.cursor))
        if node.kind == K.CHARACTER and 0 < (code := clang.constant_int(node.cursor) or 0) < 128:
            return ir.Text(chr(code))
        if node.kind in _NULLS or (node.kind == K.INTEGER and self.kind(written) > Kind.KEY):
            return ir.Null()
        kind = self.kind(node)
        if not kind:
            return ir.Unknown()
        if syntax.is_placeholder(node):
            return ir.Null() if kind != Kind.KEY else ir.Unknown()
        handler = _HANDLERS.get(node.kind)
        value = handler(self, node) if handler else ir.Unknown()
        if kind == Kind.CLOSURE and node.kind != K.LAMBDA:
            return ir.CodeOr(value, self._callables(node))
        return value

    def code(self, node: Node) -> ir.Term:
        value = self.term(node)
        if self.kind(node) in (Kind.NONE, Kind.OBJECT) and (symbols := self._callables(node)):
            return ir.CodeOr(value, symbols)
        return value

    def expose(self, node: Node, exposes: int | None = None) -> None:
        # Whoever calls a closure names its type, and so has an edge to it. That is enough for
        # PyTorch's headers, whose loops pass thousands of them about.
        if self.references.is_in_project or self.kind(node) != Kind.CLOSURE:
            super().expose(node, exposes)

    def _callables(self, node: Node) -> list[int]:
        functions = self.context.records.callables(clang.type_of(node.cursor))
        return [self.context.declarations.key(function) for function in functions]

    def _name(self, node: Node) -> ir.Term:
        target, declarations = node.target, self.context.declarations
        if target.kind in K.FUNCTIONS:
            return ir.Code(declarations.key(declarations.of(target)))
        if target.kind == K.ENUMERATOR:
            return ir.Key(clang.spelling(target))
        if target.kind == K.FIELD:
            if not self.context.carriers.is_followed(declarations.of(target)):
                return ir.Unknown()
            return self.field(node) if node.kind == K.MEMBER_REF else ir.Unknown()
        if value := template_values.value_of(target):
            return template_terms.term(self.context, value, clang.type_of(target))
        if target.kind == K.VAR and clang.has_global_storage(target) == 1:
            text = constant_text(clang.definition_or_self(target))
            if text is not None:
                return ir.Text(text)
            return ir.Global(declarations.key(declarations.of(target)))
        return self.variable(target)

    def field(self, access: Node) -> ir.Field:
        """The term for `object.field`."""
        declarations = self.context.declarations
        base = self.term(access.children[0]) if access.children else ir.Var(ir.THIS)
        exposes = self.context.exposure.of_type(clang.type_of(access.target))
        name = declarations.field_name(declarations.of(access.target))
        return ir.Field(base, name, is_indirect=bool(exposes & ir.WRITES))

    def _this(self, _node: Node) -> ir.Term:
        return ir.Var(ir.THIS)

    def _unary(self, node: Node) -> ir.Term:
        operator = clang.unary_operator(node.cursor)
        if operator in clang.INCREMENTS and self.kind(node) == Kind.TEXT:
            return ir.Unknown()
        operand = self.term(node.children[0])
        if operator == clang.ADDRESS_OF and isinstance(operand, ir.Item):
            return ir.Item(operand.base, loop=operand.loop)  # It may be moved to another element.
        return operand

    def _subscript(self, node: Node) -> ir.Term:
        return self.item(node.children[0], node.children[1])

    def _binary(self, node: Node) -> ir.Term:
        operator = clang.binary_operator(node.cursor)
        if operator == clang.COMMA:
            return self.term(node.children[1])
        if operator == clang.ASSIGN:
            return self.term(node.children[0])
        if self.kind(node) == Kind.OBJECT and operator not in clang.MEMBER_POINTER_ACCESSES:
            pointers = [operand for operand in node.children if self.kind(operand)]
            return ir.either([self.term(pointer) for pointer in pointers])  # Arithmetic.
        return ir.Unknown()

    def _conditional(self, node: Node) -> ir.Term:
        condition, *branches = node.children
        known = clang.constant_int(condition.cursor)
        if known is not None:
            return self.term(branches[0 if known else 1])
        return ir.Either([self.term(branch) for branch in branches])

    def _braces(self, node: Node) -> ir.Term:
        type_, site = clang.type_of(node.cursor), self.context.fresh_number()
        parts = node.children
        if type_.kind in T.ARRAYS:
            if self.kind(node) == Kind.TEXT:
                return self.term(parts[0]) if len(parts) == 1 else ir.Unknown()
            items = [self.term(part) for part in parts]
            if clang.array_size(type_) > len(parts):  # The rest are all alike.
                empty = standard_library.empty_value(self, clang.element_type(type_))
                if empty != ir.nothing():
                    self.emit(ir.Append(site, ir.Items(site, []), empty))
            return ir.Items(site, items)
        declarations = self.context.declarations
        record = declarations.record(type_)
        if (
            not record
            or record.standard
            or [declarations.class_of(part.cursor) for part in parts] == [record]
        ):
            return ir.either([self.term(part) for part in parts])
        fields = [declarations.of(field) for field in self.context.records.fields(record)]
        if record.kind == K.UNION:
            parts = parts * len(fields)
        bases = parts[: max(0, len(parts) - len(fields))]
        values = [
            (declarations.field_name(field), self.term(part))
            for field, part in zip(fields, parts[len(bases) :], strict=False)
            if self.context.carriers.of_field(field.cursor)
        ]
        inherited = [self.term(base) for base in bases if self.kind(base)]
        return ir.either([ir.Record(site, values), *inherited])

    def _new(self, node: Node) -> ir.Term:
        made = [child for child in node.children if self.kind(child)]
        return self.term(made[-1]) if made else ir.Record(self.context.fresh_number(), [])

    def _lambda(self, node: Node) -> ir.Term:
        symbols = self._callables(node)
        for capture in (c for symbol in symbols for c in self.context.captures.get(symbol, [])):
            written = clang.initializer(capture).stmt
            value = next((c for c in node.children if c.cursor.stmt == written), None)
            if value and not self.declares(capture):  # As in `[name = prefix + "x"]`.
                self.emit(ir.Let(self.context.number(capture), self.term(value)))
            else:
                self.variable(capture)
        holds = [self.term(c) for c in node.children if self.kind(c) in _MAY_HOLD_CODE]
        return ir.either([ir.Closure(symbol, holds) for symbol in symbols])

    def _call_value(self, node: Node) -> ir.Term:
        if node not in self.values:
            self.values[node] = self.call(node)
        if node in self._calls:
            self._calls[node].wanted = True
        return self.values[node]

    def call(self, node: Node) -> ir.Term:
        """Emit a call, and return the term for its result."""
        if node.target.kind not in K.FUNCTIONS:
            function, passed = syntax.called_pointer(node), syntax.arguments(node)
            if function is None:  # A copy that the compiler may elide.
                return self.term(passed[0]) if passed else ir.Unknown()
            return self.invoke(node, self.term(function), passed)
        callee = self.references.constructed.get(node) or self.context.declarations.of(node.target)
        if callee.api:
            return self._api_call(node, callee, callee.api)
        if callee.standard:
            return standard_library.lower_value(self, node, callee)
        receiver, passed = syntax.split_call(node)
        if callee.kind == K.CONVERSION and receiver and self.kind(receiver) == Kind.CLOSURE:
            return self.term(receiver)
        if callee.kind == K.CONSTRUCTOR:
            if clang.is_defaulted(callee.cursor) and definitions.copies(callee.cursor):
                return self.term(passed[0])
        statement = ir.Call(
            self.context.fresh_number(),
            self.context.declarations.key(callee),
            None,
            [self.term(argument) for argument in passed],
            self.place(node.cursor),
            self._writable(passed),
            virtual=node in self.references.virtual_calls,
        )
        if callee.kind == K.CONSTRUCTOR:
            statement.receiver = ir.Var(statement.result)
        elif callee.kind in K.METHODS and not clang.is_static(callee.cursor):
            statement.receiver = self.term(receiver) if receiver else ir.Var(ir.THIS)
            if not clang.is_const_method(callee.cursor):
                statement.mutable.append(ir.RECEIVER)
        return self._emit_call(node, statement)

    def invoke(self, call: Node, function: ir.Term, arguments: list[Node]) -> ir.Term:
        values = [self.term(argument) for argument in arguments]
        result = self.context.fresh_number()
        place, mutable = self.place(call.cursor), self._writable(arguments)
        statement = ir.Call(result, function, None, values, place, mutable)
        return self._emit_call(call, statement)

    def _writable(self, arguments: list[Node]) -> list[int]:
        masks = map(self.context.exposure.of_expression, arguments)
        return [position for position, exposes in enumerate(masks) if exposes & ir.WRITES]

    def _emit_call(self, node: Node, statement: ir.Call) -> ir.Term:
        self._calls[node] = statement
        self.emit(statement)
        return ir.Var(statement.result)

    def _api_call(self, node: Node, callee: Decl, api: torch_api.Api) -> ir.Term:
        receiver, passed = syntax.split_call(node)
        if callee.kind == K.CONSTRUCTOR and definitions.copies(callee.cursor):
            return self.term(passed[0])
        if api.role == Role.IGNORE:
            return ir.Unknown()
        if api.role == Role.SAME:
            sources = [receiver] if receiver else [a for a in passed if self.kind(a)][:1]
            if sources:
                return self.term(sources[0])
            return ir.Record(self.context.fresh_number(), [])
        call = ir.ApiCall(
            self.context.fresh_number(),
            api.role,
            self.term(receiver) if receiver and self.kind(receiver) else None,
            *([], [], [], []),
            self.place(node.cursor),
        )
        for argument in passed:
            kind = self.kind(argument)
            record = self.context.declarations.class_of(argument.cursor)
            call.selective |= record is not None and record.name == torch_api.SELECTIVE_TYPE
            if kind == Kind.TEXT or (record and record.name in torch_api.NAME_TYPES):
                if len(call.texts) < api.texts:
                    call.texts.append(self.term(argument))
            elif kind == Kind.KEY:
                call.keys.append(self.term(argument))
            elif kind in (Kind.CODE, Kind.CLOSURE) or self._callables(argument):
                call.code.append(self.code(argument))
            elif kind == Kind.OBJECT and not (record and record.standard):
                call.objects.append(self.term(argument))
        if api.embeds:
            call.code.append(ir.Code(self.context.declarations.key(callee)))
        self.emit(call)
        return ir.Var(call.result)


_HANDLERS = {
    K.DECL_REF: Expressions._name,
    K.MEMBER_REF: Expressions._name,
    K.THIS: Expressions._this,
    K.UNARY: Expressions._unary,
    K.SUBSCRIPT: Expressions._subscript,
    K.BINARY: Expressions._binary,
    K.COMPOUND_ASSIGN: Expressions._binary,
    K.CONDITIONAL: Expressions._conditional,
    K.INIT_LIST: Expressions._braces,
    K.PAREN_LIST: Expressions._braces,
    K.NEW: Expressions._new,
    K.LAMBDA: Expressions._lambda,
    K.CALL: Expressions._call_value,
}
