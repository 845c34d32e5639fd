"""Reads a program: a .pte file, one inside a bundled program, or either as a C array."""

import mmap
import re
from pathlib import Path
from typing import BinaryIO

from opdeps.runtimes import model_names
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.programs import c_arrays, calls, payloads
from opdeps.runtimes.executorch.programs.payloads import Payload
from opdeps.runtimes.executorch.programs.program import Delegate, Program
from opdeps.support.errors import Malformed
from opdeps.support.flatbuffer import Buffer, Table

_IDENTIFIER = b"ET12"
_START = re.compile(rb"....(ET|BP)\d\d", re.DOTALL)
# Field numbers and values of program.fbs, and of bundled_program_schema.fbs.
_PLANS, _CONSTANTS, _NAMED_DATA = 1, 2, 7
_EXTRA_TENSOR_INFO, _LOCATION, _EXTERNAL = 9, 2, 1
_BUNDLED_PROGRAM = _COMPILE_SPECS = 2


def read(path: Path, file: BinaryIO) -> Program | None:
    """None if the file holds no program. One with several arrays counts as all of them."""
    program = Program(path)
    if _START.match(file.read(8)):
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            add(program, Buffer(data))
        return program
    if not path.name.endswith(c_arrays.SUFFIXES):
        return None
    file.seek(0)
    arrays = list(c_arrays.starting_with(_START, file.read()))
    for array in arrays:
        add(program, Buffer(array))
        program.array_bytes += len(array)
    return program if arrays else None


def add(program: Program, buffer: Buffer) -> None:
    """Add all the methods in one flatbuffer."""
    if buffer.data[4:6] == b"BP":
        inner = buffer.root().items(_BUNDLED_PROGRAM, item_size=1)
        buffer = Buffer(buffer.data[inner.start : inner.stop])
    if (identifier := buffer.data[4:8]) != _IDENTIFIER:
        raise Malformed(f"its format is {ascii(identifier)[2:-1]}, and opdeps reads ET12")
    root = buffer.root()
    for block in root.tables(_CONSTANTS):
        block.items(0, item_size=1)  # This notices a file that is cut short.
    by_reference = payloads.in_program(buffer)
    if not root.items(_PLANS):
        raise Malformed("it has no method")
    operators, weight_keys = model_names.Operators(program), set[str]()
    for plan in root.tables(_PLANS):
        plan.text(0)  # A program ends with its first method's name, so this notices a lost end.
        plan.require(calls.DELEGATES)  # As the runtime does. A table cut short loses it first.
        names = [(each.text(0), each.text(1)) for each in plan.tables(calls.OPERATORS)]
        for name, overload in names:
            operators.add(name, overload)
        for entry in plan.tables(calls.DELEGATES):
            delegate = _delegate(entry, by_reference)
            program.delegates.setdefault(entry.name(0), []).append(delegate)
            model_names.require_few(len(program.delegates), "delegates")
            weight_keys.update(delegate.weight_keys)
        full_names = [model_names.full_name(*each) for each in names]
        made = calls.in_method(plan, full_names)
        program.calls |= dict.fromkeys(made)
        program.call_counts.update(call.operator for call in made)
        program.has_external_weights |= _has_external_tensor(plan)
    if weight_keys and weight_keys - {each.text(0) for each in root.tables(_NAMED_DATA)}:
        program.has_external_weights = True


def _delegate(entry: Table, by_reference: dict[tuple[int, int], Payload]) -> Delegate:
    backend, reference = catalogue.named(entry.name(0)), entry.table(1)
    payload = reference and by_reference.get((reference.number(0, "b"), reference.number(1, "I")))
    if not (backend and payload):
        return Delegate(doubt="its bytes are not where the program says")
    specs = ((each.text(0), each.start_of_bytes(1)) for each in entry.tables(_COMPILE_SPECS))
    return backend.read(payload._replace(compile_specs=tuple(specs)))


def _has_external_tensor(plan: Table) -> bool:
    tensors = (each.table(1) for each in plan.tables(calls.VALUES) if each.tag(0) == calls.TENSOR)
    infos = (tensor.table(_EXTRA_TENSOR_INFO) for tensor in tensors if tensor)
    return any(info and info.number(_LOCATION, "b") == _EXTERNAL for info in infos)
