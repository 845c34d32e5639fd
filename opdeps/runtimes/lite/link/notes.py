"""Notes on the code that no kernel or export reaches, so that all of it is accounted for."""

from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from opdeps.core.graph import model
from opdeps.core.graph.model import Problem
from opdeps.runtimes.lite.extract.facts import Flag
from opdeps.runtimes.lite.link.calls import CallGraph, Link
from opdeps.runtimes.lite.link.policy import LinkPolicy
from opdeps.runtimes.lite.link.reach import Reach
from opdeps.support.text import some_of

_SHOWN_OPERATORS = 5


class Unreferenced:
    """The functions that nothing analysed refers to, each with the kind of its note."""

    def __init__(self, calls: CallGraph, policy: LinkPolicy) -> None:
        self._program = program = calls.program
        kept = (key for key in chain(*program.entry_points) if policy.is_root(program.symbols[key]))
        self.implicit = [key for key, s in program.symbols.items() if s.flags & Flag.UNEXPLAINED]
        self._kinds = dict.fromkeys(kept, model.ENTRY_POINT)
        self._kinds |= dict.fromkeys(self.implicit, model.IMPLICIT_USE)

    @property
    def entries(self) -> list[Link]:
        return [Link(key, ()) for key in self._kinds]

    def notes(self, reach: Reach) -> Iterator[Problem]:
        """One for each function that reaches operators."""
        for key, kind in self._kinds.items():
            leaves = reach.ways([Link(key, ())])
            if operators := {x for x in leaves if isinstance(x, str) and model.is_operator(x)}:
                symbol = self._program.symbols[key]
                message = _MESSAGES[kind].format(name=symbol.name, operators=_listed(operators))
                file, line = self._program.locate(symbol.place)
                yield Problem(file, line, kind, message, symbol.name, blocking=False)


_MESSAGES = {
    model.ENTRY_POINT: "{name} is taken for an entry point, which keeps {operators}",
    model.IMPLICIT_USE: (
        "the compiler uses {name} in a way that the analysis cannot see, so every selection keeps "
        "{operators}"
    ),
}


def _listed(operators: Iterable[str]) -> str:
    return some_of(sorted(operators), _SHOWN_OPERATORS)


def unreached_problems(calls: CallGraph, reached: set[Problem]) -> set[Problem]:
    """Run-time names in code that nothing selected runs. They block nothing, but are told."""
    evaluation, places = calls.evaluation, {(problem.file, problem.line) for problem in reached}
    problems = {
        link.target
        for task in evaluation.standalone.values()
        if not calls.program.flags(task.function.symbol) & Flag.TORCH
        for site in task.found.unresolved
        for link in calls.unresolved(site, blocking=False)
        if isinstance(link.target, Problem)
    }
    return {
        replace(p, message=f"{p.message}, but no kernel or export reaches it", origins=())
        for p in problems
        if (p.file, p.line) not in places
    }
