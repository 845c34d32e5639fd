"""The C++ call graph: references between symbols, joined with what evaluation found.

Its leaves are operator names, PyTorch symbols whose bodies are out of sight, and problems; and,
for the selection to go by, dtype tags and the making of special tensors.
"""

from collections.abc import Hashable, Iterator
from functools import cache
from typing import NamedTuple

from opdeps.core.graph import model
from opdeps.core.graph.model import SYMBOL_PREFIX, VIRTUAL_PREFIX, Chain, Problem, Step
from opdeps.cxx import torch_api
from opdeps.cxx.facts import MANGLED_PREFIXES, Use
from opdeps.files.config import Resolution
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.conditions import origins, predicates
from opdeps.runtimes.lite.extract.facts import Flag, Symbol
from opdeps.runtimes.lite.link.evaluate import Evaluation, Task
from opdeps.runtimes.lite.link.findings import Unresolved
from opdeps.runtimes.lite.link.policy import LinkPolicy
from opdeps.runtimes.lite.link.values import Function, Handle, Path

Vertex = Hashable  # A symbol's key, a Task, a Slot, or a leaf.
_VIRTUAL, _ADDRESS, _VIRTUAL_ADDRESS = map(int, (Use.VIRTUAL, Use.ADDRESS, Use.VIRTUAL_ADDRESS))

_BRINGS_OPERATORS = torch_api.LOADS_MODEL | torch_api.RUNS_UNSEEN_OPERATORS.keys()


class Link(NamedTuple):
    """An edge of the call graph, to `target` by way of the places in `path`.

    If it takes a function's address, `taken_at` says who took it. See Function.taken_at. `needs` is
    a mask of the conditions without which it does not run.
    """

    target: Vertex
    path: Path
    use: int = Use.CALL
    taken_at: tuple[int, int] | None = None
    needs: int = 0


class Tag(NamedTuple):
    """A leaf that stands for an AT_DISPATCH macro, by its tag."""

    name: str


class ConditionSource(NamedTuple):
    """A leaf that stands for code that turns a condition on."""

    condition: str


class Site(NamedTuple):
    """A leaf for a problem that is not the same for every operator that reaches it.

    `resolutions` hold for some operators only. If it `may_load_array`, it loads a model that is
    in memory.
    """

    problem: Problem
    resolutions: tuple[Resolution, ...]
    may_load_array: bool


class ModelArray(NamedTuple):
    """A leaf that stands for an array in which the sources hold a model that we have read."""

    name: str


class Slot(NamedTuple):
    """A vertex that stands for a virtual call, and links to every override.

    If `has_unknown_arguments`, the caller's arguments were not followed into the overrides.
    """

    method: int
    has_unknown_arguments: bool


class CallGraph:
    """The call graph of the whole program. A vertex's links are found when first asked for."""

    def __init__(self, evaluation: Evaluation, policy: LinkPolicy) -> None:
        self.program = evaluation.program
        self.evaluation = evaluation
        self._policy = policy
        self._links: dict[Vertex, list[Link]] = {}
        self._step = cache(self._find_step)
        self._entries = cache(lambda key: self.entries(Function(key)))

    def links(self, vertex: Vertex) -> list[Link]:
        """A vertex's links. The list is kept, so it may be added to."""
        if vertex not in self._links:
            self._links[vertex] = list(self._find_links(vertex))
        return self._links[vertex]

    def entries(self, function: Function) -> list[Vertex]:
        """Where a call of `function` with arguments that we do not know begins."""
        return [function.symbol, *self.evaluation.instances_of(function)]

    def chain(self, path: Path) -> Chain:
        return tuple(map(self._step, path))

    def _find_step(self, at: tuple[int, int]) -> Step:
        return Step(self.program.symbols[at[0]].name, *self.program.locate(at[1]))

    def unresolved(
        self, site: Unresolved, *, blocking: bool = True, may_load_array: bool = False
    ) -> list[Link]:
        """Link to the problem or, if the settings resolve it, to the operators that they name."""
        chain = self.chain(site.path)
        operators = self._policy.resolve(chain, site.kind)
        if operators is not None:
            return [Link(operator, site.path) for operator in operators]
        first, last = chain[0], chain[-1]
        origin = (f"{first.file}:{first.line}",) if site.kind.startswith("dynamic") else ()
        problem = Problem(
            last.file, last.line, site.kind, site.message, last.function, blocking, origin
        )
        resolutions = self._policy.resolutions_for_some(chain)
        is_plain = not (resolutions or may_load_array)
        return [
            Link(problem if is_plain else Site(problem, resolutions, may_load_array), site.path)
        ]

    def _find_links(self, vertex: Vertex) -> Iterator[Link]:
        if isinstance(vertex, Task):
            yield from self._findings(vertex)
        elif isinstance(vertex, Slot):
            if self.program.flags(vertex.method) & Flag.TORCH and not self._policy.is_runtimes_own:
                yield from self._runtime_links(VIRTUAL_PREFIX, self.program.symbols[vertex.method])
            for method in self.program.dispatch_targets(vertex.method):
                targets = self._entries(method) if vertex.has_unknown_arguments else [method]
                symbol = self.program.symbols.get(method)
                owner = symbol.name.rpartition("::")[0] if symbol else ""
                needs = _mask(origins.CLASSES.get(owner))
                yield from (Link(target, (), needs=needs) for target in targets)
        elif isinstance(vertex, int) and (symbol := self.program.symbols.get(vertex)):
            if symbol.flags & (Flag.OPERATOR | Flag.TAG):
                yield Link(Tag(symbol.name) if symbol.flags & Flag.TAG else symbol.name, ())
                return
            if symbol.flags & Flag.MAKER:
                yield Link(ConditionSource(symbol.name), ())
            if condition := predicates.MAKERS.get(symbol.name):
                yield Link(ConditionSource(condition), ((vertex, symbol.place),))
            if not (symbol.flags & Flag.PART and self.evaluation.knows_contents(vertex)):
                for reference in symbol.refs:
                    yield from self.reference_links(vertex, reference)
            if task := self.evaluation.standalone.get(vertex):
                yield from self._findings(task)
            for held in self.evaluation.contents.get(vertex, ()):
                yield from self._held(symbol, held)
            if symbol.model_file:
                yield from self._model_links(symbol)
            if not symbol.flags & (Flag.DEFINED | Flag.SYSTEM):
                yield from self._undefined_symbol_links(symbol)

    def reference_links(self, key: int, reference: tuple[int, int, int]) -> Iterator[Link]:
        """The links for one of a symbol's references, each with the conditions that it needs."""
        target, use, place = reference
        symbol = self.program.symbols[key]
        ways = symbol.guards.get(target) if symbol.guards else None
        only_for = None
        if callees := origins.ONLY_FOR.get(symbol.name):
            only_for = callees.get("") or callees.get(self.program.symbols[target].name)
        if not (ways or only_for):
            return iter(self._uses(key, target, use, place))
        return (
            link._replace(needs=mask | _mask(only_for))
            for mask, place in ways or [(0, place)]
            for link in self._uses(key, target, use, place)
        )

    def _uses(self, key: int, target: int, use: int, place: int) -> list[Link]:
        path, symbol = ((key, place),), self.program.symbols.get(target)
        has_unknown_arguments = not self.program.passes_arguments(key, target, use)
        if symbol and not self.program.flags(key) & Flag.TORCH:
            if symbol.name in _BRINGS_OPERATORS:
                links = [Link(entry, path, use) for entry in self._entries(target)]
                return self._unseen_operators(symbol, path) + links
        if symbol and symbol.name in torch_api.LOADS_CODE:
            message = "this loads a function by name at run time, which may call any operator"
            return self.unresolved(Unresolved("dynamic-call", message, path))
        if use == _VIRTUAL:
            return [Link(Slot(target, has_unknown_arguments), path)]
        if use == _VIRTUAL_ADDRESS:
            return [Link(Slot(target, has_unknown_arguments), path, _ADDRESS, (key, target))]
        if (key, target) in self.evaluation.library_blocks:
            return [Link(target, path)]
        if symbol and symbol.flags & Flag.LAMBDA:  # Its instances hang off its creator.
            return [Link(target, path, use, (0, target) if use == _ADDRESS else None)]
        taken_at = (key, target) if use == _ADDRESS else None
        entries = self._entries(target) if has_unknown_arguments else [target]
        return [Link(entry, path, use, taken_at) for entry in entries]

    def _unseen_operators(self, callee: Symbol, path: Path) -> list[Link]:
        """The problem with a call that loads a model, compiles one or runs autograd."""
        if action := torch_api.RUNS_UNSEEN_OPERATORS.get(callee.name):
            message = f"this {action}, whose operators the analysis cannot see"
            return self.unresolved(Unresolved(model.UNSEEN_OPERATORS, message, path))
        site = Unresolved(
            model.UNSEEN_MODEL, "this loads a model that the analysis cannot see", path
        )
        return self.unresolved(site, may_load_array=not callee.flags & Flag.READS_FILE)

    def _model_links(self, array: Symbol) -> list[Link]:
        """The links from an array that holds a model, to all that the model needs.

        There are none if it cannot be read. The call that loads it is then reported.
        """
        needs = self._policy.models and self._policy.models.read(array.model_file)
        if not needs:
            return []
        leaves = (ModelArray(array.name), *needs.names, *map(ConditionSource, needs.conditions))
        return [Link(leaf, ((array.key, array.place),)) for leaf in leaves]

    def _findings(self, task: Task) -> Iterator[Link]:
        for link in self._unguarded_findings(task):
            needs = conditions.ALWAYS
            for key, place in link.path:
                guards = self.program.symbols[key].guards
                # Another unit's copy of the function may have other guards at the same place.
                if guards and place in guards and len(self.program.bodies.get(key, ())) == 1:
                    needs = conditions.both(needs, frozenset(mask for mask, _ in guards[place]))
            yield from (link._replace(needs=mask) if mask else link for mask in sorted(needs))

    def _unguarded_findings(self, task: Task) -> Iterator[Link]:
        findings = task.found
        yield from (Link(operator, path) for operator, path in findings.lookups)
        for site in findings.unresolved:
            yield from self.unresolved(site)
        for function, path in findings.runs:
            yield from (Link(entry, path) for entry in self.entries(function))
        for closure, path in findings.escapes:
            for instance in self.evaluation.instances_of(closure):
                yield Link(instance, path, Use.ADDRESS, closure.taken_at)

    def _held(self, holder: Symbol, held: Function | Handle) -> Iterator[Link]:
        if isinstance(held, Handle):
            yield Link(held.operator, ((holder.key, held.place),))
        else:
            for entry in self.entries(held):
                yield Link(entry, ((holder.key, holder.place),), Use.ADDRESS, held.taken_at)

    def _undefined_symbol_links(self, symbol: Symbol) -> list[Link]:
        """The links of a symbol that no analysed unit defines."""
        if symbol.flags & Flag.DATA and not symbol.flags & Flag.HOLDS_CODE:
            return []
        if symbol.flags & Flag.ASSEMBLY_WORD and not symbol.name.startswith(MANGLED_PREFIXES):
            return []  # An instruction, a register, or a function of a C library.
        is_shim = symbol.name.startswith(torch_api.SHIM_PREFIX)
        if symbol.flags & Flag.TORCH and not is_shim and not self._policy.is_runtimes_own:
            return self._runtime_links(SYMBOL_PREFIX, symbol)
        message = f"{symbol.name} is not defined in the analysed sources"
        site = Unresolved("undefined", message, ((symbol.key, symbol.place),))
        is_harmless = symbol.flags & Flag.FOREIGN or self._policy.is_in_gpu_source(symbol)
        return self.unresolved(site, blocking=not is_harmless)

    def _runtime_links(self, prefix: str, symbol: Symbol) -> list[Link]:
        """The link into PyTorch's graph, and any that the settings add in case that lacks it."""
        links, path = [Link(prefix + symbol.name, ())], ((symbol.key, symbol.place),)
        (declared,) = chain = self.chain(path)
        if (operators := self._policy.resolve(chain, "undefined")) is not None:
            message = f"the settings say what {symbol.name} calls"
            note = Problem(
                declared.file, declared.line, model.STATED_CALLS, message, symbol.name, False
            )
            links += [Link(leaf, path) for leaf in (*operators, note)]
        return links


def _mask(condition: str | None) -> int:
    return conditions.mask(condition) if condition else 0
