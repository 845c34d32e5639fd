"""One record per declaration of a unit: its name, its identity, and what PyTorch means by it."""

import os
from dataclasses import dataclass

from opdeps.cxx import facts, torch_api
from opdeps.cxx.facts import Origin
from opdeps.cxx.project.layout import Layout, is_within
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.kinds import K, T

# Code that the compiler writes has no cursor, so it gets a declaration of our own.
LIFETIME, DEFAULT_CONSTRUCTION, COPY, INITIALIZER, PART, INTERFACE, CLEANUP = range(-1, -8, -1)
SELECTOR, CALLBACKS, DEAD_CODE, ASSEMBLY_WORD = range(-8, -12, -1)
_SYNTHETIC_NAMES = {
    LIFETIME: "{name}::~{spelling}",
    DEFAULT_CONSTRUCTION: "{name}::{spelling}",
    COPY: "{name}::{spelling}",
    INITIALIZER: "initialiser of {name}",
    INTERFACE: "{name}",
    CALLBACKS: "{name}",
    DEAD_CODE: "{name}",
    CLEANUP: "the cleanup function of {name}",
}
# fmt and pybind11 count too: following values through them is slow, and their results are unknown.
_STANDARD_NAMESPACES = frozenset({"std", "fmt", "pybind11", "__gnu_cxx", "__cxxabiv1"})
_SCOPES = K.RECORDS | K.TEMPLATES | K.FUNCTIONS | {K.NAMESPACE, K.ENUM}
_SCOPES |= K.OBJC_CLASSES | K.OBJC_METHODS


@dataclass(eq=False, slots=True)
class Decl:
    """A declaration in one unit, or a synthetic one for code that the compiler writes.

    `origin` is Origin.TORCH, Origin.SYSTEM or, for the project's own code, 0.
    """

    cursor: Cursor
    kind: int
    scope: "Decl | None"
    spelling: str = ""
    name: str = ""  # Qualified, without template arguments or inline namespaces.
    key: int = 0  # See `Declarations.key`.
    place: int = 0
    origin: int = 0
    is_closure: bool = False
    standard: bool = False  # It is the standard library's, or behaves as if it were.
    api: torch_api.Api | None = None
    operator: str | None = None  # The operator that calling it dispatches to.
    part: str | int = 0  # For a PART of a global, the field's name or the index.

    @property
    def is_lambda(self) -> bool:
        return self.spelling == "operator()" and self.scope is not None and self.scope.is_closure

    @property
    def is_dependent(self) -> bool:
        """Whether this is a member of a class template, rather than of one of its instances."""
        scope = self.scope
        return scope is not None and (scope.kind in K.TEMPLATES or scope.is_dependent)


class Declarations:
    """The declarations of one unit, made on demand."""

    def __init__(self, unit_name: str, layout: Layout) -> None:
        self.files: dict[int, str] = {}
        self._unit_name = unit_name
        self._layout = layout
        self._by_pointer: dict[int, Decl] = {}
        self._synthetic: dict[tuple[Decl, int], Decl] = {}
        self._parts: dict[tuple[Decl, Decl | int], Decl] = {}
        self._selectors: dict[str, Decl] = {}
        self._assembly_words: dict[str, Decl] = {}
        self._file_facts: dict[int, tuple[int, int]] = {}
        self._local_keys = 0

    def locate(self, cursor: Cursor) -> tuple[int, int]:
        """Return the cursor's place and the origin of its file."""
        location = clang.location(cursor)
        file, line = clang.file_and_line(location)
        known = self._file_facts.get(file)
        if known is None:
            known = self._file_facts[file] = self._describe_file(file, location)
        return facts.place(known[0], line), known[1]

    def _describe_file(self, file: int, location: clang.Location) -> tuple[int, int]:
        layout = self._layout
        path = os.path.abspath(clang.file_name(file)) if file else ""
        name = layout.display(path) if file else "<built-in>"
        if layout.torch_folder(path):
            origin = Origin.TORCH
        elif not file or layout.system_folder(path):
            origin = Origin.SYSTEM
        else:
            foreign = clang.in_system_header(location) and not is_within(path, layout.root)
            origin = Origin.SYSTEM if foreign else 0
        self.files[facts.file_id(name)] = name
        return facts.file_id(name), origin

    def of(self, cursor: Cursor) -> Decl:
        """The one Decl for an entity, whichever of its declarations the cursor is."""
        decl = self._by_pointer.get(cursor.decl)
        if decl is None:
            # Nothing leads from the declaration of a category's method back to its body.
            is_method = cursor.kind in K.OBJC_METHODS
            first = cursor if is_method else clang.as_variable(clang.canonical(cursor))
            decl = self._by_pointer.get(first.decl) or self._describe(first)
            self._by_pointer[cursor.decl] = self._by_pointer[first.decl] = decl
        return decl

    def merge(self, alias: list[Cursor], target: Decl) -> None:
        """From now on, let these declarations stand for `target`."""
        self._by_pointer |= {cursor.decl: target for cursor in alias}

    def project_files(self, cursor: Cursor) -> list[str]:
        """The paths of the files in a cursor's unit that are neither PyTorch's nor the system's."""
        layout = self._layout
        paths = (os.path.abspath(clang.file_name(file)) for file in clang.files_of(cursor))
        return sorted(p for p in paths if not (layout.torch_folder(p) or layout.system_folder(p)))

    def record(self, type_: clang.Type) -> Decl | None:
        """The class of a canonical type, or of the elements of an array."""
        while type_.kind in T.ARRAYS:
            type_ = clang.element_type(type_)
        return self.of(clang.type_declaration(type_)) if type_.kind == T.RECORD else None

    def class_of(self, cursor: Cursor) -> Decl | None:
        """The class of an expression or a variable, or of its elements if it is an array."""
        return self.record(clang.type_of(cursor))

    def synthetic(self, subject: Decl, kind: int) -> Decl:
        """The declaration of compiler-written code for `subject`, such as a class's LIFETIME."""
        decl = self._synthetic.get((subject, kind))
        if decl is None:
            decl = self._synthetic[subject, kind] = Decl(subject.cursor, kind, subject)
            decl.name = _SYNTHETIC_NAMES[kind].format(name=subject.name, spelling=subject.spelling)
            decl.place, decl.origin = subject.place, subject.origin
            decl.standard = subject.standard
        return decl

    def part(self, variable: Decl, part: Decl | int) -> Decl:
        """One field or element of a global."""
        decl = self._parts.get((variable, part))
        if decl is None:
            decl = self._parts[variable, part] = Decl(variable.cursor, PART, variable)
            decl.place, decl.origin = variable.place, variable.origin
            if isinstance(part, int):
                decl.name, decl.part = f"{variable.name}[{part}]", part
            else:
                decl.name, decl.part = f"{variable.name}.{part.spelling}", self.field_name(part)
        return decl

    def selector(self, method: Cursor) -> Decl:
        """The declaration that stands for all Objective-C methods with this method's name."""
        spelling = clang.spelling(method)
        decl = self._selectors.get(spelling)
        if decl is None:
            decl = self._selectors[spelling] = Decl(method, SELECTOR, None)
            decl.name = decl.spelling = f"@selector({spelling})"
            decl.place, decl.origin = self.locate(method)
            decl.key = facts.digest(decl.name)
        return decl

    def assembly_word(self, word: str, at: Cursor) -> Decl:
        """The declaration that stands for whatever another unit defines under this symbol."""
        if word not in self._assembly_words:
            place, key = self.locate(at)[0], facts.digest(word)
            self._assembly_words[word] = Decl(at, ASSEMBLY_WORD, None, word, word, key, place)
        return self._assembly_words[word]

    def _describe(self, cursor: Cursor) -> Decl:
        outer = clang.parent(cursor)
        while outer.kind not in _SCOPES and clang.is_valid(outer):
            outer = clang.parent(outer)
        scope = self.of(outer) if outer.kind in _SCOPES else None
        decl = Decl(cursor, cursor.kind, scope)
        decl.place, decl.origin = self.locate(cursor)
        spelling = clang.spelling(cursor)
        if decl.kind in K.RECORDS and spelling.endswith(")"):
            decl.is_closure = "(lambda at " in spelling
            spelling = "(lambda)" if decl.is_closure else "(unnamed)"
        elif decl.kind in (K.CONSTRUCTOR, K.DESTRUCTOR):
            spelling = spelling.partition("<")[0].partition("(")[0]
        elif decl.kind == K.CONVERSION and "(" in spelling:
            spelling = "operator (conversion)"
        decl.spelling = spelling
        prefix = scope.name if scope else ""
        if decl.is_lambda or (
            decl.kind == K.NAMESPACE and (not spelling or clang.is_inline_namespace(cursor))
        ):
            decl.name = prefix
        else:
            decl.name = f"{prefix}::{spelling}" if prefix else spelling
        decl.standard = bool(decl.origin) and (
            decl.name.partition("::")[0] in _STANDARD_NAMESPACES
            or decl.name in torch_api.STANDARD_LIKE_FUNCTIONS
            or decl.name in torch_api.STANDARD_LIKE_TYPES
            or (scope is not None and scope.standard)
        )
        if decl.kind in K.FUNCTIONS:
            decl.api = torch_api.FUNCTIONS.get(decl.name) or torch_api.CLASSES.get(prefix)
            decl.operator = self._operator_of(decl)
        return decl

    def _operator_of(self, function: Decl) -> str | None:
        if function.name in torch_api.SHIMS:
            return torch_api.SHIMS[function.name]
        if not (
            function.scope
            and function.spelling in torch_api.OPERATOR_ENTRY_POINTS
            and function.name.startswith(torch_api.OPERATOR_NAMESPACE)
        ):
            return None
        constants = {
            clang.spelling(member): constant_text(member)
            for member in clang.children(clang.definition(function.scope.cursor))
            if member.kind == K.VAR
        }
        name, overload = map(constants.get, torch_api.OPERATOR_NAME_CONSTANTS)
        return f"{name}.{overload}" if name and overload else name

    # Note [Identity]
    # A USR is not an identity: `f(double)` and its definition `f(const double)` have different
    # ones. A mangled name is, but only with external linkage: two lambdas in one function share
    # theirs, and so do templates instantiated on them. All else is numbered within its unit.
    def key(self, decl: Decl) -> int:
        """The number that identifies a declaration in the facts. See Note [Identity]."""
        if not decl.key:
            if decl.kind == K.FIELD:
                decl.key = facts.field_key(self.field_name(decl))
            else:
                decl.key = facts.digest(self._identity(decl))
        return decl.key

    def _identity(self, decl: Decl) -> str:
        if decl.kind > 0 and clang.is_external(decl.cursor):
            mangled = "" if decl.is_lambda else clang.mangled_name(decl.cursor)
            if mangled:
                return mangled
        self._local_keys += 1
        return f"{self._unit_name} {self._local_keys}"

    def field_name(self, field: Decl) -> str:
        """A name for a field that is the same in every unit."""
        owner = field.scope
        if owner and owner.name == "std::pair":
            return "0" if field.spelling == "first" else "1"
        if owner and owner.kind == K.UNION:  # What is stored in one member is in all of them.
            return clang.usr(owner.cursor)
        if owner and field.origin and not clang.is_instance(owner.cursor):
            return field.name
        return clang.usr(field.cursor)


def constant_text(variable: Cursor) -> str | None:
    """The value of a constant that is initialised with a string literal, or with another such."""
    value = clang.initializer(variable)
    if not clang.is_valid(value) or not clang.is_const(clang.type_of(variable)):
        return None
    literal = syntax.strip(syntax.build(value))
    if literal.kind == K.DECL_REF and literal.target.kind == K.VAR:
        return constant_text(literal.target) if literal.target.decl != variable.decl else None
    return syntax.string_value(literal.cursor) if literal.kind == K.STRING else None
