"""Which values an expression can have, and under which conditions each."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property, reduce

from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.conditions import (
    ALWAYS,
    NEVER,
    Formula,
    Outcomes,
    both,
    either,
    predicates,
)
from opdeps.runtimes.lite.extract.context import LiteContext
from opdeps.runtimes.lite.extract.facts import Flag

# None stands for any value at all.
ANYTHING: Outcomes = {None: ALWAYS}


def when(outcomes: Outcomes, value: int) -> Formula:
    """The conditions under which an expression can equal `value`."""
    return either(outcomes.get(value, NEVER), outcomes.get(None, NEVER))


def unless(outcomes: Outcomes, values: Iterable[int | None]) -> Formula:
    """The conditions under which an expression can be something other than `values`."""
    excluded = set(values) - {None}
    return reduce(either, (f for value, f in outcomes.items() if value not in excluded), NEVER)


def branches(outcomes: Outcomes) -> tuple[Formula, Formula]:
    """The conditions under which an expression can be true, and under which it can be false."""
    return unless(outcomes, [0]), when(outcomes, 0)


def union(parts: Iterable[tuple[Formula, Outcomes]]) -> Outcomes:
    """Merge the outcomes of several expressions, each with the formula for reaching it."""
    merged: Outcomes = {}
    for reached, outcomes in parts:
        for value, formula in outcomes.items():
            merged[value] = either(merged.get(value, NEVER), both(reached, formula))
    return merged


def _boolean(true: Formula, false: Formula) -> Outcomes:
    return {1: true, 0: false}


def _of_test(test: predicates.Test) -> Outcomes:
    return {int(test.answer): conditions.any_of(test.conditions), int(not test.answer): ALWAYS}


def listed(function: Decl) -> Outcomes | None:
    """What the tables in `predicates` say that a function returns."""
    if test := predicates.FUNCTIONS.get(function.name):
        return _of_test(test)
    patterns = predicates.ACCESSORS.get(function.name)
    return of_enum(clang.result_type(function.cursor), patterns) if patterns else None


def of_enum(type_: clang.Type, patterns: dict[str, str]) -> Outcomes | None:
    """The conditions that each value of an enum needs, by the first pattern that its name fits."""
    outcomes: Outcomes = {}
    for member in clang.children(clang.definition(clang.type_declaration(type_))):
        if (
            member.kind == K.ENUMERATOR
            and (name := clang.spelling(member)) != predicates.COUNT_ENUMERATOR
        ):
            value = clang.enumerator_value(member)
            needs = next((patterns[p] for p in patterns if fnmatchcase(name, p)), "")
            outcomes[value] = either(outcomes.get(value, NEVER), conditions.any_of(needs) or ALWAYS)
    return outcomes or None


class Values:
    """Works out the outcomes of the expressions in one function.

    `reached` gives the conditions under which an assignment runs.
    """

    def __init__(
        self,
        context: LiteContext,
        function: Decl,
        nodes: list[Node],
        reached: Callable[[Node], Formula],
    ) -> None:
        self._declarations, self._function = context.declarations, function
        self._outcomes = context.outcomes
        self._nodes, self._reached = nodes, reached
        self._known: dict[Node, Outcomes] = {}
        self._variables: dict[int, Outcomes] = {}
        self.has_assignments = False

    def of(self, node: Node) -> Outcomes:
        """The values that an expression can have, each with the conditions that it takes."""
        if node not in self._known:
            outcomes = _HANDLERS[node.kind](self, node) if node.kind in _HANDLERS else ANYTHING
            self._known[node] = self._by_type(node) if outcomes is ANYTHING else outcomes
        return self._known[node]

    def _by_type(self, node: Node) -> Outcomes:
        if node.kind not in _NAMED or not self._function.origin & Flag.TORCH:
            return ANYTHING
        if (type_ := clang.type_of(node.cursor)).kind != T.ENUM:
            return ANYTHING
        enum = self._declarations.of(clang.type_declaration(type_))
        if not self._outcomes.get(enum) and (patterns := predicates.ENUMS.get(enum.name)):
            self._outcomes[enum] = of_enum(type_, patterns)
        return self._outcomes.get(enum) or ANYTHING

    def _constant(self, node: Node) -> Outcomes:
        return {clang.constant_int(node.cursor): ALWAYS}

    def _null(self, _node: Node) -> Outcomes:
        return {0: ALWAYS}

    def _converted(self, node: Node) -> Outcomes:
        if len(node.children) != 1 or (inner := self.of(node.children[0])) is ANYTHING:
            return ANYTHING
        if clang.type_of(node.cursor).kind == T.BOOL:
            return _boolean(*branches(inner))
        return union(
            (f, {v if v in syntax.FITS_EVERY_INTEGER else None: ALWAYS}) for v, f in inner.items()
        )

    def _call(self, node: Node) -> Outcomes:
        if node.target.kind not in K.FUNCTIONS:
            return ANYTHING
        callee = self._declarations.of(node.target)
        if callee.name in predicates.SAME_AS_ARGUMENT and (passed := syntax.arguments(node)):
            return self.of(passed[0])
        owner = callee.scope.name if callee.scope else ""
        if owner in predicates.TENSOR_PROPERTY_TYPES and not (
            self._function.origin or self._describes_tensor(node)
        ):
            return ANYTHING
        return self._outcomes.get(callee) or ANYTHING

    def _describes_tensor(self, call: Node) -> bool:
        """Whether a method is called on a tensor's own device or options: `t.device().is_cpu()`."""
        receiver = syntax.strip(syntax.split_call(call)[0] or call)
        is_call = receiver.kind == K.CALL and receiver.target.kind == K.METHOD
        return (
            is_call
            and self._declarations.of(receiver.target).name in predicates.TENSOR_PROPERTY_GETTERS
        )

    def _unary(self, node: Node) -> Outcomes:
        if clang.unary_operator(node.cursor) != clang.NOT or not node.children:
            return ANYTHING
        true, false = branches(self.of(node.children[0]))
        return _boolean(false, true)

    def _binary(self, node: Node) -> Outcomes:
        operator = clang.binary_operator(node.cursor)
        if len(node.children) != 2 or operator not in _LOGICAL:
            return ANYTHING
        left, right = map(self.of, node.children)
        if operator in (clang.AND, clang.OR):
            (true, false), (also_true, also_false) = branches(left), branches(right)
            if operator == clang.AND:
                return _boolean(both(true, also_true), either(false, both(true, also_false)))
            return _boolean(either(true, both(false, also_true)), both(false, also_false))
        equal = unequal = NEVER
        for value, formula in left.items():
            same = unless(right, []) if value is None else when(right, value)
            equal = either(equal, both(formula, same))
            unequal = either(unequal, both(formula, unless(right, [value])))
        return _boolean(equal, unequal) if operator == clang.EQUAL else _boolean(unequal, equal)

    def _choice(self, node: Node) -> Outcomes:
        if len(node.children) != 3:
            return ANYTHING
        test, *sides = map(self.of, node.children)
        return union(zip(branches(test), sides, strict=True))

    def _name(self, node: Node) -> Outcomes:
        target = node.target
        if target.kind == K.ENUMERATOR:
            return self._constant(node)
        if target.kind == K.PARAMETER:
            test = predicates.VARIABLES.get((self._function.name, clang.spelling(target)))
            return _of_test(test) if test else ANYTHING
        type_ = clang.type_of(target)
        if target.kind != K.VAR or type_.kind not in (T.BOOL, T.ENUM):
            return ANYTHING
        if clang.has_global_storage(target) == 1:
            return self._constant(node) if clang.is_const(type_) else ANYTHING
        if target.decl not in self._variables:
            self._variables[target.decl] = ANYTHING  # While its value is being worked out.
            self._variables[target.decl] = self._local(target.decl, bool(clang.is_const(type_)))
        return self._variables[target.decl]

    @cached_property
    def _parents_and_mentions(self) -> tuple[dict[Node, Node], dict[int, list[Node]]]:
        """Each node's parent, and where each variable is declared or named."""
        parents = {child: node for node in self._nodes for child in node.children}
        mentions = defaultdict(list)
        for node in self._nodes:
            if node.kind in (K.VAR, K.DECL_REF):
                mentions[node.target.decl].append(node)
        return parents, mentions

    def _local(self, variable: int, is_const: bool) -> Outcomes:
        """The outcomes of all that is stored in a local, if nothing else can write to it."""
        parents, mentions = self._parents_and_mentions
        declared = [node for node in mentions[variable] if node.kind == K.VAR]
        if len(declared) != 1 or not (parent := parents.get(declared[0])):
            return ANYTHING
        if parent.kind not in (K.DECL_STMT, K.IF):  # A loop or a `catch` sets it out of sight.
            return ANYTHING
        stored = [(ALWAYS, self.of(value)) for value in declared[0].children]
        for node in () if is_const else mentions[variable]:
            user = parents.get(node, node)
            while user.kind == K.PAREN and user in parents:
                node, user = user, parents[user]
            if node.kind == K.VAR or _only_reads(user):
                continue
            above = parents.get(user, user)
            above = parents.get(above, above) if above.kind == K.UNEXPOSED else above
            is_statement = above.kind >= K.LABEL and above.kind != K.RETURN
            if user.kind not in (K.BINARY, K.COMPOUND_ASSIGN) or user.children[0] is not node:
                return ANYTHING
            operator, value = clang.binary_operator(user.cursor), self.of(user.children[1])
            is_flag = clang.type_of(node.cursor).kind == T.BOOL and operator == clang.OR_ASSIGN
            if not is_statement or not (operator == clang.ASSIGN or is_flag):
                return ANYTHING
            self.has_assignments = True
            stored.append((self._reached(user), _boolean(*branches(value)) if is_flag else value))
        return union(stored) or ANYTHING


def _only_reads(user: Node) -> bool:
    """Whether this parent of a variable's name only reads the variable's value.

    An implicit conversion that adds const or volatile does not: it is on the way to a reference.
    """
    if user.kind != K.UNEXPOSED or len(user.children) != 1:
        return False
    before, after = (clang.type_of(node.cursor) for node in (user.children[0], user))
    return bool(before.identity == after.identity)


_NAMED = (K.CALL, K.DECL_REF, K.MEMBER_REF)
_LOGICAL = (clang.AND, clang.OR, clang.EQUAL, clang.UNEQUAL)
_HANDLERS = {
    **dict.fromkeys((K.UNEXPOSED, K.PAREN, *K.CASTS), Values._converted),
    **dict.fromkeys((K.INTEGER, K.BOOLEAN), Values._constant),
    **dict.fromkeys((K.NULLPTR, K.GNU_NULL), Values._null),
    K.CALL: Values._call,
    K.UNARY: Values._unary,
    K.BINARY: Values._binary,
    K.CONDITIONAL: Values._choice,
    K.DECL_REF: Values._name,
}
