"""What runs when the library is loaded, and so is needed whatever the model.

Static initialisers take the address of every kernel, so "any reference is an edge" would select
everything. An address is left out here only when evaluation saw where it went: into a
registration, or into a global, whose readers are charged with it instead. Any other is kept, and
so is one that also went somewhere else, out of sight.
"""

from collections.abc import Iterator
from typing import NamedTuple

from opdeps.cxx import torch_api
from opdeps.cxx.facts import Use
from opdeps.runtimes.lite.extract.facts import Flag
from opdeps.runtimes.lite.link.calls import CallGraph, Link, Vertex
from opdeps.runtimes.lite.link.evaluate import Task
from opdeps.runtimes.lite.link.findings import Registration
from opdeps.runtimes.lite.link.values import Function
from opdeps.support.reachability import reachable


class AtLoad(NamedTuple):
    """A vertex reached during loading. If `indirect`, pointers held by globals may be called."""

    vertex: Vertex
    indirect: bool


class LoadTime:
    """The view of the call graph from the static initialisers, with AtLoad as its vertices."""

    def __init__(self, calls: CallGraph, registrations: list[Registration]) -> None:
        self._calls = calls
        self._program = program = calls.program
        kernels = (code for r in registrations for code in (r.kernel, *r.carried))
        self._registered = {code.taken_at for code in kernels if isinstance(code, Function)}
        self._stored = {
            held.taken_at
            for key, contents in calls.evaluation.contents.items()
            if key in program.symbols and _is_own_global(program.flags(key))
            for held in contents
            if isinstance(held, Function)
        }
        self._initializers = [k for k, s in program.symbols.items() if s.flags & Flag.LOAD_TIME]
        for initializer in self._initializers:
            self._link_lost_addresses_to_globals(initializer)

    def roots(self) -> list[Link]:
        indirect = self._callers_of_pointers()
        return [Link(AtLoad(key, key in indirect), ()) for key in self._initializers]

    def links(self, at_load: AtLoad) -> Iterator[Link]:
        """The links that count during loading: all but the addresses whose use is accounted for."""
        vertex = at_load.vertex
        symbol = self._program.symbols.get(vertex) if isinstance(vertex, int) else None
        if symbol and symbol.name in torch_api.WRAPS_CALLABLE:
            return
        for link in self._calls.links(vertex):
            references = self._as_evaluated(link.taken_at)
            if not self._registered.isdisjoint(references):
                continue
            is_unused = not self._stored.isdisjoint(references) or (
                link.use == Use.READ and not self._is_model(link.target)
            )
            if is_unused and not at_load.indirect:
                continue
            yield link._replace(target=AtLoad(link.target, at_load.indirect or bool(link.taken_at)))
        standalone = self._calls.evaluation.standalone.get(symbol.key) if symbol else None
        task = vertex if isinstance(vertex, Task) else standalone
        for function, path in dict(task.found.leaks).items() if task else ():
            yield from (Link(AtLoad(entry, True), path) for entry in self._calls.entries(function))

    def _as_evaluated(self, taken_at: tuple[int, int] | None) -> tuple[tuple[int, int], ...]:
        return (taken_at, (taken_at[0], self._program.original(taken_at[1]))) if taken_at else ()

    def _is_model(self, vertex: Vertex) -> bool:
        symbol = self._program.symbols.get(vertex) if isinstance(vertex, int) else None
        return bool(symbol and symbol.model_file)

    def _callers_of_pointers(self) -> set[int]:
        """The functions that call through a pointer, and all their direct and indirect callers."""
        blocks, calls = self._calls.evaluation.library_blocks, (Use.CALL, Use.VIRTUAL)

        def callers(key: int) -> Iterator[int]:
            users = self._program.referrers(key)
            return (user for user, to, use in users if use in calls or (user, to) in blocks)

        direct = [k for k, s in self._program.symbols.items() if s.flags & Flag.CALLS_POINTER]
        return set(reachable(direct + self._callers_with_unknown_arguments(), callers))

    def _callers_with_unknown_arguments(self) -> list[int]:
        """Those who run the project's code on values that we did not follow into it."""
        program = self._program
        instantiated = {function.symbol for function in self._calls.evaluation.instances}
        return [
            user
            for key in sorted(instantiated)
            if not program.flags(key) & (Flag.TORCH | Flag.SYSTEM)
            for user, to, use in program.referrers(key)
            if use in (Use.CALL, Use.VIRTUAL) and not program.passes_arguments(user, to, use)
            if program.symbols[user].name not in torch_api.WRAPS_CALLABLE
        ]

    def _link_lost_addresses_to_globals(self, initializer: int) -> None:
        """Charge the globals that an initialiser touches with the addresses that we lost in it.

        This finds the direct edges through a `void*` or an integer. The selection is safe without.
        """
        symbols, blocks = self._program.symbols, self._calls.evaluation.library_blocks
        queue, lost, touched = [initializer], [], []
        for key in queue:
            for target, use, place in symbols[key].refs:
                flags = self._program.flags(target)
                if target not in symbols or flags & (Flag.TORCH | Flag.SYSTEM):
                    continue
                taken_at = (0 if flags & Flag.LAMBDA else key, target)
                if use == Use.CALL or taken_at in blocks:
                    if target not in queue:
                        queue.append(target)
                elif use == Use.READ and flags & Flag.MUTABLE and _is_own_global(flags):
                    touched.append(target)
                elif use == Use.ADDRESS and taken_at not in self._registered:
                    if taken_at not in self._stored:
                        lost.append((taken_at, place))
        for holder in touched:
            self._calls.links(holder).extend(
                Link(entry, ((holder, place),), Use.ADDRESS, taken_at)
                for taken_at, place in lost
                for entry in self._calls.entries(Function(taken_at[1]))
            )


def _is_own_global(flags: int) -> bool:
    return flags & (Flag.DATA | Flag.DEFINED | Flag.FIELD | Flag.PART) == Flag.DATA | Flag.DEFINED
