"""The operator calls in one method of a program, with what is known about their arguments."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from opdeps.core import dtypes
from opdeps.runtimes.executorch.programs.values import (
    BOOL,
    DOUBLE,
    LONG,
    Items,
    OfDtypes,
    Scalar,
    Tensor,
    Values,
    union,
)
from opdeps.runtimes.model_names import require_listed
from opdeps.support.flatbuffer import Table

# Field numbers and union tags of program.fbs.
VALUES, INPUTS, CHAINS, OPERATORS, DELEGATES = 2, 3, 5, 6, 7
_INSTRUCTIONS = 2
_KERNEL_CALL, _DELEGATE_CALL, _MOVE = 1, 2, 3
_NULL, _INT, _BOOL, _DOUBLE, TENSOR, _TENSOR_LIST, _OPTIONAL_TENSOR_LIST = 1, 2, 3, 4, 5, 10, 11
_SCALAR_DTYPES = {_INT: LONG, _BOOL: BOOL, _DOUBLE: DOUBLE}
_ANY_SCALAR: Values = frozenset(map(Scalar, _SCALAR_DTYPES.values()))
_MOST_ARGUMENTS = 32  # Any that a kernel has beyond these may have every dtype.


class KernelCall(NamedTuple):
    """A call of an operator. The arguments are in its schema's order, with its outputs last."""

    operator: str
    arguments: tuple[Values, ...]

    def tensor_dtypes(self) -> set[int]:
        return {dtype for argument in self.arguments for dtype in _tensor_dtypes(argument)}


def unseen_call(operator: str, dtype_names: Collection[str]) -> KernelCall:
    """Any call of an operator or, given some dtypes, any whose tensors have those or are masks."""
    possible = frozenset({BOOL, *map(dtypes.ALL.index, dtype_names)})
    arguments = (frozenset({OfDtypes(possible)}),) * _MOST_ARGUMENTS
    return KernelCall(operator, arguments if dtype_names else ())


def _tensor_dtypes(values: Values) -> Iterator[int]:
    for value in values or ():
        if isinstance(value, Tensor):
            yield value.dtype
        elif isinstance(value, Items):
            yield from (dtype for item in value.items for dtype in _tensor_dtypes(item))


def in_method(plan: Table, operators: list[str]) -> list[KernelCall]:
    """Every distinct call, whichever branch it is in. `operators` are the method's, in order."""
    instructions = defaultdict(list)
    for chain in plan.tables(CHAINS):
        for instruction in chain.tables(_INSTRUCTIONS):
            if (tag := instruction.tag(0)) and (fields := instruction.table(1)):
                instructions[tag].append(fields)
    calls, delegated = (
        [(call.number(0, "i"), _indices(call, 1)) for call in instructions[tag]]
        for tag in (_KERNEL_CALL, _DELEGATE_CALL)
    )
    require_listed((number for number, _ in calls), len(operators), "operator")
    require_listed((number for number, _ in delegated), len(plan.items(DELEGATES)), "delegate")
    values = _MethodValues(plan)
    # A kernel's last argument is where its result goes.
    values.computed.update(index for _, arguments in calls for index in arguments[-1:])
    values.computed.update(index for _, arguments in delegated for index in arguments)
    for move in instructions[_MOVE]:
        values.moved_into[move.number(1, "i")].add(move.number(0, "i"))
    return list(
        dict.fromkeys(
            KernelCall(operators[number], tuple(map(values.at, arguments)))
            for number, arguments in calls
        )
    )


def _indices(table: Table, field: int) -> list[int]:
    return [index for (index,) in table.records(field, "i")]


class _MethodValues:
    """What each of a method's values may be while it runs.

    A tensor keeps its dtype. A scalar that is `computed` may become any other, and an input any
    other of its type.
    """

    def __init__(self, plan: Table) -> None:
        self.computed: set[int] = set()
        self.moved_into: dict[int, set[int]] = defaultdict(set)
        self._tables = list(plan.tables(VALUES))
        self._inputs = set(_indices(plan, INPUTS))
        self._known: dict[int, Values] = {}

    def at(self, index: int) -> Values:
        if index not in self._known:
            self._known[index] = None  # In case a list holds itself.
            sources, seen = [index], {index}
            for source in sources:
                sources += self.moved_into[source] - seen
                seen |= self.moved_into[source]
            require_listed(sources, len(self._tables), "value")
            self._known[index] = union(map(self._stored, sources))
        return self._known[index]

    def _stored(self, index: int) -> Values:
        tag, fields = self._tables[index].tag(0), self._tables[index].table(1)
        if not fields:
            return None
        if tag == TENSOR:
            sizes = (size for (size,) in fields.records(2, "i"))
            return frozenset({Tensor(fields.number(0, "b"), is_empty=0 in sizes)})
        if tag in (_TENSOR_LIST, _OPTIONAL_TENSOR_LIST):
            return frozenset({Items(tuple(map(self._item, _indices(fields, 0))))})
        if index in self.computed and tag in _SCALAR_DTYPES:
            return _ANY_SCALAR
        if tag in _SCALAR_DTYPES:
            is_known = tag != _DOUBLE and index not in self._inputs
            value = fields.number(0, "q" if tag == _INT else "B") if is_known else None
            return frozenset({Scalar(_SCALAR_DTYPES[tag], value)})
        return frozenset({None}) if tag == _NULL and index not in self.computed else None

    def _item(self, index: int) -> Values:
        if index == -1:  # An absent tensor.
            return frozenset({None})
        require_listed([index], len(self._tables), "value")
        return self.at(index) if self._tables[index].tag(0) in (TENSOR, _NULL) else None
