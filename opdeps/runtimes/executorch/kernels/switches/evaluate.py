"""Evaluates terms for the arguments of one call.

Each term gives the set of values that it may have, or None if it may have any.
"""

import itertools
from collections.abc import Sequence

from opdeps.core import dtypes
from opdeps.runtimes.executorch.kernels.switches.terms import Operation, Term
from opdeps.runtimes.executorch.programs.values import (
    Items,
    OfDtypes,
    Scalar,
    Tensor,
    Value,
    Values,
    union,
)

Calls = dict[tuple[int, tuple[Values, ...]], Values]  # By the callee's term and the arguments.

_BOTH = frozenset({0, 1})

# Promotion gives the first dtype, in this order, that can stand for both.
_INTEGERS = ("Bool", "Byte", "Char", "Short", "Int", "Long")
_STANDS_FOR = {
    "Bool": (),
    "Byte": ("Bool",),
    "Char": ("Bool",),
    **{name: _INTEGERS[:position] for position, name in enumerate(_INTEGERS) if position > 2},
    "Half": _INTEGERS,
    "BFloat16": _INTEGERS,
    "Float": (*_INTEGERS, "Half", "BFloat16"),
    "Double": (*_INTEGERS, "Half", "BFloat16", "Float"),
    "ComplexHalf": (*_INTEGERS, "Half"),
    "ComplexFloat": (*_INTEGERS, "Half", "BFloat16", "Float", "ComplexHalf"),
    "ComplexDouble": dtypes.ALL,
}


def promoted(first: int, second: int, half_to_float: int) -> int | None:
    """ExecuTorch's `promoteTypes`, which looks its answer up in a table. None if it has none."""
    names = {dtypes.ALL[n] if 0 <= n < len(dtypes.ALL) else "" for n in (first, second)}
    if not names <= _STANDS_FOR.keys():
        return first if first == second else None
    name = next(name for name, others in _STANDS_FOR.items() if names <= {name, *others})
    return dtypes.ALL.index("Float" if half_to_float and name in ("Half", "BFloat16") else name)


def _only(value: Value) -> Values:
    return frozenset({value})


def _integer(value: Value) -> int | None:
    value = value.value if isinstance(value, Scalar) else value
    return value if isinstance(value, int) else None


class Evaluator:
    """The values of terms, for one set of arguments. A missing argument may be anything.

    Evaluators of the same terms can share `calls`, which has the results of the calls so far.
    """

    def __init__(
        self, terms: Sequence[Term], arguments: Sequence[Values] = (), calls: Calls | None = None
    ) -> None:
        self._terms, self._arguments = terms, arguments
        self._calls = {} if calls is None else calls
        self._known: dict[int, Values] = {}

    def values(self, index: int) -> Values:
        if index not in self._known:
            self._known[index] = self._evaluate(self._terms[index])
        return self._known[index]

    def integers(self, index: int) -> frozenset[int] | None:
        """The values of an enum or a boolean. If no path gives it one, it may have any."""
        numbers = [_integer(value) for value in self.values(index) or (None,)]
        return None if None in numbers else frozenset(n for n in numbers if n is not None)

    def may_hold(self, condition: int) -> bool:
        return 1 in self._truths(condition)

    def _truths(self, index: int) -> frozenset[int]:
        numbers = self.integers(index)
        return _BOTH if numbers is None else frozenset(int(number != 0) for number in numbers)

    def _evaluate(self, term: Term) -> Values:
        parts, detail = term.parts, term.detail
        match term.operation:
            case Operation.CONSTANT:
                return _only(detail)
            case Operation.PARAMETER if isinstance(detail, int):
                return self._arguments[detail] if detail < len(self._arguments) else None
            case Operation.PAIR:
                return _only(Items(tuple(map(self.values, parts))))
            case Operation.NOT:
                return frozenset(1 - truth for truth in self._truths(parts[0]))
            case Operation.AND | Operation.OR:
                return self._joined(parts, decisive=int(term.operation == Operation.OR))
            case Operation.EQUAL | Operation.PROMOTION:
                return self._of_integers(term)
            case Operation.WHEN:
                return self.values(parts[1]) if self.may_hold(parts[0]) else frozenset()
            case Operation.EITHER:
                return union(map(self.values, parts))
            case Operation.CALL:
                return self._call(parts[0], tuple(map(self.values, parts[1:])))
        subjects = self.values(parts[0]) if parts else None
        return union(_property(term, subject) for subject in subjects) if subjects else None

    def _joined(self, conditions: Sequence[int], decisive: int) -> Values:
        """`&&` or `||`. One condition with the `decisive` truth gives the whole that truth."""
        truths = {1 - decisive}
        for each in map(self._truths, conditions):
            if each == {decisive}:
                return _only(decisive)
            truths |= each
        return frozenset(truths)

    def _call(self, callee: int, arguments: tuple[Values, ...]) -> Values:
        if (callee, arguments) not in self._calls:
            inner = Evaluator(self._terms, arguments, self._calls)
            self._calls[callee, arguments] = inner.values(callee) or None
        return self._calls[callee, arguments]

    def _of_integers(self, term: Term) -> Values:
        operands = [numbers for numbers in map(self.integers, term.parts) if numbers]
        if len(operands) < len(term.parts):
            return None
        if term.operation == Operation.EQUAL:
            return frozenset(int(a == b) for a, b in itertools.product(*operands))
        results = frozenset(itertools.starmap(promoted, itertools.product(*operands)))
        return None if None in results else results


def _property(term: Term, subject: Value) -> Values:
    """Apply an operation that looks into one value."""
    match term.operation, subject:
        case Operation.DTYPE, OfDtypes(possible):
            return frozenset(possible)
        case Operation.VALUE | Operation.ELEMENT, OfDtypes():
            return _only(subject)
        case _, OfDtypes():
            return None
        case Operation.DTYPE, Tensor(dtype):
            return _only(dtype)
        case Operation.IS_EMPTY, Tensor(is_empty=is_empty):
            return _only(int(is_empty))
        case Operation.IS_PRESENT, _:
            return _only(int(subject is not None))
        case Operation.VALUE, _:
            return frozenset() if subject is None else _only(subject)
        case Operation.IS_SCALAR_OF, Scalar(dtype):
            return _only(int(dtype == term.detail))
        case Operation.ELEMENT, Items(items):
            is_listed = isinstance(term.detail, int) and 0 <= term.detail < len(items)
            return items[int(term.detail or 0)] if is_listed else union(items)
    return None
