"""Tells whether a `for` loop's counter stands for one row of a table during a whole iteration."""

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.extract.library_calls import words

_STEPS = words(
    "next prev advance operator+ operator- operator++ operator-- operator+= operator-= operator[]"
)


def is_fixed_within_iteration(counter: Node, body: Node) -> bool:
    """Whether a loop's body neither moves its counter nor steps from it to another row."""
    is_number = clang.type_of(counter.cursor).kind in T.NUMBERS
    for node in syntax.walk([body]):
        if node.kind == K.UNARY:
            moves = clang.unary_operator(node.cursor) in clang.INCREMENTS
        elif node.kind == K.BINARY:
            moves = not is_number or clang.binary_operator(node.cursor) == clang.ASSIGN
        elif node.kind == K.CALL:
            moves = clang.spelling(node.target) in _STEPS
        else:
            moves = node.kind == K.COMPOUND_ASSIGN or (node.kind == K.SUBSCRIPT and not is_number)
        operands = map(_without_copy, node.children[:1] if is_number else node.children)
        named = (operand.target.decl for operand in operands if operand.kind == K.DECL_REF)
        if moves and counter.cursor.decl in named:
            return False
    return True


def _without_copy(node: Node) -> Node:
    node = syntax.strip(node)
    is_copy = node.kind == K.CALL and node.target.kind == K.CONSTRUCTOR and len(node.children) == 1
    return _without_copy(node.children[0]) if is_copy else node
