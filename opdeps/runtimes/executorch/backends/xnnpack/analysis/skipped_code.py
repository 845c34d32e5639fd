"""What code that a directive left out may do, as far as its text shows that."""

import re
from collections.abc import Sequence

from opdeps.cxx.conditionals import identifiers_in
from opdeps.runtimes.executorch.backends.xnnpack.analysis import ir

_CALL = re.compile(r"\b([A-Za-z_]\w*)\(((?:[^(){};]|\([^(){};]*\))*)\)\s*;")
_WRITE = re.compile(r"(?:->|\.)\s*(\w+)\s*(?:\[[^;]*?\]\s*)?(?:[-+|&^]?=[^=]|\+\+|--)")
_JUMP = re.compile(r"\bgoto\s+(\w+)|\b(break|continue)\b")


def is_self_contained(code: str) -> bool:
    """Whether it is whole statements, which can only be entered at their start."""
    has_label = re.search(r"\b(case|default)\b|^\s*\w+:(?!:)", code, re.MULTILINE)
    guards_next = re.search(r"\b(if|else|do)\b[^;{}]*\Z|\b(for|while|switch)\b[^{}]*\)\s*\Z", code)
    return code.count("{") == code.count("}") and not (has_label or guards_next)


def has_hidden_effects(macro_bodies: str) -> bool:
    """Whether macros that were not expanded may assign to their arguments, or jump."""
    pattern = r"[^=!<>]=[^=]|\+\+|--|\b(return|goto|break|continue)\b"
    return re.search(pattern, macro_bodies) is not None


def may_change(code: str, variable: str) -> bool:
    before, after = r"(&|\+\+|--)\s*", r"\s*([-+|&^]|<<|>>|[*/%]?=[^=])"
    return re.search(rf"{before}{variable}\b|\b{variable}{after}", code) is not None


def effects(code: str, line: int, local_names: Sequence[str]) -> list[ir.Statement]:
    """It makes its calls and writes, uses what else it names, and may take any of its jumps."""

    def argument(text: str) -> ir.Expression:
        is_local = local_names.count(text.strip()) == 1
        return ir.Local(local_names.index(text.strip())) if is_local else ir.Other()

    calls = [
        ir.Call(name, line, list(map(argument, re.sub(r"\(.*?\)", "()", given).split(","))))
        for name, given in _CALL.findall(code)
    ]
    words = identifiers_in(_CALL.sub(r"\2", code))
    exits: list[ir.Statement] = [ir.Jump(a or b) for a, b in _JUMP.findall(code)]
    exits += [ir.Return(ir.Other())] if "return" in identifiers_in(code) else []
    return [
        *calls,
        *(ir.UnseenWrite(field) for field in sorted(set(_WRITE.findall(code)))),
        *(ir.Mention(word, line) for word in sorted(words)),
        *(ir.If(ir.Other(), [each]) for each in exits),
    ]
