"""Template arguments of class type, as in `layer<Config{&relu}>` and `call<"aten::relu">`."""

from opdeps.cxx import ir
from opdeps.cxx.tree import clang, hidden
from opdeps.cxx.tree.clang import Cursor, K, T
from opdeps.cxx.tree.context import Context
from opdeps.cxx.tree.declarations import Decl, constant_text
from opdeps.cxx.tree.hidden import Address, Constant


def value_of(target: Cursor) -> Constant:
    """The value that a name stands for, or None if it is no such argument."""
    return hidden.argument_value(target) if target.kind == K.UNEXPOSED_DECL else None


def addresses(context: Context, value: Constant) -> list[Decl]:
    """The functions, variables and members that the value points to."""
    if isinstance(value, list):
        return [target for part in value for target in addresses(context, part)]
    if not isinstance(value, Address):
        return []
    target = context.declarations.of(value.target)
    if target.scope and target.scope.is_closure:  # The function that a lambda converts to.
        return context.records.named(target.scope, "operator()")
    return [target]


def term(context: Context, value: Constant, type_: clang.Type) -> ir.Term:
    if isinstance(value, Address):
        return _pointer(context, value)
    if not isinstance(value, list):
        return ir.Null() if value == 0 and type_.kind == T.POINTER else ir.Unknown()
    if type_.kind in T.ARRAYS:
        element = clang.canonical_type(clang.element_type(type_))
        if element.kind in T.CHARS:
            characters = bytes(part & 0xFF for part in value if isinstance(part, int))
            return ir.Text(characters.partition(b"\0")[0].decode(errors="replace"))
        return ir.Items(context.fresh_number(), [term(context, part, element) for part in value])
    declarations, record = context.declarations, context.declarations.record(type_)
    if not record or record.kind == K.UNION:
        return ir.Unknown()
    bases, fields = context.records.bases(record), context.records.fields(record)
    members = [*(base.cursor for base in bases), *fields]
    parts = [term(context, v, clang.type_of(m)) for v, m in zip(value, members, strict=False)]
    if record.name == "std::array":
        return ir.either(parts)
    if len(members) != len(value) or (record.standard and record.name != "std::pair"):
        return ir.Unknown()
    names = [declarations.field_name(declarations.of(field)) for field in fields]
    own = ir.Record(context.fresh_number(), list(zip(names, parts[len(bases) :], strict=True)))
    return ir.either([own, *parts[: len(bases)]])


def _pointer(context: Context, address: Address) -> ir.Term:
    target, declarations = address.target, context.declarations
    if target.kind in K.FUNCTIONS:
        return ir.either([ir.Code(declarations.key(each)) for each in addresses(context, address)])
    if target.kind != K.VAR or address.offset:
        return ir.Unknown()
    definition = clang.definition(target)
    text = constant_text(definition if clang.is_valid(definition) else target)
    return ir.Global(declarations.key(declarations.of(target))) if text is None else ir.Text(text)
