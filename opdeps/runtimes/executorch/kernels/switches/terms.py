"""Terms: small expressions that say how a value follows from a function's parameters.

A term is an index into a list, and refers to its parts by their indices, so equal parts are stored
once. Only what bears on dtypes is expressed: enums, booleans, text, tensors and scalars.
"""

import enum
from collections.abc import Callable, Sequence

import msgspec


class Operation(enum.StrEnum):
    """What a term does with its `detail` and its `parts`."""

    UNKNOWN = "unknown"
    CONSTANT = "constant"  # The detail. None is an empty optional.
    PARAMETER = "parameter"  # The detail is its position.
    DTYPE = "dtype"  # Of a tensor.
    IS_EMPTY = "is-empty"  # Whether a tensor has no elements, in the shape that was exported.
    IS_PRESENT = "is-present"  # Whether an optional has a value.
    VALUE = "value"  # The value of an optional, where it has one.
    IS_SCALAR_OF = "is-scalar-of"  # Whether a scalar counts as the dtype in the detail.
    ELEMENT = "element"  # Of a list: the one at the position in the detail, or any if that is None.
    PAIR = "pair"  # Or a tuple, or a struct: it has a part for each element or field.
    PROMOTION = "promotion"  # Of two dtypes. The third part says whether to widen Half to Float.
    NOT = "not"
    AND = "and"
    OR = "or"
    EQUAL = "equal"
    WHEN = "when"  # The second part, if the first may be true.
    EITHER = "either"  # Any of the parts.
    # The first part is the result of the function that the detail names, in terms of that
    # function's own parameters. The other parts are the arguments.
    CALL = "call"
    # Linking replaces the rest. Their detail, if any, is the number of a function in the unit.
    RESULT = "result"  # Its result for these arguments.
    SUCCEEDS = "succeeds"  # Whether it may return, for these arguments, without having failed.
    RESULT_ON_SUCCESS = "result-on-success"  # Its result when it does.
    LENT = "lent"  # The first part, unless it changes the parameter at the position in the second.
    LENT_TO_WRITE = "lent-to-write"  # Likewise, but it may assign to that parameter.
    # What it leaves in the parameter at the position in the first part. The rest are the arguments.
    WRITTEN = "written"
    # The first part, if const can be relied on. See Note [Const may be cast away].
    IF_CONST_HOLDS = "if-const-holds"


class Term(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One node of an expression. `parts` are the indices of its operands in the same list."""

    operation: Operation
    detail: int | str | None = None
    parts: tuple[int, ...] = ()


UNKNOWN, FALSE, TRUE = range(3)  # Every list of terms starts with these.
LOANS = frozenset({Operation.LENT, Operation.LENT_TO_WRITE})
UNLINKED = LOANS | {
    Operation.RESULT,
    Operation.SUCCEEDS,
    Operation.RESULT_ON_SUCCESS,
    Operation.WRITTEN,
    Operation.IF_CONST_HOLDS,
}
_NEED_EVERY_PART = frozenset(
    {
        Operation.DTYPE,
        Operation.IS_EMPTY,
        Operation.IS_PRESENT,
        Operation.VALUE,
        Operation.IS_SCALAR_OF,
        Operation.ELEMENT,
        Operation.NOT,
        Operation.EQUAL,
        Operation.EITHER,
        Operation.IF_CONST_HOLDS,
        *LOANS,
    }
)


class Terms:
    """A growing list of terms. Each is simplified as it is made."""

    def __init__(self) -> None:
        self.items = [Term(Operation.UNKNOWN), *(Term(Operation.CONSTANT, n) for n in (0, 1))]
        self._indices = {term: index for index, term in enumerate(self.items)}

    def make(self, operation: Operation, *parts: int, detail: int | str | None = None) -> int:
        """The index of a term, which is simplified, and added if it is new."""
        if operation == Operation.EITHER:
            parts = tuple(part for part in dict.fromkeys(parts) if not self._never_happens(part))
        if (simpler := self._simplified(operation, parts, detail)) is not None:
            return simpler
        term = Term(operation, detail, parts)
        if term not in self._indices:
            self._indices[term] = len(self.items)
            self.items.append(term)
        return self._indices[term]

    def constant(self, value: int | str | None) -> int:
        return self.make(Operation.CONSTANT, detail=value)

    def negated(self, condition: int) -> int:
        return self.make(Operation.NOT, condition)

    def choice(self, condition: int, if_true: int, if_false: int) -> int:
        """The term for `condition ? if_true : if_false`."""
        if if_true == if_false:
            return if_true
        first = self.make(Operation.WHEN, condition, if_true)
        second = self.make(Operation.WHEN, self.negated(condition), if_false)
        return self.make(Operation.EITHER, first, second)

    def narrowed(self, guard: int, condition: int) -> int:
        """Add a condition to a guard. A guard may hold too often, so UNKNOWN adds nothing."""
        return self.make(Operation.AND, *(part for part in (guard, condition) if part != UNKNOWN))

    def _never_happens(self, index: int) -> bool:
        term = self.items[index]
        return term.operation == Operation.WHEN and term.parts[0] == FALSE

    def _simplified(
        self, operation: Operation, parts: tuple[int, ...], detail: int | str | None
    ) -> int | None:
        if operation in _NEED_EVERY_PART and (UNKNOWN in parts or not parts):
            return UNKNOWN
        first = self.items[parts[0] if parts else UNKNOWN]
        are_constant = all(self.items[part].operation == Operation.CONSTANT for part in parts)
        match operation:
            case Operation.NOT if parts[0] in (FALSE, TRUE):
                return FALSE if parts[0] == TRUE else TRUE
            case Operation.NOT if first.operation == Operation.NOT:  # Its operand is a boolean.
                return first.parts[0]
            case Operation.AND | Operation.OR:
                decisive, neutral = (FALSE, TRUE) if operation == Operation.AND else (TRUE, FALSE)
                others = set(parts) - {neutral}
                if decisive in parts or len(others) < 2:
                    return decisive if decisive in parts else min(others, default=neutral)
            case Operation.EQUAL if are_constant and isinstance(first.detail, int):
                return TRUE if parts[0] == parts[1] else FALSE
            case Operation.WHEN if parts[0] in (TRUE, UNKNOWN):
                return parts[1]
            case Operation.EITHER if len(parts) == 1:
                return parts[0]
            case Operation.ELEMENT if first.operation == Operation.PAIR and isinstance(detail, int):
                return first.parts[detail] if 0 <= detail < len(first.parts) else UNKNOWN
            case Operation.CALL if first.operation in (Operation.UNKNOWN, Operation.CONSTANT):
                return parts[0]
        return None


class Copier:
    """Copies terms from one list into another, with `arguments` in place of the parameters.

    `resolve` replaces an UNLINKED term. It is given that term, and the copies of its parts.
    """

    def __init__(
        self,
        source: Sequence[Term],
        target: Terms,
        arguments: Sequence[int] | None = None,
        resolve: Callable[[Term, list[int]], int] | None = None,
    ) -> None:
        self._source, self._target = source, target
        self._arguments, self._resolve = arguments, resolve
        self._copies = {index: index for index in (UNKNOWN, FALSE, TRUE)}

    def __call__(self, index: int) -> int:
        if index not in self._copies:
            self._copies[index] = self._copy(self._source[index])
        return self._copies[index]

    def _copy(self, term: Term) -> int:
        if term.operation == Operation.PARAMETER and self._arguments is not None:
            assert isinstance(term.detail, int)
            return self._arguments[term.detail] if term.detail < len(self._arguments) else UNKNOWN
        if term.operation == Operation.CALL and self._arguments is not None:
            assert self._source is self._target.items  # So the callee's own term needs no copy.
            parts = [term.parts[0], *map(self, term.parts[1:])]
        else:
            parts = list(map(self, term.parts))
        if self._resolve and term.operation in UNLINKED:
            return self._resolve(term, parts)
        return self._target.make(term.operation, *parts, detail=term.detail)
