"""Reads a function a second time, to find the arguments with which it cannot succeed.

In this reading, a path ends where the function reports a failure or aborts. If the guards of all
the remaining ways out are false for a call, the kernel refuses that call. A guard may hold too
often but never too seldom, so a refusal that is found is certain.

The cases that a build keeps come from the first reading alone, since a kernel that has failed may
still run on into a switch.
"""

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.executorch.kernels.switches.extract import api_names
from opdeps.runtimes.executorch.kernels.switches.extract.bodies import Body
from opdeps.runtimes.executorch.kernels.switches.extract.function import FunctionReader, Unit
from opdeps.runtimes.executorch.kernels.switches.terms import FALSE, UNKNOWN, Operation


class SuccessReader(FunctionReader):
    """Finds when a function can succeed, by ending each path at its first failure.

    After `read_function`, `returned` is the term `succeeds`, and `result` the result on success.
    """

    result_operation = Operation.RESULT_ON_SUCCESS
    parameter_types = FunctionReader.parameter_types | T.LONGS

    def __init__(self, unit: Unit, function: Body) -> None:
        super().__init__(unit, function)
        self.rules[K.DO] = self._do

    def _do(self, node: Node) -> None:
        """The body of `do { ... } while (false)`, in which macros wrap their checks, runs once."""
        runs_once = len(node.children) == 2 and clang.constant_int(node.children[1].cursor) == 0
        if runs_once and not any(n.kind in (K.BREAK, K.CONTINUE) for n in syntax.walk([node])):
            self.read(node.children[0])
        else:
            self.in_any_order(node)

    def _binary(self, node: Node) -> int | None:
        """Many kernels return before their switch if `tensor.numel() == 0`, or if a count is 0.

        The first reading has no such rule, because a dynamic shape may differ from run to run.
        """
        is_equality = len(node.children) == 2 and clang.binary_operator(node.cursor) == clang.EQUAL
        if not is_equality or clang.constant_int(node.children[1].cursor) != 0:
            return super()._binary(node)
        left = syntax.strip(node.children[0])
        if left.kind == K.CALL and left.target.kind in K.FUNCTIONS:
            tensor, _ = syntax.split_call(left)
            if tensor and clang.spelling(left.target) == api_names.ELEMENT_COUNT_METHOD:
                return self.terms.make(Operation.IS_EMPTY, self.read(tensor))
        value = self.read_operand(node.children[0])
        return self.terms.make(Operation.EQUAL, value, self.terms.constant(0))

    def _call_in_place(self, closure: Body, arguments: list[int]) -> int:
        result = self.read_body(closure, arguments)
        self.guard = self.returned
        return result

    def _lambda_for_later(self, node: Node) -> None:
        """It may never be called, so nothing in it is sure to fail."""
        self.in_any_order(node)

    def _record_call(self, callee: Decl, arguments: list[int], at: Cursor) -> None:
        if callee.name in api_names.FAILING:
            self.guard = FALSE
        elif set(arguments) - {UNKNOWN} and not callee.standard:
            number = self._unit.number(callee)
            succeeds = self.terms.make(Operation.SUCCEEDS, *arguments, detail=number)
            self.guard = self.terms.narrowed(self.guard, succeeds)

    def _record_mentions(self, body: Body) -> None:
        """A function that is only mentioned may never be called."""
