"""Finds where a user's function may make a special tensor without calling an operator for it.

A condition is off only if nothing can turn it on. So a dtype, layout or device counts as all that
it could be, unless it is a constant, or is passed on from a tensor or an argument.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from opdeps.core import dtypes
from opdeps.cxx import torch_api
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.carriers import is_mutable
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl, Declarations, constant_text
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.conditions import ALWAYS, Outcomes, arguments, origins, predicates
from opdeps.runtimes.lite.extract import outcomes
from opdeps.runtimes.lite.extract.facts import Flag
from opdeps.runtimes.lite.extract.library_calls import STRINGS

_OPTIONALS = ("std::optional", "c10::optional")
_COMPARISONS = ("operator==", "operator!=")
_CONVERSIONS = K.CASTS | {K.UNEXPOSED, K.INIT_LIST}
_REINTERPRETS = ("std::bit_cast", "c10::bit_cast")


class Makers:
    """Finds the code that turns a condition on, or makes a dtype. See Note [Made dtypes]."""

    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        self._enums: dict[int, Outcomes] = {}

    def find(self, nodes: list[Node], is_library: bool = False) -> dict[str, list[Cursor]]:
        """The cursors that bring each condition about. Parents must come before their children."""
        cursors_by_condition, compared = defaultdict(list), set[Node]()
        for node in nodes:
            is_call = node.kind == K.CALL and node.target.kind in K.FUNCTIONS
            callee = self._declarations.of(node.target) if is_call else None
            made: list[str] = []
            if node.kind == K.CASE or _is_comparison(node, callee):
                compared.update(map(syntax.strip, node.children))
            elif callee:
                made = [*self._made_by_call(node, callee), *self._made_by_constant(node)]
            elif node.kind in (K.DECL_REF, K.MEMBER_REF) and node.target.kind in K.FUNCTIONS:
                made = list(self._made_by_function(self._declarations.of(node.target)))
            elif node.kind in (K.DECL_REF, K.MEMBER_REF) and node not in compared:
                made = self._made_by_constant(node)
            elif node.kind in _CONVERSIONS and len(node.children) == 1 and not is_library:
                made = [] if syntax.strip(node) in compared else self._made_by_conversion(node)
            for condition in dict.fromkeys(made):
                cursors_by_condition[condition].append(node.cursor)
        return cursors_by_condition

    def parameter_kinds(self, function: Cursor) -> str:
        """What a schema that PyTorch infers from this kernel says. See `conditions.arguments`."""
        names = map(self._name_of, clang.parameter_types(function))
        return arguments.of_cxx_types([name for name in names if name != "c10::DispatchKeySet"])

    def _name_of(self, type_: clang.Type) -> str:
        """The name of the class or enum that a value is, points to, or optionally holds."""
        type_ = clang.without_pointers(type_)
        if type_.kind not in (T.ENUM, T.RECORD):
            return ""
        name = self._declarations.of(clang.type_declaration(type_)).name
        return self._name_of(clang.template_arguments(type_)[0]) if name in _OPTIONALS else name

    def _made_by_constant(self, node: Node) -> list[str]:
        """What an enumerator or a constant, such as `kSparse`, turns on."""
        if (type_ := clang.type_of(node.cursor)).kind != T.ENUM:
            return []
        enum = self._name_of(type_)
        if enum not in predicates.REQUESTS or (value := clang.constant_int(node.cursor)) is None:
            return []
        if enum == predicates.DTYPE:
            return dtypes.making(dtypes.ALL[value]) if 0 <= value < len(dtypes.ALL) else []
        if type_.identity not in self._enums:
            self._enums[type_.identity] = outcomes.of_enum(type_, predicates.REQUESTS[enum]) or {}
        needs = self._enums[type_.identity].get(value, ALWAYS)
        return [condition for mask in sorted(needs) for condition in conditions.names(mask)]

    def _made_by_conversion(self, node: Node) -> list[str]:
        """A number becomes such an enum, or such an enum is laid open to be written as bytes."""
        after, before = clang.type_of(node.cursor), clang.type_of(node.children[0].cursor)
        if after.identity == before.identity:
            return []
        if after.kind == T.ENUM and before.kind != T.ENUM:
            if (enum := self._name_of(after)) in predicates.REQUESTS and before.kind != T.RECORD:
                is_constant = clang.constant_int(node.cursor) is not None
                return self._made_by_constant(node) if is_constant else _any_value(enum)
        if is_mutable(after) and before.kind == T.POINTER and not self._name_of(after):
            before = clang.pointee(before)
        elif not (node.kind == K.REINTERPRET_CAST and before.kind == T.ENUM):
            return []
        return [condition for enum in self._enums_in(before) for condition in _any_value(enum)]

    def _enums_in(self, type_: clang.Type) -> Iterator[str]:
        """Those enums in a value, if it is one or is a class of the project's."""
        if type_.kind in T.ARRAYS:
            yield from self._enums_in(clang.element_type(type_))
        elif type_.kind == T.ENUM and self._name_of(type_) in predicates.REQUESTS:
            yield self._name_of(type_)
        elif (record := self._declarations.record(type_)) and not record.origin:
            for field in clang.fields(type_):
                yield from self._enums_in(clang.type_of(field))

    def _made_by_function(self, function: Decl) -> Iterator[str]:
        """What naming a library's function turns on, whether or not it is called here."""
        if condition := predicates.SETTERS.get(function.name):
            yield condition
        if not function.origin & Flag.TORCH:
            return
        result = self._name_of(clang.result_type(function.cursor))
        if result in predicates.TENSORS:
            words = set(re.split("[:_]+", function.name))
            yield from (c for c, signs in predicates.NAME_HINTS.items() if words & {*signs.split()})
        if function.name.startswith(predicates.KERNEL_NAMESPACES):
            yield from filter(None, [origins.made_by(f"aten::{function.spelling}")])
        if result in predicates.TENSORS or result in predicates.HOLDERS:  # As in `dtype<T>()`.
            given = clang.cursor_template_argument(function.cursor, 0)
            yield from (each for name in _dtypes_of([given]) for each in dtypes.making(name))

    def _made_by_call(self, call: Node, callee: Decl) -> Iterator[str]:
        if callee.kind == K.CONSTRUCTOR:  # No other node names it.
            yield from self._made_by_function(callee)
        if not callee.origin:
            return
        if callee.name in predicates.ADD_KEYS:
            named = (n.target for n in syntax.walk(call.children) if n.kind == K.DECL_REF)
            keys = (clang.spelling(each) for each in named if each.kind == K.ENUMERATOR)
            yield from filter(None, map(_condition_of_key, keys))
        result = self._name_of(clang.type_of(call.cursor))
        enums = (result,) if result in predicates.REQUESTS else predicates.HOLDERS.get(result, ())
        if enums or result in predicates.TENSORS or result in predicates.NUMBERS:
            passed = [clang.type_of(argument.cursor) for argument in syntax.arguments(call)]
            held = [item for type_ in passed for item in clang.template_arguments(type_)[:1]]
            for name in _dtypes_of(passed + held):
                is_number = result in predicates.NUMBERS  # It takes the dtype of a tensor.
                yield from dtypes.making(name)[1:] if is_number else dtypes.making(name)
        if "c10::DeviceType" in enums and not all(map(self._is_plain, syntax.arguments(call))):
            yield "device"
        passes_on = (
            callee.spelling in predicates.PASS_THROUGH_FUNCTIONS or callee.kind == K.CONSTRUCTOR
        )
        passes_on |= callee.standard or callee.spelling == "operator="
        if callee.name in predicates.RETURN_DTYPES:
            yield predicates.RETURN_DTYPES[callee.name]
        elif callee.name in _REINTERPRETS or not passes_on:
            yield from (condition for enum in enums for condition in _any_value(enum))

    def _is_plain(self, argument: Node) -> bool:
        """Whether an argument is no device's name, or only the CPU's."""
        type_ = clang.type_of(argument.cursor)
        inner = (clang.element_type if type_.kind in T.ARRAYS else clang.pointee)(type_)
        if inner.kind not in T.CHARS and self._name_of(type_) not in STRINGS:
            return True
        text = syntax.strip(argument)
        while text.kind == K.CALL and text.target.kind == K.CONSTRUCTOR and text.children:
            text = syntax.strip(text.children[0])
        if text.kind == K.DECL_REF and text.target.kind == K.VAR:
            return arguments.is_cpu(constant_text(text.target) or "")
        return text.kind == K.STRING and arguments.is_cpu(syntax.string_value(text.cursor))


def _dtypes_of(types: list[clang.Type]) -> Iterator[str]:
    names = (clang.type_spelling(clang.unqualified(type_)) for type_ in types if type_.kind)
    return filter(None, map(dtypes.OF_CXX_TYPE.get, names))


def _condition_of_key(key: str) -> str | None:
    is_device = any(key.lower().endswith(word) for word in predicates.NAME_HINTS["device"].split())
    return origins.of_key(key) or ("device" if is_device else None)


def _any_value(enum: str) -> list[str]:
    if enum == predicates.DTYPE:
        return dtypes.making(dtypes.UNKNOWN)
    return list(filter(None, predicates.REQUESTS[enum].values()))


def _is_comparison(node: Node, callee: Decl | None) -> bool:
    if callee:
        return callee.name == torch_api.DTYPE_SWITCH or callee.spelling in _COMPARISONS
    is_binary = node.kind == K.BINARY
    return is_binary and clang.binary_operator(node.cursor) in (clang.EQUAL, clang.UNEQUAL)
