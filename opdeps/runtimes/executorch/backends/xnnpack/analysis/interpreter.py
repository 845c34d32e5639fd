"""Runs `ir` on sets of possible values, to find the functions that each case can reach.

It follows local variables, arguments and results. What memory holds is left to a subclass. A
function whose address is taken counts as called there and then, with any arguments, so no call
through a pointer has to be followed.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from opdeps.core.graph.model import Chain, Step
from opdeps.runtimes.executorch.backends.xnnpack.analysis import ir, values
from opdeps.runtimes.executorch.backends.xnnpack.analysis.values import (
    ANYTHING,
    UNKNOWN,
    Cases,
    Value,
    joined,
    only_in,
)


class Code:
    """The definitions and enums of all units."""

    def __init__(self, units: Iterable[ir.UnitCode]) -> None:
        self.enums: dict[str, dict[str, int]] = {}
        self.by_name: dict[str, list[ir.Definition]] = defaultdict(list)
        for unit in units:
            self.enums |= unit.enums
            for new in unit.definitions:
                if all((new.file, new.line) != (d.file, d.line) for d in self.by_name[new.name]):
                    self.by_name[new.name].append(new)
        every = [each for definitions in self.by_name.values() for each in definitions]
        self.run_at_load = [each for each in every if each.runs_at_load]
        self.fields: dict[str, set[tuple[str, str]]] = defaultdict(set)  # Records and enums.
        for node in ir.walk([each.body for each in every]):
            if isinstance(node, ir.Field):
                self.fields[node.name].add((node.record, node.enum))

    def definitions(self, name: str, seen_from: str = "") -> list[ir.Definition]:
        """Those that a name may stand for in a file."""
        found = self.by_name.get(name, [])
        own = [each for each in found if each.file == seen_from]
        return own or [each for each in found if each.is_external or each.is_included]


class State(NamedTuple):
    """The cases that can be at one point of a function, and the values of its locals there."""

    cases: Cases
    locals: dict[int, Value]

    def only_in(self, cases: Cases) -> "State":
        return State(self.cases & cases, dict(self.locals))


_DEAD = State(0, {})


def _merged(first: State, second: State) -> State:
    if not (first.cases and second.cases):
        return first if first.cases else second
    merged = {
        number: one
        if (other := second.locals[number]) is one
        else joined(only_in(one, first.cases), only_in(other, second.cases))
        for number, one in first.locals.items()
        if number in second.locals
    }
    return State(first.cases | second.cases, merged)


@dataclass
class Frame:
    """One call. `jumps` has the states that wait for a label, or for the end of a loop."""

    definition: ir.Definition
    chain: Chain
    state: State
    result: Value = field(default_factory=dict)
    jumps: dict[str, State] = field(default_factory=dict)

    def chain_to(self, line: int) -> Chain:
        return (*self.chain, Step(self.definition.name, self.definition.file, line))


class Interpreter:
    """`reached` has, for each external name, the first chain of calls to it for some cases."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.reached: dict[str, list[tuple[Cases, Chain]]] = defaultdict(list)
        self._reached_cases: dict[str, Cases] = defaultdict(int)
        self._results: dict[Hashable, Value] = {}

    # What a subclass knows.

    def read(self, place: ir.Field | ir.Element, base: Value, index: Value) -> Value:
        return ANYTHING

    def write(
        self, frame: Frame, place: ir.Field | ir.Element, base: Value, index: Value, new: Value
    ) -> None:
        """`new` is limited to the cases that can be here."""

    def initialise(self, record: str, enum: str, item: Value) -> None:
        """Note a value in braces."""

    def mention(self, frame: Frame, mention: ir.Mention) -> Value:
        chain, file = frame.chain_to(mention.line), frame.definition.file
        self.call(mention.name, None, frame.state.cases, chain, file)
        return ANYTHING

    def evaluate_call(self, frame: Frame, call: ir.Call, arguments: list[Value]) -> Value:
        chain, file = frame.chain_to(call.line), frame.definition.file
        return self.call(call.name, arguments, frame.state.cases, chain, file)

    def context(self) -> Hashable:
        """All that a call's effects depend on, besides its arguments and memory."""
        return None

    # Calls

    def call(
        self, name: str, arguments: list[Value] | None, cases: Cases, chain: Chain, file: str = ""
    ) -> Value:
        """Run a function for some cases. Without `arguments`, they may be anything."""
        if not (definitions := self.code.definitions(name, file)):
            return ANYTHING
        if definitions[0].is_external and (new := cases & ~self._reached_cases[name]):
            self._reached_cases[name] |= new
            self.reached[name].append((new, chain))
        is_plain = len(definitions) == 1 and len(arguments or ()) == len(definitions[0].parameters)
        given = [only_in(each, cases) for each in arguments or ()] if is_plain else []
        frozen = tuple(frozenset(each.items()) for each in given)
        key = (name, definitions[0].file, cases, frozen, self.context())
        if key not in self._results:
            self._results[key] = ANYTHING  # For a call from within itself.
            self._results[key] = joined(*(self._run(d, given, cases, chain) for d in definitions))
        return self._results[key]

    def forget_results(self) -> None:
        """Have each call run again, now that memory may hold more."""
        self._results.clear()

    def _run(
        self, function: ir.Definition, given: list[Value], cases: Cases, chain: Chain
    ) -> Value:
        frame = Frame(function, chain, State(cases, dict(enumerate(given))))
        self.run_block(frame, function.body)
        # Where it has no result, or never ends, the caller is taken to go on all the same.
        unanswered = cases if function.is_opaque else cases & ~values.cases_of(frame.result)
        return joined(frame.result, {UNKNOWN: unanswered | frame.state.cases})

    # Statements

    def run_block(self, frame: Frame, body: list[ir.Statement]) -> None:
        for statement in body:
            if frame.definition.is_opaque:
                self._run_in_any_order(frame, statement)
            elif isinstance(statement, ir.Label):
                frame.state = _merged(frame.state, frame.jumps.pop(statement.name, _DEAD))
            elif frame.state.cases:
                self._run_statement(frame, statement)

    def _run_in_any_order(self, frame: Frame, statement: ir.Statement) -> None:
        match statement:
            case ir.If():
                self.run_block(frame, [statement.condition, *statement.yes, *statement.no])
            case ir.Switch():
                self.run_block(frame, [statement.value, *statement.body])
            case ir.Loop():
                self.run_block(frame, [*statement.step, *statement.body])
            case ir.Return():
                self.evaluate(frame, statement.value)
            case ir.Case() | ir.Label() | ir.Jump():
                pass
            case _:
                self.evaluate(frame, statement)

    def _run_statement(self, frame: Frame, statement: ir.Statement) -> None:
        match statement:
            case ir.If():
                yes, no = self._branch(frame, statement.condition)
                frame.state = yes
                self.run_block(frame, statement.yes)
                after, frame.state = frame.state, no
                self.run_block(frame, statement.no)
                frame.state = _merged(after, frame.state)
            case ir.Switch():
                self._run_switch(frame, statement)
            case ir.Loop():
                self.run_loop(frame, statement, ANYTHING)
            case ir.Return():
                result = self.evaluate(frame, statement.value)
                frame.result = joined(frame.result, only_in(result, frame.state.cases))
                frame.state = _DEAD
            case ir.Jump(label):
                frame.jumps[label] = _merged(frame.jumps.get(label, _DEAD), frame.state)
                frame.state = _DEAD
            case ir.Case() | ir.Label():
                pass
            case _:
                self.evaluate(frame, statement)

    def _branch(self, frame: Frame, condition: ir.Expression) -> tuple[State, State]:
        value = self.evaluate(frame, condition)
        yes, no = values.truth(ANYTHING if frame.definition.is_opaque else value)
        states = frame.state.only_in(yes), frame.state.only_in(no)
        match condition:
            case ir.Binary("==" | "!=" as symbol, ir.Local(local), ir.Number(number)):
                unequal = states[symbol == "=="].locals
                unequal[local] = {
                    a: c for a, c in unequal.get(local, ANYTHING).items() if a != number
                }
        return states

    def _run_switch(self, frame: Frame, switch: ir.Switch) -> None:
        value = self.evaluate(frame, switch.value)
        start, frame.state = frame.state, _DEAD
        labels = {each.value for each in switch.body if isinstance(each, ir.Case)}
        others = start.only_in(
            values.cases_of({a: c for a, c in value.items() if a is UNKNOWN or a not in labels})
        )
        outer = frame.jumps.pop(ir.BREAK, _DEAD)
        for statement in switch.body:
            if not isinstance(statement, ir.Case):
                self.run_block(frame, [statement])
            elif statement.value is None:
                frame.state = _merged(frame.state, others)
            else:
                label: Value = {statement.value: values.EVERY_CASE}
                entry = start.only_in(values.truth(values.combined("==", value, label))[0])
                if isinstance(switch.value, ir.Local):
                    entry.locals[switch.value.number] = label
                frame.state = _merged(frame.state, entry)
        frame.state = _merged(frame.state, frame.jumps.pop(ir.BREAK, _DEAD))
        frame.state = _merged(frame.state, _DEAD if None in labels else others)
        frame.jumps[ir.BREAK] = outer

    def run_loop(self, frame: Frame, loop: ir.Loop, counter: Value) -> None:
        """One pass stands for all, since whatever the loop changes may be anything."""
        start = frame.state
        kept = {number: each for number, each in start.locals.items() if number not in loop.changes}
        outer = {label: frame.jumps.get(label, _DEAD) for label in (ir.BREAK, ir.CONTINUE)}
        counted = {} if loop.counter is None else {loop.counter: counter}
        for statements, more in ((loop.step, {}), (loop.body, counted)):
            frame.state = State(start.cases, kept | more)
            self.run_block(frame, statements)
        frame.state = State(start.cases, kept)
        frame.jumps |= outer

    # Expressions

    def evaluate(self, frame: Frame, expression: ir.Expression) -> Value:
        """Its value. That may also have cases that cannot be here."""
        match expression:
            case ir.Local(number):
                is_tracked = not (
                    frame.definition.is_opaque or number in frame.definition.untracked
                )
                return frame.state.locals.get(number, ANYTHING) if is_tracked else ANYTHING
            case ir.Number(number):
                return {number: values.EVERY_CASE}
            case ir.Field() | ir.Element():
                return self.read(expression, *self._place(frame, expression))
            case ir.Call():
                return self._evaluate_call(frame, expression)
            case ir.Binary(symbol, left, right):
                return values.combined(
                    symbol, self.evaluate(frame, left), self.evaluate(frame, right)
                )
            case ir.Choice():
                return self._evaluate_choice(frame, expression)
            case ir.Assign(target, value):
                return self.assign(frame, target, self.evaluate(frame, value))
            case ir.Mention():
                return self.mention(frame, expression)
            case ir.Initialiser(record, items):
                for enum, item in items:
                    value_here = only_in(self.evaluate(frame, item), frame.state.cases)
                    self.initialise(record, enum, value_here)
            case ir.UnseenWrite(name, records):
                for record, enum in (f for f in self.code.fields.get(name, ()) if f[0] in records):
                    member = ir.Field(ir.Other(), record, name, enum)
                    self.assign(frame, member, ANYTHING)
                    self.assign(frame, ir.Element(member, ir.Other()), ANYTHING)
            case ir.Other(parts):
                for part in parts:
                    self.evaluate(frame, part)
            case ir.OutputId(number):
                frame.state.locals[number] = ANYTHING
        return ANYTHING

    def assign(self, frame: Frame, target: ir.Expression, value: Value) -> Value:
        if isinstance(target, ir.Local):
            frame.state.locals[target.number] = value
        elif isinstance(target, ir.Field | ir.Element):
            base, index = self._place(frame, target)
            self.write(frame, target, base, index, only_in(value, frame.state.cases))
        else:
            self.evaluate(frame, target)
        return value

    def _place(self, frame: Frame, place: ir.Field | ir.Element) -> tuple[Value, Value]:
        base = self.evaluate(frame, place.base)
        return base, self.evaluate(frame, place.index) if isinstance(
            place, ir.Element
        ) else ANYTHING

    def _evaluate_call(self, frame: Frame, call: ir.Call) -> Value:
        return self.evaluate_call(frame, call, [self.evaluate(frame, a) for a in call.arguments])

    def _evaluate_choice(self, frame: Frame, choice: ir.Choice) -> Value:
        result: Value = {}
        after = _DEAD
        for state, side in zip(
            self._branch(frame, choice.condition), (choice.yes, choice.no), strict=True
        ):
            if state.cases:
                frame.state = state
                result = joined(result, only_in(self.evaluate(frame, side), state.cases))
                after = _merged(after, frame.state)
        frame.state = after
        return result
