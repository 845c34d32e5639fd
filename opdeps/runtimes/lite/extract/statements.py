"""Lowers a definition to an IR body: the statements that move names and callables around."""

from collections.abc import Callable
from functools import partial

from opdeps.cxx.torch_api import Role
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.carriers import Kind, is_mutable
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import DEFAULT_CONSTRUCTION, INITIALIZER, LIFETIME, Decl
from opdeps.cxx.tree.definitions import Definition
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.references import References
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.extract import escapes, ir, loop_counters, standard_library
from opdeps.runtimes.lite.extract.builder import Block
from opdeps.runtimes.lite.extract.context import LiteContext
from opdeps.runtimes.lite.extract.expressions import Expressions
from opdeps.runtimes.lite.extract.facts import Flag
from opdeps.runtimes.lite.extract.library_calls import TUPLES

# These only wrap their arguments, so they are lowered when their value is wanted.
_PURE_ROLES = frozenset({Role.IGNORE, Role.SAME, Role.OPERATOR_NAME, Role.KERNEL})


def lower(
    context: LiteContext, decl: Decl, definition: Definition, references: References
) -> tuple[ir.Body | None, dict[int, list[Cursor]]]:
    """The IR of `decl`, and the cursors that each place in it stands for.

    There is no body if it moves no name or callable. Its callees should be lowered first.
    """
    is_lowered = decl.kind > 0 or decl.kind in (INITIALIZER, DEFAULT_CONSTRUCTION)
    if decl.standard or decl.api or not is_lowered:
        return None, {}
    cursor = definition.cursor
    if decl.kind > 0 and clang.is_defaulted(cursor) and not clang.is_default_constructor(cursor):
        return None, {}  # Copies are lowered where they are made.
    parameters = clang.parameters(cursor) if decl.kind > 0 else []
    lowering = _Statements(context, parameters, references)
    lowering.has_labels = any(node.kind == K.LABEL for node in references.nodes)
    if decl.kind == INITIALIZER:
        assert decl.scope is not None
        lowering.initialize(decl.scope, definition.body)
    else:
        lowering.returns = decl.kind > 0 and bool(context.carriers.signature(decl).result)
        lowering.construct(definition, parameters)
        if decl.kind == K.CONSTRUCTOR and _base_may_keep_this(context, decl):
            lowering.emit(ir.Expose(ir.Var(ir.THIS), ir.CALLABLES, lowering.place(cursor)))
        for tree in definition.body:
            lowering.visit(tree)
    statements = lowering.outermost.statements()
    captures, has_effects = list(lowering.captures.values()), lowering.has_effects
    placed = lowering.placed
    vars(lowering).clear()  # It is in a cycle, which would keep the function's whole tree alive.
    if all(s == ir.Store(ir.Var(ir.RESULT), ir.Unknown()) for s in statements):
        return None, {}
    if decl.is_lambda:
        context.captures[context.declarations.key(decl)] = captures
    has_writable_result = decl.kind > 0 and bool(
        context.exposure.of_type(clang.result_type(cursor)) & ir.WRITES
    )
    return ir.Body(
        [context.number(p) for p in parameters], statements, has_effects, has_writable_result
    ), placed


def _base_may_keep_this(context: LiteContext, constructor: Decl) -> bool:
    """Whether a base's constructor may keep a pointer to the new object, which we do not follow."""
    record, records = constructor.scope, context.records
    if not record or record.origin or not context.carriers.of_cursor(record.cursor):
        return False
    return any(
        not (base.origin or context.carriers.of_cursor(base.cursor))
        and not all(map(clang.is_defaulted, records.methods(base, K.CONSTRUCTOR)))
        for base in records.ancestry(record)[1:]
    )


class _Statements(Expressions):
    """A Builder that lowers a whole definition, statement by statement."""

    returns = False

    def visit(self, node: Node) -> None:
        """Emit the effects of a statement or an expression, and of all inside it."""
        kind = node.kind
        if kind in K.LOOPS:
            self.loops += 1
        if before := _BEFORE_CHILDREN.get(kind):
            before(self, node)
        else:
            for child in node.children:
                self.visit(child)
            if after := _AFTER_CHILDREN.get(kind):
                after(self, node)
        if node.children:
            escapes.expose_operands(self, node)
        if kind in K.LOOPS:
            self.loops -= 1

    def emit(self, statement: ir.Statement) -> None:
        super().emit(statement)
        match statement:
            case ir.Let() | ir.Store(target=ir.Var(number=ir.RESULT)) | ir.Call():
                pass  # A call that matters for more than its value goes through `_effectful`.
            case _:
                self.has_effects = True

    def _may_have_effects(self, callee: Decl) -> bool:
        if callee not in self.context.finished:
            return True
        symbol = self.context.symbols[callee]
        return not symbol.flags & Flag.DEFINED or (symbol.body is not None and symbol.body.effects)

    def _effectful(self, node: Node, value: ir.Term) -> None:
        self.values[node] = value
        self.has_effects = True

    def initialize(self, variable: Decl, value: list[Node]) -> None:
        """Emit the initialisation of a global or a static local."""
        for tree in value:
            self.visit(tree)
            if clang.spelling(variable.cursor).startswith("["):  # Its names are not followed.
                self.expose(tree, ir.CALLABLES | ir.WRITES)
            elif self.context.carriers.of_cursor(variable.cursor):
                key = self.context.declarations.key(variable)
                self.emit(ir.Store(ir.Global(key), self.term(tree)))

    def construct(self, definition: Definition, parameters: list[Cursor]) -> None:
        """Emit what a constructor does before its body: constructing its bases and fields."""
        declarations, place = self.context.declarations, self.place(definition.cursor)

        def part(member: Cursor | None) -> ir.Term:
            this = ir.Var(ir.THIS)
            return (
                ir.Field(this, declarations.field_name(declarations.of(member))) if member else this
            )

        def call(callee: Decl, receiver: ir.Term, passed: list[Cursor]) -> None:
            result = self.context.fresh_number()
            arguments = [self.variable(parameter) for parameter in passed]
            self.emit(ir.Call(result, declarations.key(callee), receiver, arguments, place))
            self.has_effects = True

        def is_followed(member: Cursor | None) -> bool:
            return member is None or self.context.carriers.is_followed(declarations.of(member))

        for member, value in definition.initializers:
            self.visit(value)
            exposes = self.context.exposure.of_type(clang.type_of(member or value.cursor))
            if is_followed(member) and (member or self.kind(value)):
                self.emit(ir.Store(part(member), self.term(value), member is None, exposes))
            else:
                self.expose(value, exposes)
        for member, callee in definition.constructs:
            assert callee.scope is not None
            if not is_followed(member):
                continue
            if member and callee.scope.name == "std::basic_string":
                self.emit(ir.Store(part(member), ir.Text("")))
            elif self.context.carriers.of_cursor(callee.scope.cursor) and not callee.standard:
                if self._may_have_effects(callee):
                    call(callee, part(member), [])
        for callee in definition.inherited:
            if self.context.carriers.signature(callee).carries:
                call(callee, part(None), parameters)

    def _block(self, node: Node) -> None:
        outer = self.scope, self.statement
        for child in node.children:
            self.scope, self.statement = node, child
            self.visit(child)
        self.scope, self.statement = outer

    def _variable(self, node: Node) -> None:
        if clang.has_global_storage(node.cursor) == 1:
            self.initialize(self.context.declarations.of(node.cursor), node.children)
            return
        for child in node.children:
            self.visit(child)
        self.declare(node.cursor, lambda: ir.either([self.term(c) for c in node.children]))
        if node in self.references.cleaned_up and self.kind(node):
            self._expose_variable(node)

    def _expose_variable(self, declaration: Node) -> None:
        variable, place = self.variable(declaration.cursor), self.place(declaration.cursor)
        self.emit(ir.Expose(variable, ir.CALLABLES | ir.WRITES, place))

    def _catch(self, node: Node) -> None:
        for child in node.children:
            self.visit(child)
            if child.kind == K.VAR:
                self.declare(child.cursor, ir.Unknown)

    def _bindings(self, node: Node) -> None:
        for value in (child for child in node.children if child.kind in K.EXPRESSIONS):
            self.visit(value)
            self._bind(node, partial(self.term, value))

    def _bind(self, node: Node, value: Callable[[], ir.Term]) -> None:
        """Declare a variable, or the names in a structured binding."""
        self.declare(node.cursor, value)
        names = [child for child in node.children if child.kind == K.UNEXPOSED_DECL]
        for position, name in enumerate(names):
            self.declare(name.cursor, partial(self._binding, node, position))
        if names and self.kind(node):
            is_static = clang.has_global_storage(node.cursor) == 1
            if is_static or self._binding_fields(node, len(names)) is None:
                self._expose_variable(node)

    def _binding(self, node: Node, position: int) -> ir.Term:
        whole = self.variable(node.cursor)
        fields = self._binding_fields(node, position + 1)
        if fields is None:
            return ir.Unknown()
        return ir.Field(whole, fields[position]) if fields else ir.Item(whole, position)

    def _binding_fields(self, node: Node, count: int) -> list[str] | None:
        """The fields that a structured binding names: none for an array, and None if unknown."""
        type_ = clang.without_reference(clang.type_of(node.cursor))
        declarations = self.context.declarations
        record = declarations.record(type_)
        if type_.kind in T.ARRAYS or not record or record.name == "std::array":
            return []
        if record.name in TUPLES:
            return list(map(str, range(count)))
        fields = self.context.records.fields(record)
        has_own_get = any(name.children for name in node.children if name.kind == node.kind)
        if record.standard or has_own_get or count > len(fields):
            return None
        return [declarations.field_name(declarations.of(field)) for field in fields]

    def _range_for(self, node: Node) -> None:
        variable, container, *rest = node.children
        for part in (*rest[1:], container):
            self.visit(part)
        if self.kind(container) == Kind.TEXT and is_mutable(clang.type_of(variable.cursor)):
            self.clobber(container)
        type_ = clang.type_of(container.cursor)
        record = self.context.declarations.record(type_)
        is_known = type_.kind in T.ARRAYS or (record and record.standard and self.kind(container))
        if not is_known:
            self.expose(container)
        elif not self.kind(variable):
            self.expose(container, self.context.exposure.of_type(type_))
        outside, loop = self.reserve(), self.reserve(loop=self.context.fresh_number())

        def element() -> ir.Term:
            return self._element(container, outside, loop) if is_known else ir.Unknown()

        with self.inside(loop):
            self._bind(variable, element)
            self.visit(rest[0])

    def _element(self, container: Node, outside: Block, loop: Block) -> ir.Term:
        held = self.context.fresh_number()
        with self.inside(outside):
            self.emit(ir.Let(held, self.term(container)))
        loop.over.append(ir.Var(held))
        return ir.Item(ir.Var(held), loop=loop.loop)

    def _for(self, node: Node) -> None:
        parts = node.children
        counters = []
        if len(parts) > 1 and parts[0].kind == K.DECL_STMT:
            counters = [counter for counter in parts[0].children if counter.kind == K.VAR]
            self.visit(parts[0])
            parts = parts[1:]
        outside, loop = self.reserve(), self.reserve(loop=self.context.fresh_number())
        with self.inside(loop):
            for counter in (
                each
                for each in counters
                if loop_counters.is_fixed_within_iteration(each, parts[-1])
            ):
                self.loop_of_counter[counter.cursor.decl] = loop
                if counter.children and self.kind(counter) == Kind.OBJECT:  # It walks a table.
                    element = partial(self._element, counter.children[0], outside, loop)
                    self.declare(counter.cursor, element)
            for part in parts:
                self.visit(part)

    def _assignment(self, node: Node) -> None:
        assigns = clang.binary_operator(node.cursor) == clang.ASSIGN and self.kind(node)
        if not (assigns and self._assign_entry(*node.children)):
            for child in node.children:
                self.visit(child)
            if assigns:
                target, value = node.children
                if not self.rewrite(node, target, lambda _: self.term(value)):
                    self.store(target, self.term(value))

    def _assign_entry(self, target: Node, value: Node) -> bool:
        if not standard_library.is_map_entry(self, target):
            return False
        for part in (*syntax.strip(target).children, value):
            self.visit(part)
        standard_library.lower_assignment_to_entry(self, target, value)
        return True

    def _advance(self, node: Node) -> None:
        """`++name` and `name += 6` leave a string that we no longer know."""
        if node.kind == K.COMPOUND_ASSIGN or clang.unary_operator(node.cursor) in clang.INCREMENTS:
            if self.kind(node) == Kind.TEXT:
                self.store(node.children[0], ir.Unknown())

    def _return(self, node: Node) -> None:
        if self.returns and node.children:
            self.emit(ir.Store(ir.Var(ir.RESULT), self.term(node.children[0])))
        elif node.children:  # From an Objective-C block or method.
            self.expose(node.children[0])

    def _member(self, node: Node) -> None:
        """A field's array of characters is a name only as long as nothing can write to it."""
        if node.target.kind == K.FIELD and clang.type_of(node.cursor).kind in T.ARRAYS:
            field = self.context.declarations.of(node.target)
            if not self.kind(node) and self.context.carriers.is_followed(field):
                self.emit(ir.Store(self.field(node), ir.Unknown()))

    def _new_object(self, node: Node) -> None:
        """A destructor may move what is in an object, even if nothing else uses the object."""
        record = self.context.declarations.class_of(node.cursor)
        if record and not record.origin and self.kind(node):
            if self.context.declarations.synthetic(record, LIFETIME) in self.context.moving_values:
                # Its writes are followed by their fields, once the object is known.
                self.emit(ir.Expose(self.term(node), ir.CALLABLES, self.place(node.cursor)))

    def _mention(self, node: Node) -> None:
        self.mentions[node.target.decl] += 1
        self._escape(node)

    def _escape(self, node: Node) -> None:
        if node in self.references.escapes:
            functions = self.context.records.callables(clang.type_of(node.cursor))
            if any(map(self._may_have_effects, functions)):
                self.emit(ir.Escape(self.term(node), self.place(node.cursor)))

    def _call(self, node: Node) -> None:
        is_function = node.target.kind in K.FUNCTIONS
        callee = self.context.declarations.of(node.target) if is_function else None
        if callee and callee.spelling == "operator=" and self.kind(node):
            if len(passed := syntax.arguments(node)) == 2 and self._assign_entry(*passed):
                return
        for child in node.children:
            self.visit(child)
        if callee is None:
            if function := syntax.called_pointer(node):
                if (value := self.call_pointer(node, function, syntax.arguments(node))) is not None:
                    self._effectful(node, value)
        elif node in self.references.constructed:
            self._effectful(node, self.call(node))
            if container := syntax.split_call(node)[0]:
                standard_library.append(self, container, self._call_value(node))
        elif not callee.operator:
            self._direct_call(node, callee)
            if callee.kind == K.CONSTRUCTOR:
                self._new_object(node)

    def _assign_fields(self, target: Node, value: Node) -> None:
        """`*this = value` may change an object that we cannot identify, except by its fields."""
        declarations, records = self.context.declarations, self.context.records
        record, whole = declarations.class_of(target.cursor), self.term(target)
        if record and not record.origin and whole in (ir.Var(ir.THIS), ir.Unknown()):
            fields = (
                field for owner in records.ancestry(record) for field in records.fields(owner)
            )
            for field in filter(self.context.carriers.is_followed, map(declarations.of, fields)):
                name = declarations.field_name(field)
                self.emit(ir.Store(ir.Field(whole, name), ir.Field(self.term(value), name)))

    def _direct_call(self, node: Node, callee: Decl) -> None:
        assigns = callee.spelling == "operator=" and (
            callee.api or (not callee.standard and clang.is_defaulted(callee.cursor))
        )
        if assigns:
            target, values = syntax.split_call(node)
            if target and self.kind(target):
                self.store(target, self.code(values[0]))
                self._assign_fields(target, values[0])
            return
        if callee.api:
            if callee.api.role not in _PURE_ROLES:
                self._effectful(node, self.call(node))
            return
        signature = self.context.carriers.signature(callee)
        symbol = self.context.symbols.get(callee)
        defined = symbol is not None and symbol.flags & Flag.DEFINED
        if callee.standard or (callee.origin == Flag.SYSTEM and not defined):
            if (value := standard_library.lower_effects(self, node, callee)) is not None:
                self._effectful(node, value)
            return
        if clang.is_variadic(callee.cursor):
            for argument in syntax.split_call(node)[1][len(signature.parameters) :]:
                self.expose(argument)
        if node in self.references.virtual_calls or not defined:
            matters = signature.carries or Kind.CLOSURE in signature.parameters
        else:
            matters = self._may_have_effects(callee) and any(
                (signature.receiver, *signature.parameters)
            )
        if matters:
            self._effectful(node, self.call(node))


_BEFORE_CHILDREN = {
    K.BLOCK: _Statements._block,
    K.VAR: _Statements._variable,
    K.UNEXPOSED_DECL: _Statements._bindings,
    K.RANGE_FOR: _Statements._range_for,
    K.FOR: _Statements._for,
    K.CATCH: _Statements._catch,
    K.BINARY: _Statements._assignment,
    K.CALL: _Statements._call,
}
_AFTER_CHILDREN = {
    K.UNARY: _Statements._advance,
    K.COMPOUND_ASSIGN: _Statements._advance,
    K.INIT_LIST: _Statements._new_object,
    K.PAREN_LIST: _Statements._new_object,
    K.RETURN: _Statements._return,
    K.MEMBER_REF: _Statements._member,
    K.LAMBDA: _Statements._escape,
    K.DECL_REF: _Statements._mention,
}
