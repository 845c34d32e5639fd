"""Finds where a user's function may make a special tensor without calling an operator for it."""

from collections import defaultdict

from opdeps.extract import clang, outcomes, syntax
from opdeps.extract.clang import Cursor, K, T
from opdeps.extract.declarations import Declarations
from opdeps.extract.syntax import Node
from opdeps.model import conditions, predicates
from opdeps.model.conditions import ALWAYS, Outcomes


class Makers:
    """Finds the code that turns a condition on: a setter's call, or a use of some enumerators."""

    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        self._enums: dict[int, Outcomes] = {}

    def find(self, nodes: list[Node]) -> dict[str, list[Cursor]]:
        """The cursors that bring each condition about. Parents must come before their children."""
        cursors_by_condition, compared = defaultdict(list), set[Node]()
        for node in nodes:
            is_call = node.kind == K.CALL and node.target.kind in K.FUNCTIONS
            callee = self._declarations.of(node.target).name if is_call else ""
            if callee in predicates.SETTERS:
                cursors_by_condition[predicates.SETTERS[callee]].append(node.cursor)
            elif callee == predicates.DTYPE_SWITCH or node.kind == K.CASE or _is_comparison(node):
                compared.update(map(syntax.strip, node.children))
            elif node.kind == K.DECL_REF and node not in compared:
                for condition in self._requested(node):
                    cursors_by_condition[condition].append(node.cursor)
        return cursors_by_condition

    def _requested(self, name: Node) -> list[str]:
        """The conditions that naming an enumerator or a constant, such as `kSparse`, turns on."""
        if name.target.kind not in (K.ENUMERATOR, K.VAR):
            return []
        if (type_ := clang.type_of(name.cursor)).kind != T.ENUM:
            return []
        if type_.identity not in self._enums:
            enum = self._declarations.of(clang.type_declaration(type_))
            patterns = predicates.REQUESTS.get(enum.name)
            self._enums[type_.identity] = (patterns and outcomes.of_enum(type_, patterns)) or {}
        needs = self._enums[type_.identity].get(clang.constant_int(name.cursor), ALWAYS)
        return [condition for mask in sorted(needs) for condition in conditions.names(mask)]


def _is_comparison(node: Node) -> bool:
    is_binary = node.kind == K.BINARY
    return is_binary and clang.binary_operator(node.cursor) in (clang.EQUAL, clang.UNEQUAL)
