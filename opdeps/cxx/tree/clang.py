"""libclang's C functions, called on raw structs.

The bindings that ship with libclang wrap every cursor in a checked object, which makes a walk
several times slower, and raise on cursor kinds newer than themselves. Only their library is used.

Every `Type` that this module returns is canonical: it has no typedefs or other sugar.
"""

import ctypes
import importlib.util
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_longlong, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

from opdeps.cxx.tree.kinds import K, T
from opdeps.support.errors import OpdepsError, ParserFailed


class Cursor(ctypes.Structure):
    """libclang's CXCursor: a node of the syntax tree.

    `decl` identifies a declaration, and `stmt` a statement or expression.
    """

    _fields_ = (
        ("kind", c_int),
        ("xdata", c_int),
        ("decl", c_size_t),
        ("stmt", c_size_t),
        ("unit", c_size_t),
    )


class Type(ctypes.Structure):
    """libclang's CXType. Two canonical types are the same if their `identity` is."""

    _fields_ = (("kind", c_int), ("identity", c_size_t), ("unit", c_size_t))


class Location(ctypes.Structure):
    """libclang's CXSourceLocation."""

    _fields_ = (("manager", c_size_t), ("options", c_size_t), ("offset", c_uint))


class Range(ctypes.Structure):
    """libclang's CXSourceRange."""

    _fields_ = (("manager", c_size_t), ("options", c_size_t), ("begin", c_uint), ("end", c_uint))


class _String(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class Visit:
    """What a visitor returns to libclang, to go on to the next sibling or into the children."""

    NEXT = 1
    DESCEND = 2


_EXTERNAL_LINKAGE = 4
INTEGER_ARGUMENT = 4
THREE_WAY = 10  # The binary operator `<=>`.
PUBLIC = 1  # An access specifier. A member of a C struct has 0.
EXPORTED_VISIBILITIES = (2, 3)  # Protected and default.
EQUAL, UNEQUAL, AND, OR, ASSIGN, OR_ASSIGN, COMMA = 15, 16, 20, 21, 22, 32, 33
MEMBER_POINTER_ACCESSES = (1, 2)  # The operators `.*` and `->*`.
INCREMENTS = range(1, 5)
ADDRESS_OF, DEREFERENCE, NOT = 5, 6, 10
KEEP_GOING, FOR_PRECOMPILING = 0x200, 0x02 | 0x10  # Options for `parsed`.
_CRASHED = 2
_QUIET = ("-w", "-Wno-everything", "-ferror-limit=0", "-fno-spell-checking")

Visitor = ctypes.CFUNCTYPE(c_int, Cursor, Cursor, c_void_p)
_FieldVisitor = ctypes.CFUNCTYPE(c_int, Cursor, c_void_p)
InclusionVisitor = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint, c_void_p)


def _load() -> ctypes.CDLL:
    spec = importlib.util.find_spec("clang")
    for folder in (spec.submodule_search_locations or ()) if spec else ():
        for library in sorted(Path(folder, "native").glob("libclang.*")):
            # PyDLL keeps the interpreter lock, which halves the cost of a short call.
            return ctypes.PyDLL(str(library))
    raise OpdepsError("libclang is missing; run `pip install --force-reinstall libclang==18.1.1`")


_library = _load()
LIBRARY_FILE: str = _library._name


def _function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    function = getattr(_library, f"clang_{name}")
    function.restype, function.argtypes = result, parameters
    return function  # type: ignore[no-any-return]


_c_string = _function("getCString", c_char_p, _String)
_dispose_string = _function("disposeString", None, _String)


def _text_function(name: str, *parameters: Any) -> Callable[..., str]:
    function = _function(name, _String, *parameters)

    def call(*arguments: Any) -> str:
        string = function(*arguments)
        raw = _c_string(string) or b""
        _dispose_string(string)
        return os.fsdecode(raw)

    return call


def _cursor_function(name: str, *parameters: Any) -> Callable[..., Cursor]:
    return _function(name, Cursor, *parameters)


def _type_function(name: str, *parameters: Any) -> Callable[..., Type]:
    return _function(name, Type, *parameters)


def _int_function(name: str, *parameters: Any) -> Callable[..., int]:
    return _function(name, c_int, *parameters)


version = _text_function("getClangVersion")
create_index = _function("createIndex", c_void_p, c_int, c_int)
dispose_index = _function("disposeIndex", None, c_void_p)
# A parse can take minutes, so this one call does let go of the interpreter lock.
parse = ctypes.CFUNCTYPE(
    c_int,
    *(c_void_p, c_char_p, POINTER(c_char_p), c_int, c_void_p, c_uint, c_uint, POINTER(c_void_p)),
)(("clang_parseTranslationUnit2", _library))
save_unit = _int_function("saveTranslationUnit", c_void_p, c_char_p, c_uint)
dispose_unit = _function("disposeTranslationUnit", None, c_void_p)
unit_cursor = _cursor_function("getTranslationUnitCursor", c_void_p)
visit_inclusions = _function("getInclusions", None, c_void_p, InclusionVisitor, c_void_p)
diagnostic_count = _int_function("getNumDiagnostics", c_void_p)
diagnostic = _function("getDiagnostic", c_void_p, c_void_p, c_uint)
diagnostic_severity = _int_function("getDiagnosticSeverity", c_void_p)
diagnostic_text = _text_function("getDiagnosticSpelling", c_void_p)
diagnostic_location = _function("getDiagnosticLocation", Location, c_void_p)
file_name = _text_function("getFileName", c_void_p)

visit_children = _function("visitChildren", c_uint, Cursor, Visitor, c_void_p)
referenced = _cursor_function("getCursorReferenced", Cursor)
definition = _cursor_function("getCursorDefinition", Cursor)
canonical = _cursor_function("getCanonicalCursor", Cursor)
parent = _cursor_function("getCursorSemanticParent", Cursor)
template_of = _cursor_function("getSpecializedCursorTemplate", Cursor)
initializer = _cursor_function("Cursor_getVarDeclInitializer", Cursor)
argument = _cursor_function("Cursor_getArgument", Cursor, c_uint)
argument_count = _int_function("Cursor_getNumArguments", Cursor)
spelling = _text_function("getCursorSpelling", Cursor)
usr = _text_function("getCursorUSR", Cursor)
mangled_name = _text_function("Cursor_getMangling", Cursor)
pretty_printed = _text_function("getCursorPrettyPrinted", Cursor, c_void_p)
location = _function("getCursorLocation", Location, Cursor)
extent = _function("getCursorExtent", Range, Cursor)
in_system_header = _int_function("Location_isInSystemHeader", Location)
_linkage = _int_function("getCursorLinkage", Cursor)
access = _int_function("getCXXAccessSpecifier", Cursor)
visibility = _int_function("getCursorVisibility", Cursor)
thread_local_kind = _int_function("getCursorTLSKind", Cursor)
has_global_storage = _int_function("Cursor_hasVarDeclGlobalStorage", Cursor)
has_attributes = _int_function("Cursor_hasAttrs", Cursor)
is_definition = _int_function("isCursorDefinition", Cursor)
is_inlined = _int_function("Cursor_isFunctionInlined", Cursor)
is_inline_namespace = _int_function("Cursor_isInlineNamespace", Cursor)
is_anonymous_member = _int_function("Cursor_isAnonymousRecordDecl", Cursor)
is_bit_field = _int_function("Cursor_isBitField", Cursor)
is_mutable_field = _int_function("CXXField_isMutable", Cursor)
is_dynamic_call = _int_function("Cursor_isDynamicCall", Cursor)
is_virtual = _int_function("CXXMethod_isVirtual", Cursor)
is_pure = _int_function("CXXMethod_isPureVirtual", Cursor)
is_static = _int_function("CXXMethod_isStatic", Cursor)
is_const_method = _int_function("CXXMethod_isConst", Cursor)
is_defaulted = _int_function("CXXMethod_isDefaulted", Cursor)
is_variadic = _int_function("Cursor_isVariadic", Cursor)
is_deleted = _int_function("CXXMethod_isDeleted", Cursor)
is_default_constructor = _int_function("CXXConstructor_isDefaultConstructor", Cursor)
is_copy_constructor = _int_function("CXXConstructor_isCopyConstructor", Cursor)
is_move_constructor = _int_function("CXXConstructor_isMoveConstructor", Cursor)
binary_operator = _int_function("getCursorBinaryOperatorKind", Cursor)
unary_operator = _int_function("getCursorUnaryOperatorKind", Cursor)
enumerator_value = _function("getEnumConstantDeclValue", c_longlong, Cursor)
_cursor_template_argument = _type_function("Cursor_getTemplateArgumentType", Cursor, c_uint)
cursor_template_value = _function("Cursor_getTemplateArgumentValue", c_longlong, Cursor, c_uint)
cursor_template_kind = _int_function("Cursor_getTemplateArgumentKind", Cursor, c_uint)

_type_of = _type_function("getCursorType", Cursor)
_result_type = _type_function("getCursorResultType", Cursor)
_returned_type = _type_function("getResultType", Type)
_taken_type = _type_function("getArgType", Type, c_uint)
_taken_count = _int_function("getNumArgTypes", Type)
_canonical = _type_function("getCanonicalType", Type)
unqualified = _type_function("getUnqualifiedType", Type)
_pointee = _type_function("getPointeeType", Type)
_element_type = _type_function("getArrayElementType", Type)
_template_argument = _type_function("Type_getTemplateArgumentAsType", Type, c_uint)
_template_argument_count = _int_function("Type_getNumTemplateArguments", Type)
type_declaration = _cursor_function("getTypeDeclaration", Type)
type_spelling = _text_function("getTypeSpelling", Type)
array_size = _function("getArraySize", c_longlong, Type)
size_of = _function("Type_getSizeOf", c_longlong, Type)
is_const = _int_function("isConstQualifiedType", Type)

_expansion = _function(
    "getExpansionLocation", None, Location, POINTER(c_size_t), POINTER(c_uint), c_void_p, c_void_p
)
_file_location = _function(
    "getFileLocation", None, Location, POINTER(c_size_t), POINTER(c_uint), c_void_p, c_void_p
)
_visit_fields = _function("Type_visitFields", c_uint, Type, _FieldVisitor, c_void_p)
_overridden = _function(
    "getOverriddenCursors", None, Cursor, POINTER(POINTER(Cursor)), POINTER(c_uint)
)
_dispose_overridden = _function("disposeOverriddenCursors", None, POINTER(Cursor))
_evaluate = _function("Cursor_Evaluate", c_void_p, Cursor)
_result_kind = _int_function("EvalResult_getKind", c_void_p)
_result_int = _function("EvalResult_getAsLongLong", c_longlong, c_void_p)
_dispose_result = _function("EvalResult_dispose", None, c_void_p)


@contextmanager
def parsed(source: str, arguments: list[str], options: int) -> Iterator[c_void_p]:
    """Parse a file, and yield its translation unit. Cursors into it are valid only until exit."""
    # Excluding the precompiled header's declarations is also what lists template instances.
    index, unit = create_index(1, 0), c_void_p()
    words = [os.fsencode(word) for word in (*arguments, *_QUIET)]
    array = (c_char_p * len(words))(*words)
    try:
        status = parse(index, os.fsencode(source), array, len(words), None, 0, options, byref(unit))
        if status == _CRASHED:
            raise ParserFailed("libclang crashed on this file")
        if status:
            doubtful = [w for w in arguments if w.startswith(("-std=", "-m", "-x"))]
            raise ParserFailed(
                "libclang could not start on this file; check that it can be read, and that "
                f"clang 18 knows {' '.join(doubtful) or 'its flags'}; a flag after `--` overrides"
            )
        yield unit
    finally:
        if unit:
            dispose_unit(unit)
        dispose_index(index)


_collected: list[Cursor] = []


def _collect(cursor: Cursor, *_: object) -> int:
    _collected.append(cursor)
    return Visit.NEXT


_collect_child, _collect_field = Visitor(_collect), _FieldVisitor(_collect)


def _take_collected() -> list[Cursor]:
    result = _collected[:]
    _collected.clear()
    return result


def children(cursor: Cursor) -> list[Cursor]:
    visit_children(cursor, _collect_child, None)
    return _take_collected()


def fields(record: Type) -> list[Cursor]:
    """The fields of a class. Unlike `children`, this also works on an implicit instantiation."""
    _visit_fields(record, _collect_field, None)
    return _take_collected()


def files_of(cursor: Cursor) -> set[int]:
    """The handles of all the files in a cursor's unit."""
    handles: set[int] = set()
    visit_inclusions(cursor.unit, InclusionVisitor(lambda file, *_: handles.add(file)), None)
    return handles


def is_valid(cursor: Cursor) -> bool:
    """Whether a cursor is a real one. libclang returns an invalid one for "there is none"."""
    return not 70 <= cursor.kind <= 73


def is_external(declaration: Cursor) -> bool:
    """Whether it has external linkage, so that other units can name it."""
    return _linkage(declaration) == _EXTERNAL_LINKAGE


def is_instance(declaration: Cursor) -> bool:
    """Whether it was instantiated from a template, or specialises one."""
    return is_valid(template_of(declaration))


def definition_or_self(declaration: Cursor) -> Cursor:
    defined = definition(declaration)
    return defined if is_valid(defined) else declaration


def as_variable(cursor: Cursor) -> Cursor:
    """An instance of a variable template has no kind of its own. Give it that of a variable."""
    if cursor.kind == K.UNEXPOSED_DECL and has_global_storage(cursor) == 1:
        cursor.kind = K.VAR
    return cursor


def type_of(cursor: Cursor) -> Type:
    return _canonical(_type_of(cursor))


def result_type(function: Cursor) -> Type:
    return _canonical(_result_type(function))


def parameters(function: Cursor) -> list[Cursor]:
    return [argument(function, i) for i in range(argument_count(function))]


def parameter_types(function: Cursor) -> list[Type]:
    return list(map(type_of, parameters(function)))


def pointee(type_: Type) -> Type:
    return _canonical(_pointee(type_))


def element_type(array: Type) -> Type:
    return _canonical(_element_type(array))


def without_reference(type_: Type) -> Type:
    return pointee(type_) if type_.kind in T.REFERENCES else type_


def without_pointers(type_: Type) -> Type:
    """What is left of a type without any pointers and references to it."""
    while type_.kind in T.INDIRECT:
        type_ = pointee(type_)
    return type_


def innermost_type(type_: Type) -> Type:
    """What is left of a type without any pointers, references and array bounds."""
    while (type_ := without_pointers(type_)).kind in T.ARRAYS:
        type_ = element_type(type_)
    return type_


def is_variably_modified(type_: Type) -> bool:
    """Whether the type is built from an array whose length is only known at run time."""
    while type_.kind != T.VARIABLE_ARRAY:
        if type_.kind in T.ARRAYS:
            type_ = element_type(type_)
        elif type_.kind in T.INDIRECT or type_.kind in (T.MEMBER_POINTER, T.BLOCK_POINTER):
            type_ = pointee(type_)
        elif type_.kind == T.FUNCTION:
            type_ = _canonical(_returned_type(type_))
        else:
            return False
    return True


def template_arguments(type_: Type) -> list[Type]:
    """The arguments of a class template's instance. One that is no type has the kind 0."""
    return [
        _canonical(_template_argument(type_, i)) for i in range(_template_argument_count(type_))
    ]


def cursor_template_argument(instance: Cursor, position: int) -> Type:
    """A template argument that is a type. libclang would not give those of a method."""
    if instance.kind in K.METHODS:
        instance = Cursor.from_buffer_copy(instance)
        instance.kind = K.FUNCTION
    return _canonical(_cursor_template_argument(instance, position))


def signature_types(function: Type) -> list[Type]:
    """The types of the result and the parameters of a function type."""
    taken = (_taken_type(function, i) for i in range(_taken_count(function)))
    return list(map(_canonical, (_returned_type(function), *taken)))


def leads_to_function(type_: Type) -> bool:
    """Whether the type is a pointer or a reference to a function."""
    return bool(pointee(type_).kind == T.FUNCTION)


def file_and_line(where: Location) -> tuple[int, int]:
    """The file's handle (0 if none) and the line, outside any macro."""
    file, line = c_size_t(), c_uint()
    _expansion(where, byref(file), byref(line), None, None)
    return file.value, line.value


def lines_of(cursor: Cursor) -> tuple[int, int]:
    """Its first and its last line, outside any macro."""
    span = extent(cursor)
    first, last = (Location(span.manager, span.options, at) for at in (span.begin, span.end))
    return file_and_line(first)[1], file_and_line(last)[1]


def written_at(where: Location) -> tuple[int, int]:
    """The file's handle and the line. What is in a macro's argument has its own line."""
    file, line = c_size_t(), c_uint()
    _file_location(where, byref(file), byref(line), None, None)
    return file.value, line.value


def overridden(method: Cursor) -> list[Cursor]:
    """The methods that this one overrides directly."""
    array, count = POINTER(Cursor)(), c_uint()
    _overridden(method, byref(array), byref(count))
    result = [Cursor.from_buffer_copy(array[i]) for i in range(count.value)]
    if count.value:
        _dispose_overridden(array)
    return result


def constant_int(expression: Cursor) -> int | None:
    """The value of an integer expression, or None if clang cannot evaluate it."""
    result = _evaluate(expression)
    if not result:
        return None
    value = _result_int(result) if _result_kind(result) == 1 else None
    _dispose_result(result)
    return value
