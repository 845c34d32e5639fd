"""Deals with arguments that change a variable which another argument of the same call uses.

Compilers differ in which they evaluate first, and a reference sees a change that comes later.
"""

from collections.abc import Iterator

from opdeps.runtimes.executorch.backends.vulkan.code import ir

_IN_ORDER = (ir.Builtin.FIRST_ARGUMENT, ir.Builtin.LIST)


def changed_in(code: object, *, by_escaping: bool = True) -> Iterator[int]:
    """The variables that some code may change."""
    for each in ir.walk(code):
        if isinstance(each, ir.Assign) or (by_escaping and isinstance(each, ir.Escape)):
            yield each.number
        elif isinstance(each, ir.Call):
            yield from (number for _, number in each.outputs)


def settle(body: list[ir.Statement]) -> bool:
    """Make each such argument unknown if it is just that variable. Return whether that is all."""
    is_settled = True
    for node in ir.walk(body):
        if not isinstance(node, ir.Call | ir.Invoke | ir.Apply):
            continue
        if isinstance(node, ir.Apply) and node.builtin in _IN_ORDER:
            continue
        given, outputs = list(node.arguments), node.outputs if isinstance(node, ir.Call) else []
        for position, argument in enumerate(given):
            others = [*given[:position], *given[position + 1 :]]
            if isinstance(argument, ir.Local):
                aliases = (number for at, number in outputs if at != position)
                if argument.number in {*changed_in(others), *aliases}:
                    node.arguments[position] = ir.Unknown()
                is_settled &= [number for _, number in outputs].count(argument.number) < 2
            elif used := {each.number for each in ir.walk(argument) if isinstance(each, ir.Local)}:
                is_settled &= used.isdisjoint(changed_in(others, by_escaping=False))
    return is_settled
