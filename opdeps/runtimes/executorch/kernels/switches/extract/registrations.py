"""Finds the function that a registration names."""

from opdeps.cxx.tree import clang, definitions, syntax
from opdeps.cxx.tree.context import Context
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.executorch.kernels.switches.extract import api_names


def functions_in(context: Context, argument: Node, *, is_boxed: bool) -> list[Decl]:
    """What a registration's last argument stands for. Empty if that is not plain to see."""
    if is_boxed:
        return _named(context, argument)
    wrapper = context.declarations.class_of(argument.cursor)
    getters = context.records.named(wrapper, api_names.WRAPPED_FUNCTION_GETTER) if wrapper else []
    bodies = filter(None, (definitions.find(context, getter) for getter in getters))
    returns = (n for body in bodies for n in syntax.walk(body.trees) if n.kind == K.RETURN)
    return [function for each in returns for function in _named(context, each.children[0])]


def _named(context: Context, expression: Node) -> list[Decl]:
    """The function that an expression names, or the lambda that it turns into a pointer."""
    node = syntax.strip(expression)
    if node.kind == K.UNARY or (node.kind == K.CALL and node.target.kind == K.CONVERSION):
        operand = node.children[0] if node.kind == K.UNARY else syntax.split_call(node)[0]
        return _named(context, operand) if operand else []
    if node.kind == K.LAMBDA:
        return context.records.callables(clang.type_of(node.cursor))
    is_function = node.kind == K.DECL_REF and node.target.kind in K.FUNCTIONS
    return [context.declarations.of(node.target)] if is_function else []
