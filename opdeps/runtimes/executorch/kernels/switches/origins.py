"""Says in a few words where the dtype of a switch comes from."""

from collections.abc import Sequence

from opdeps.core import dtypes
from opdeps.runtimes.executorch.kernels.switches.terms import Operation, Term

NOT_UNDERSTOOD = "a dtype that opdeps cannot work out"
_LONGEST = 120


def describe(terms: Sequence[Term], dtype: int, parameters: Sequence[str]) -> str:
    """A dtype's term as an expression, with the names of the kernel's parameters.

    An example is `get_compute_type(promoteTypes(a.dtype, b.dtype))`.
    """
    known: dict[int, str] = {}

    def text(index: int) -> str:
        if index not in known:
            whole = _text(terms[index], list(map(text, _shown_parts(terms[index]))), parameters)
            known[index] = whole if len(whole) <= _LONGEST else f"{whole[:_LONGEST]}..."
        return known[index]

    return NOT_UNDERSTOOD if terms[dtype].operation == Operation.UNKNOWN else text(dtype)


def _shown_parts(term: Term) -> tuple[int, ...]:
    """Conditions, flags and the inside of a called function are left out."""
    if term.operation in (Operation.WHEN, Operation.CALL):
        return term.parts[1:]
    return term.parts[:2] if term.operation == Operation.PROMOTION else term.parts


def _text(term: Term, parts: list[str], parameters: Sequence[str]) -> str:
    match term.operation, term.detail:
        case Operation.CONSTANT, int(number):
            # Inside a call, 0 and 1 are more often flags than Byte and Char.
            return dtypes.written(dtypes.name_of(number)) if number > 1 else str(number)
        case Operation.PARAMETER, int(position):
            return "".join(parameters[position : position + 1]) or f"argument {position}"
        case Operation.DTYPE, _:
            return f"{parts[0]}.dtype"
        case Operation.ELEMENT, position:
            return f"{parts[0]}[{'i' if position is None else position}]"
        case Operation.WHEN | Operation.VALUE, _:
            return parts[0]
        case Operation.PAIR, _:
            return f"{{{', '.join(parts)}}}"
        case Operation.EITHER, _:
            return " or ".join(dict.fromkeys(parts))
        case Operation.PROMOTION, _:
            return f"promoteTypes({', '.join(parts)})"
        case Operation.CALL, name:
            return f"{name}({', '.join(parts)})"
    return "?"
