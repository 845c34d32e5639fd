"""Which types can carry a name, a dispatch key or a callable. Only those values are followed."""

import enum
import re
from typing import NamedTuple

from opdeps.cxx import torch_api
from opdeps.cxx.facts import Origin
from opdeps.cxx.tree import clang
from opdeps.cxx.tree.declarations import Decl, Declarations
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.records import Records


class Kind(enum.IntEnum):
    """What a value of some type can carry.

    Keys and closures occur everywhere. They are followed when a call is recorded for another
    reason, but never cause one to be recorded.
    """

    NONE = 0
    KEY = 1
    CLOSURE = 2
    TEXT = 3
    CODE = 4
    OBJECT = 5  # Holds, or points to, any of the above.


_STATELESS = (Kind.NONE, Kind.CLOSURE)
_TEXT_TYPES = torch_api.TEXT_TYPES | {"std::basic_string", "std::basic_string_view"}
_CODE_TYPES = torch_api.CODE_TYPES | {"std::function"}
_WRAPPERS = frozenset({"std::optional", "c10::optional", "std::atomic", "std::reference_wrapper"})
_TORCH_TYPE = re.compile(rf"\b({'|'.join(sorted(torch_api.NAMESPACES))})::")
_POLICIES = frozenset({"std::allocator", "std::hash", "std::less", "std::equal_to"})


class Signature(NamedTuple):
    """What a function's receiver, parameters and result can carry.

    `mutable` has the positions of the followed parameters that it may write to. `carries` is true
    if there are any, or if its receiver or a parameter can hold a name or a callable.
    """

    receiver: Kind
    parameters: list[Kind]
    mutable: list[int]
    result: Kind
    carries: bool


class Carriers:
    """Classifies the types and function signatures of one unit, and remembers the answers."""

    def __init__(self, declarations: Declarations, records: Records) -> None:
        self._declarations = declarations
        self._records = records
        self._kinds: dict[int, Kind] = {}
        self._signatures: dict[Decl, Signature] = {}

    def of_cursor(self, cursor: clang.Cursor) -> Kind:
        return self.of_type(clang.type_of(cursor))

    def of_field(self, field: clang.Cursor) -> Kind:
        """What a field can carry. The characters in a class such as `FixedString<N>` are a name."""
        if kind := self.of_cursor(field):
            return kind
        type_ = clang.type_of(field)
        is_text = type_.kind in T.ARRAYS and clang.element_type(type_).kind in T.CHARS
        return Kind.TEXT if is_text and not self._declarations.of(field).origin else Kind.NONE

    def is_followed(self, field: Decl) -> bool:
        """Whether we keep track of what is stored in a field."""
        owner = field.scope
        if not self.of_field(field.cursor) or owner is None:
            return False
        return not owner.origin or bool(self.of_cursor(owner.cursor))

    def of_type(self, type_: clang.Type) -> Kind:
        kind = self._kinds.get(type_.identity)
        if kind is None:
            self._kinds[type_.identity] = Kind.NONE  # A class may point to itself.
            kind = self._kinds[type_.identity] = self._classify(type_)
        return kind

    def _classify(self, type_: clang.Type) -> Kind:
        if type_.kind == T.FUNCTION:
            return Kind.CODE
        if type_.kind == T.ENUM:
            name = self._declarations.of(clang.type_declaration(type_)).name
            return Kind.KEY if name in torch_api.KEY_TYPES else Kind.NONE
        if type_.kind == T.RECORD:
            return self._classify_record(type_)
        if type_.kind in T.ARRAYS:
            inner = clang.element_type(type_)
        elif type_.kind in T.INDIRECT or type_.kind == T.MEMBER_POINTER:
            inner = clang.pointee(type_)
        else:
            return Kind.NONE
        if type_.kind in T.REFERENCES or inner.kind == T.FUNCTION:
            return self.of_type(inner)
        if inner.kind in T.CHARS:
            # C functions may rewrite a `char[]` or `char*` at any time, so those stay unknown.
            constant = clang.is_const(type_ if type_.kind in T.ARRAYS else inner)
            return Kind.TEXT if constant else Kind.NONE
        return Kind.OBJECT if self.of_type(inner) else Kind.NONE

    def _classify_record(self, type_: clang.Type) -> Kind:
        record = self._declarations.of(clang.type_declaration(type_))
        if record.is_closure:
            return Kind.CLOSURE
        if record.name in _TEXT_TYPES:
            return Kind.TEXT
        if record.name in _CODE_TYPES:
            return Kind.CODE
        if record.name in torch_api.OBJECT_TYPES:
            return Kind.OBJECT
        if record.name in _WRAPPERS:
            return self.of_type(clang.template_arguments(type_)[0])
        if record.name in _POLICIES or record.name in torch_api.BORROWING_TYPES:
            return Kind.NONE
        if record.standard:
            parts = [self.of_type(argument) for argument in clang.template_arguments(type_)]
            return Kind.OBJECT if any(part >= Kind.TEXT for part in parts) else Kind.NONE
        parts = [self.of_field(field) for field in self._records.fields(record)]
        if record.origin & Origin.TORCH:
            # Every Tensor and Type leads to some deleter or string, so look no deeper than this.
            return Kind.OBJECT if Kind.CODE in parts else Kind.NONE
        parts += [self.of_cursor(base.cursor) for base in self._records.bases(record)]
        return Kind.OBJECT if any(parts) else Kind.NONE

    def signature(self, function: Decl) -> Signature:
        if function not in self._signatures:
            cursor = function.cursor
            types = clang.parameter_types(cursor)
            kinds = [self.of_type(type_) for type_ in types]
            mutable = [
                i
                for i, type_ in enumerate(types)
                if kinds[i] not in _STATELESS and is_mutable(type_)
            ]
            receiver = Kind.NONE
            if function.scope and function.kind in K.METHODS and not clang.is_static(cursor):
                receiver = self.of_cursor(function.scope.cursor)
            self._signatures[function] = Signature(
                receiver,
                kinds,
                mutable,
                self.of_type(clang.result_type(cursor)),
                carries=bool(mutable) or any(kind >= Kind.TEXT for kind in (receiver, *kinds)),
            )
        return self._signatures[function]


def mentions_torch(type_: clang.Type) -> bool:
    return _TORCH_TYPE.search(clang.type_spelling(type_)) is not None


def takes_function_pointer(function: clang.Cursor) -> bool:
    """Whether a parameter is a pointer to a function.

    A reference to a function does not count: `std::forward` takes those, and clang gives it no
    body.
    """
    types = clang.parameter_types(function)
    return any(type_.kind == T.POINTER and clang.leads_to_function(type_) for type_ in types)


def is_mutable(type_: clang.Type) -> bool:
    """Whether the holder of this pointer or reference may change what it refers to."""
    if type_.kind not in (T.POINTER, T.LVALUE_REFERENCE):
        return False
    inner = clang.pointee(type_)
    return inner.kind != T.FUNCTION and not clang.is_const(inner)
