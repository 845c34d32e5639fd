"""Finds the operators and classes that the source text in a TorchScript archive names.

torch writes that text itself (serialization/python_print.cpp), so it has few forms: `torch.add(`
for aten::add, `ops.audio.biquad(` for any other namespace, and Python's own syntax for a few
primitive operators. It names no overloads.
"""

import re

from opdeps.core.graph.model import CLASS_PREFIX
from opdeps.files.instruction_names import INSTRUCTIONS
from opdeps.runtimes import model_names
from opdeps.runtimes.lite.models.archive import Archive
from opdeps.runtimes.lite.models.model import ScriptNames

_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_CALL = re.compile(r"(?<![\w.])(?:torch|ops\.(\w+))\.(?:autograd\.)?(\w+)\(", re.ASCII)
_CLASS = re.compile(re.escape(CLASS_PREFIX) + r"\w+\.\w+", re.ASCII)
# The primitive operators that each piece of syntax may compile to.
_SYNTAX = {
    r"\bint\(": ("aten::Int",),
    r"\bfloat\(": ("aten::Float",),
    r"\bbool\(": ("aten::Bool",),
    r"\bstr\(": ("aten::str",),
    r"\bcomplex\(": ("aten::Complex",),
    r"\bprint\(": ("prim::Print",),
    r"\bdel ": ("aten::Delete",),
    r"[\w)\]}]\[": ("aten::__getitem__", "prim::TupleIndex"),
    r", ?=": ("prim::TupleUnpack",),
    r"\buninitialized\(": ("prim::Uninitialized",),
    r"\bunchecked_cast\(": ("prim::unchecked_cast",),
    r"\bannotate\(int": ("aten::IntImplicit",),
    r"\bannotate\(float": ("aten::FloatImplicit",),
    r"\bannotate\(complex": ("aten::ComplexImplicit",),
    r"\bannotate\(number": ("aten::ScalarImplicit",),
    r"\.name\b": ("prim::EnumName",),
    r"\.value\b": ("prim::EnumValue",),
    # The compiler simplifies `not a == b` and `len(x.size())`.
    r"\b__not__\(": ("aten::eq", "aten::ne", "aten::__is__", "aten::__isnot__"),
    r"\blen\(": ("aten::dim",),
}
# In a file up to this version, torch replaces a division by code that calls these
# (operator_upgraders/upgraders_entry.cpp).
_LAST_WITH_OLD_DIVISION = 3
_OLD_DIVISION = {
    "aten::div": ("aten::is_floating_point", "aten::true_divide", "aten::divide"),
    "aten::div_": ("aten::is_floating_point", "aten::true_divide_", "aten::divide_"),
}


def read(archive: Archive) -> ScriptNames:
    members = [n for n in archive.names() if n.startswith("code/") and n.endswith(".py")]
    archive.require_small(members)
    operators, primitives, classes = set[str](), set[str](), set[str]()
    for member in members:
        text = _STRING.sub('""', archive.read(member).decode(errors="replace"))
        operators.update(f"{call[1] or 'aten'}::{call[2]}" for call in _CALL.finditer(text))
        primitives.update(*(each for sign, each in _SYNTAX.items() if re.search(sign, text)))
        classes.update(_CLASS.findall(text))
        model_names.require_few(len(operators) + len(classes), "operators")
    if _has_old_division(archive):
        operators.update(*(each for name, each in _OLD_DIVISION.items() if name in operators))
    return ScriptNames(
        frozenset(operators - INSTRUCTIONS), frozenset(primitives), frozenset(classes)
    )


def _has_old_division(archive: Archive) -> bool:
    versions = [archive.read(n).strip() for n in (".data/version", "version") if n in archive]
    old = [b"%d" % number for number in range(_LAST_WITH_OLD_DIVISION + 1)]
    return not versions or versions[0] in old
