"""What happens to a value that goes where no rule follows it.

See Note [What is not understood escapes]. Its names become unknown. Its callables need nothing more
while a kernel runs, since whoever took or read them is charged already. At load time nobody is, so
there they are recorded as leaks, which `load_time` keeps.
"""

from collections.abc import Iterator

from opdeps.cxx.facts import Use
from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.facts import Flag
from opdeps.runtimes.lite.link.findings import Findings
from opdeps.runtimes.lite.link.terms import Terms
from opdeps.runtimes.lite.link.values import Function, Path, Value
from opdeps.support.reachability import reachable


class Exposer:
    """Applies the masks of `ir.Expose` to the evaluator's memory."""

    def __init__(self, terms: Terms, is_runtimes_own: bool) -> None:
        self._is_runtimes_own = is_runtimes_own
        self._terms, self._memory, self._program = terms, terms.memory, terms.program
        self._load_time_functions = self._find_load_time_functions()

    def expose(self, value: Value, exposes: int, path: Path, found: Findings) -> None:
        """Hand a value to code that we do not follow. `exposes` says what it can do with that."""
        # Searching all that PyTorch's own kernels pass about would be slow, and gain nothing.
        task = path[0][0]
        belongs_to_pytorch = self._is_runtimes_own or self._program.flags(task) & Flag.TORCH
        if exposes & ir.CALLABLES and (task in self._load_time_functions or not belongs_to_pytorch):
            callables, leaves = self._memory.callables(value)
            found.leaks += [(each, path) for each in callables if isinstance(each, Function)]
            self._terms.known(leaves)
        if exposes & ir.WRITES:
            self._terms.known(self._memory.clobber(value))

    def clobber_unknown_object_pointees(self) -> None:
        """A write through a field of an unknown object may change what any such field points to."""
        memory = self._memory
        for name, pointee in self._terms.unknown_object_pointees.items():
            if memory.dereference([pointee], fields=True)[1]:
                held = [
                    atom
                    for cell in memory.fields_named[name]
                    for atom in (*cell.atoms, *cell.items.values(), *cell.fields.values())
                ]
                self._terms.known(memory.clobber(held))

    def exposes_result(self, function: int) -> bool:
        """Whether code that we do not follow can write through the function's result."""
        program = self._program
        if not any(body.has_writable_result for body in program.bodies.get(function, ())):
            return False
        if program.flags(function) & Flag.TORCH:
            return False
        return bool(program.flags(function) & Flag.EXPORTED) or any(
            use in (Use.ADDRESS, Use.VIRTUAL_ADDRESS) or program.flags(user) & Flag.SYSTEM
            for user, _, use in program.referrers(function)
        )

    def _find_load_time_functions(self) -> set[int]:
        """The initialisers, what they name (such as TORCH_LIBRARY blocks), and their callees."""
        symbols = self._program.symbols
        initializers = [symbol for symbol in symbols.values() if symbol.flags & Flag.LOAD_TIME]
        named = (key for each in initializers for key in (each.key, *(r[0] for r in each.refs)))
        return set(reachable(named, self._callees))

    def _callees(self, key: int) -> Iterator[int]:
        symbol = self._program.symbols.get(key)
        for target, use, _ in symbol.refs if symbol else ():
            if use in (Use.CALL, Use.VIRTUAL):
                yield from self._program.dispatch_targets(target)
