"""Template arguments of class type, as in `layer<Config{&relu}>` and `call<"aten::relu">`."""

from opdeps.cxx.tree import hidden
from opdeps.cxx.tree.clang import Cursor
from opdeps.cxx.tree.context import Context
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.hidden import Address, Constant
from opdeps.cxx.tree.kinds import K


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
