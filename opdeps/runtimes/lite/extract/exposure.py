"""What code that we do not follow could do with a value, going by the value's type.

The answers are masks of ir.CALLABLES and ir.WRITES. See Note [What is not understood escapes].
"""

from functools import reduce
from operator import or_

from opdeps.cxx import torch_api
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.carriers import Carriers, Kind, is_mutable
from opdeps.cxx.tree.declarations import Decl, Declarations
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.records import Records
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.extract import ir

_ORDERED = "array vector deque list forward_list stack queue priority_queue initializer_list"
_KEYED = "map multimap set multiset"
# A copy of one of these gives no way to write to the original's contents. Any other class of the
# standard library may be an iterator, a view or a pointer.
VALUE_HOLDERS = frozenset(
    {f"std::{name}" for name in f"{_ORDERED} {_KEYED} pair tuple optional variant atomic".split()}
    | {f"std::unordered_{name}" for name in _KEYED.split()}
    | torch_api.STANDARD_LIKE_TYPES - {"c10::intrusive_ptr"}
)
_NAMES_OF_OBJECTS = frozenset(
    {K.DECL_REF, K.MEMBER_REF, K.SUBSCRIPT, K.UNARY, K.CONDITIONAL, K.BINARY}
)


class Exposure:
    """Classifies the types of one unit, and remembers the answers."""

    def __init__(self, declarations: Declarations, records: Records, carriers: Carriers) -> None:
        self._declarations, self._records, self._carriers = declarations, records, carriers
        self._masks: dict[int, int] = {}
        self._holds_names: dict[int, bool] = {}

    def of_expression(self, node: Node) -> int:
        """What is exposed by handing over an expression, which may be a variable itself."""
        type_ = clang.type_of(node.cursor)
        if not (kind := self._carriers.of_type(type_)):
            return 0
        is_writable = kind != Kind.CLOSURE and _is_writable(node, type_)
        return self.of_type(type_) | (ir.WRITES if is_writable else 0)

    def of_type(self, type_: clang.Type) -> int:
        """What is exposed by handing over a copy of a value of this type."""
        if type_.identity not in self._masks:
            self._masks[type_.identity] = ir.CALLABLES | ir.WRITES  # A class may point to itself.
            self._masks[type_.identity] = self._classify(type_)
        return self._masks[type_.identity]

    def _classify(self, type_: clang.Type) -> int:
        kind = self._carriers.of_type(type_)
        if not kind:
            return 0
        parts = self._parts(type_)
        mask = reduce(or_, map(self.of_type, parts), 0)
        if kind in (Kind.CODE, Kind.CLOSURE):
            mask |= ir.CALLABLES
        written = parts if self._is_view(type_) or is_mutable(type_) else []
        if any(self._is_variable(part) for part in written):
            mask |= ir.WRITES
        return mask

    def _is_variable(self, type_: clang.Type) -> bool:
        kind = self._carriers.of_type(type_)
        is_fixed = type_.kind == T.FUNCTION or clang.is_const(type_)
        return kind not in (Kind.NONE, Kind.CLOSURE) and not is_fixed

    def _is_view(self, type_: clang.Type) -> bool:
        record = self._declarations.record(type_) if type_.kind == T.RECORD else None
        if not record or not record.standard or record.name in VALUE_HOLDERS:
            return False
        # libc++ wraps a pointer, whose own type says whether it is to const.
        return "const_iterator" not in record.name and record.name != "std::__wrap_iter"

    def _parts(self, type_: clang.Type) -> list[clang.Type]:
        """The types of what a value holds or points to."""
        if type_.kind in T.ARRAYS:
            return [clang.element_type(type_)]
        if type_.kind in T.INDIRECT:
            return [clang.pointee(type_)]
        record = self._declarations.record(type_)
        if not record or record.is_closure or record.name in torch_api.OBJECT_TYPES:
            return []
        if record.standard:
            return self._held(record, type_)
        members = [*self._records.fields(record), *(b.cursor for b in self._records.bases(record))]
        return [] if record.name in torch_api.CODE_TYPES else list(map(clang.type_of, members))

    def _held(self, record: Decl, type_: clang.Type) -> list[clang.Type]:
        arguments = clang.template_arguments(type_)
        if "const_iterator" in record.name and arguments:  # The others are pointers to its nodes.
            inner = self._declarations.record(arguments[0])
            return self._held(inner, arguments[0]) if inner and inner.standard else arguments[:1]
        return arguments

    def holds_names(self, type_: clang.Type) -> bool:
        """Whether a string or a dispatch key may be anywhere in or behind such a value."""
        if type_.identity not in self._holds_names:
            self._holds_names[type_.identity] = False
            kind = self._carriers.of_type(type_)
            self._holds_names[type_.identity] = kind in (Kind.TEXT, Kind.KEY) or (
                kind == Kind.OBJECT and any(map(self.holds_names, self._parts(type_)))
            )
        return self._holds_names[type_.identity]


def _is_writable(node: Node, type_: clang.Type) -> bool:
    """Whether the expression is an object that outlives it, and is not const.

    Where only a value is passed, clang puts a conversion or a constructor's call above the name.
    """
    if type_.kind == T.FUNCTION or clang.is_const(type_):
        return False
    if type_.kind == T.RECORD:
        node = syntax.strip(node)
    while node.kind == K.PAREN and node.children:
        node = node.children[0]
    if node.kind == K.CALL:
        is_direct = node.target.kind in K.FUNCTIONS
        return not is_direct or clang.result_type(node.target).kind == T.LVALUE_REFERENCE
    if node.kind == K.UNARY:
        return clang.unary_operator(node.cursor) != clang.ADDRESS_OF
    return node.kind in _NAMES_OF_OBJECTS
