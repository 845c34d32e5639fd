"""Exposes each operand that the lowering of its parent does not follow.

Every node passes through here, and syntax that is not listed exposes all of its operands. So new
or rare syntax cannot lose a value. See Note [What is not understood escapes].
"""

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.carriers import Kind
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.builder import Builder

_STATEMENTS = frozenset(range(K.UNEXPOSED_STATEMENT, K.DECL_STMT + 1)) - {K.ASSEMBLY, K.OBJC_THROW}
# These discard their operands, or have rules that account for each.
_UNDERSTOOD = _STATEMENTS | {
    *(K.VAR, K.UNEXPOSED_DECL, K.CALL, K.LAMBDA, K.OBJC_BLOCK, K.DELETE),
    *(K.PAREN, K.UNARY, K.CONDITIONAL, K.COMPOUND_ASSIGN),
}


def expose_operands(builder: Builder, node: Node) -> None:
    if node.kind not in _UNDERSTOOD:
        _RULES.get(node.kind, _no_rule)(builder, node)


def _no_rule(builder: Builder, node: Node) -> None:
    for operand in node.children:
        if operand.kind in K.EXPRESSIONS:
            builder.expose(operand)
        elif operand.kind == K.BLOCK and operand.children:  # As in `({ ...; value; })`.
            builder.expose(operand.children[-1])


def _conversion(builder: Builder, node: Node) -> None:
    """A value is lost when it becomes a `void*`, a number, or a pointer to another class."""
    if len(node.children) > 1:
        return _no_rule(builder, node)
    (operand,) = node.children
    before = clang.type_of(operand.cursor)
    if not builder.context.carriers.of_type(before):
        return None
    after = clang.type_of(node.cursor)
    if after.identity == before.identity or after.kind in (T.VOID, T.BOOL):
        return None
    source, target = map(
        builder.context.declarations.record, map(clang.innermost_type, (before, after))
    )
    if target and target.name == "std::initializer_list":  # It stands for its array.
        return None
    ancestry = builder.context.records.ancestry
    is_related = source and target and (target in ancestry(source) or source in ancestry(target))
    if builder.kind(node) and (is_related or source is target):
        return None
    exposes = builder.context.exposure.of_expression(operand)
    # Through a base class, names are only reached by their fields, and such stores are followed.
    has_fields_only = is_related and source and not any(base.standard for base in ancestry(source))
    if has_fields_only or clang.is_const(clang.pointee(after)):
        exposes &= ir.CALLABLES
    return builder.expose(operand, exposes)


def _binary(builder: Builder, node: Node) -> None:
    if not syntax.is_member_pointer_access(node):
        return
    whole, pointer = node.children
    exposes = builder.context.exposure.of_expression(whole)
    if builder.kind(pointer) == Kind.CODE:  # A method, whose stores to fields are followed.
        builder.expose(whole, exposes & ir.CALLABLES)
    elif builder.kind(pointer):
        builder.expose(whole, exposes)


def _member(builder: Builder, node: Node) -> None:
    """A union's other members are a way around the one that is followed."""
    if node.target.kind == K.FIELD and clang.parent(node.target).kind == K.UNION:
        if not builder.kind(node):
            _no_rule(builder, node)


def _subscript(builder: Builder, node: Node) -> None:
    builder.expose(node.children[-1])  # As in `1[table]`.


def _braces(builder: Builder, node: Node) -> None:
    if not builder.kind(node):
        _no_rule(builder, node)


def _new(builder: Builder, node: Node) -> None:
    """Placement new builds its object in memory that we have lost track of."""
    if any(clang.type_of(part.cursor).kind == T.POINTER for part in node.children[:-1]):
        _no_rule(builder, node)


_RULES = {
    **dict.fromkeys((K.UNEXPOSED, *K.CASTS), _conversion),
    K.BINARY: _binary,
    K.MEMBER_REF: _member,
    K.SUBSCRIPT: _subscript,
    K.INIT_LIST: _braces,
    K.PAREN_LIST: _braces,
    K.NEW: _new,
}
