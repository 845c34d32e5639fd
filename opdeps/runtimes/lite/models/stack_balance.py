"""Checks the calls in bytecode that does not say how many arguments they pass.

Bytecode 4 and 5 push every argument that the exporter's schema had, and the runtime pops as many as
its own schema has. It fills in no default, so the two must agree. The file has no counts, but each
statement starts and ends with an empty stack. So if one does not balance under the runtime's
schemas, one of its operators has changed. Errors cannot cancel out, since the schemas of operators
for the CPU have only ever gained arguments.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from opdeps.core.graph.model import Arity
from opdeps.runtimes.lite import rules
from opdeps.runtimes.lite.models.instructions import combined_by
from opdeps.runtimes.lite.models.model import Code

# How many values each of these instructions takes, and how many it leaves.
_EFFECTS = {
    **dict.fromkeys(("LOAD", "MOVE", "LOADC", "CREATE_OBJECT", "UN_INITIALIZED"), (0, 1)),
    **dict.fromkeys(("STORE", "DROP", "JF", "RET"), (1, 0)),
    **dict.fromkeys(("GET_ATTR", "DTYPE", "DEVICE", "UNCHECKED_CAST"), (1, 1)),
    **dict.fromkeys(("DROPR", "JMP", "LOOP"), (0, 0)),
    **dict.fromkeys(("SET_ATTR", "WARN"), (2, 0)),
}
_STORES, _JUMPS = ("STORE", "STOREN"), ("JF", "JMP", "LOOP")
_LOOP_COUNTERS = 3  # A loop drops its count, its limit and its condition when it ends.
_NEVER_RETURNS = "prim::RaiseException"


class Imbalance(NamedTuple):
    """The operators whose calls may be wrong.

    At least one of the `suspects` is given another number of arguments than it takes. Nothing is
    known of the `unchecked` ones.
    """

    suspects: list[str]
    unchecked: list[str]


class _Step(NamedTuple):
    """An instruction's `operator`, if it has one, and its `effect` on the stack, if that is known.

    A jump goes `distance` instructions ahead.
    """

    code: str
    operator: str
    effect: tuple[int, int] | None
    distance: int


def find(methods: Iterable[Code], arities: Mapping[str, Arity]) -> Imbalance:
    """Run each statement on the depth of its stack. One that balances clears its operators."""
    by_result: dict[bool | None, set[str]] = {True: set(), False: set(), None: set()}
    arities = {**arities, **rules.WITHOUT_SCHEMA}
    for method in methods:
        for statement in _statements(list(_steps(method, arities))):
            is_known = all(step.effect for step in statement)
            operators = (step.operator for step in statement if step.operator)
            by_result[_is_balanced(statement) if is_known else None].update(operators)
    cleared, failed = by_result[True], by_result[False]
    return Imbalance(sorted(failed - cleared or failed), sorted(by_result[None] - cleared))


def _steps(method: Code, arities: Mapping[str, Arity]) -> Iterator[_Step]:
    """All but the first instruction, which stores the method's own arguments."""
    rest = method.instructions[1:]
    for (code, x, n), following in zip(rest, (*rest[1:], ("", 0, 0)), strict=False):
        if code not in ("OP", "OPN"):
            yield _Step(code, "", _effect(code, x, n), x)
            continue
        operator = method.operators[x] if 0 <= x < len(method.operators) else ""
        effect = None
        if arity := arities.get(operator):
            takes = n if code == "OPN" else arity.arguments
            stored = following[2] if following[0] == "STOREN" else 1
            leaves = stored if arity.results is None else arity.results
            effect = None if takes is None else (takes, leaves)
        yield _Step(code, operator, effect, 0)


def _effect(code: str, x: int, n: int) -> tuple[int, int] | None:
    if (count := combined_by(code, x, n)) is not None:
        return count, 1
    by_operand = {"STOREN": (n, 0), "LIST_UNPACK": (1, x), "INTERFACE_CALL": (n, 1)}
    return by_operand.get(code) or _EFFECTS.get(code)


def _statements(steps: list[_Step]) -> Iterator[Sequence[_Step]]:
    """A statement ends where its results are stored, unless that is inside a branch or a loop."""
    start = furthest_target = 0
    for position, step in enumerate(steps):
        if step.code in _JUMPS:
            furthest_target = max(furthest_target, position + step.distance)
        elif step.code in _STORES and position >= furthest_target:
            yield steps[start : position + 1]
            start = position + 1
    yield steps[start:]


def _is_balanced(statement: Sequence[_Step]) -> bool:
    """Whether every way through it has the same depth at each point, and ends with none."""
    depths = {0: 0}

    def arrives(position: int, depth: int) -> bool:
        return depths.setdefault(position, depth) == depth

    for position, (code, operator, effect, distance) in enumerate(statement):
        if position not in depths or operator == _NEVER_RETURNS or not effect:
            continue
        takes, leaves = effect
        depth = depths[position] - takes + leaves
        after_jump = depth - (_LOOP_COUNTERS if code == "LOOP" else 0)
        if (
            depths[position] < takes
            or (code in _JUMPS and not arrives(position + distance, after_jump))
            or (code != "JMP" and not arrives(position + 1, depth))
        ):
            return False
    return arrives(len(statement), 0)
