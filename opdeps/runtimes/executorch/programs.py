"""ExecuTorch's .pte programs."""

import mmap
import re
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from opdeps.inputs.flatbuffer import Buffer, Table
from opdeps.inputs.names import Operators, require_few, require_listed
from opdeps.inputs.records import Input, Kind, Malformed

_IDENTIFIER = b"ET12"
# Field numbers of program.fbs.
_PLANS, _CONSTANTS, _DELEGATE_DATA, _SEGMENTS = 1, 2, 3, 4
_CHAINS, _OPERATORS, _DELEGATES = 5, 6, 7
_INSTRUCTIONS = 2
_CALLS = {1: (_OPERATORS, "operator"), 2: (_DELEGATES, "delegate")}  # By an instruction's tag.
# Positions in the optional extended header.
_PROGRAM_SIZE, _SEGMENTS_START = 16, 24


# Prefixes of the operators that every ExecuTorch runtime has.
PRIMITIVES = (
    "executorch_prim::",
    "aten::_local_scalar_dense",
    "aten::sym_numel",
    "aten::sym_size",
)


def selectable_operators(source: Input) -> list[str]:
    """The operators that a build can leave out. The primitive ones are always there."""
    names = {str(root.name) for root in source.operators}
    return sorted(name for name in names if not name.startswith(PRIMITIVES))


def read_file(path: Path, file: BinaryIO) -> Input | None:
    """None if the file is not an ExecuTorch program."""
    if not re.fullmatch(rb"ET\d\d", file.read(8)[4:]):
        return None
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return read(path, Buffer(data))


def read(path: Path, buffer: Buffer) -> Input:
    if (identifier := buffer.data[4:8]) != _IDENTIFIER:
        raise Malformed(f"its format is {identifier.decode()}, and opdeps reads ET12")
    model, program = Input(path, Kind.EXECUTORCH), buffer.root()
    for block in chain(program.tables(_CONSTANTS), program.tables(_DELEGATE_DATA)):
        block.items(0, item_size=1)
    if buffer.data[8:12] == b"eh00":
        buffer.require(0, buffer.number("Q", _PROGRAM_SIZE))
        start = buffer.number("Q", _SEGMENTS_START)
        for segment in program.tables(_SEGMENTS):
            if size := segment.number(1, "Q"):
                buffer.require(start + segment.number(0, "Q"), size)
    if not program.items(_PLANS):
        raise Malformed("it has no method")
    operators = Operators(model)
    for plan in program.tables(_PLANS):
        plan.text(0)  # A program ends with its first method's name, so this notices a lost end.
        plan.require(_DELEGATES)  # As the runtime does. A table that is cut short loses it first.
        for operator in plan.tables(_OPERATORS):
            operators.add(operator.text(0), operator.text(1))
        model.delegates.update(delegate.name(0) for delegate in plan.tables(_DELEGATES))
        require_few(len(model.delegates), "delegates")
        _check_calls(plan)
    return model


def _check_calls(plan: Table) -> None:
    used: dict[int, set[int]] = {tag: set() for tag in _CALLS}
    for sequence in plan.tables(_CHAINS):
        for instruction in sequence.tables(_INSTRUCTIONS):
            if (tag := instruction.tag(0)) in used and (call := instruction.table(1)):
                used[tag].add(call.number(0, "i"))
    for tag, (field, what) in _CALLS.items():
        require_listed(sorted(used[tag]), len(plan.items(field)), what)
