"""Everything that runs for one declaration, including the parts that the compiler writes.

Note [The creator pays]
Implicit destructor calls have no cursor, and a virtual call made inside a library has no visible
call site. Both are charged to whoever constructs the object: each constructor refers to its
class's LIFETIME, which refers to the destructors of the class, its members and its bases, and to
its overrides of library methods. That one rule covers locals, temporaries, smart pointers and
std::function. It is safe for a selection, because an object's creator ran, and so was selected.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from opdeps.cxx import torch_api
from opdeps.cxx.facts import Use
from opdeps.cxx.tree import clang, project_code, syntax
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import Context
from opdeps.cxx.tree.declarations import (
    ASSEMBLY_WORD,
    CLEANUP,
    COPY,
    DEFAULT_CONSTRUCTION,
    INITIALIZER,
    LIFETIME,
    Decl,
)
from opdeps.cxx.tree.kinds import K
from opdeps.cxx.tree.syntax import Node
from opdeps.support.reachability import reachable

ALLOCATORS = ("operator new", "operator new[]")
DEALLOCATORS = ("operator delete", "operator delete[]")
# A function may have a version for each processor, of which the loader picks one.
_VERSIONED = re.compile(r"\b(target|target_version|cpu_specific|cpu_dispatch)\(")


@dataclass
class Definition:
    """The code that runs for one declaration, both written and implicit.

    `initializers` are a constructor's member initialisers and default member values, and
    `constructs` the constructors that it calls implicitly. In both, a field of None stands for a
    base class. `inherited` has the base's constructors for a `using Base::Base`, and `implied` any
    other references that no syntax shows.
    """

    cursor: Cursor
    body: list[Node] = field(default_factory=list)
    initializers: list[tuple[Cursor | None, Node]] = field(default_factory=list)
    constructs: list[tuple[Cursor | None, Decl]] = field(default_factory=list)
    inherited: list[Decl] = field(default_factory=list)
    implied: list[tuple[Decl, Use]] = field(default_factory=list)
    # Virtual methods that must be known to the linker, though nothing here calls them.
    overriders: list[Decl] = field(default_factory=list)

    @property
    def trees(self) -> list[Node]:
        return [node for _, node in self.initializers] + self.body


def find(context: Context, decl: Decl) -> Definition | None:
    """The definition of a function or synthetic declaration, if this unit has it."""
    if decl.kind == LIFETIME:
        return _lifetime(context, _subject(decl))
    if decl.kind in (CLEANUP, ASSEMBLY_WORD):  # What it stands for is not in this unit.
        return None
    if decl.kind in K.OBJC_DATA:
        return _objective_c_data(context, decl)
    if decl.kind in (DEFAULT_CONSTRUCTION, COPY):
        return _implicit_construction(context, _subject(decl), decl.kind)
    cursor = clang.definition(decl.cursor)
    if decl.kind == INITIALIZER:
        cursor = cursor if clang.is_valid(cursor) else decl.cursor
        value = clang.initializer(cursor)
        return Definition(cursor, [syntax.build(value)]) if clang.is_valid(value) else None
    if not clang.is_valid(cursor):
        if aliased := [] if decl.origin else context.symbol_names.targets(decl):
            return Definition(decl.cursor, implied=[(target, Use.CALL) for target in aliased])
        if not (decl.kind in K.METHODS and clang.is_defaulted(decl.cursor)):
            return None
        cursor = decl.cursor
    definition = Definition(cursor)
    member = None
    for child in clang.children(cursor):
        if child.kind in K.STATEMENTS:
            definition.body.append(syntax.build(child))
        elif child.kind == K.PARAMETER:
            definition.body += syntax.run_on_entry(child)
        elif decl.kind == K.CONSTRUCTOR and child.kind == K.MEMBER_INITIALIZER:
            member = clang.referenced(child)
        elif decl.kind == K.CONSTRUCTOR and child.kind in K.EXPRESSIONS:
            definition.initializers.append((member, syntax.build(child)))
            member = None
    if decl.kind == K.CONSTRUCTOR:
        _complete_constructor(context, decl, definition)
    elif not decl.origin:
        _complete_function(context, decl, definition)
    return definition


def _complete_function(context: Context, function: Decl, definition: Definition) -> None:
    """Add what a call of one of the project's functions runs, besides its body."""
    if function.spelling in ALLOCATORS:  # A `new` expression does not show its default arguments.
        definition.body += _default_arguments(function)
    if _VERSIONED.search(project_code.attributes(definition.cursor)):
        versions = (each for each in context.project_code.functions if each.name == function.name)
        definition.implied += [(other, Use.CALL) for other in versions if other is not function]


def _default_arguments(function: Decl) -> Iterator[Node]:
    return filter(None, map(syntax.default_value, clang.parameters(function.cursor)))


def _subject(decl: Decl) -> Decl:
    """The class or variable that a member or a synthetic declaration belongs to."""
    assert decl.scope is not None
    return decl.scope


def copies(constructor: Cursor) -> bool:
    """Whether this is a copy or a move constructor."""
    return bool(clang.is_copy_constructor(constructor) or clang.is_move_constructor(constructor))


def is_run_by_containers(constructor: Cursor) -> bool:
    return copies(constructor) or bool(clang.is_default_constructor(constructor))


def _complete_constructor(context: Context, decl: Decl, definition: Definition) -> None:
    record = _subject(decl)
    declarations = context.declarations
    written = {
        declarations.of(member) if member else declarations.class_of(node.cursor)
        for member, node in definition.initializers
    }
    if record in written:  # It delegates to another constructor.
        return
    between = _inherit(context, decl, definition) if _is_inherited(decl, definition) else []
    written.update(between, map(_subject, definition.inherited))
    memberwise = clang.is_defaulted(definition.cursor) and copies(definition.cursor)
    kind = COPY if memberwise else DEFAULT_CONSTRUCTION
    for owner in (record, *between):
        _construct_parts(context, owner, kind, written, definition)


def _is_inherited(constructor: Decl, definition: Definition) -> bool:
    """Whether it comes from `using Base::Base`. It then has the base's name, and a made-up body."""
    if constructor.spelling != _subject(constructor).spelling:
        return bool(constructor.spelling)
    begin = clang.extent(definition.cursor).begin
    is_unwritten = any(clang.extent(node.cursor).begin == begin for node in definition.body)
    return is_unwritten and not clang.is_defaulted(definition.cursor)


def _inherit(context: Context, constructor: Decl, definition: Definition) -> list[Decl]:
    """Put the base's constructor in `definition.inherited`.

    Return the classes between the two. The constructor also constructs their other bases and
    fields.
    """
    records, wanted = context.records, _parameter_types(constructor.cursor)
    bases = records.ancestry(_subject(constructor))[1:]
    definition.inherited = [
        context.declarations.of(candidate)
        for base in bases
        if base.spelling == constructor.spelling
        for candidate in records.methods(base, K.CONSTRUCTOR)
        if _parameter_types(candidate) == wanted
    ]
    sources = set(map(_subject, definition.inherited))
    return [base for base in bases if base not in sources and sources & {*records.ancestry(base)}]


def _parameter_types(function: Cursor) -> list[int]:
    """The types' identities without `const`, in which declarations of one function may differ."""
    return [clang.unqualified(type_).identity for type_ in clang.parameter_types(function)]


def _implicit_construction(context: Context, record: Decl, kind: int) -> Definition:
    definition = Definition(record.cursor)

    def matches(constructor: Cursor) -> bool:
        if kind != COPY:
            return bool(clang.is_default_constructor(constructor))
        # An instance of `template <class T> Class(T&&)` may be a better match for a copy.
        taken = map(clang.pointee, clang.parameter_types(constructor))
        return copies(constructor) or list(map(context.declarations.record, taken)) == [record]

    declared = [
        context.declarations.of(constructor)
        for constructor in context.records.methods(record, K.CONSTRUCTOR)
        if matches(constructor) and not clang.is_deleted(constructor)
    ]
    for constructor in dict.fromkeys(declared):
        definition.constructs.append((None, constructor))
        definition.body += _default_arguments(constructor)
    if not declared:
        _construct_parts(context, record, kind, set(), definition)
    return definition


def _construct_parts(
    context: Context, record: Decl, kind: int, written: set[Decl | None], definition: Definition
) -> None:
    """Add the construction of each base and field that has no `written` initialiser."""
    declarations = context.declarations
    definition.implied.append((declarations.synthetic(record, LIFETIME), Use.CALL))
    for base in context.records.bases(record) + context.records.virtual_bases(record):
        if base not in written:
            definition.constructs.append((None, declarations.synthetic(base, kind)))
    for member in context.records.fields(record):
        if declarations.of(member) in written:
            continue
        if kind != COPY and (default := syntax.default_value(member)):
            definition.initializers.append((member, default))
        elif record.kind != K.UNION and (part := declarations.class_of(member)):
            definition.constructs.append((member, declarations.synthetic(part, kind)))


def _lifetime(context: Context, record: Decl) -> Definition:
    """What creating an object of this class is charged with. See Note [The creator pays]."""
    declarations, records = context.declarations, context.records
    definition = Definition(record.cursor)
    if records.holds_only_library_data(record):
        return definition
    for destructor in records.methods(record, K.DESTRUCTOR):
        definition.implied.append((declarations.of(destructor), Use.CALL))
    whole = clang.definition(record.cursor)
    if not record.origin and clang.is_valid(whole) and records.is_polymorphic(whole):
        # A virtual destructor frees the object with its own class's operator.
        freeing = (function for name in DEALLOCATORS for function in records.named(record, name))
        definition.implied += [(function, Use.CALL) for function in freeing]
    members = [declarations.class_of(member) for member in records.fields(record)]
    for part in records.bases(record) + members:
        if part:
            definition.implied.append((declarations.synthetic(part, LIFETIME), Use.CALL))
    for cursor in records.methods(record) + records.methods(record, K.CONVERSION):
        if clang.is_virtual(cursor) and not clang.is_pure(cursor):
            method = declarations.of(cursor)
            if _is_called_by_library(context, method):
                definition.implied.append((method, Use.ADDRESS))
            else:
                definition.overriders.append(method)
    return definition


def _objective_c_data(context: Context, member: Decl) -> Definition:
    """What the runtime does to an instance variable, and what a property's accessors do."""
    declarations = context.declarations
    definition = Definition(member.cursor)
    if record := declarations.class_of(member.cursor):
        used = [declarations.synthetic(record, DEFAULT_CONSTRUCTION)]
        if member.kind == K.OBJC_PROPERTY:
            used += [
                declarations.synthetic(record, COPY),
                *context.records.named(record, "operator="),
            ]
        definition.implied += [(target, Use.CALL) for target in used]
    return definition


def overridden(context: Context, method: Decl) -> list[Decl]:
    """Every method that this one overrides, however indirectly."""
    decl_of = context.declarations.of
    return reachable([method], lambda each: map(decl_of, clang.overridden(each.cursor)))[1:]


def is_charged_to_creator(method: Decl) -> bool:
    """Whether calls of this virtual method are too common to link to every override."""
    return (
        method.standard or method.kind == K.DESTRUCTOR or method.name in torch_api.LIFETIME_METHODS
    )


def _is_called_by_library(context: Context, method: Decl) -> bool:
    above = overridden(context, method)
    if any(map(is_charged_to_creator, [method, *above])):
        return True
    # PyTorch's own overrides are in PyTorch's graph, unless they are instantiated here.
    ours = not method.origin or clang.is_instance(method.cursor)
    return ours and any(decl.origin for decl in above)
