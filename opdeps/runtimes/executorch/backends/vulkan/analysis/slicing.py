"""Cuts away the code that no lookup depends on, which is nearly all of it.

What is cut becomes an unknown value, or a branch that may go either way. So a mistake about what
is needed can only keep more shaders.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from opdeps.runtimes.executorch.backends.vulkan.code import ir, values
from opdeps.runtimes.executorch.backends.vulkan.code.ir import Builtin
from opdeps.support.reachability import reachable

_CUT = ir.Unknown()
_OBSERVED = ir.Lookup | ir.Invoke | ir.Picker | ir.Undefined


def callees_of(function: ir.Function) -> set[str]:
    return {n.function for n in ir.walk(function.body) if isinstance(n, ir.Call | ir.Picker)}


def leading_to_lookups(functions: Mapping[str, ir.Function]) -> set[str]:
    callers = defaultdict(list)
    for key, function in functions.items():
        for callee in callees_of(function):
            callers[callee].append(key)
    own = (
        k for k, f in functions.items() if any(isinstance(n, _OBSERVED) for n in ir.walk(f.body))
    )
    return set(reachable(own, callers.__getitem__))


def sliced(
    functions: Mapping[str, ir.Function], starts: Collection[str], with_results: Collection[str]
) -> dict[str, ir.Function]:
    """What is left of the `starts` and of all that they call. Only some are run for a result."""
    slicer = _Slicer(functions, with_results)
    while True:
        before = len(slicer.needed), dict(slicer.done)
        keys = reachable([*starts, *with_results], lambda key: callees_of(slicer.function(key)))
        if before == (len(slicer.needed), slicer.done):
            return {key: slicer.done[key] for key in sorted(keys)}


class _Slicer:
    """`needed` only grows. It has fields, functions for their results, and their variables."""

    def __init__(self, functions: Mapping[str, ir.Function], results: Iterable[str]) -> None:
        self._functions, self._leading = functions, leading_to_lookups(functions)
        self.needed: set[str | tuple[str, int]] = set(results)
        self.done: dict[str, ir.Function] = {}
        self._key = ""

    def function(self, key: str) -> ir.Function:
        self._key, whole = key, self._functions[key]
        self.done[key] = replace(whole, body=self._block(whole.body))
        return self.done[key]

    def _block(self, body: list[ir.Statement]) -> list[ir.Statement]:
        # From the end, so that one round finds most of the variables that are needed.
        kept = [
            each for statement in reversed(body) for each in reversed(self._statement(statement))
        ]
        return kept[::-1]

    def _statement(self, statement: ir.Statement) -> list[ir.Statement]:
        match statement:
            case ir.If(condition, yes, no):
                yes, no = self._block(yes), self._block(no)
                if all(isinstance(each, ir.Throw) for each in (*yes, *no)):
                    return self._effects(condition)
                return [ir.If(self._value(condition), yes, no)]
            case ir.Switch(value, sections):
                bodies = [self._block(body) for _, body in sections]
                if all(isinstance(s, ir.Break | ir.Throw) for body in bodies for s in body):
                    return self._effects(value)
                labels = [label and self._value(label) for label, _ in sections]
                return [ir.Switch(self._value(value), list(zip(labels, bodies, strict=True)))]
            case ir.Loop(condition, body, step, tests_first):
                body, step = self._block(body), self._block(step)
                if not (_does_anything(body) or step or self._effects(condition)):
                    return []
                return [ir.Loop(self._value(condition), body, step, tests_first)]
            case ir.ForEach(number, items, body):
                if not _does_anything(body := self._block(body)):
                    return self._effects(items)
                return [ir.ForEach(number, self._value(items), body)]
            case ir.Return(value):
                return [ir.Return(self._expression(value, self._key in self.needed))]
            case ir.Break() | ir.Continue():
                return [statement]
        return self._effects(statement)

    def _effects(self, expression: ir.Expression) -> list[ir.Statement]:
        kept = self._expression(expression, is_needed=False)
        return [*kept.parts] if isinstance(kept, ir.Unknown) else [kept]

    def _value(self, expression: ir.Expression) -> ir.Expression:
        return self._expression(expression, is_needed=True)

    def _only_effects(self, expressions: Iterable[ir.Expression]) -> ir.Expression:
        kept = (self._expression(each, is_needed=False) for each in expressions)
        return ir.Unknown(
            [p for each in kept for p in (each.parts if isinstance(each, ir.Unknown) else [each])]
        )

    def _expression(self, expression: ir.Expression, is_needed: bool) -> ir.Expression:
        match expression:
            case ir.Unknown(parts):
                return self._only_effects(parts)
            case ir.Assign(number, value):
                if (self._key, number) in self.needed:
                    value = self._value(value)
                    is_idle = value == ir.Local(number) and not is_needed
                    return _CUT if is_idle else replace(expression, value=value)
                return self._expression(value, is_needed)
            case ir.Escape(number):
                return expression if (self._key, number) in self.needed else _CUT
            case ir.Choice():
                return self._choice(expression, is_needed)
            case ir.Call():
                return self._call(expression, is_needed)
            case ir.Lookup(name=name):
                return replace(expression, name=self._value(name))
            case ir.Invoke(callee, line, arguments):
                return ir.Invoke(self._value(callee), line, list(map(self._value, arguments)))
            case ir.Picker(function, line) if not is_needed:
                return self._expression(ir.maybe(ir.Call(function, line)), is_needed=False)
            case ir.Lambda(body):
                return ir.Lambda(body) if _does_anything(body := self._block(body)) else _CUT
            case ir.Apply(Builtin.ADD_VALUE, arguments):
                return ir.Apply(Builtin.ADD_VALUE, list(map(self._value, arguments)))
            case ir.Undefined() | ir.Throw():
                return expression
        return self._pure(expression) if is_needed else self._only_effects(_operands(expression))

    def _pure(self, expression: ir.Expression) -> ir.Expression:
        """One that is needed, and has no effect of its own."""
        match expression:
            case ir.Local(number):
                self.needed.add((self._key, number))
            case ir.Field(base, name):
                self.needed.add(name)
                return ir.Field(self._value(base), name)
            case ir.Object(fields, base):
                given = {n: self._expression(each, n in self.needed) for n, each in fields.items()}
                kept = {name: each for name, each in given.items() if each != _CUT}
                base = base and self._value(base)
                return base if isinstance(base, ir.Local) and not kept else ir.Object(kept, base)
            case ir.UnlessWritten(name, value):
                return ir.UnlessWritten(name, self._value(value))
            case ir.Operation(operator, left, right):
                return _folded(ir.Operation(operator, self._value(left), self._value(right)))
            case ir.Converted(value, low, high):
                return _folded(ir.Converted(self._value(value), low, high))
            case ir.Apply(Builtin.FIRST_ARGUMENT, [first, *others]):
                rest = self._only_effects(others)
                return (
                    self._value(first)
                    if rest == _CUT
                    else ir.Apply(Builtin.FIRST_ARGUMENT, [self._value(first), rest])
                )
            case ir.Apply(builtin, arguments):
                return ir.Apply(builtin, list(map(self._value, arguments)))
        return expression

    def _choice(self, choice: ir.Choice, is_needed: bool) -> ir.Expression:
        yes, no = (self._expression(each, is_needed) for each in (choice.yes, choice.no))
        if yes == no == _CUT:
            return self._only_effects([choice.condition])
        return ir.Choice(self._value(choice.condition), yes, no)

    def _call(self, call: ir.Call, is_needed: bool) -> ir.Expression:
        key = call.function
        outputs = [pair for pair in call.outputs if (self._key, pair[1]) in self.needed]
        if key not in self._functions:
            return self._only_effects([*call.arguments, *(ir.Escape(n) for _, n in outputs)])
        if not (is_needed or outputs or key in self._leading):
            return self._only_effects(call.arguments)
        self.needed.update([key] if is_needed else [], ((key, at) for at, _ in outputs))
        given = [
            self._expression(a, (key, at) in self.needed) for at, a in enumerate(call.arguments)
        ]
        while given and given[-1] == _CUT:
            given.pop()
        if key in self.done and is_needed and not (given or outputs):
            match self.done[key].body:
                case [ir.Return(ir.Constant() as constant)]:
                    return constant
        return ir.Call(key, call.line, given, outputs)


def _operands(expression: ir.Expression) -> list[ir.Expression]:
    match expression:
        case ir.Field(value) | ir.Converted(value) | ir.UnlessWritten(_, value):
            return [value]
        case ir.Object(fields, base):
            return [*fields.values(), *([base] if base else [])]
        case ir.Operation(_, left, right):
            return [left, right]
        case ir.Apply(_, arguments):
            return arguments
    return []


def _does_anything(body: list[ir.Statement]) -> bool:
    return not all(isinstance(each, ir.Throw | ir.Break | ir.Continue) for each in body)


def _folded(expression: ir.Operation | ir.Converted) -> ir.Expression:
    match expression:
        case ir.Operation(operator, ir.Constant(left), ir.Constant(right)):
            result = values.computed(operator, values.exactly(left), values.exactly(right))
        case ir.Converted(ir.Constant(value), low, high):
            result = values.converted(values.exactly(value), low, high)
        case _:
            return expression
    numbers = [each for each in result or () if isinstance(each, int)]
    return ir.Constant(numbers[0]) if len(numbers) == 1 else _CUT
