"""The code that runs inside a function, as a tree of raw cursors.

libclang shows what was written. This module brings that closer to what runs: it leaves out types,
unevaluated operands and the bodies of lambdas, and adds default arguments and the parts that
libclang hides.

Note [Types that run code]
The expressions in a type do not run, unless it is variably modified, as `float (*)[f(x)]` is. Then
its lengths, and the operand of a `typeof`, run wherever it is written: in a declaration, an alias,
a parameter, a cast or a `sizeof`. All of such a type's expressions stay in the tree.
"""

import codecs
import copy

from opdeps.cxx.tree import clang, hidden
from opdeps.cxx.tree.clang import Cursor, Visit
from opdeps.cxx.tree.kinds import K

FITS_EVERY_INTEGER = range(128)  # No conversion between integers changes these.


class Node:
    """A statement, expression or local declaration, with the children that run as part of it.

    `target` is what a call or a name refers to. An emptied branch keeps its code in `dead`.
    """

    __slots__ = ("children", "cursor", "dead", "kind", "target")
    dead: "Node"

    def __init__(self, cursor: Cursor) -> None:
        self.kind: int = cursor.kind
        self.cursor = self.target = cursor
        self.children: list[Node] = []


_DECLARATIONS = frozenset({K.VAR, K.UNEXPOSED_DECL})
_LEAVES = frozenset({K.DECL_REF, K.INIT_LIST, K.LAMBDA, K.SIZEOF, K.CONCEPT, K.REQUIRES})
_WRAPPERS = K.CASTS | {K.UNEXPOSED, K.PAREN}
_flat: list[tuple[Cursor, int]] = []


def _collect_node(cursor: Cursor, parent: Cursor, _data: object) -> int:
    kind = cursor.kind
    if not (100 <= kind < 300 or kind in _DECLARATIONS or _is_alias_that_runs(cursor)):
        return Visit.NEXT
    _flat.append((cursor, parent.stmt if parent.kind >= 100 else parent.decl))
    return Visit.NEXT if kind in _LEAVES else Visit.DESCEND


def _is_alias_that_runs(alias: Cursor) -> bool:
    return alias.kind in K.ALIASES and _has_type_that_runs(alias)


def _has_type_that_runs(cursor: Cursor) -> bool:
    """See Note [Types that run code]."""
    return clang.is_variably_modified(clang.type_of(cursor))


def _expressions_in(cursor: Cursor) -> list[Node]:
    """The trees of a cursor's own expressions. libclang visits a length in `sizeof` twice."""
    parts = {part.stmt: part for part in clang.children(cursor) if part.kind in K.EXPRESSIONS}
    return list(map(build, parts.values()))


def run_on_entry(parameter: Cursor) -> list[Node]:
    """What a parameter's type runs when its function is entered."""
    if not _has_type_that_runs(parameter):
        return []
    default = clang.initializer(parameter)
    return [node for node in _expressions_in(parameter) if node.cursor.stmt != default.stmt]


_collect = clang.Visitor(_collect_node)


def build(cursor: Cursor) -> Node:
    """The tree of a statement or expression."""
    root = Node(cursor)
    nodes = [root]
    if root.kind not in _LEAVES:
        clang.visit_children(cursor, _collect, None)
        stack = [(cursor.stmt, root)]
        for child, parent in _flat:
            while len(stack) > 1 and stack[-1][0] != parent:
                stack.pop()
            identity = child.stmt if child.kind >= 100 else child.decl
            if identity == parent:  # A constant expression is shown as its own child.
                continue
            node = Node(child)
            stack[-1][1].children.append(node)
            stack.append((identity, node))
            nodes.append(node)
        _flat.clear()
    for node in reversed(nodes):
        if node.kind in _REPAIRS:
            _REPAIRS[node.kind](node)
    return root


def is_placeholder(node: Node) -> bool:
    """Whether this is a default argument, default member or zero that nobody wrote."""
    return node.kind == K.UNEXPOSED and not node.children


def default_value(declaration: Cursor) -> Node | None:
    """The default of a parameter or field."""
    if declaration.kind == K.PARAMETER:
        value = clang.initializer(declaration)
        return build(value) if clang.is_valid(value) else None
    # An array bound or decltype is an expression too, but comes before or has another type.
    last = [c for c in clang.children(declaration) if c.kind in K.EXPRESSIONS][-1:]
    if last and clang.extent(last[0]).end == clang.extent(declaration).end:
        return build(last[0])
    return None


def _repair_call(node: Node) -> None:
    callee = node.target = clang.referenced(node.cursor)
    if callee.kind == K.CONSTRUCTOR:
        del node.children[: len(node.children) - clang.argument_count(node.cursor)]
    if not node.children or callee.kind not in K.FUNCTIONS:
        return
    if _calls_result(node):
        node.target = node.cursor
        return
    parameter = clang.argument_count(callee)
    for position in reversed(range(len(node.children))):
        child = node.children[position]
        parameter -= 1
        if parameter < 0 or not is_placeholder(child) or clang.extent(child.cursor).begin:
            return
        if default := default_value(clang.argument(callee, parameter)):
            child.children.append(default)


def _calls_result(call: Node) -> bool:
    """Whether this calls the function that another call returns, as in `choose()(x)`.

    libclang takes that for a second call of `choose`.
    """
    inner = strip(call.children[0])
    return (
        inner.kind == K.CALL
        and clang.leads_to_function(clang.type_of(call.children[0].cursor))
        and clang.referenced(inner.cursor).decl == call.target.decl
    )


def _repair_init_list(node: Node) -> None:
    node.children = list(map(build, hidden.init_list_elements(node.cursor)))
    _repair_aggregate(node)


def _repair_range_for(node: Node) -> None:
    """After the variable, the range and the body, add all else that the loop runs."""
    parts = list(map(build, hidden.range_for_parts(node.cursor)))
    # The comparison names the variables that begin() and end() initialise.
    node.children += parts + _initializers_named_in(parts[:1])


def _repair_bindings(node: Node) -> None:
    """Add the calls of `get` that a structured binding makes, as children of its names."""
    for name in (child for child in node.children if child.kind == K.UNEXPOSED_DECL):
        values = list(map(build, hidden.binding_value(name.cursor)))
        name.children = _initializers_named_in([v for v in values if v.kind == K.DECL_REF])


def _initializers_named_in(trees: list[Node]) -> list[Node]:
    names = (node for node in walk(trees) if node.kind == K.DECL_REF and node.target.kind == K.VAR)
    return [build(v) for name in names if clang.is_valid(v := clang.initializer(name.target))]


def _repair_switch(node: Node) -> None:
    if node.children:
        node.children[:0] = map(build, hidden.switch_header(node.cursor, node.children[-1].cursor))


def _repair_coroutine(node: Node) -> None:
    """Add the promise, and the copy of each parameter."""
    for statement in node.children:
        if statement.kind == K.DECL_STMT and not statement.children:
            if variable := hidden.implicit_variable(statement.cursor):
                statement.children = [Node(variable)]
                if clang.is_valid(value := clang.initializer(variable)):
                    statement.children[0].children = [build(value)]


def _repair_lambda(node: Node) -> None:
    node.children = list(map(build, hidden.captures(node.cursor)))


def _repair_aggregate(node: Node) -> None:
    if any(map(is_placeholder, node.children)):
        fields = clang.fields(clang.type_of(node.cursor))
        # Base classes come first, so fields are counted from the end.
        for child, field in zip(reversed(node.children), reversed(fields), strict=False):
            if is_placeholder(child) and (default := default_value(field)):
                child.children.append(default)


def _repair_variable(node: Node) -> None:
    """Keep only the initialiser. But see Note [Types that run code]."""
    if node.children and not _has_type_that_runs(node.cursor):
        value = clang.initializer(node.cursor)
        is_last = clang.is_valid(value) and value.stmt == node.children[-1].cursor.stmt
        node.children = node.children[-1:] if is_last else []


def _repair_cast(node: Node) -> None:
    if len(node.children) > 1 and not _has_type_that_runs(node.cursor):
        del node.children[:-1]


def _repair_sizeof(node: Node) -> None:
    """A size that is no constant is computed, by running its operand."""
    if clang.constant_int(node.cursor) is None:
        node.children = _expressions_in(node.cursor)


def _repair_name(node: Node) -> None:
    node.target = clang.as_variable(clang.referenced(node.cursor))
    if node.target.kind == K.VALUE_PARAMETER or not clang.is_valid(node.target):
        # In a template instance, a parameter's name stands above the value that replaced it.
        node.kind = K.UNEXPOSED
        node.children = [build(c) for c in clang.children(node.cursor) if c.kind in K.EXPRESSIONS]


def _repair_member(node: Node) -> None:
    node.target = clang.as_variable(clang.referenced(node.cursor))
    # Template arguments are children too. The object, unless it is `this`, starts the expression.
    if len(node.children) > 1:
        begin = clang.extent(node.cursor).begin
        node.children = [c for c in node.children if clang.extent(c.cursor).begin in (begin, 0)][:1]


def _repair_message(node: Node) -> None:
    node.target = clang.referenced(node.cursor)


def _repair_block(node: Node) -> None:
    """The body is inside a declaration, which would pass for a structured binding."""
    node.children = [body for declaration in node.children for body in declaration.children]


def split_if(node: Node) -> tuple[list[Node], Node, list[Node]] | None:
    """The init-statement and variable, the condition, and the one or two branches."""
    parts = node.children
    test = -3 if hidden.has_else(node.cursor) else -2  # The condition's index, from the end.
    if len(parts) < -test or parts[test].kind not in K.EXPRESSIONS:
        return None
    return parts[:test], parts[test], parts[test + 1 :]


def _repair_if(node: Node) -> None:
    """Empty the branch that a constant condition rules out, unless a label leads into it."""
    if parts := split_if(node):
        _, test, sides = parts
        value = clang.constant_int(test.cursor)
        for dead in () if value is None else sides[1:] if value else sides[:1]:
            if not has_label(dead):
                dead.dead = copy.copy(dead)
                dead.kind, dead.children = K.EMPTY, []


def dead_branches(nodes: list[Node]) -> list[Node]:
    """The branches among these nodes that a constant condition rules out."""
    return [node.dead for node in nodes if node.kind == K.EMPTY and hasattr(node, "dead")]


def has_label(node: Node) -> bool:
    """Whether a jump from outside may land in the statement."""
    if node.kind in (K.LABEL, K.CASE, K.DEFAULT):
        return True
    if node.kind == K.SWITCH:
        return any(each.kind == K.LABEL for each in walk([node]))
    return node.kind not in K.EXPRESSIONS and any(map(has_label, node.children))


_REPAIRS = {
    K.CALL: _repair_call,
    K.INIT_LIST: _repair_init_list,
    K.LAMBDA: _repair_lambda,
    K.UNEXPOSED_DECL: _repair_bindings,
    K.UNEXPOSED_STATEMENT: _repair_coroutine,
    K.SWITCH: _repair_switch,
    K.RANGE_FOR: _repair_range_for,
    K.PAREN_LIST: _repair_aggregate,
    K.VAR: _repair_variable,
    K.SIZEOF: _repair_sizeof,
    K.DECL_REF: _repair_name,
    K.MEMBER_REF: _repair_member,
    K.OBJC_MESSAGE: _repair_message,
    K.OBJC_BLOCK: _repair_block,
    K.IF: _repair_if,
    **dict.fromkeys(K.CASTS, _repair_cast),
}


def walk(roots: list[Node]) -> list[Node]:
    """Every node of the trees, each before its children."""
    nodes = list(roots)
    for node in nodes:
        nodes += node.children
    return nodes


def nodes_of_body(function: Cursor) -> list[Node]:
    """Every node between a function's braces."""
    parts = clang.children(clang.definition(function))
    return walk([build(part) for part in parts if part.kind == K.BLOCK])


def case_value(label: Node) -> int | None:
    """The value of a `case` label. None for `default`, and for a range such as `case 1 ... 5`."""
    is_plain = label.kind == K.CASE and len(label.children) == 2
    return clang.constant_int(label.children[0].cursor) if is_plain else None


def has_type(expression: Node, type_: clang.Type) -> bool:
    """Whether the expression is of this type, const or not."""
    own, wanted = map(clang.unqualified, (clang.type_of(expression.cursor), type_))
    return bool(own.identity == wanted.identity)


def strip(node: Node) -> Node:
    """Look through parentheses, casts and clang's implicit nodes."""
    while node.kind in _WRAPPERS and len(node.children) == 1:
        node = node.children[0]
    return node


def strip_implicit(node: Node) -> Node:
    """Look through parentheses and implicit nodes, but not written casts."""
    while node.kind in (K.UNEXPOSED, K.PAREN) and len(node.children) == 1:
        node = node.children[0]
    return node


def arguments(call: Node) -> list[Node]:
    """A call's arguments. For an overloaded operator that is a method, the object is first."""
    count = clang.argument_count(call.cursor)
    if count <= 0:
        return []
    callee = callee_expression(call)
    return [child for child in call.children if child is not callee][-count:]


def callee_expression(call: Node) -> Node | None:
    """The part of a call that names what is called. A constructor call has none."""
    count = clang.argument_count(call.cursor)
    if len(call.children) <= count:
        return None
    if count > 0 and len(call.children) > 1:
        # An operator's name may follow its first operand, or even its last.
        passed = {clang.argument(call.cursor, i).stmt for i in range(count)}
        return next((c for c in call.children if c.cursor.stmt not in passed), call.children[0])
    return call.children[0]


def called_pointer(call: Node) -> Node | None:
    """The pointer that an indirect call goes through: `f` in `f(x)` and in `(object.*f)(x)`."""
    function = callee_expression(call)
    access = strip(function) if function else call
    if access.kind == K.BINARY and is_member_pointer_access(access):
        return access.children[1]
    return function


def is_member_pointer_access(binary: Node) -> bool:
    return clang.binary_operator(binary.cursor) in clang.MEMBER_POINTER_ACCESSES


def split_call(call: Node) -> tuple[Node | None, list[Node]]:
    """A call's object and other arguments. There is no object for an unwritten `this`."""
    passed = arguments(call)
    if call.target.kind not in (K.METHOD, K.CONVERSION):
        return None, passed
    member = member_expression(call)
    if member:
        return (member.children[0] if member.children else None), passed
    if len(passed) > clang.argument_count(call.target):
        return passed[0], passed[1:]
    return None, passed


def member_expression(call: Node) -> Node | None:
    """The `object.method` of a method call, unless it is written as an operator."""
    callee = callee_expression(call)
    member = strip(callee) if callee else None
    return member if member and member.kind == K.MEMBER_REF else None


def captured_by_block(block: Node) -> list[Node]:
    """The mentions of variables that a block copies from the function around it."""
    nodes = walk(block.children)
    own = {node.cursor.decl for node in nodes if node.kind == K.VAR}
    return [
        node
        for node in nodes
        if node.kind == K.DECL_REF
        and node.target.kind in (K.VAR, K.PARAMETER)
        and node.target.decl not in own
        and clang.has_global_storage(node.target) != 1
    ]


def string_value(literal: Cursor) -> str:
    """The text of a string literal, with its escapes decoded."""
    quoted = clang.spelling(literal)
    escaped = quoted[quoted.find('"') + 1 : -1].replace('""', "")
    return codecs.escape_decode(escaped.encode())[0].decode(errors="replace")
