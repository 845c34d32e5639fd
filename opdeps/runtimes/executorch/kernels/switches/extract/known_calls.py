"""The terms for the calls that have a rule: those that look into tensors, scalars and optionals."""

from opdeps.cxx.tree import clang, definitions, syntax
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.executorch.kernels.switches.extract import api_names
from opdeps.runtimes.executorch.kernels.switches.terms import FALSE, Operation, Terms
from opdeps.runtimes.executorch.programs.values import BOOL, DOUBLE, LONG


def of_function(
    terms: Terms, callee: Decl, arguments: list[int], call: Node, written: list[Node]
) -> int | None:
    """The result of a function or a constructor, or None if it has no rule."""
    if callee.name == api_names.PROMOTE:
        return terms.make(Operation.PROMOTION, *[*arguments, FALSE][:3])
    if callee.name in api_names.TUPLE_MAKERS:
        return terms.make(Operation.PAIR, *arguments)
    if callee.kind == K.CONSTRUCTOR and len(arguments) == 1:
        is_optional = callee.name == api_names.OPTIONAL_CONSTRUCTOR
        if definitions.copies(callee.cursor) or (is_optional and _only_wraps(call, written[0])):
            return arguments[0]
    return None


def _only_wraps(optional: Node, argument: Node) -> bool:
    """Whether an optional is made empty, or from a value that needs no conversion.

    Its term is that of its value, so one that holds an empty optional would look empty itself.
    """
    if api_names.EMPTY_OPTIONAL in clang.type_spelling(clang.type_of(argument.cursor)):
        return True
    (held,) = clang.template_arguments(clang.type_of(optional.cursor))
    return syntax.has_type(argument, held) and "optional<" not in clang.type_spelling(held)


def of_method(
    terms: Terms, method: Decl, subject: int, arguments: list[int], written: list[Node]
) -> int | None:
    """The result of a method of `subject`, or None if it has no rule."""

    def is_scalar_of(dtype: int) -> int:
        return terms.make(Operation.IS_SCALAR_OF, subject, detail=dtype)

    name = method.spelling
    if name in api_names.DTYPE_METHODS:
        return terms.make(Operation.DTYPE, subject)
    if name in api_names.PRESENCE_METHODS:
        return terms.make(Operation.IS_PRESENT, subject)
    if name in api_names.VALUE_METHODS:
        return terms.make(Operation.VALUE, subject)
    if name in api_names.ELEMENT_METHODS:
        position = clang.constant_int(written[0].cursor) if written else None
        return terms.make(Operation.ELEMENT, subject, detail=position)
    match name, arguments:
        case "value_or", [default] if syntax.has_type(written[0], clang.result_type(method.cursor)):
            is_present = terms.make(Operation.IS_PRESENT, subject)
            return terms.choice(is_present, terms.make(Operation.VALUE, subject), default)
        case "isBoolean", []:
            return is_scalar_of(BOOL)
        case "isFloatingPoint", []:
            return is_scalar_of(DOUBLE)
        case "isIntegral", [includes_bool]:
            as_bool = terms.make(Operation.AND, includes_bool, is_scalar_of(BOOL))
            return terms.make(Operation.OR, is_scalar_of(LONG), as_bool)
    return None


def of_binary_operator(terms: Terms, operator: int, left: int, right: int) -> int | None:
    """The result of a built-in binary operator, or None if it has no rule."""
    if operator in (clang.EQUAL, clang.UNEQUAL):
        equal = terms.make(Operation.EQUAL, left, right)
        return equal if operator == clang.EQUAL else terms.negated(equal)
    if operator in (clang.AND, clang.OR):
        return terms.make(Operation.AND if operator == clang.AND else Operation.OR, left, right)
    return right if operator == clang.COMMA else None
