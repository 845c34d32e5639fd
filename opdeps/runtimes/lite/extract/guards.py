"""Works out the conditions without which each part of a function cannot run.

Only what is necessary is recorded, never what is sufficient, so anything that is not understood can
be passed over: its parts are then as reachable as the whole.
"""

from collections.abc import Iterable
from functools import reduce

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.definitions import Definition
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.references import References
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.conditions import (
    ALWAYS,
    NEVER,
    Formula,
    Outcomes,
    both,
    either,
    predicates,
)
from opdeps.runtimes.lite.extract import outcomes
from opdeps.runtimes.lite.extract.context import LiteContext

_WITH_FLAGS = frozenset(function for function, _ in predicates.VARIABLES)
_DISABLED = conditions.any_of("disabled")


def find(
    context: LiteContext, function: Decl, definition: Definition, references: References
) -> "Guards | None":
    """The guards in a function, or None if it tests no condition.

    It also records the function's outcomes, if its result depends on a condition. The callees
    should have been visited.
    """
    if function.standard or function.kind < 0:
        return None
    has_result = clang.result_type(definition.cursor).kind in (T.BOOL, T.ENUM)
    tests_conditions = function.name in _WITH_FLAGS or any(
        context.outcomes.get(target) for target, _ in references.found
    )
    if not (tests_conditions or has_result) or any(
        node.kind == K.LABEL for node in references.nodes
    ):
        return None
    guards = Guards(context, function, references.nodes)
    guards.run(definition.trees)
    if has_result and not context.outcomes.get(function) and not clang.is_virtual(function.cursor):
        returned = guards.result(is_boolean=_is_boolean(definition.cursor))
        is_weak = returned and context.symbol_names.is_weak(function)
        context.outcomes[function] = None if is_weak else returned
    return guards if tests_conditions else None


def _is_boolean(function: Cursor) -> bool:
    return bool(clang.result_type(function).kind == T.BOOL)


class Guards:
    """The conditions under which control reaches each node of one function.

    Each visiting method takes `now`, the formula for reaching its node, and returns the formula for
    getting past it.
    """

    def __init__(self, context: LiteContext, function: Decl, nodes: list[Node]) -> None:
        self._context, self._function, self._nodes = context, function, nodes
        self._reached: dict[int, Formula] = {}  # By the identity of a node's cursor.
        self._returns: list[tuple[Formula, Node]] = []
        self._switches: list[tuple[Formula, Outcomes, list[int | None]]] = []
        self._jumps = 0

    def run(self, trees: list[Node]) -> None:
        """Visit the function's code.

        A local flag may be tested above the place that sets it. So if there are assignments, a
        second pass uses the conditions that the first pass found for them.
        """
        for _ in range(2):
            earlier, self._reached, self._returns = self._reached, {}, []
            self._values = self._values_after(earlier)
            for tree in trees:
                self._visit(tree, ALWAYS)
            self._result = outcomes.union((f, self._values.of(v)) for f, v in self._returns)
            if not self._values.has_assignments:
                break

    def _values_after(self, earlier: dict[int, Formula]) -> outcomes.Values:
        return outcomes.Values(
            self._context,
            self._function,
            self._nodes,
            lambda node: earlier.get(id(node.cursor), ALWAYS),
        )

    def result(self, *, is_boolean: bool) -> Outcomes | None:
        """What the function returns, if any of it depends on a condition."""
        returned = self._result
        if is_boolean:
            true, false = outcomes.branches(returned)
            # A build may lack an optional backend, and then needs the code that does without it.
            returned = {1: true or _DISABLED, 0: false or ALWAYS}
        return returned if any(formula != ALWAYS for formula in returned.values()) else None

    def ways(self, cursors: Iterable[Cursor]) -> dict[int, Cursor]:
        """The minimal condition masks that reach any of the cursors, each with its first cursor."""
        first_cursors: dict[int, Cursor] = {}
        for cursor in cursors:
            for mask in sorted(self._reached.get(id(cursor), ALWAYS) or _DISABLED):
                first_cursors.setdefault(mask, cursor)
        minimal = reduce(either, (frozenset({mask}) for mask in first_cursors), NEVER)
        return {mask: first_cursors[mask] for mask in sorted(minimal)}

    def _visit(self, node: Node, now: Formula) -> Formula:
        """Return what it takes to get past the node."""
        if now != ALWAYS:
            self._reached[id(node.cursor)] = now
        return _HANDLERS.get(node.kind, Guards._parts)(self, node, now)

    def _parts(self, node: Node, now: Formula) -> Formula:
        if self._switches and node.kind not in K.EXPRESSIONS and syntax.has_label(node):
            now = either(now, self._switches[-1][0])  # A `case` inside it may lead back up.
        for child in node.children:
            self._visit(child, now)
        return now

    def _sequence(self, node: Node, now: Formula) -> Formula:
        for child in node.children:
            now = self._visit(child, now)
        return now

    def _wrapper(self, node: Node, now: Formula) -> Formula:
        return self._sequence(node, now) if len(node.children) == 1 else self._parts(node, now)

    def _fork(self, test: Node, sides: list[Node], now: Formula) -> Formula:
        self._visit(test, now)
        entries = [both(now, formula) for formula in outcomes.branches(self._values.of(test))]
        return reduce(either, [*map(self._visit, sides, entries), *entries[len(sides) :]])

    def _if(self, node: Node, now: Formula) -> Formula:
        if not (parts := syntax.split_if(node)):
            return self._parts(node, now)
        before, test, sides = parts
        for child in before:
            self._visit(child, now)
        return self._fork(test, sides, now)

    def _choice(self, node: Node, now: Formula) -> Formula:
        if len(node.children) != 3:
            return self._parts(node, now)
        return self._fork(node.children[0], node.children[1:], now)

    def _binary(self, node: Node, now: Formula) -> Formula:
        operator = clang.binary_operator(node.cursor)
        if operator not in (clang.AND, clang.OR) or len(node.children) != 2:
            return self._parts(node, now)
        left, right = node.children
        true, false = outcomes.branches(self._values.of(left))
        self._visit(left, now)
        self._visit(right, both(now, true if operator == clang.AND else false))
        return now

    def _switch(self, node: Node, now: Formula) -> Formula:
        is_whole = len(node.children) > 1
        for child in node.children[:-1]:
            self._visit(child, now)
        value = self._values.of(node.children[-2]) if is_whole else outcomes.ANYTHING
        self._switches.append((now, value, list(_labels(node))))
        for body in node.children[-1:]:
            self._visit(body, NEVER)
        self._switches.pop()
        return now

    def _case(self, node: Node, now: Formula) -> Formula:
        entry, value, labels = self._switches[-1]
        if node.kind == K.DEFAULT:
            entry = both(entry, outcomes.unless(value, labels))
        elif (label := syntax.case_value(node)) is not None:
            entry = both(entry, outcomes.when(value, label))
        return self._sequence(node, either(now, entry))

    def _do(self, node: Node, now: Formula) -> Formula:
        """Macros wrap their checks in `do ... while (0)`."""
        if syntax.has_label(node):
            return self._parts(node, now)
        jumps = self._jumps
        ends = [self._visit(child, now) for child in node.children]
        return ends[0] if ends and jumps == self._jumps else now

    def _leave(self, node: Node, now: Formula) -> Formula:
        self._parts(node, now)
        if node.kind in (K.BREAK, K.CONTINUE):
            self._jumps += 1
        if node.kind == K.RETURN and node.children:
            self._returns.append((now, node.children[0]))
        return NEVER

    def _call(self, node: Node, now: Formula) -> Formula:
        self._parts(node, now)
        is_function = node.target.kind == K.FUNCTION
        name = self._context.declarations.of(node.target).name if is_function else ""
        is_asserted = name == predicates.FAILED_ASSERTION and self._function.origin
        return NEVER if is_asserted or name == predicates.NEVER_RETURNS else now


def _labels(node: Node) -> Iterable[int | None]:
    for child in node.children:
        if child.kind == K.CASE:
            yield syntax.case_value(child)
        if child.kind != K.SWITCH and child.kind not in K.EXPRESSIONS:
            yield from _labels(child)


_HANDLERS = {
    K.BLOCK: Guards._sequence,
    K.UNEXPOSED: Guards._wrapper,
    K.PAREN: Guards._wrapper,
    K.IF: Guards._if,
    K.CONDITIONAL: Guards._choice,
    K.BINARY: Guards._binary,
    K.SWITCH: Guards._switch,
    K.CASE: Guards._case,
    K.DEFAULT: Guards._case,
    K.DO: Guards._do,
    K.CALL: Guards._call,
    **dict.fromkeys((K.RETURN, K.BREAK, K.CONTINUE, K.THROW), Guards._leave),
}
