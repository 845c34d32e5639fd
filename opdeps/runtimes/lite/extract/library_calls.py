"""Says which rule applies to a call of the standard library. `standard_library` has their effects.

One answer serves both for a call's effects and for its value, so no call can be half understood.
"""

import enum

from opdeps.cxx import torch_api
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.carriers import Kind
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.builder import Builder
from opdeps.runtimes.lite.extract.exposure import VALUE_HOLDERS


class Rule(enum.Enum):
    """What a call does with its operands, of which a method's object is the first."""

    NONE = enum.auto()  # Anything at all.
    OBSERVE = enum.auto()  # It changes nothing, and returns nothing of theirs.
    ACCESS = enum.auto()  # It returns the first, or a part of it, or a pointer into it.
    CONSTRUCT = enum.auto()  # It returns something that holds them.
    CONCATENATE = enum.auto()
    ASSIGN = enum.auto()
    SWAP = enum.auto()
    APPEND = enum.auto()
    REMOVE = enum.auto()
    REORDER = enum.auto()  # It moves a range's items about, and returns an iterator into it.
    ENTRY = enum.auto()  # `map[key]`
    EDIT_TEXT = enum.auto()
    INVOKE = enum.auto()
    FOR_EACH = enum.auto()
    BIND = enum.auto()


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


STRINGS = torch_api.TEXT_TYPES | words("std::basic_string std::basic_string_view")
TUPLES = words("std::pair std::tuple")
MAKE_TUPLE = words("make_pair make_tuple tie forward_as_tuple")
_MAPS = words("std::map std::multimap std::unordered_map std::unordered_multimap")
_TAGS = words("std::nullopt_t std::in_place_t std::allocator")
_POINTERS = words(
    "std::function std::unique_ptr std::shared_ptr std::weak_ptr c10::intrusive_ptr "
    "std::reference_wrapper std::span std::__wrap_iter"
)
_COMPARISONS = "operator== operator!= operator< operator> operator<= operator>= operator<=>"
_ENDS = "begin end cbegin cend rbegin rend crbegin crend data"
_SEARCHES = "find find_if find_if_not lower_bound upper_bound"
_REORDERINGS = (
    "sort stable_sort reverse rotate shuffle unique remove remove_if partition erase erase_if"
)
_STEP_THROUGH_TEXT = words("next prev find back_inserter front_inserter inserter")
_FUNCTIONS = {
    **_each(f"{_COMPARISONS} size ssize empty distance advance holds_alternative", Rule.OBSERVE),
    **_each(
        f"{_ENDS} {_SEARCHES} forward as_const ref cref addressof launder make_optional mem_fn "
        "static_pointer_cast dynamic_pointer_cast const_pointer_cast next prev back_inserter "
        'front_inserter inserter make_move_iterator operator""s operator""sv operator- get_if',
        Rule.ACCESS,
    ),
    **_each(" ".join(MAKE_TUPLE), Rule.CONSTRUCT),
    **_each(_REORDERINGS, Rule.REORDER),
    "exchange": Rule.ASSIGN,
    "swap": Rule.SWAP,
    "invoke": Rule.INVOKE,
    "bind": Rule.BIND,
}
_WRAPPER_METHODS = {
    **_each("operator= assign store exchange reset emplace", Rule.ASSIGN),
    **_each("c_str data value value_or get load operator* operator->", Rule.ACCESS),
    **_each(f"{_COMPARISONS} reserve has_value", Rule.OBSERVE),
    "swap": Rule.SWAP,
}
_CONTAINER_METHODS = {
    **_WRAPPER_METHODS,
    **_each(
        "size empty count contains capacity max_size shrink_to_fit rehash index use_count expired",
        Rule.OBSERVE,
    ),
    **_each(
        f"{_ENDS} {_SEARCHES} operator[] at front back top equal_range operator++ operator-- "
        "operator+ operator- operator+= operator-= lock release shared_from_this vec",
        Rule.ACCESS,
    ),
    **_each(
        "push_back push_front push emplace_back emplace_front insert emplace emplace_hint "
        "try_emplace insert_or_assign assign merge splice fill resize append",
        Rule.APPEND,
    ),
    **_each("clear pop pop_back pop_front erase", Rule.REMOVE),
}


def written(builder: Builder, arguments: list[Node]) -> list[Node]:
    """The arguments that are neither defaults nor tags such as `std::nullopt`."""
    return [
        argument
        for argument in arguments
        if _class_name(builder, argument) not in _TAGS and clang.extent(argument.cursor).begin
    ]


def _class_name(builder: Builder, node: Node) -> str:
    record = builder.context.declarations.class_of(node.cursor)
    return record.name if record else ""


class LibraryCall:
    """One call of a function of the standard library or the system, and the `rule` for it.

    `owner` is a method's class, and `held` is what the first of the `operands` carries.
    """

    def __init__(self, builder: Builder, node: Node, callee: Decl) -> None:
        self._builder, self.node, self.callee = builder, node, callee
        self.name = torch_api.STANDARD_LIKE_FUNCTIONS.get(callee.name, callee.spelling)
        self.owner = callee.scope.name if callee.scope and callee.kind in K.METHODS else ""
        self.receiver, self.arguments = syntax.split_call(node)
        if self.receiver and self.owner.startswith("std::ranges::") and self.name == "operator()":
            algorithm = syntax.strip(self.receiver)  # These are objects, and not functions.
            if algorithm.kind == K.DECL_REF and not builder.kind(algorithm):
                self.name, self.owner, self.receiver = clang.spelling(algorithm.target), "", None
                self.arguments = written(builder, self.arguments)
        self.operands = [self.receiver, *self.arguments] if self.receiver else self.arguments
        self.held = builder.kind(self.operands[0]) if self.operands else Kind.NONE
        if self.receiver:  # It may be a pointer to the object.
            self.held = builder.context.carriers.signature(callee).receiver
        self.rule = self._find_rule() if callee.standard else Rule.NONE

    @property
    def is_map(self) -> bool:
        return self.owner in _MAPS or self.owner.endswith("hash_map")

    @property
    def tuple_index(self) -> int | None:
        """The N of `std::get<N>` on a pair or a tuple."""
        cursor = self.callee.cursor
        by_index = clang.cursor_template_kind(cursor, 0) == clang.INTEGER_ARGUMENT
        is_tuple = by_index and self._class_of(self.operands[0]) in TUPLES
        return clang.cursor_template_value(cursor, 0) if is_tuple else None

    @property
    def passes_writer(self) -> bool:
        """Whether an argument is a callable that may write to the items that it is given."""
        context = self._builder.context
        for argument in self.arguments:
            functions = context.records.callables(clang.type_of(argument.cursor))
            if not functions and self._builder.kind(argument) == Kind.CODE:
                return True
            types = (type_ for f in functions for type_ in clang.parameter_types(f.cursor))
            if any(context.exposure.of_type(type_) & ir.WRITES for type_ in types):
                return True
        return False

    def exposure_of_copy(self, operand: Node) -> int:
        return self._builder.context.exposure.of_type(clang.type_of(operand.cursor))

    def _class_of(self, node: Node) -> str:
        return _class_name(self._builder, node)

    def _find_rule(self) -> Rule:
        if self.callee.kind == K.CONSTRUCTOR:
            return self._constructor_rule()
        if self.callee.kind == K.DESTRUCTOR:
            return Rule.OBSERVE
        if not self.operands or (self.owner and not self.receiver):
            return Rule.NONE
        return self._method_rule() if self.receiver else self._function_rule()

    def _constructor_rule(self) -> Rule:
        owner = self.owner
        if owner in torch_api.BORROWING_TYPES:
            return Rule.OBSERVE
        is_known = owner in VALUE_HOLDERS | STRINGS | _POINTERS or owner.endswith("iterator")
        is_piecewise = "std::piecewise_construct_t" in map(self._class_of, self.arguments[:1])
        if is_known and not is_piecewise and self._builder.kind(self.node):
            return Rule.CONSTRUCT
        return Rule.NONE

    def _function_rule(self) -> Rule:
        name, count = self.name, len(self.operands)
        if name == "operator+":
            return Rule.CONCATENATE if self._builder.kind(self.node) == Kind.TEXT else Rule.NONE
        if name == "move":
            return Rule.ACCESS if count == 1 else Rule.NONE
        if name == "for_each" and self.held != Kind.TEXT:
            is_range = clang.type_of(self.operands[0].cursor).identity != (
                clang.type_of(self.operands[1].cursor).identity
            )
            return Rule.FOR_EACH if count == (2 if is_range else 3) else Rule.NONE
        if name == "get":
            is_tuple = self._class_of(self.operands[0]) in TUPLES
            return Rule.NONE if is_tuple and self.tuple_index is None else Rule.ACCESS
        rule = _FUNCTIONS.get(name, Rule.NONE)
        if rule == Rule.ACCESS and self._returns_string_iterator():
            return Rule.NONE
        if rule == Rule.REORDER and (self.held != Kind.OBJECT or self.passes_writer):
            return Rule.NONE
        return Rule.NONE if name in _SEARCHES.split() and self.passes_writer else rule

    def _returns_string_iterator(self) -> bool:
        """Whether it returns an iterator into a string, which is not the string any more."""
        return self.held == Kind.TEXT and not (
            self._builder.kind(self.node) and self.name not in _STEP_THROUGH_TEXT
        )

    def _method_rule(self) -> Rule:
        name, owner = self.name, self.owner
        if not self.held:
            return Rule.NONE
        if self.callee.kind == K.CONVERSION:
            is_test = clang.type_of(self.node.cursor).kind == T.BOOL
            return Rule.OBSERVE if is_test else Rule.ACCESS
        if self.held == Kind.CODE and name == "operator()":
            return Rule.INVOKE
        if owner in TUPLES and self.exposure_of_copy(self.operands[0]) & ir.WRITES:
            return Rule.NONE  # It holds references, as from std::tie.
        if name == "operator[]" and self.is_map:
            return Rule.ENTRY
        if self.held == Kind.OBJECT and not (name == "emplace" and owner.endswith("optional")):
            return _CONTAINER_METHODS.get(name, Rule.NONE)
        rule = _WRAPPER_METHODS.get(name, Rule.NONE)
        if name == "emplace" and self.held == Kind.OBJECT:
            return Rule.APPEND
        if owner in STRINGS and not clang.is_const_method(self.callee.cursor):
            is_edit = name in ("operator+=", "append", "data")
            return Rule.EDIT_TEXT if is_edit else rule
        return rule
