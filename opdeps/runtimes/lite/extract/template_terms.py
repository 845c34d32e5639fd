"""Lowers a template argument of class type, as in `call<Config{"aten::relu"}>`, to an IR term."""

from opdeps.cxx.tree import clang
from opdeps.cxx.tree.declarations import constant_text
from opdeps.cxx.tree.hidden import Address, Constant
from opdeps.cxx.tree.kinds import K, T
from opdeps.cxx.tree.template_values import addresses
from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.context import LiteContext


def term(context: LiteContext, value: Constant, type_: clang.Type) -> ir.Term:
    """The IR term for a constant of this type."""
    if isinstance(value, Address):
        return _pointer(context, value)
    if not isinstance(value, list):
        return ir.Null() if value == 0 and type_.kind == T.POINTER else ir.Unknown()
    if type_.kind in T.ARRAYS:
        element = clang.element_type(type_)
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


def _pointer(context: LiteContext, address: Address) -> ir.Term:
    target, declarations = address.target, context.declarations
    if target.kind in K.FUNCTIONS:
        return ir.either([ir.Code(declarations.key(each)) for each in addresses(context, address)])
    if target.kind != K.VAR or address.offset:
        return ir.Unknown()
    text = constant_text(clang.definition_or_self(target))
    return ir.Global(declarations.key(declarations.of(target))) if text is None else ir.Text(text)
