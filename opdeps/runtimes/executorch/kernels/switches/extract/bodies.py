"""Finds the code that a unit can run, and which of it can lead to a dtype switch."""

from collections import defaultdict
from dataclasses import dataclass, field

from opdeps.cxx.facts import Origin
from opdeps.cxx.tree import clang, definitions
from opdeps.cxx.tree.context import Context
from opdeps.cxx.tree.declarations import ASSEMBLY_WORD, INITIALIZER, PART, Decl
from opdeps.cxx.tree.definitions import Definition
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.references import References
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.executorch.kernels.switches.extract import api_names, const_casts
from opdeps.runtimes.executorch.kernels.switches.extract.structs import Structs
from opdeps.support.reachability import reachable

_MAY_HOLD_CODE = T.ARRAYS | T.INDIRECT | {T.RECORD, T.MEMBER_POINTER, T.BLOCK_POINTER}


@dataclass(eq=False)
class Body:
    """The definition of a function or a lambda.

    `lambdas` has the call operators of each lambda that is written in it: several, if generic.
    """

    decl: Decl
    definition: Definition
    references: References
    lambdas: dict[Node, list[Decl]] = field(default_factory=dict)

    def parameters(self) -> list[clang.Cursor]:
        return clang.parameters(self.definition.cursor) if self.decl.kind in K.FUNCTIONS else []


class Bodies:
    """The bodies of one unit, built on demand.

    Note [A lambda belongs to its creator]
    What a lambda does is counted where it is written, since that is where its captures have values.
    Calls of it from elsewhere are passed over. That is safe, because its creator must have run.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self.structs = Structs(context)
        self._bodies: dict[Decl, Body | None] = {}
        self.explored: set[Decl] = set()
        self.relevant: set[Decl] = set()  # Those that can lead to a switch or a registration.

    def of(self, decl: Decl) -> Body | None:
        """A function's body, or None if the unit has no definition of it."""
        if decl not in self._bodies:
            self._bodies[decl] = self._build(decl)
        return self._bodies[decl]

    def _build(self, decl: Decl) -> Body | None:
        if not (definition := definitions.find(self._context, decl)):
            return None
        body = Body(decl, definition, References(self._context, decl, definition))
        for node in (node for node in body.references.nodes if node.kind == K.LAMBDA):
            body.lambdas[node] = self._context.records.callables(clang.type_of(node.cursor))
        return body

    def is_weak(self, decl: Decl) -> bool:
        """Whether it is a function of the project's that another unit may replace."""
        is_own = decl.kind in K.FUNCTIONS and not _is_in_a_library(decl)
        return is_own and self._context.symbol_names.is_weak(decl)

    def code_behind(self, target: Decl) -> Decl | None:
        """What a reference leads to: a function itself, or the initialiser of a variable."""
        if target.kind == PART and target.scope:
            target = target.scope
        if target.kind != K.VAR:
            return None if target.kind == K.FIELD or target.is_lambda else target
        is_local = target.scope is not None and target.scope.kind in K.FUNCTIONS
        if is_local or clang.type_of(target.cursor).kind not in _MAY_HOLD_CODE:
            return None
        return self._context.declarations.synthetic(target, INITIALIZER)

    def explore(self, roots: list[Decl]) -> None:
        """Follow every reference from the roots, and add to `relevant`."""
        callers: dict[Decl, list[Decl]] = defaultdict(list)
        queue, seen, ends = list(roots), set(roots), list[Decl]()
        for decl in queue:
            if decl in self.explored:
                ends += {decl} & self.relevant
            elif decl.name == api_names.CHECK or decl.name in api_names.REGISTERING:
                ends.append(decl)
            elif body := self.of(decl):
                if self.is_weak(decl):  # What replaces it may lead to a switch.
                    ends.append(decl)
                for target in self._targets(body):
                    callers[target].append(decl)
                    if target not in seen:
                        seen.add(target)
                        queue.append(target)
            elif decl.kind in (*K.FUNCTIONS, ASSEMBLY_WORD) and not _is_in_a_library(decl):
                ends.append(decl)  # Another unit may define it.
        self.explored |= seen
        self.relevant.update(reachable(ends, callers.__getitem__))

    def any_casts_const_away(self) -> bool:
        """Whether the project's explored code has a cast as in Note [Const may be cast away]."""
        own = (decl for decl in self.explored if decl.is_lambda or not _is_in_a_library(decl))
        bodies = filter(None, map(self._bodies.get, own))
        nodes = (node for body in bodies for node in body.references.nodes)
        return any(const_casts.casts_const_away(node, self.structs) for node in nodes)

    def _targets(self, body: Body) -> list[Decl]:
        referred = (self.code_behind(target) for target, _ in body.references.found)
        lambdas = (operator for operators in body.lambdas.values() for operator in operators)
        return [*filter(None, referred), *lambdas, *body.definition.overriders]


def _is_in_a_library(function: Decl) -> bool:
    is_from_libc = function.origin == Origin.SYSTEM and "::" not in function.name
    is_of_closure = function.scope is not None and function.scope.is_closure
    return (
        function.standard
        or is_from_libc
        or is_of_closure
        or function.name.startswith(api_names.LIBRARY_PREFIXES)
    )
