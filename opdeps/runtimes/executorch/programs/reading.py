"""ExecuTorch's programs: a .pte file, one inside a bundled program, or either as a C array."""

import mmap
import re
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from opdeps.core.inputs import Input, Kind, Malformed
from opdeps.runtimes.executorch.programs import c_arrays, calls, weights
from opdeps.runtimes.executorch.programs.calls import KernelCall
from opdeps.runtimes.model_names import Operators, require_few
from opdeps.support.flatbuffer import Buffer

_IDENTIFIER = b"ET12"
_START = re.compile(rb"....(ET|BP)\d\d", re.DOTALL)
# Field numbers of program.fbs, and of bundled_program_schema.fbs.
_PLANS, _CONSTANTS, _DELEGATE_DATA, _SEGMENTS = 1, 2, 3, 4
_BUNDLED_PROGRAM = 2
# Positions in the optional extended header.
_PROGRAM_SIZE, _SEGMENTS_START = 16, 24

# Prefixes of the operators that need no kernel library.
PRIMITIVES = (
    "executorch_prim::",
    "aten::_local_scalar_dense",
    "aten::sym_numel",
    "aten::sym_size",
)


@dataclass
class Program:
    """The details of an `Input` that is a program: the distinct calls of all its methods."""

    calls: dict[KernelCall, None] = field(default_factory=dict)
    has_external_weights: bool = False


def calls_of(source: Input) -> list[KernelCall]:
    """A program's calls. In a list of names, each operator may have any arguments."""
    if isinstance(source.details, Program):
        return list(source.details.calls)
    return [KernelCall(name, ()) for name in sorted({str(root.name) for root in source.operators})]


def external_weights(source: Input) -> str:
    """A clause about a program whose weights are in another file. Otherwise empty."""
    if isinstance(source.details, Program) and source.details.has_external_weights:
        return "has external weights, so the app has to ship its .ptd file and load that with it"
    return ""


def selectable_operators(source: Input) -> list[str]:
    """The operators that belong in ExecuTorch's list. The primitive ones do not."""
    names = {str(root.name) for root in source.operators}
    return sorted(name for name in names if not name.startswith(PRIMITIVES))


def read_file(path: Path, file: BinaryIO) -> Input | None:
    """None if the file holds no program. One with several arrays counts as all of them."""
    if _START.match(file.read(8)):
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return read(path, Buffer(data))
    if not path.name.endswith(c_arrays.SUFFIXES):
        return None
    file.seek(0)
    model = Input(path, Kind.EXECUTORCH, details=Program())
    arrays = list(c_arrays.starting_with(_START, file.read()))
    for array in arrays:
        _add(model, Buffer(array))
    return model if arrays else None


def read(path: Path, buffer: Buffer) -> Input:
    model = Input(path, Kind.EXECUTORCH, details=Program())
    _add(model, buffer)
    return model


def _add(model: Input, buffer: Buffer) -> None:
    assert isinstance(model.details, Program)
    if buffer.data[4:6] == b"BP":
        inner = buffer.root().items(_BUNDLED_PROGRAM, item_size=1)
        buffer = Buffer(buffer.data[inner.start : inner.stop])
    if (identifier := buffer.data[4:8]) != _IDENTIFIER:
        raise Malformed(f"its format is {ascii(identifier)[2:-1]}, and opdeps reads ET12")
    _require_whole(buffer)
    operators = Operators(model)
    for plan in buffer.root().tables(_PLANS):
        plan.text(0)  # A program ends with its first method's name, so this notices a lost end.
        plan.require(calls.DELEGATES)  # As the runtime does. A table cut short loses it first.
        names = [(each.text(0), each.text(1)) for each in plan.tables(calls.OPERATORS)]
        for name, overload in names:
            operators.add(name, overload)
        model.delegates.update(delegate.name(0) for delegate in plan.tables(calls.DELEGATES))
        require_few(len(model.delegates), "delegates")
        full_names = [".".join(filter(None, parts)) for parts in names]
        model.details.calls |= dict.fromkeys(calls.in_method(plan, full_names))
        model.details.has_external_weights |= weights.are_external(buffer, plan)


def _require_whole(buffer: Buffer) -> None:
    program = buffer.root()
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
