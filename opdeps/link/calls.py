"""The C++ call graph: references between symbols, joined with what evaluation found.

Its leaves are operator names, PyTorch symbols whose bodies are out of sight, and problems.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from opdeps import torch_api
from opdeps.facts import Flag, Symbol, Use
from opdeps.graph.model import SYMBOL_PREFIX, VIRTUAL_PREFIX, Chain, Problem, Step
from opdeps.link.evaluate import Evaluation, Task
from opdeps.link.findings import Unresolved
from opdeps.link.policy import Policy
from opdeps.link.values import Function, Handle, Path

Vertex = Hashable  # A symbol's key, a Task, a Slot, or a leaf: a name or a Problem.


class Link(NamedTuple):
    """For the address of a function, `handover` says who took it. See Function.handover."""

    target: Vertex
    path: Path
    use: int = Use.CALL
    handover: tuple[int, int] | None = None


class Slot(NamedTuple):
    """A virtual call. If `blind`, the caller's arguments were not followed into the overrides."""

    method: int
    blind: bool


class CallGraph:
    def __init__(self, evaluation: Evaluation, policy: Policy) -> None:
        self.program = evaluation.program
        self.evaluation = evaluation
        self._policy = policy
        self._links: dict[Vertex, list[Link]] = {}

    def links(self, vertex: Vertex) -> list[Link]:
        """A vertex's links. The list is kept, so it may be added to."""
        if vertex not in self._links:
            self._links[vertex] = list(self._find_links(vertex))
        return self._links[vertex]

    def entries(self, function: Function) -> list[Vertex]:
        """Where a call of `function` with arguments that we do not know begins."""
        return [function.symbol, *self.evaluation.instances_of(function)]

    def chain(self, path: Path) -> Chain:
        symbols, locate = self.program.symbols, self.program.locate
        return tuple(Step(symbols[key].name, *locate(place)) for key, place in path)

    def unresolved(self, site: Unresolved, *, blocking: bool = True) -> list[Link]:
        """Link to the problem or, if the settings resolve it, to the operators that they name."""
        chain = self.chain(site.path)
        operators = self._policy.resolve(chain, site.kind)
        if operators is not None:
            return [Link(operator, site.path) for operator in operators]
        function, file, line = chain[-1].function, chain[-1].file, chain[-1].line
        return [Link(Problem(file, line, site.kind, site.message, function, blocking), site.path)]

    def _find_links(self, vertex: Vertex) -> Iterator[Link]:
        if isinstance(vertex, Task):
            yield from self._findings(vertex)
        elif isinstance(vertex, Slot):
            if self.program.flags(vertex.method) & Flag.TORCH and not self._policy.is_pytorch:
                yield Link(VIRTUAL_PREFIX + self.program.symbols[vertex.method].name, ())
            for method in self.program.dispatch_targets(vertex.method):
                targets = self.entries(Function(method)) if vertex.blind else [method]
                yield from (Link(target, ()) for target in targets)
        elif isinstance(vertex, int) and (symbol := self.program.symbols.get(vertex)):
            if symbol.flags & Flag.OPERATOR:
                yield Link(symbol.name, ())
                return
            if not (symbol.flags & Flag.PART and self.evaluation.knows_contents(vertex)):
                for reference in symbol.refs:
                    yield from self.reference_links(vertex, reference)
            if task := self.evaluation.alone.get(vertex):
                yield from self._findings(task)
            for held in self.evaluation.contents.get(vertex, ()):
                yield from self._held(symbol, held)
            if not symbol.flags & (Flag.DEFINED | Flag.SYSTEM):
                yield from self._out_of_sight(symbol)

    def reference_links(self, key: int, reference: tuple[int, int, int]) -> Iterator[Link]:
        program, (target, use, place) = self.program, reference
        path = ((key, place),)
        blind = not program.passes_arguments(key, target, use)
        if target in program.symbols and program.symbols[target].name in torch_api.LOADS_CODE:
            message = "this loads a function by name at run time, which may call any operator"
            yield from self.unresolved(Unresolved("dynamic-call", message, path))
        elif use == Use.VIRTUAL:
            yield Link(Slot(target, blind), path)
        elif use == Use.VIRTUAL_ADDRESS:
            yield Link(Slot(target, blind), path, Use.ADDRESS, (key, target))
        elif (key, target) in self.evaluation.library_blocks:
            yield Link(target, path)
        elif program.flags(target) & Flag.LAMBDA:  # Its instances hang off its creator.
            yield Link(target, path, use, (0, target) if use == Use.ADDRESS else None)
        else:
            handover = (key, target) if use == Use.ADDRESS else None
            for entry in self.entries(Function(target)) if blind else [target]:
                yield Link(entry, path, use, handover)

    def _findings(self, task: Task) -> Iterator[Link]:
        found = task.found
        yield from (Link(operator, path) for operator, path in found.lookups)
        for site in found.unresolved:
            yield from self.unresolved(site)
        for function, path in found.runs:
            yield from (Link(entry, path) for entry in self.entries(function))
        for closure, path in found.escapes:
            for instance in self.evaluation.instances_of(closure):
                yield Link(instance, path, Use.ADDRESS, closure.handover)

    def _held(self, holder: Symbol, held: Function | Handle) -> Iterator[Link]:
        if isinstance(held, Handle):
            yield Link(held.operator, ((holder.key, held.place),))
        else:
            for entry in self.entries(held):
                yield Link(entry, ((holder.key, holder.place),), Use.ADDRESS, held.handover)

    def _out_of_sight(self, symbol: Symbol) -> list[Link]:
        if symbol.flags & Flag.DATA and not symbol.flags & Flag.HOLDS_CODE:
            return []
        is_shim = symbol.name.startswith(torch_api.SHIM_PREFIX)
        if symbol.flags & Flag.TORCH and not is_shim and not self._policy.is_pytorch:
            return [Link(SYMBOL_PREFIX + symbol.name, ())]
        message = f"{symbol.name} is not defined in the analysed sources"
        site = Unresolved("undefined", message, ((symbol.key, symbol.place),))
        return self.unresolved(site, blocking=not symbol.flags & Flag.FOREIGN)
