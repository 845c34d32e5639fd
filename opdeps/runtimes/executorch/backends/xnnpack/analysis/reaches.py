"""Runs the handlers, the optimiser and the nodes' own functions, to find what each can reach."""

import itertools
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from opdeps.core.graph.model import Chain
from opdeps.runtimes.executorch.backends.xnnpack.analysis.interpreter import Code
from opdeps.runtimes.executorch.backends.xnnpack.analysis.memory import Function, Shared, Tensor
from opdeps.runtimes.executorch.backends.xnnpack.analysis.subgraph import DISPATCHER, Form, Subgraph
from opdeps.runtimes.executorch.backends.xnnpack.analysis.values import (
    EVERY_CASE,
    UNKNOWN,
    Cases,
    joined,
    only,
)

_LOADER, _TENSOR_LOADER = "compileModel", "defineTensor"
NO_NODE = Form(
    0, 0, *[Tensor(0)] * 3, *[UNKNOWN] * 3
)  # Its case finds what runs whatever the nodes.


@dataclass
class Found:
    """What one case can reach: functions, further nodes, and the enumerators given to configs."""

    functions: dict[str, Chain] = field(default_factory=dict)
    forms: dict[Form, Chain] = field(default_factory=dict)
    arguments: set[tuple[str, Hashable]] = field(default_factory=set)


class Loaded(NamedTuple):
    """The datatypes that the loader gives a tensor, its calls that define nodes, and all calls."""

    datatypes: set[Hashable]
    node_definers: set[str]
    functions: dict[str, Chain]


def _numbers_in(cases: Cases) -> Iterator[int]:
    return (number for number, bit in enumerate(reversed(f"{cases:b}")) if bit == "1")


def _found_by_case(run: Subgraph, cases: Cases) -> list[Found]:
    found = [Found() for _ in range(cases.bit_length())]
    for name, firsts in run.reached.items():
        for own, chain in firsts:
            for number in _numbers_in(own & cases):
                found[number].functions[name] = chain
    for form, own, chain in run.new_forms():
        for number in _numbers_in(own & cases):
            found[number].forms.setdefault(form, chain)
    for name, calls in run.enum_arguments.items():
        for arguments, own in calls.items():
            for number in _numbers_in(own & cases):
                found[number].arguments.add((name, arguments))
    return found


class Reaches:
    """`entry_points` are the functions of XNNPACK's that the rest of the backend names."""

    def __init__(
        self, code: Code, entry_points: Collection[str], reviewed_files: Collection[str]
    ) -> None:
        self._code, self._entry_points, self._reviewed_files = code, entry_points, reviewed_files
        self._shared = Shared()

    def _start(self) -> Subgraph:
        return Subgraph(self._code, self._shared, self._reviewed_files)

    def handler_of(self, tag: int) -> str:
        """The function that the dispatcher gives for a tag. Nothing unless that is just one."""
        match list(self._start().call(DISPATCHER, [{tag: 1}], 1, ())):
            case [Function(name)]:
                return name
        return ""

    def of_tensor(self, stored: int, stored_dynamic: int) -> Loaded:
        """What the loader does for a tensor with these two datatypes of the schema's."""
        run = self._start()
        run.accessors |= {"datatype": {stored: 1}, "dq_datatype": {stored_dynamic: 1}}
        run.call(_TENSOR_LOADER, None, 1, ())
        definers = {chain[1].function for _, _, chain in run.new_forms()}
        return Loaded(set(run.defined_datatypes), definers, _found_by_case(run, 1)[0].functions)

    def of_handler(
        self, handler: str, operands: Sequence[str], datatypes: Sequence[int]
    ) -> dict[tuple[int, ...], Found]:
        """By the datatypes of its operands, for those with which it defines a node."""
        combinations = list(itertools.product(datatypes, repeat=len(operands)))
        run, cases = self._start(), (1 << len(combinations)) - 1
        del run.accessors["flags"]  # Here they are a node's.
        for position, name in enumerate(operands):
            tensors = (only(Tensor(each[position]), 1 << n) for n, each in enumerate(combinations))
            run.accessors[name] = joined(*tensors)
        run.call(handler, None, cases, ())
        pairs = zip(combinations, _found_by_case(run, cases), strict=True)
        return {combination: found for combination, found in pairs if found.forms}

    def of_forms(self, first: Collection[Form]) -> dict[Form, Found]:
        """For these nodes, and for all those that the optimiser can make of them."""
        forms = list(dict.fromkeys([NO_NODE, *first]))
        run, cases = self._start(), (1 << len(forms)) - 1
        run.accessors["dq_datatype"] = {0: EVERY_CASE}  # Such a tensor is read as a node.
        while True:
            run.focus_on(forms)
            run.has_grown, shared = False, replace(self._shared)
            for name in (_LOADER, *sorted(self._entry_points)):
                run.call(name, None, cases, ())
            for each in self._code.run_at_load:
                run.call(each.name, None, cases, (), each.file)
            run.run_callbacks(cases)
            later = list(dict.fromkeys([*forms, *(form for form, _, _ in run.new_forms())]))
            if not run.has_grown and shared == self._shared and later == forms:
                return dict(zip(forms, _found_by_case(run, cases), strict=True))
            forms, cases = later, (1 << len(later)) - 1
            run.forget_results()

    @property
    def shared(self) -> Shared:
        """A copy of what nodes have been found to do to tensors."""
        return replace(self._shared)
