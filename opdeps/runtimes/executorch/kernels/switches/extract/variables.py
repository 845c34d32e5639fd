"""Finds out which of a function's variables change, and how.

A plain assignment in a statement of its own is followed. A variable that is lent to a function by
mutable reference keeps its value if that function leaves it alone, which linking decides. After any
other use that could change it, the variable has escaped, and may hold anything throughout.
"""

from collections import defaultdict

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.declarations import Decl, Declarations
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.executorch.kernels.switches.extract import api_names
from opdeps.runtimes.executorch.kernels.switches.extract.bodies import Bodies, Body

_CONST_CAST = 127
_RANGE_FOR_VARIABLES = ("__range", "__begin", "__end")
_LABELS = (K.CASE, K.DEFAULT)
_ACCESSORS = api_names.VALUE_METHODS | api_names.ELEMENT_METHODS


def switch_sections(switch: Node) -> list[tuple[list[Node], Node]]:
    """Each statement directly in a switch's body, with the labels before it."""
    body = switch.children[-1]
    sections = []
    for statement in body.children if body.kind == K.BLOCK else [body]:
        labels = []
        while statement.kind in _LABELS and statement.children:
            labels.append(statement)
            statement = statement.children[-1]
        sections.append((labels, statement))
    return sections


class Variables:
    """How the variables of a function and its lambdas are used. Each goes by its declaration.

    `assigned_in` has, for a node, the variables that are assigned somewhere in it. If the function
    `has_jumps`, its statements may run in any order.
    """

    def __init__(self, function: Body, bodies: Bodies, declarations: Declarations) -> None:
        self.escaped: set[int] = set()
        self.reassigned: set[int] = set()
        self.assigned_in: dict[Node, set[int]] = defaultdict(set)
        self.lent: dict[int, list[tuple[Decl, int]]] = defaultdict(list)
        self.owners: dict[int, Body] = {}
        self.has_jumps = False
        self._declarations = declarations
        self._captured: set[int] = set()
        nested = [function]
        for body in nested:
            self._scan(body)
            operators = (each for operators in body.lambdas.values() for each in operators)
            nested += filter(None, map(bodies.of, operators))
        # In `[&y = x]`, `y` has no declaration in the tree, and changing it changes `x`.
        if (self.escaped | self.lent.keys()) - self.owners.keys():
            self.escaped |= self._captured
        if self.has_jumps:
            self.escaped |= self.reassigned

    def _scan(self, body: Body) -> None:
        nodes = body.references.nodes
        declared = [*body.parameters(), *(node.cursor for node in nodes if node.kind == K.VAR)]
        self.owners |= {variable.decl: body for variable in declared}
        parents = {child: node for node in nodes for child in node.children}
        labels = sum(node.kind in (*_LABELS, K.LABEL) for node in nodes)
        for node in nodes:
            if node.kind == K.SWITCH and node.children:
                labels -= sum(len(each) for each, _ in switch_sections(node))
            elif node.kind == K.DECL_REF and node.target.kind in (K.VAR, K.PARAMETER):
                is_compilers = clang.spelling(node.target).startswith(_RANGE_FOR_VARIABLES)
                if clang.has_global_storage(node.target) != 1 and not is_compilers:
                    self._follow(node, parents, body)
        # An Objective-C block is part of its function's tree, and may run at any later time.
        self.has_jumps |= labels > 0 or any(node.kind == K.OBJC_BLOCK for node in nodes)

    def _follow(self, name: Node, parents: dict[Node, Node], body: Body) -> None:
        """Go up from a variable's name for as long as the expression could still change it."""
        variable, node = name.target.decl, name
        while parent := parents.get(node):
            kind = parent.kind
            if kind == K.UNEXPOSED:  # An implicit cast reads the value, or makes it const.
                if clang.type_of(parent.cursor).kind != T.RECORD:
                    return
            elif clang.is_const(clang.type_of(node.cursor)) and kind not in (_CONST_CAST, K.C_CAST):
                return
            elif kind == K.LAMBDA:
                self._captured.add(variable)
                return
            elif kind >= K.LABEL and not (kind == K.RETURN and body.decl.is_lambda):
                return  # A function's caller follows a reference that it returns.
            elif kind == K.CALL:
                if not self._note_use_in_call(variable, node, parent, body):
                    break
                if clang.result_type(parent.target).kind not in T.REFERENCES:
                    return
            elif node is name and _is_assignment_statement(parent, parents):
                if self.owners.get(variable) is not body:
                    break
                self._note_assignment(variable, parent, parents)
                return
            elif kind not in (K.PAREN, K.CONDITIONAL, K.MEMBER_REF, *K.CASTS):
                break
            node = parent
        if not clang.is_const(clang.type_of(node.cursor)) or parent:
            self.escaped.add(variable)

    def _note_use_in_call(self, variable: int, operand: Node, call: Node, body: Body) -> bool:
        """Return false if the variable escapes into the call."""
        if call.target.kind not in K.FUNCTIONS or call in body.references.virtual_calls:
            return False
        callee, passed = self._declarations.of(call.target), syntax.split_call(call)[1]
        if operand not in passed:
            return callee.spelling in _ACCESSORS or bool(clang.is_const_method(call.target))
        if callee.name not in (api_names.MAKE_PAIR, api_names.OPTIONAL_CONSTRUCTOR):  # They copy.
            self.lent[variable].append((callee, passed.index(operand)))
        return True

    def _note_assignment(self, variable: int, assignment: Node, parents: dict[Node, Node]) -> None:
        self.reassigned.add(variable)
        node: Node | None = assignment
        while node:
            self.assigned_in[node].add(variable)
            node = parents.get(node)


def _is_assignment_statement(node: Node, parents: dict[Node, Node]) -> bool:
    is_assignment = node.kind == K.BINARY and clang.binary_operator(node.cursor) == clang.ASSIGN
    return is_assignment and node in parents and parents[node].kind in _HOLD_STATEMENTS


_HOLD_STATEMENTS = K.LOOPS | {K.BLOCK, K.IF, K.CASE, K.DEFAULT, K.LABEL}
