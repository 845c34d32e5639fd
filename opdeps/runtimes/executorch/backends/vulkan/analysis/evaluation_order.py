"""Deals with operands that change a variable which another operand of the same call uses.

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
    """Make each such use unknown. Return False if that is not enough, as two operands write."""
    is_settled = True
    for node in ir.walk(body):
        if isinstance(node, ir.Operation):
            operands = [node.left, node.right]
            is_settled &= _settle_operands(operands, {})
            node.left, node.right = operands
        elif isinstance(node, ir.Call):
            is_settled &= _settle_operands(node.arguments, dict(node.outputs))
        elif isinstance(node, ir.Invoke) or (
            isinstance(node, ir.Apply) and node.builtin not in _IN_ORDER
        ):
            is_settled &= _settle_operands(node.arguments, {})
    return is_settled


def _settle_operands(operands: list[ir.Expression], outputs: dict[int, int]) -> bool:
    """`outputs` has the variables that the callee itself may change, by their positions."""
    changes = [set(changed_in(each)) for each in operands]
    for position, number in outputs.items():
        changes[position].add(number)
    if not any(changes):
        return True
    assigned = [n for each in operands for n in set(changed_in(each, by_escaping=False))]
    for position, operand in enumerate(operands):
        by_others = set[int]().union(*changes[:position], *changes[position + 1 :])
        operands[position] = _without_reads(operand, by_others)
    return len(set(assigned)) == len(assigned) and len(set(outputs.values())) == len(outputs)


def _without_reads(operand: ir.Expression, variables: set[int]) -> ir.Expression:
    def change(node: object) -> object:
        return ir.Unknown() if isinstance(node, ir.Local) and node.number in variables else node

    result: ir.Expression = ir.replaced(operand, change)
    return result
