"""Tells whether a function calls through a pointer, itself or by way of the standard library."""

from opdeps.cxx import torch_api
from opdeps.cxx.tree import clang, syntax
from opdeps.cxx.tree.carriers import Kind
from opdeps.cxx.tree.declarations import Decl
from opdeps.cxx.tree.kinds import K
from opdeps.cxx.tree.references import References
from opdeps.cxx.tree.syntax import Node
from opdeps.runtimes.lite.extract.context import LiteContext


def may_call_pointer(context: LiteContext, function: Decl, references: References) -> bool:
    """Whether the function may call a pointer. Its callees should have been visited."""
    return references.calls_pointer or any(
        _passes_callable(context, call, is_library=function.standard)
        for callee, call in references.library_calls
        if callee in context.calling_pointers and callee.name not in torch_api.WRAPS_CALLABLE
    )


def _passes_callable(context: LiteContext, call: Node, *, is_library: bool) -> bool:
    """Whether a call hands a callable to the library.

    Streams and variants also call through pointers, but only the library's own.
    """
    receiver, passed = syntax.split_call(call)
    for argument in (receiver, *passed) if receiver else passed:
        name, type_ = syntax.strip(argument), clang.type_of(argument.cursor)
        if name.kind == K.DECL_REF and name.target.kind == K.FUNCTION and not is_library:
            if context.declarations.of(name.target).standard:  # As in `<< std::endl`.
                continue
        is_code = context.carriers.of_type(type_) == Kind.CODE
        if is_code or context.records.callables(type_):
            return True
    return False
