"""What a definition's linkage and attributes say about who can use it, as flags of its symbol."""

from opdeps.cxx.tree import clang, project_code
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K
from opdeps.runtimes.lite.extract import objective_c
from opdeps.runtimes.lite.extract.facts import Flag

_ENTRY_POINTS = ("main", "JNI_OnLoad", "JNI_OnUnload")
# With one of these, something other than C++ code is going to find the definition.
_RETAINING_ATTRIBUTES = ("((used", "::used", "((retain", "::retain", "((section", "::section")


def is_shared_definition(function: Cursor) -> bool:
    """Whether other units, or other programs, may rely on this definition from a header."""
    if not clang.is_external(function):
        return _runs_at_load(function) or is_retained_by_attribute(function)
    return (
        not clang.is_inlined(function)
        or is_exported(function)
        or is_retained_by_attribute(function)
    )


def is_exported(cursor: Cursor) -> bool:
    """Whether an attribute or a pragma exports a declaration from its library.

    Units are parsed with -fvisibility=hidden, so default visibility is always asked for.
    """
    return clang.is_external(cursor) and clang.visibility(cursor) in clang.EXPORTED_VISIBILITIES


def is_retained_by_attribute(definition: Cursor) -> bool:
    attributes = project_code.attributes(definition)
    return any(word in attributes for word in _RETAINING_ATTRIBUTES)


def has_c_linkage(decl: Decl) -> bool:
    return clang.mangled_name(decl.cursor).lstrip("_") == decl.spelling.lstrip("_")


def function_flags(decl: Decl, cursor: Cursor, origin: int, in_source: bool) -> int:
    """The flags that say who can call a function: whether it is shared, internal or exported."""
    if decl.kind < 0 or decl.is_lambda:
        return Flag.SHARED | (Flag.LAMBDA if decl.is_lambda else 0)
    if decl.kind in K.OBJC_MEMBERS:
        return objective_c.member_flags(decl)
    # An instance in a source file may be the only one, made for other units to call.
    shared = clang.is_inlined(cursor) or (not in_source and clang.is_instance(cursor))
    flags = Flag.SHARED if shared else 0
    if not clang.is_external(cursor):
        flags |= Flag.INTERNAL
    if origin and not in_source:
        return flags
    is_entry_point = decl.name in _ENTRY_POINTS or decl.name.startswith("Java_")
    is_entry_point &= not flags & Flag.INTERNAL
    if is_exported(cursor) or is_entry_point or (not origin and is_retained_by_attribute(cursor)):
        flags |= Flag.EXPORTED
    elif not (origin or flags & Flag.INTERNAL) and _is_always_compiled(decl, cursor):
        flags |= linkable_flags(decl, cursor)
    return flags | (Flag.LOAD_TIME if _runs_at_load(cursor) else 0)


def _is_always_compiled(function: Decl, definition: Cursor) -> bool:
    if not clang.is_instance(definition):
        return not clang.is_inlined(definition)
    # An instance that nothing uses was asked for, as by `template struct Runner<float>;`.
    is_candidate = function.kind in K.METHODS or not clang.is_inlined(definition)
    return is_candidate and not (project_code.is_used(function) or clang.is_defaulted(definition))


def linkable_flags(decl: Decl, definition: Cursor) -> int:
    """The flags of an external definition that has no attribute to export it."""
    cursors, scope = [definition, decl.cursor], decl.scope
    while scope and scope.kind in K.RECORDS:
        cursors.append(clang.definition(scope.cursor))
        scope = scope.scope
    parts = (
        part for each in cursors if clang.has_attributes(each) for part in clang.children(each)
    )
    is_hidden = any(part.kind == K.VISIBILITY_ATTRIBUTE for part in parts)
    flags = Flag.LINKABLE | (Flag.HIDDEN if is_hidden else 0)
    return flags | (Flag.C_LINKAGE if has_c_linkage(decl) else 0)


def _runs_at_load(function: Cursor) -> bool:
    attributes = project_code.attributes(function) if function.kind == K.FUNCTION else ""
    return any(
        f"{prefix}{word}" in attributes
        for word in ("constructor", "destructor")
        for prefix in ("((", "gnu::")
    )
