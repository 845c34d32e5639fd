"""Names that old operator lists have, although they are instructions and no operators.

Such lists were made from the nodes of a TorchScript graph. These are the kinds of node that the
interpreter compiles into instructions of its own (`emitNode` in runtime/interpreter/code_impl.h),
and that no runtime registers. The others there, such as prim::dtype and aten::dim, are operators
too, which bytecode before version 8 calls; so they are selected like any other.
"""

from opdeps.core.diagnostics import Diagnostic, note
from opdeps.core.inputs import Input, Model

INSTRUCTIONS = frozenset(
    {
        *("prim::Constant", "prim::Param", "prim::Return", "prim::Drop", "prim::If", "prim::Loop"),
        *("prim::CallFunction", "prim::CallMethod", "prim::Enter", "prim::Exit"),
        *("prim::GetAttr", "prim::SetAttr", "prim::CreateObject", "prim::isinstance"),
        *("prim::ListConstruct", "prim::ListUnpack", "prim::DictConstruct", "prim::tolist"),
        *("prim::TupleConstruct", "prim::TupleSlice"),
        *("prim::fork", "prim::awaitable", "aten::wait"),
        *("prim::TypeCheck", "prim::BailOut", "prim::profile", "prim::profile_ivalue"),
    }
)


def remove_from(source: Input) -> list[Diagnostic]:
    """Take the instructions out of a list or selection. Return a note, if it had any."""
    named = sorted(INSTRUCTIONS.intersection(source.names))
    if isinstance(source, Model) or not named:
        return []
    source.operators = [root for root in source.operators if str(root.name) not in INSTRUCTIONS]
    reason = "the interpreter has such instructions built in, and no build leaves them out"
    return [note(f"{source.path}: skipped {', '.join(named)}: {reason}")]
