"""Answers questions about the kernels of ExecuTorch and of the user's sources together."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import NamedTuple

from opdeps.core import dtypes, parts
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.executorch.kernels.switches import origins, table
from opdeps.runtimes.executorch.kernels.switches.evaluate import Calls, Evaluator
from opdeps.runtimes.executorch.kernels.switches.facts import Place, Switch
from opdeps.runtimes.executorch.kernels.switches.table import Kernel, KernelTable
from opdeps.runtimes.executorch.programs.calls import KernelCall
from opdeps.runtimes.executorch.programs.values import Items, Values
from opdeps.support import recursion
from opdeps.support.errors import OpdepsError

_OPTIONAL_SOURCE = re.compile(r"kernels/\w+/cpu/op_\w+\.cpp")  # As in the CMake file.


class Reached(NamedTuple):
    """A switch that a call can reach. `dtypes` are the cases that it can take, by their names."""

    tag: str
    dtypes: list[str]
    switch: Switch
    origin: str


class Kernels:
    """The kernel tables of a graph: ExecuTorch's own and, if there is one, the user's."""

    def __init__(self, graph: OperatorGraph) -> None:
        self.version, self.runtime = graph.runtime_version, graph.runtime_name
        self.builtin = table.of_graph(graph.runtime)
        self.own = table.of_graph(graph.top) if graph.user else KernelTable()
        self.own_digest = sha256(graph.top.details).hexdigest() if graph.user else ""
        self._graph = graph
        self._calls: dict[int, Calls] = {id(self.builtin): {}, id(self.own): {}}
        if self.own.sources_digest and not self.is_covered_by(self.own.sources_digest):
            raise OpdepsError(
                "your kernels call ExecuTorch's, and were analysed for another version of those; "
                "run `opdeps analyze` again, with the same --runtime"
            )

    def is_covered_by(self, sources_digest: str) -> bool:
        """Whether what was made for the sources with that digest holds for these kernels."""
        return set(self.builtin.sources_digest.split()) <= set(sources_digest.split())

    @cached_property
    def tags(self) -> list[str]:
        """Every constant tag of a switch in the analysed code."""
        tags: set[object] = set()
        for source in (self.builtin, self.own):
            switches = [*source.always, *(s for e in source.summaries.values() for s in e.switches)]
            evaluator = Evaluator(source.terms)
            tags.update(*(evaluator.values(switch.tag) or () for switch in switches))
        return sorted(tag for tag in tags if isinstance(tag, str))

    @cached_property
    def operators(self) -> list[str]:
        return sorted({*self.builtin.kernels, *self.own.kernels})

    def named_in(self, source: Input) -> list[str]:
        """The operators that an input stands for. A name may stand for all its overloads."""
        names: set[str] = set()
        for root in source.operators:
            overloads = self._graph.overloads(str(root.name)) if root.all_overloads else []
            names.update(overloads or [str(root.name)])
        if isinstance(source, SelectionFile) and source.recorded.keeps_whole(parts.OPERATOR):
            names.update(n for n in self.operators if self.library_of(n) == libraries.PORTABLE.name)
        return sorted(names)

    def of(self, operator: str) -> list[Kernel]:
        """An operator's kernels, the likeliest first. The user's own replace all others."""
        order = [libraries.OWN, *libraries.BY_NAME]
        kernels = self._table_of(operator).kernels.get(operator, [])
        if not kernels and libraries.TORCHAO_OPERATORS.fullmatch(operator):
            place = Place(libraries.TORCHAO.sources, 0)
            return [Kernel(libraries.TORCHAO.name, "", place, is_registered_by_code=True)]
        return sorted(kernels, key=lambda kernel: order.index(kernel.library))

    def library_of(self, operator: str) -> str | None:
        """The one library that a build needs for an operator, if any has it."""
        return next((kernel.library for kernel in self.of(operator)), None)

    def _table_of(self, operator: str) -> KernelTable:
        return self.own if operator in self.own.kernels else self.builtin

    def sources_for(self, operators: Iterable[str]) -> list[str] | None:
        """Those of ExecuTorch's per-operator sources that a build has to compile. None for all."""
        links, own_links = self.builtin.links_to, self.own.links_to
        if links is None or (self.own_digest and own_links is None):
            return None
        files = [kernel.place.file for name in operators for kernel in self.of(name)]
        files += [file for file in links if not _OPTIONAL_SOURCE.fullmatch(file)]
        files += [file for called in (own_links or {}).values() for file in called]
        for file in files:
            files += set(links.get(file, ())).difference(files)
        return sorted(set(filter(_OPTIONAL_SOURCE.fullmatch, files)))

    def count_in(self, library: str) -> int:
        """How many slots of the runtime's table a whole library takes."""
        kernels = (k for t in (self.builtin, self.own) for each in t.kernels.values() for k in each)
        return sum(kernel.library == library for kernel in kernels)

    def reached_by(self, call: KernelCall) -> Iterator[Reached]:
        """The switches of all the operator's kernels. Without arguments, it may have any."""
        source = self._table_of(call.operator)
        for kernel in self.of(call.operator):
            if kernel.library == libraries.PRIMITIVE.name:  # No dtype header is applied to these.
                continue
            evaluator = self._evaluator(kernel, call)
            for summary in map(source.summaries.__getitem__, kernel.summaries):
                yield from _reached(source, evaluator, summary.switches, summary.parameters)

    @recursion.up_to(20_000)
    def refusing(self, call: KernelCall) -> list[Kernel]:
        """Those of the operator's kernels that are sure to fail on these arguments."""
        kernels = self.of(call.operator) if call.arguments else []
        return [k for k in kernels if not self._evaluator(k, call).may_hold(k.succeeds)]

    def _evaluator(self, kernel: Kernel, call: KernelCall) -> Evaluator:
        source = self._table_of(call.operator)
        passed: Sequence[Values] = call.arguments
        if kernel.is_boxed and passed:
            passed = [frozenset({Items(call.arguments)})]
        arguments = [None, *passed]  # The context comes first.
        return Evaluator(source.terms, arguments, self._calls[id(source)])

    def reached_always(self) -> Iterator[Reached]:
        for source in (self.builtin, self.own):
            yield from _reached(source, Evaluator(source.terms), source.always, ())


@lru_cache(maxsize=8)
def kernels_of(graph: OperatorGraph) -> Kernels:
    """Decoding the tables takes a while, and a command asks about them many times."""
    return Kernels(graph)


@recursion.up_to(20_000)
def _reached(
    source: KernelTable, evaluator: Evaluator, switches: list[Switch], parameters: Sequence[str]
) -> list[Reached]:
    reached = []
    for switch in (each for each in switches if evaluator.may_hold(each.guard)):
        given = evaluator.integers(switch.dtype) or frozenset(switch.cases)
        taken = [dtypes.name_of(number) for number in sorted(given.intersection(switch.cases))]
        origin = origins.describe(source.terms, switch.dtype, parameters)
        tags = {
            t if isinstance(t, str) else dtypes.ANY_TAG
            for t in evaluator.values(switch.tag) or [None]
        }
        reached += [Reached(tag, taken, switch, origin) for tag in sorted(tags)]
    return reached
