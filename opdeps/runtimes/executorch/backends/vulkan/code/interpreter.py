"""Runs `ir` on sets of possible values, and takes both ways at any branch that they leave open.

For `aten.add.Tensor` on a half texture, the name starts as {"binary_add"}. The tensor's storage
appends "_texture3d". Its constructor has asked whether the GPU has 16-bit buffers, so the dtype
appends "_half" in one run and "_float" in another. Both names reach a `Lookup`.
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from opdeps.core.graph.model import Chain, Step
from opdeps.runtimes.executorch.backends.vulkan.code import ir, values
from opdeps.runtimes.executorch.backends.vulkan.code.builtins import BUILTINS, text_of
from opdeps.runtimes.executorch.backends.vulkan.code.ir import Builtin
from opdeps.runtimes.executorch.backends.vulkan.code.values import (
    NOTHING,
    FunctionPointer,
    Instance,
    Value,
    ValueRef,
    exactly,
    for_each,
)

_ESCAPED: Value = exactly(object())  # What a variable has after `ir.Escape`.
_MOST_ROUNDS = 300  # Of a loop that is followed round by round.

Variables = list[Value]


class Thrown(Exception):
    """Every way through an expression ends in an exception."""


class Surroundings(Protocol):
    """All that the code depends on or does, apart from its own variables."""

    def function(self, key: str) -> ir.Function: ...

    def field(self, name: str, as_constructed: Value) -> Value: ...

    def answer(self, device: ir.Device) -> Value: ...

    def look_up(self, lookup: ir.Lookup, names: Value, chain: Chain) -> Value: ...

    def meet_undefined(self, function: str) -> None: ...


@dataclass
class _Exits:
    """The variables with which the statements so far jump out. None if no way does."""

    broken: Variables | None = None
    continued: Variables | None = None


@dataclass
class _Frame:
    """One call. `line` is that of the call which it is making, and `added` are its new values."""

    key: str
    file: str
    line: int = 0
    result: Value = NOTHING
    returned: Variables | None = None
    added: list[ValueRef] = field(default_factory=list)


def _merged(first: Variables | None, second: Variables | None) -> Variables | None:
    if first is None or second is None:
        return second if first is None else first
    return [a if a is b else _either(a, b) for a, b in zip(first, second, strict=True)]


def _either(first: Value, second: Value) -> Value:
    return _ESCAPED if first is _ESCAPED or second is _ESCAPED else values.either(first, second)


def _widened(old: Variables, new: Variables) -> Variables:
    """Whatever another round of a loop changes is given up, so that the loop comes to an end."""
    both = _merged(old, new) or old
    return [b if a == b or b is _ESCAPED else None for a, b in zip(old, both, strict=True)]


class _Remembered(NamedTuple):
    """The end of a call that had no effect, and the GPU's answers that it depends on."""

    answers: list[tuple[ir.Device, Value]]
    result: Value
    variables: Variables


Memory = dict[Hashable, list[_Remembered]]


class Interpreter:
    """`thrown_at` is the place of the last `throw` that it met.

    Interpreters may share a `memory` of calls if their surroundings differ only in the GPU.
    """

    def __init__(self, surroundings: Surroundings, memory: Memory) -> None:
        self._surroundings, self._memory = surroundings, memory
        self._answers: list[tuple[ir.Device, Value]] = []
        self._effects = 0  # It counts up whenever something happens that must not be remembered.
        self._frames: list[_Frame] = []
        self._recursing: set[str] = set()
        self.thrown_at = ""

    def call(self, key: str, *arguments: Value) -> Value:
        """Call a function. The first argument is a method's object. Raise `Thrown` if it fails."""
        return self._call(key, arguments)[0]

    def _call(
        self, key: str, arguments: Sequence[Value], unshared: Collection[int] = ()
    ) -> tuple[Value, Variables]:
        """`unshared` are the positions of the variables that only the callee can now change."""
        function = self._surroundings.function(key)
        if any(frame.key == key for frame in self._frames):
            self._effects += 1
            if key not in self._recursing:
                self._recursing.add(key)
                self._run(key, function, (), ())
                self._recursing.remove(key)
            return None, [_ESCAPED] * function.variables
        earlier = self._memory.setdefault((key, tuple(arguments), tuple(unshared)), [])
        for each in earlier:
            if all(self._device(device, []) == answer for device, answer in each.answers):
                return each.result, each.variables
        asked, effects = len(self._answers), self._effects
        result, variables = self._run(key, function, arguments, unshared)
        if variables is None:
            raise Thrown
        # A value that is being added may still get more contents.
        if effects == self._effects and not any(r.contents for f in self._frames for r in f.added):
            earlier.append(_Remembered(self._answers[asked:], result, variables))
        return result, variables

    def _run(
        self, key: str, function: ir.Function, arguments: Sequence[Value], unshared: Collection[int]
    ) -> tuple[Value, Variables | None]:
        given = list(arguments[: function.parameters + 1])
        self._frames.append(frame := _Frame(key, function.file))
        start: Variables = given + [None] * (function.variables - len(given))
        for number in function.references:
            if number not in unshared:
                start[number] = _ESCAPED
        at_end = self._block(function.body, start, _Exits())
        self._frames.pop()
        return frame.result if at_end is None else None, _merged(at_end, frame.returned)

    # Statements. Each takes the variables over, and returns them, or None if no way goes on.

    def _block(
        self, body: list[ir.Statement], variables: Variables | None, exits: _Exits
    ) -> Variables | None:
        for statement in body:
            if variables is None:
                break
            try:
                variables = self._statement(statement, variables, exits)
            except Thrown:
                return None
        return variables

    def _statement(
        self, statement: ir.Statement, variables: Variables, exits: _Exits
    ) -> Variables | None:
        match statement:
            case ir.If(condition, yes, no):
                holding, failing = self._split(condition, variables)
                return _merged(self._block(yes, holding, exits), self._block(no, failing, exits))
            case ir.Return(value):
                result, frame = self._value(value, variables), self._frames[-1]
                frame.result = values.either(frame.result, result)
                frame.returned = _merged(frame.returned, variables)
            case ir.Switch():
                return self._switch(statement, variables, exits)
            case ir.Break():
                exits.broken = _merged(exits.broken, variables)
            case ir.Continue():
                exits.continued = _merged(exits.continued, variables)
            case ir.Loop():
                return self._loop(statement, variables)
            case ir.ForEach():
                return self._for_each(statement, variables)
            case _:
                self._value(statement, variables)
                return variables
        return None

    def _split(
        self, condition: ir.Expression, variables: Variables
    ) -> tuple[Variables | None, Variables | None]:
        """The variables for the case that it holds, and for the case that it fails."""
        truths = values.truths(self._value(condition, variables))
        if len(truths) > 1:
            return list(variables), list(variables)
        return (variables, None) if truths == values.YES else (None, variables)

    def _switch(self, switch: ir.Switch, variables: Variables, exits: _Exits) -> Variables | None:
        value = self._value(switch.value, variables)
        labels = [self._value(label, variables) if label else None for label, _ in switch.sections]
        certain = values.union(each for each in labels if each and len(each) == 1) or NOTHING
        may_match_none = value is None or not value <= certain
        inner, current = _Exits(), None
        for (label, body), case in zip(switch.sections, labels, strict=True):
            is_entered = 1 in values.truths(values.computed("==", value, case))
            if is_entered if label else may_match_none:
                current = _merged(current, list(variables))
            current = self._block(body, current, inner)
        exits.continued = _merged(exits.continued, inner.continued)
        is_skipped = may_match_none and all(label for label, _ in switch.sections)
        return _merged(_merged(current, inner.broken), variables if is_skipped else None)

    def _round(
        self, body: list[ir.Statement], variables: Variables | None, loop: _Exits
    ) -> Variables | None:
        loop.continued = None
        return _merged(self._block(body, variables, loop), loop.continued)

    def _loop(self, loop: ir.Loop, variables: Variables) -> Variables | None:
        """It goes round by round while the condition is certain, and then to a fixed point."""
        exits, rounds, is_certain = _Exits(), 0, True
        head = variables if loop.tests_first else self._round(loop.body, variables, exits)
        while head is not None:
            try:
                inside, outside = self._split(loop.condition, list(head))
            except Thrown:
                break
            exits.broken, rounds = _merged(exits.broken, outside), rounds + 1
            is_certain &= outside is None and rounds < _MOST_ROUNDS
            after = self._block(loop.step, self._round(loop.body, inside, exits), exits)
            if after is not None and not is_certain:
                after = _widened(head, after)
                if after == head:
                    break
            head = after
        return exits.broken

    def _for_each(self, loop: ir.ForEach, variables: Variables) -> Variables | None:
        lists, exits = self._value(loop.items, variables), _Exits()
        if lists is None or not all(isinstance(each, tuple) for each in lists):
            body = [ir.Assign(loop.number, ir.Unknown(), declares=True), *loop.body]
            return self._loop(ir.Loop(ir.Unknown(), body), variables)
        for items in (each for each in lists if isinstance(each, tuple)):
            current: Variables | None = list(variables)
            for item in items:
                if current is not None:
                    current[loop.number] = item
                    current = self._round(loop.body, current, exits)
            exits.broken = _merged(exits.broken, current)
        return exits.broken

    # Expressions. Each changes the variables in place.

    def _value(self, expression: ir.Expression, variables: Variables) -> Value:
        value = _EVALUATORS[type(expression)](self, expression, variables)
        if value is not None and not value:
            raise Thrown
        return value

    def _values(self, expressions: list[ir.Expression], variables: Variables) -> list[Value]:
        return [self._value(each, variables) for each in expressions]

    def _constant(self, constant: ir.Constant, _: Variables) -> Value:
        return exactly(constant.value)

    def _unknown(self, unknown: ir.Unknown, variables: Variables) -> Value:
        self._values(unknown.parts, variables)
        return None

    def _local(self, local: ir.Local, variables: Variables) -> Value:
        return None if (value := variables[local.number]) is _ESCAPED else value

    def _assign(self, assign: ir.Assign, variables: Variables) -> Value:
        value = self._value(assign.value, variables)
        if assign.declares or variables[assign.number] is not _ESCAPED:
            variables[assign.number] = value
        return value

    def _escape(self, escape: ir.Escape, variables: Variables) -> Value:
        variables[escape.number] = _ESCAPED
        return None

    def _field(self, read: ir.Field, variables: Variables) -> Value:
        base = self._value(read.base, variables)
        stored = for_each(base, Instance, lambda each: each.fields.get(read.name))
        return self._surroundings.field(read.name, stored)

    def _unless_written(self, read: ir.UnlessWritten, variables: Variables) -> Value:
        return self._surroundings.field(read.name, self._value(read.value, variables))

    def _object(self, new: ir.Object, variables: Variables) -> Value:
        fields = {name: self._value(each, variables) for name, each in new.fields.items()}
        base = self._value(new.base, variables) if new.base else None
        extended = for_each(base, Instance, lambda each: exactly(Instance(each.fields | fields)))
        return extended or exactly(Instance(fields))

    def _operation(self, operation: ir.Operation, variables: Variables) -> Value:
        left, right = self._values([operation.left, operation.right], variables)
        return values.computed(operation.operator, left, right)

    def _converted(self, number: ir.Converted, variables: Variables) -> Value:
        return values.converted(self._value(number.value, variables), number.low, number.high)

    def _choice(self, choice: ir.Choice, variables: Variables) -> Value:
        starts = self._split(choice.condition, variables)
        ways = zip((choice.yes, choice.no), starts, strict=True)
        result: Value = NOTHING
        after = None
        for expression, own in ways:
            if own is None:
                continue
            try:
                result = values.either(result, self._value(expression, own))
            except Thrown:
                continue
            after = _merged(after, own)
        variables[:] = after or variables
        return result

    def _apply(self, apply: ir.Apply, variables: Variables) -> Value:
        arguments, added = self._values(apply.arguments, variables), self._frames[-1].added
        if apply.builtin == Builtin.NEXT_VALUE:
            self._effects += 1
            added.append(ValueRef())
            return exactly(added[-1])
        if apply.builtin == Builtin.ADD_VALUE:
            content, kind = arguments[0], text_of(arguments[1])
            for each in added:
                each.contents[kind] = values.either(each.contents.get(kind, NOTHING), content)
            return None
        return BUILTINS[apply.builtin](*arguments)

    def _direct_call(self, call: ir.Call, variables: Variables) -> Value:
        arguments = self._values(call.arguments, variables)
        self._frames[-1].line = call.line
        outputs = {at: number for at, number in call.outputs if variables[number] is not _ESCAPED}
        result, theirs = self._call(call.function, arguments, unshared=outputs)
        for position, number in outputs.items():
            variables[number] = theirs[position]
        return result

    def _picker(self, picker: ir.Picker, _: Variables) -> Value:
        return exactly(FunctionPointer(picker.function))

    def _invoke(self, invoke: ir.Invoke, variables: Variables) -> Value:
        """A callee that is not known has already been run with any arguments, where it escaped."""
        callees, *arguments = self._values([invoke.callee, *invoke.arguments], variables)

        def call(callee: FunctionPointer) -> Value:
            self._frames[-1].line = invoke.line
            try:
                self._call(callee.function, arguments)
            except Thrown:
                return NOTHING
            return None

        return for_each(callees, FunctionPointer, call)

    def _lookup(self, lookup: ir.Lookup, variables: Variables) -> Value:
        names = self._value(lookup.name, variables)
        self._frames[-1].line = lookup.line
        self._effects += 1
        chain = tuple(Step(ir.name_in(each.key), each.file, each.line) for each in self._frames)
        return self._surroundings.look_up(lookup, names, chain)

    def _name_in_program(self, *_: object) -> Value:
        return exactly(values.NameInProgram())

    def _device(self, device: ir.Device, _: Variables) -> Value:
        self._answers.append((device, answer := self._surroundings.answer(device)))
        return answer

    def _undefined(self, undefined: ir.Undefined, _: Variables) -> Value:
        self._effects += 1
        self._surroundings.meet_undefined(undefined.function)
        return None

    def _lambda(self, code: ir.Lambda, variables: Variables) -> Value:
        frame = self._frames[-1]
        ours = frame.result, frame.returned
        self._block(code.body, list(variables), _Exits())
        frame.result, frame.returned = ours
        return None

    def _throw(self, throw: ir.Throw, _: Variables) -> Value:
        self.thrown_at = f"{self._frames[-1].file}:{throw.line}"
        return NOTHING


_EVALUATORS: dict[type, Callable[[Interpreter, Any, Variables], Value]] = {
    ir.Constant: Interpreter._constant,
    ir.Unknown: Interpreter._unknown,
    ir.Local: Interpreter._local,
    ir.Assign: Interpreter._assign,
    ir.Escape: Interpreter._escape,
    ir.Field: Interpreter._field,
    ir.UnlessWritten: Interpreter._unless_written,
    ir.Object: Interpreter._object,
    ir.Operation: Interpreter._operation,
    ir.Converted: Interpreter._converted,
    ir.Choice: Interpreter._choice,
    ir.Apply: Interpreter._apply,
    ir.Call: Interpreter._direct_call,
    ir.Picker: Interpreter._picker,
    ir.Invoke: Interpreter._invoke,
    ir.Lookup: Interpreter._lookup,
    ir.NameInProgram: Interpreter._name_in_program,
    ir.Device: Interpreter._device,
    ir.Undefined: Interpreter._undefined,
    ir.Lambda: Interpreter._lambda,
    ir.Throw: Interpreter._throw,
}
