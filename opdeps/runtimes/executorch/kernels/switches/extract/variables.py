"""Finds out which of a function's variables change, and how.

A plain assignment in a statement of its own is followed, to a variable or to a field of one. A
variable that is lent to a function by mutable reference keeps its value if that function leaves it
alone, which linking decides. After any other use that could change it, the variable has escaped,
and may hold anything throughout.

Note [Out-parameters]
In `choose(a, type);`, the call counts as an assignment to `type`, of whatever `choose` leaves in
its parameter. That value is worked out as if nothing else referred to the variable, so the rule
needs it to be named only once in the whole expression, and never to escape, here or in `choose`.
Other callers promise no such thing. So `choose` itself reads UNKNOWN from a reference that it has
assigned to.

`choose(a, &type);` is the same, with a pointer parameter that stands for what it points to. That
escapes unless `choose` only dereferences it, tests it, or passes it on as an out-parameter.
"""

from collections import defaultdict

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl, Declarations
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.executorch.kernels.switches.extract import api_names
from opdeps.runtimes.executorch.kernels.switches.extract.bodies import Bodies, Body
from opdeps.runtimes.executorch.kernels.switches.extract.structs import Slot
from opdeps.runtimes.executorch.kernels.switches.terms import Operation

_CONST_CAST = 127
_RANGE_FOR_VARIABLES = ("__range", "__begin", "__end")
_LABELS = (K.CASE, K.DEFAULT)
_ACCESSORS = api_names.VALUE_METHODS | api_names.ELEMENT_METHODS
_COPYING = (*api_names.TUPLE_MAKERS, api_names.OPTIONAL_CONSTRUCTOR)


def binding_names(binding: Node) -> list[Node]:
    """The names that a structured binding declares."""
    return [child for child in binding.children if child.kind == K.UNEXPOSED_DECL]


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
    `has_jumps`, its statements may run in any order. `outputs` has the arguments to which a call
    assigns, and `references` the variables that are other names for an assignable one, among them
    the pointers that may be out-parameters.
    """

    def __init__(self, function: Body, bodies: Bodies, declarations: Declarations) -> None:
        self.escaped: set[int] = set()
        self.reassigned: set[int] = set()
        self.assigned_in: dict[Node, set[int]] = defaultdict(set)
        self.lent: dict[int, list[tuple[Operation, Decl, int]]] = defaultdict(list)
        self.outputs: set[Node] = set()
        self.owners: dict[int, Body] = {}
        self.has_jumps = False
        self._declarations, self._structs = declarations, bodies.structs
        self._captured: set[int] = set()
        self._pointers = {
            parameter.decl
            for parameter in function.parameters()
            if self._structs.is_pointer_to_assignable(clang.type_of(parameter))
        }
        self.references = set(self._pointers)
        nested = [function]
        for body in nested:
            self._scan(body)
            operators = (each for operators in body.lambdas.values() for each in operators)
            nested += filter(None, map(bodies.of, operators))
        # In `[&y = x]`, `y` has no declaration in the tree, and changing it changes `x`.
        if (self.escaped | self.lent.keys()) - self.owners.keys():
            self.escaped |= self._captured
        parameters = {parameter.decl for parameter in function.parameters()}
        self.escaped |= (self.references & self.reassigned) - parameters
        if self.has_jumps:
            self.escaped |= self.reassigned

    def path(self, target: Node) -> tuple[Node, list[Slot]]:
        """As `Structs.path`, but it also takes `&s.type`, and `p->type` for an out-parameter."""
        if _is_unary(target, clang.ADDRESS_OF):
            target = target.children[0]
        base, slots = self._structs.path(target)
        inner = base
        while inner.kind == K.PAREN or _is_unary(inner, clang.DEREFERENCE):
            inner = inner.children[0]
        if inner.kind == K.UNEXPOSED and len(inner.children) == 1:
            (name,) = inner.children
            if name.kind == K.DECL_REF and name.target.decl in self._pointers:
                return name, slots
        return base, slots

    def _scan(self, body: Body) -> None:
        nodes = body.references.nodes
        declared = [*body.parameters(), *(node.cursor for node in nodes if node.kind == K.VAR)]
        self.references.update(each.decl for each in declared if self._is_reference(each))
        for whole in (node for node in nodes if node.kind == K.UNEXPOSED_DECL):
            names = [name.cursor for name in binding_names(whole)]
            declared += names
            if not self._holds_its_parts(whole):
                self.references.update(name.decl for name in names if self._is_assignable(name))
        self.owners |= {variable.decl: body for variable in declared}
        parents = {child: node for node in nodes for child in node.children}
        labels = sum(node.kind in (*_LABELS, K.LABEL) for node in nodes)
        for node in nodes:
            if node.kind == K.SWITCH and node.children:
                labels -= sum(len(each) for each, _ in switch_sections(node))
            elif node.kind == K.DECL_REF and (
                node.target.kind in (K.VAR, K.PARAMETER) or node.target.decl in self.owners
            ):
                is_compilers = clang.spelling(node.target).startswith(_RANGE_FOR_VARIABLES)
                if node.target.decl in self._pointers:
                    self._follow_pointer(node, parents, body)
                elif clang.has_global_storage(node.target) != 1 and not is_compilers:
                    self._follow(node, node, parents, body)
        # An Objective-C block is part of its function's tree, and may run at any later time.
        self.has_jumps |= labels > 0 or any(node.kind == K.OBJC_BLOCK for node in nodes)
        called = (target.spelling for target, _ in body.references.found)
        self.has_jumps |= any(name.endswith(api_names.RETURNING_TWICE) for name in called)

    def _is_assignable(self, variable: Cursor) -> bool:
        return self._structs.is_assignable(clang.without_reference(clang.type_of(variable)))

    def _is_reference(self, variable: Cursor) -> bool:
        return clang.type_of(variable).kind in T.REFERENCES and self._is_assignable(variable)

    def _holds_its_parts(self, binding: Node) -> bool:
        """Whether the names of a structured binding are sure to refer to nothing outside it."""
        type_ = clang.type_of(binding.cursor)
        record = self._declarations.record(type_)
        if record and record.name in api_names.TUPLES:
            parts = clang.template_arguments(type_)
        elif any(name.children for name in binding_names(binding)):  # It has a `get` of its own.
            return False
        else:
            parts = list(map(clang.type_of, self._structs.fields(type_)))
        return bool(parts) and not any(part.kind in T.REFERENCES for part in parts)

    def _follow_pointer(self, name: Node, parents: dict[Node, Node], body: Body) -> None:
        """Judge one use of a pointer that may be an out-parameter. See Note [Out-parameters]."""
        value = parents.get(name)
        use = parents.get(value) if value and value.kind == K.UNEXPOSED else None
        if value and use:
            if use.kind == K.MEMBER_REF or _is_unary(use, clang.DEREFERENCE):
                self._follow(name, use, parents, body)
                return
            if _only_tests_pointer(use) or self._note_output(name, value, parents, body):
                return
        self.escaped.add(name.target.decl)

    def _follow(self, name: Node, node: Node, parents: dict[Node, Node], body: Body) -> None:
        """Go up from `node`, which is or lies in the variable, while it could still be changed."""
        variable = name.target.decl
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
            elif kind == K.ASSEMBLY:
                break
            elif kind >= K.LABEL and not (kind == K.RETURN and body.decl.is_lambda):
                return  # A function's caller follows a reference that it returns.
            elif kind == K.CALL:
                if self._note_output(name, node, parents, body):
                    return
                if not self._note_use_in_call(variable, node, parent, body):
                    break
                is_arrow = clang.spelling(parent.target) == "operator->"
                if not is_arrow and clang.result_type(parent.target).kind not in T.REFERENCES:
                    return
            elif _is_unary(parent, clang.ADDRESS_OF):
                if self._note_output(name, parent, parents, body):
                    return
                break
            elif _is_assignment_statement(parent, parents) and self.path(node)[0] is name:
                if self.owners.get(variable) is not body:
                    break
                self._note_assignment(variable, parent, parents)
                return
            elif kind not in (K.PAREN, K.CONDITIONAL, K.MEMBER_REF, *K.CASTS):
                break
            node = parent
        if not clang.is_const(clang.type_of(node.cursor)) or parent:
            self.escaped.add(variable)

    def _note_output(
        self, name: Node, operand: Node, parents: dict[Node, Node], body: Body
    ) -> bool:
        """Return whether the call counts as an assignment. See Note [Out-parameters]."""
        variable, call = name.target.decl, parents.get(operand)
        if not call or call.kind != K.CALL:
            return False
        if call.target.kind not in (K.FUNCTION, K.METHOD) or call in body.references.virtual_calls:
            return False
        callee, passed = self._declarations.of(call.target), syntax.split_call(call)[1]
        if operand not in passed or callee.standard or callee.is_lambda:
            return False
        if not (
            self.owners.get(variable) is body
            and self.path(operand)[0] is name
            and self._can_be_output(operand, call.target, passed.index(operand))
            and clang.result_type(call.target).kind not in T.INDIRECT
            and _is_only_mention(name, parents)
        ):
            return False
        self.outputs.add(operand)
        self.lent[variable].append((Operation.LENT_TO_WRITE, callee, passed.index(operand)))
        self._note_assignment(variable, call, parents)
        return True

    def _can_be_output(self, operand: Node, callee: Cursor, position: int) -> bool:
        if clang.type_of(operand.cursor).kind != T.POINTER:
            return self._is_assignable(operand.cursor)
        taken_as = clang.parameter_types(callee)[position : position + 1]  # Empty if variadic.
        return operand.kind in (K.UNARY, K.UNEXPOSED) and any(
            map(self._structs.is_pointer_to_assignable, taken_as)
        )

    def _note_use_in_call(self, variable: int, operand: Node, call: Node, body: Body) -> bool:
        """Return false if the variable escapes into the call."""
        if call.target.kind not in K.FUNCTIONS or call in body.references.virtual_calls:
            return False
        callee, passed = self._declarations.of(call.target), syntax.split_call(call)[1]
        if operand not in passed:
            return callee.spelling in _ACCESSORS or bool(clang.is_const_method(call.target))
        if callee.name not in _COPYING:
            self.lent[variable].append((Operation.LENT, callee, passed.index(operand)))
        return True

    def _note_assignment(self, variable: int, assignment: Node, parents: dict[Node, Node]) -> None:
        self.reassigned.add(variable)
        node: Node | None = assignment
        while node:
            self.assigned_in[node].add(variable)
            node = parents.get(node)


def _is_only_mention(name: Node, parents: dict[Node, Node]) -> bool:
    """Whether its full expression names the variable nowhere else, and runs whenever it is met."""
    whole = name
    while (parent := parents.get(whole)) and parent.kind in K.EXPRESSIONS:
        whole = parent
    if not parent or (parent.kind < K.UNEXPOSED and clang.has_global_storage(parent.cursor) == 1):
        return False
    names = (node for node in syntax.walk([whole]) if node.kind == K.DECL_REF)
    return sum(node.target.decl == name.target.decl for node in names) == 1


def _is_unary(node: Node, operator: int) -> bool:
    return node.kind == K.UNARY and clang.unary_operator(node.cursor) == operator


def _only_tests_pointer(use: Node) -> bool:
    """Whether this is as in `if (p)` or `p != nullptr`."""
    if use.kind == K.BINARY:
        return clang.binary_operator(use.cursor) in (clang.EQUAL, clang.UNEQUAL)
    is_conversion = use.kind == K.UNEXPOSED and len(use.children) == 1
    return is_conversion and clang.type_of(use.cursor).kind == T.BOOL


def _is_assignment_statement(node: Node, parents: dict[Node, Node]) -> bool:
    is_assignment = node.kind == K.BINARY and clang.binary_operator(node.cursor) == clang.ASSIGN
    return is_assignment and node in parents and parents[node].kind in _HOLD_STATEMENTS


_HOLD_STATEMENTS = K.LOOPS | {K.BLOCK, K.IF, K.CASE, K.DEFAULT, K.LABEL}
