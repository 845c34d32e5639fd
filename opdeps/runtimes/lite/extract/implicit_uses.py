"""Asks the compiler whether the walk has missed a use of one of the project's functions.

Clang marks each function that some code needs, however implicit the call. So a marked function that
no code that we walked refers to is used by a construct for which we have no rule. It is kept, and
the user is told. Code that never runs also leaves marks, so that is walked too, as an explanation.
"""

from collections.abc import Callable, Iterator

from opdeps.cxx.tree import clang, project_code, syntax
from opdeps.cxx.tree.declarations import DEAD_CODE, Decl
from opdeps.cxx.tree.kinds import K
from opdeps.cxx.tree.references import References
from opdeps.runtimes.lite.extract.context import LiteContext


class ImplicitUses:
    """Collects what each walked definition refers to, and finds the uses that this leaves over."""

    def __init__(self, context: LiteContext) -> None:
        self._context = context
        self._referred: set[Decl] = set()
        self._never_run: list[Decl] = []

    def note(self, owner: Decl, references: References) -> None:
        """Record what a walked definition refers to, and the code in it that never runs."""
        context = self._context
        self._referred.update(target for target, _ in references.found)
        if owner.origin:
            return
        if branches := syntax.dead_branches(references.nodes):
            context.dead_branches[owner] = branches
            self._never_run.append(context.declarations.synthetic(owner, DEAD_CODE))
        for closure in (node for node in references.nodes if node.kind == K.LAMBDA):
            self._never_run += context.records.callables(clang.type_of(closure.cursor))
        self._never_run += references.bypassed

    def find(self, visit: Callable[[Decl], object]) -> list[Decl]:
        """The functions that are used in a way that we cannot see. `visit` walks a definition."""
        code = self._context.project_code
        suspects = [
            function
            for function in code.functions
            if project_code.is_used(function) and function not in self._referred
            if not (function.is_lambda or clang.is_virtual(function.cursor))
            if not _is_consteval(function)
        ]
        for explanations in (code.definitions, self._mark(code.named_in_templates())):
            if suspects:
                self._never_run += explanations
            while suspects and self._never_run:  # Each visit may add more.
                visit(self._never_run.pop())
            suspects = [function for function in suspects if function not in self._referred]
        return suspects

    def _mark(self, functions: Iterator[Decl]) -> Iterator[Decl]:
        for function in functions:
            self._referred.add(function)
            yield function


def _is_consteval(function: Decl) -> bool:
    return "consteval " in clang.pretty_printed(function.cursor, None).partition("(")[0]
