"""The methods that code outside the analysis can call, on the objects that it is handed."""

from collections.abc import Iterator

from opdeps.cxx.facts import Use
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.carriers import is_mutable
from opdeps.cxx.tree.declarations import DEFAULT_CONSTRUCTION, Decl
from opdeps.cxx.tree.kinds import K, T
from opdeps.runtimes.lite.extract.context import LiteContext
from opdeps.support.reachability import reachable


def offered(context: LiteContext, exported: Decl) -> list[tuple[Decl, Use]]:
    """What an app can call through an exported class, or on what an export hands out."""
    declarations, records = context.declarations, context.records
    found: list[tuple[Decl, Use]] = []
    own = records.ancestry(exported) if exported.kind in K.RECORDS else []
    if own:
        found.append((declarations.synthetic(exported, DEFAULT_CONSTRUCTION), Use.CALL))
    for record in _reachable_classes(context, own or handed_out(context, exported)):
        for method in map(declarations.of, records.methods(record)):
            if clang.is_virtual(method.cursor):
                found.append((method, Use.VIRTUAL))
            elif record in own or method.spelling == "operator()":
                if clang.is_valid(clang.definition(method.cursor)) or record is not exported:
                    found.append((method, Use.ADDRESS))
    return found


def callbacks(context: LiteContext, function: Decl) -> list[tuple[Decl, Use]]:
    """The virtual methods that a function which is out of sight can call on its arguments."""
    owners = _reachable_classes(context, passed_classes(context, function))
    methods = (m for owner in owners for m in context.records.methods(owner) if clang.is_virtual(m))
    return [(context.declarations.of(method), Use.VIRTUAL) for method in methods]


def passed_classes(context: LiteContext, function: Decl) -> list[Decl]:
    """The project's classes that a function is given, as its object or in an argument."""
    own = [function.scope] if function.scope and function.kind in K.METHODS else []
    types = clang.parameter_types(function.cursor)
    return [record for record in own if not record.origin] + _held_by_any(context, types)


def handed_out(context: LiteContext, decl: Decl) -> list[Decl]:
    """The project's classes in a variable, or in what a function gives to its caller."""
    if decl.kind == K.VAR:
        return _held(context, clang.type_of(decl.cursor))
    outputs = filter(_is_output_parameter, clang.parameter_types(decl.cursor))
    types = [clang.result_type(decl.cursor), *outputs]
    if any(clang.innermost_type(type_).kind == T.VOID != type_.kind for type_ in types):
        # Behind a `void*` may be any object that the function has a pointer to.
        nodes = syntax.nodes_of_body(decl.cursor)
        types += (t for node in nodes if (t := clang.type_of(node.cursor)).kind == T.POINTER)
    return _held_by_any(context, types)


def _is_output_parameter(parameter: clang.Type) -> bool:
    """Whether it is a callback, or a place for a pointer or a container."""
    inner = clang.pointee(parameter) if is_mutable(parameter) else None
    is_place = inner is not None and (
        inner.kind == T.POINTER or bool(clang.template_arguments(inner))
    )
    behind = clang.innermost_type(parameter)
    return is_place or any(
        each.kind == T.FUNCTION for each in (behind, *clang.template_arguments(behind))
    )


def _reachable_classes(context: LiteContext, first: list[Decl]) -> list[Decl]:
    """These, their bases, and all that their public fields and virtual methods lead to."""
    own = (record for record in first if not record.origin)
    return reachable(own, lambda record: _classes_behind(context, record))


def _classes_behind(context: LiteContext, record: Decl) -> Iterator[Decl]:
    records = context.records
    yield from (base for base in records.bases(record) if not base.origin)
    public = (field for field in records.fields(record) if clang.access(field) <= clang.PUBLIC)
    yield from _held_by_any(context, list(map(clang.type_of, public)))
    for method in filter(clang.is_virtual, records.methods(record)):
        yield from handed_out(context, context.declarations.of(method))


def _held_by_any(context: LiteContext, types: list[clang.Type]) -> list[Decl]:
    return [record for type_ in types for record in _held(context, type_)]


def _held(context: LiteContext, type_: clang.Type) -> list[Decl]:
    type_ = clang.innermost_type(type_)
    if type_.kind == T.FUNCTION:
        return _held_by_any(context, clang.signature_types(type_))
    record = context.declarations.record(type_)
    if record and record.standard:
        return _held_by_any(context, clang.template_arguments(type_))
    return [record] if record and not record.origin else []
