"""The functions, globals and fields that a definition refers to.

Any reference is an edge, not only a call: whoever takes a function's address is charged with what
it does. That covers callbacks, std::function and local tables without following any value.
"""

from collections import Counter, defaultdict

from opdeps.cxx import torch_api
from opdeps.cxx.facts import Origin, Use
from opdeps.cxx.torch_api import Role
from opdeps.cxx.tree import clang, definitions, project_code, syntax, template_values
from opdeps.cxx.tree.carriers import Kind
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import Context
from opdeps.cxx.tree.declarations import (
    ASSEMBLY_WORD,
    CLEANUP,
    COPY,
    DEFAULT_CONSTRUCTION,
    INITIALIZER,
    LIFETIME,
    Decl,
)
from opdeps.cxx.tree.definitions import ALLOCATORS, DEALLOCATORS, Definition
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node

_NO_KERNEL = frozenset({Role.IGNORE, Role.SAME, Role.LOOKUP, Role.OPERATOR_NAME})
_FORWARDING_FACTORIES = frozenset(
    {"std::make_unique", "std::make_shared", "c10::make_intrusive", "std::optional::emplace"}
    | {f"std::{container}::emplace_back" for container in ("vector", "deque", "list")}
)


class References:
    """All that one definition refers to, collected in one pass over its syntax.

    `found` maps each target and use to the first cursor where it occurs. `mentions` has every
    cursor for each target, and `tags` the nodes that name an AT_DISPATCH's tag. `library_calls` has
    the calls of standard and system functions. `constructed` maps a call such as
    `make_unique<T>(...)` to T's constructor, and `escapes` has the closures that are handed to
    other code.
    """

    def __init__(self, context: Context, owner: Decl, definition: Definition) -> None:
        self.found: dict[tuple[Decl, Use], Cursor] = {}
        self.mentions: dict[Decl, list[Cursor]] = defaultdict(list)
        self.tags: list[Node] = []
        self.nodes = syntax.walk(definition.trees)
        self.calls_pointer = False
        self.library_calls: list[tuple[Decl, Node]] = []
        self.constructed: dict[Node, Decl] = {}
        self.virtual_calls: set[Node] = set()
        self.escapes: set[Node] = set()
        self.cleaned_up: list[Node] = []  # The variables that have a `cleanup` attribute.
        self.bypassed: list[Decl] = []  # The library functions of the calls in `constructed`.
        self._context, self._definition = context, definition
        self._declarations = context.declarations
        self._named_by_calls: Counter[Decl] = Counter()
        self._kept_closures: set[Node] = set()
        self._narrowed: set[Node] = set()
        self._allocated: set[Node] = set()
        self.is_in_project = not owner.origin
        if owner.kind == INITIALIZER and owner.scope:
            self._keep_closure(owner.scope.cursor, definition.body)
        for node in self.nodes:
            if handler := _HANDLERS.get(node.kind):
                handler(self, node)
        for _, target in definition.constructs:
            self._add(target, Use.CALL, definition.cursor)
        for target in definition.inherited:
            self._add(target, Use.CALL, definition.cursor)
        for target, use in definition.implied:
            self._add(target, use, definition.cursor)

    def _add(self, target: Decl, use: Use, at: Cursor) -> None:
        if target.api and not target.api.embeds:
            return
        self.found.setdefault((target, use), at)
        self.mentions[target].append(at)

    def _add_synthetic(self, type_: clang.Type, kind: int, at: Cursor) -> None:
        if record := self._declarations.record(type_):
            self._add(self._declarations.synthetic(record, kind), Use.CALL, at)

    def _call(self, node: Node) -> None:
        cursor = node.target
        if cursor.kind not in K.FUNCTIONS:
            self.calls_pointer |= syntax.callee_expression(node) is not None
            return
        callee = self._declarations.of(cursor)
        self._named_by_calls[callee] += 1
        if callee.api:
            self._api_call(node, callee)
            return
        if callee.name == torch_api.DTYPE_SWITCH:
            self.tags += map(syntax.strip, syntax.arguments(node)[:1])
        use = Use.CALL
        if callee.is_lambda:
            self._kept_closures.update(map(syntax.strip, syntax.arguments(node)[:1]))
        elif callee.standard and (constructor := self._forwarded_constructor(node, callee)):
            self.bypassed.append(callee)
            self._around_construction(callee, constructor, node)
            callee = self.constructed[node] = constructor
        elif callee.standard and callee.name in torch_api.WRAPS_CALLABLE:
            self._pass_functors(node)
        elif callee.standard and callee.name in ("std::function::operator()", "std::invoke"):
            self.calls_pointer = True
        elif callee.kind != K.FUNCTION and self._is_virtual_call(node, callee):
            use = Use.VIRTUAL
            self.virtual_calls.add(node)
        if callee.standard or callee.origin == Origin.SYSTEM:
            self.library_calls.append((callee, node))
        self._add(callee, use, node.cursor)

    def _api_call(self, node: Node, callee: Decl) -> None:
        assert callee.api is not None
        if callee.api.role not in _NO_KERNEL:
            self._pass_functors(node)
        if callee.api.role == Role.IGNORE:  # It may print its arguments, as TORCH_CHECK does.
            for argument in syntax.arguments(node):
                self._operators(clang.type_of(argument.cursor), ("operator<<",), node)
        if callee.api.embeds:
            self._add(callee, Use.ADDRESS, node.cursor)
            # A functor given as a template argument is constructed on registration.
            functor = clang.cursor_template_argument(callee.cursor, 0)
            record = self._declarations.record(functor)
            if record and not record.is_closure and not record.origin:
                for constructor in self._context.records.methods(record, K.CONSTRUCTOR):
                    self._add(self._declarations.of(constructor), Use.CALL, node.cursor)

    def _pass_functors(self, call: Node) -> None:
        for argument in syntax.arguments(call):
            for function in self._context.records.callables(clang.type_of(argument.cursor)):
                self._add(function, Use.ADDRESS, argument.cursor)

    def _is_virtual_call(self, node: Node, callee: Decl) -> bool:
        if not clang.is_virtual(callee.cursor) or definitions.is_charged_to_creator(callee):
            return False
        if syntax.member_expression(node) and not clang.is_dynamic_call(node.cursor):
            return False  # As in `Base::f()`.
        receiver = syntax.split_call(node)[0]
        if receiver and (named := syntax.strip_implicit(receiver)).kind == K.DECL_REF:
            # An object named directly has no other dynamic type.
            return bool(clang.type_of(named.target).kind != T.RECORD)
        return True

    def _forwarded_constructor(self, node: Node, callee: Decl) -> Decl | None:
        """The constructor that `make_unique<T>(name)` calls, if names must be followed into it."""
        if callee.name not in _FORWARDING_FACTORIES:
            return None
        made = clang.cursor_template_argument(callee.cursor, 0)
        if callee.scope and callee.kind == K.METHOD:
            made, *allocator = clang.template_arguments(clang.type_of(callee.scope.cursor))
            if not all(clang.type_spelling(a).startswith("std::allocator<") for a in allocator):
                return None
        record = self._declarations.record(made)
        if not record or record.standard or made.kind != T.RECORD:
            return None
        passed = [clang.type_of(argument.cursor) for argument in syntax.arguments(node)]
        candidates = {
            self._declarations.of(constructor)
            for constructor in self._context.records.methods(record, K.CONSTRUCTOR)
            if _accepts(constructor, len(passed)) and not definitions.copies(constructor)
        }
        if len(candidates) != 1:
            return None
        (constructor,) = candidates
        if clang.argument_count(constructor.cursor) != len(passed):
            return None
        if record.origin and not constructor.api:
            return None
        if not self._context.carriers.signature(constructor).carries:
            return None
        # Bypassing the library's code is only safe when it converts no class of the project's.
        for type_, wanted in zip(passed, clang.parameter_types(constructor.cursor), strict=True):
            classes = set(map(self._declarations.record, (type_, clang.without_reference(wanted))))
            if len(classes) > 1 and any(each and not each.origin for each in classes):
                return None
        return constructor

    def _around_construction(self, maker: Decl, constructor: Decl, call: Node) -> None:
        """What else a bypassed maker may run. A vector also moves its items when it grows."""
        assert constructor.scope is not None
        self._allocation(constructor.scope, ALLOCATORS + DEALLOCATORS, call)
        if maker.name.startswith("std::vector::") and not constructor.origin:
            self._add(self._declarations.synthetic(constructor.scope, COPY), Use.CALL, call.cursor)

    def _name(self, node: Node) -> None:
        cursor = node.target
        kind = cursor.kind
        if kind == K.UNEXPOSED_DECL:
            for target in template_values.addresses(
                self._context, template_values.value_of(cursor)
            ):
                self._take_address(target, node.cursor)
        elif kind in K.FUNCTIONS:
            function = self._declarations.of(cursor)
            if self._named_by_calls[function]:
                self._named_by_calls[function] -= 1
                # The count cannot tell which mention is the call's own, so each is recorded.
                self.mentions[function].append(node.cursor)
                return
            self._take_address(function, node.cursor)
        elif kind == K.VAR:
            if clang.has_global_storage(cursor) == 1 and node not in self._narrowed:
                self._add(self._declarations.of(cursor), Use.READ, node.cursor)
            if self._context.carriers.of_cursor(cursor) == Kind.CLOSURE:
                self._closure(node)
        elif kind == K.FIELD and self._context.carriers.of_cursor(cursor) >= Kind.CODE:
            field = self._declarations.of(cursor)
            if not field.standard:
                self._add(field, Use.READ, node.cursor)
                self._narrow(node, field)

    def _take_address(self, target: Decl, at: Cursor) -> None:
        may_be_code = target.kind in K.FUNCTIONS or target.kind == ASSEMBLY_WORD
        self._add(target, Use.ADDRESS if may_be_code else Use.READ, at)
        if target.kind in K.FUNCTIONS and clang.is_virtual(target.cursor):
            self._add(target, Use.VIRTUAL_ADDRESS, at)

    def _subscript(self, node: Node) -> None:
        array = syntax.strip_implicit(node.children[0])
        if array.kind == K.DECL_REF and clang.type_of(array.cursor).kind in T.ARRAYS:
            if (index := clang.constant_int(node.children[1].cursor)) is not None:
                self._narrow(node, index)

    def _narrow(self, node: Node, part: Decl | int) -> None:
        """Make `table.forward` or `table[0]` refer to that callable, not to the whole table."""
        whole = syntax.strip_implicit(node.children[0]) if node.children else node
        if whole.kind != K.DECL_REF or clang.has_global_storage(whole.target) != 1:
            return
        variable = self._declarations.of(whole.target)
        record = self._declarations.class_of(node.cursor)
        is_handle = record is not None and record.name in torch_api.HANDLE_TYPES
        if is_handle or self._context.carriers.of_cursor(node.cursor) == Kind.CODE:
            self._narrowed.add(whole)
            self._add(self._declarations.part(variable, part), Use.READ, node.cursor)

    def _closure(self, node: Node) -> None:
        if node not in self._kept_closures:
            self.escapes.add(node)
            for function in self._context.records.callables(clang.type_of(node.cursor)):
                self._add(function, Use.ADDRESS, node.cursor)

    def _binary(self, node: Node) -> None:
        """A defaulted `<=>` may use a member's `==` and `<`, and libclang shows neither."""
        if clang.binary_operator(node.cursor) == clang.THREE_WAY:
            operand = clang.type_of(node.children[0].cursor)
            self._operators(operand, ("operator==", "operator<"), node)

    def _operators(self, operand: clang.Type, names: tuple[str, ...], node: Node) -> None:
        """Refer to the project's overloads of these operators for a value of its own type."""
        records, declarations = self._context.records, self._declarations
        if operand.kind not in (T.RECORD, T.ENUM) or not self.is_in_project:
            return
        outer = declarations.of(clang.type_declaration(operand))
        types = (
            records.ancestry(outer) + records.type_arguments(outer)
            if operand.kind == T.RECORD
            else [outer]
        )
        own = [each for each in types if not each.origin]
        for name in names if own else ():
            found = [method for each in own for method in records.named(each, name)]
            for function in self._context.project_code.free_functions(name):
                taken = map(
                    clang.type_declaration,
                    map(clang.without_reference, clang.parameter_types(function.cursor)),
                )
                if any(clang.is_valid(each) and declarations.of(each) in own for each in taken):
                    found.append(function)
            for function in found:
                self._add(function, Use.CALL, node.cursor)

    def _message(self, node: Node) -> None:
        # A message to a plain `id` need not have a declaration, but is spelled as its selector.
        method = node.target if node.target.kind in K.OBJC_METHODS else node.cursor
        self._add(self._declarations.selector(method), Use.VIRTUAL, node.cursor)

    def _block(self, node: Node) -> None:
        for name in syntax.captured_by_block(node):
            self._add_synthetic(clang.type_of(name.target), COPY, name.cursor)

    def _variable(self, node: Node) -> None:
        self._keep_closure(node.cursor, node.children)
        if "cleanup(" in project_code.attributes(node.cursor):
            unknown = self._declarations.synthetic(self._declarations.of(node.cursor), CLEANUP)
            for function in self._context.project_code.cleanup_functions(node.cursor) or [unknown]:
                self._add(function, Use.CALL, node.cursor)
            self.cleaned_up.append(node)

    def _assembly(self, node: Node) -> None:
        if self.is_in_project:
            for target in self._context.symbol_names.in_assembly(self._definition.cursor):
                self._take_address(target, node.cursor)

    def _keep_closure(self, variable: Cursor, value: list[Node]) -> None:
        """A lambda that only initialises an `auto` variable escapes when that variable does."""
        for closure in map(syntax.strip, value):
            if closure.kind == K.LAMBDA:
                if self._context.carriers.of_cursor(variable) == Kind.CLOSURE:
                    self._kept_closures.add(closure)

    def _braces(self, node: Node) -> None:
        type_ = clang.type_of(node.cursor)
        self._add_synthetic(type_, LIFETIME, node.cursor)
        record = self._declarations.record(type_)
        is_union = record and record.kind == K.UNION  # Any member's default may be the one used.
        if is_union or (type_.kind in T.ARRAYS and not self._fills(node, type_)):
            self._add_synthetic(type_, DEFAULT_CONSTRUCTION, node.cursor)

    def _fills(self, braces: Node, array: clang.Type) -> bool:
        """Whether all elements are written. In `new T[n]{}`, the type has only those that are."""
        return clang.array_size(array) == len(braces.children) and braces not in self._allocated

    def _delete(self, node: Node) -> None:
        for pointer in node.children:
            target = clang.pointee(clang.type_of(pointer.cursor))
            self._add_synthetic(target, LIFETIME, node.cursor)
            self._allocation(self._declarations.record(target), DEALLOCATORS, node)

    def _new(self, node: Node) -> None:
        """If the constructor throws, the memory is freed again."""
        self._allocated.update(map(syntax.strip, node.children))
        made = clang.pointee(clang.type_of(node.cursor))
        self._allocation(self._declarations.record(made), ALLOCATORS + DEALLOCATORS, node)

    def _allocation(self, record: Decl | None, operators: tuple[str, ...], node: Node) -> None:
        """libclang does not say which overload is used, so all of the project's count."""
        records = self._context.records
        owners = records.ancestry(record) if record and not record.origin else []
        for name in operators:
            functions = [function for owner in owners for function in records.named(owner, name)]
            if self.is_in_project:
                functions += self._context.project_code.free_functions(name)
            for function in functions:
                self._add(function, Use.CALL, node.cursor)


def _accepts(function: Cursor, count: int) -> bool:
    """Whether it can be called with so many arguments, given its defaults."""
    parameters = clang.parameters(function)
    has_defaults = all(clang.is_valid(clang.initializer(each)) for each in parameters[count:])
    return count <= len(parameters) and has_defaults


_HANDLERS = {
    K.CALL: References._call,
    K.DECL_REF: References._name,
    K.MEMBER_REF: References._name,
    K.SUBSCRIPT: References._subscript,
    K.LAMBDA: References._closure,
    K.OBJC_MESSAGE: References._message,
    K.OBJC_BLOCK: References._block,
    K.VAR: References._variable,
    K.ASSEMBLY: References._assembly,
    K.INIT_LIST: References._braces,
    K.PAREN_LIST: References._braces,
    K.DELETE: References._delete,
    K.NEW: References._new,
    K.BINARY: References._binary,
}
