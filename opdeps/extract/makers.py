"""Finds where a user's function may make a special tensor without calling an operator for it.

A condition is off only if nothing can turn it on. So a dtype, layout or device counts as all that
it could be, unless it is a constant, or is passed on from a tensor or an argument.
"""

from collections import defaultdict
from collections.abc import Iterator

from opdeps.extract import clang, outcomes, syntax
from opdeps.extract.clang import Cursor, K, T
from opdeps.extract.declarations import Decl, Declarations, constant_text
from opdeps.extract.library_calls import STRINGS
from opdeps.extract.records import template_arguments
from opdeps.extract.syntax import Node
from opdeps.model import arguments, conditions, dtypes, predicates
from opdeps.model.conditions import ALWAYS, Outcomes

_OPTIONALS = ("std::optional", "c10::optional")
_COMPARISONS = ("operator==", "operator!=")
_REINTERPRETS = ("std::bit_cast", "c10::bit_cast")


class Makers:
    """Finds the code that turns a condition on, or makes a dtype. See Note [Made dtypes]."""

    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        self._enums: dict[int, Outcomes] = {}

    def find(self, nodes: list[Node]) -> dict[str, list[Cursor]]:
        """The cursors that bring each condition about. Parents must come before their children."""
        cursors_by_condition, compared = defaultdict(list), set[Node]()
        for node in nodes:
            is_call = node.kind == K.CALL and node.target.kind in K.FUNCTIONS
            callee = self._declarations.of(node.target) if is_call else None
            made: list[str] = []
            if node.kind == K.CASE or _is_comparison(node, callee):
                compared.update(map(syntax.strip, node.children))
            elif callee:
                made = list(self._made_by_call(node, callee))
            elif node.kind == K.DECL_REF and node not in compared:
                is_named = node.target.kind in (K.ENUMERATOR, K.VAR)
                made = self._made_by_constant(node) if is_named else []
            elif node.kind in K.CASTS and syntax.strip(node) not in compared:
                made = self._made_by_cast(node)
            for condition in dict.fromkeys(made):
                cursors_by_condition[condition].append(node.cursor)
        return cursors_by_condition

    def parameter_kinds(self, function: Cursor) -> str:
        """What a schema that PyTorch infers from this kernel says. See `model.arguments`."""
        names = map(self._name_of, clang.parameter_types(function))
        return arguments.of_cxx_types([name for name in names if name != "c10::DispatchKeySet"])

    def _name_of(self, type_: clang.Type) -> str:
        """The name of the class or enum that a value is, points to, or optionally holds."""
        while type_.kind in T.INDIRECT:
            type_ = clang.canonical_type(clang.pointee(type_))
        if type_.kind not in (T.ENUM, T.RECORD):
            return ""
        name = self._declarations.of(clang.type_declaration(type_)).name
        return self._name_of(template_arguments(type_)[0]) if name in _OPTIONALS else name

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

    def _made_by_cast(self, cast: Node) -> list[str]:
        enum = self._name_of(clang.type_of(cast.cursor))
        if enum not in predicates.REQUESTS or not cast.children:
            return []
        if self._name_of(clang.type_of(syntax.strip(cast).cursor)) == enum:
            return []
        is_constant = clang.constant_int(cast.cursor) is not None
        return self._made_by_constant(cast) if is_constant else _any_value(enum)

    def _made_by_call(self, call: Node, callee: Decl) -> Iterator[str]:
        if condition := predicates.SETTERS.get(callee.name):
            yield condition
        if not callee.origin:
            return
        result = self._name_of(clang.type_of(call.cursor))
        if callee.standard and (receiver := syntax.split_call(call)[0]):  # As in `emplace`.
            result = self._name_of(clang.type_of(receiver.cursor))
        enums = (result,) if result in predicates.REQUESTS else predicates.HOLDERS.get(result, ())
        if enums or result in predicates.TENSORS or result in predicates.NUMBERS:
            for name in self._dtypes_of_cxx_types(call, callee):
                is_number = result in predicates.NUMBERS  # It takes the dtype of a tensor.
                yield from dtypes.making(name)[1:] if is_number else dtypes.making(name)
        if "c10::DeviceType" in enums and not all(map(self._is_plain, syntax.arguments(call))):
            yield "device"
        passes_on = callee.spelling in predicates.PASS_ON or callee.kind == K.CONSTRUCTOR
        passes_on |= callee.standard or callee.spelling == "operator="
        if callee.name in predicates.RETURN_DTYPES:
            yield predicates.RETURN_DTYPES[callee.name]
        elif callee.name in _REINTERPRETS or not passes_on:
            yield from (condition for enum in enums for condition in _any_value(enum))

    def _dtypes_of_cxx_types(self, call: Node, callee: Decl) -> Iterator[str]:
        """The dtypes in `dtype<T>()`, in an array of T, and in a number such as a complex one."""
        passed = [clang.type_of(argument.cursor) for argument in syntax.arguments(call)]
        types = [clang.canonical_type(clang.cursor_template_argument(callee.cursor, 0)), *passed]
        types += [held for type_ in passed for held in template_arguments(type_)[:1]]
        for type_ in (each for each in types if each.kind):
            if name := dtypes.OF_CXX_TYPE.get(clang.type_spelling(clang.unqualified(type_))):
                yield name

    def _is_plain(self, argument: Node) -> bool:
        """Whether an argument is no device's name, or only the CPU's."""
        type_ = clang.type_of(argument.cursor)
        inner = (clang.element_type if type_.kind in T.ARRAYS else clang.pointee)(type_)
        if clang.canonical_type(inner).kind not in T.CHARS and self._name_of(type_) not in STRINGS:
            return True
        text = syntax.strip(argument)
        while text.kind == K.CALL and text.target.kind == K.CONSTRUCTOR and text.children:
            text = syntax.strip(text.children[0])
        if text.kind == K.DECL_REF and text.target.kind == K.VAR:
            return arguments.is_cpu(constant_text(text.target) or "")
        return text.kind == K.STRING and arguments.is_cpu(syntax.string_value(text.cursor))


def _any_value(enum: str) -> list[str]:
    if enum == predicates.DTYPE:
        return dtypes.making(dtypes.UNKNOWN)
    return list(filter(None, predicates.REQUESTS[enum].values()))


def _is_comparison(node: Node, callee: Decl | None) -> bool:
    if callee:
        return callee.name == predicates.DTYPE_SWITCH or callee.spelling in _COMPARISONS
    is_binary = node.kind == K.BINARY
    return is_binary and clang.binary_operator(node.cursor) in (clang.EQUAL, clang.UNEQUAL)
