"""Models for the lite interpreter, in both of its containers.

The loader checks the operators of every method, called or not, so the roots are their union.
"""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from opdeps.core import dtypes
from opdeps.runtimes.lite import rules
from opdeps.runtimes.lite.models import code, pickles
from opdeps.runtimes.lite.models.archive import Archive, add_stored_classes, add_stored_tensors
from opdeps.runtimes.lite.models.model import (
    TorchModel,
)
from opdeps.runtimes.model_names import Operators, require_listed
from opdeps.support.errors import Malformed, OpdepsError
from opdeps.support.flatbuffer import Buffer, Table

_VERSIONS = range(4, 10)
_NEWEST_IN_ZIP = 8
_VERSION_MEMBERS = (".data/version", "version")
_PER_TENSOR, _PER_CHANNEL = rules.QUANTIZED_LOADERS

# Field numbers and union tags of mobile_bytecode.fbs.
_BYTECODE_VERSION, _METHODS, _STATE, _IVALUES, _STORAGE, _OBJECT_TYPES = 0, 2, 3, 4, 6, 7
_OPERATOR_VERSION, _MOBILE_IVALUES = 10, 11
_COMPLEX_TAG, _TENSOR_TAG, _OBJECT_TAG, _FUNCTION_TAG = 4, 5, 10, 16
_INSTRUCTIONS, _OPERATORS, _TYPES, _SCHEMA = 1, 2, 4, 6
_ARGUMENT_COUNT = 2
_CALLS = (0, 1)  # The opcodes OP and OPN.
_DTYPE, _QUANTIZATION, _SCALES = 1, 6, 3


def read_zip(path: Path, archive: Archive) -> TorchModel:
    model = TorchModel(path)
    archive.require_small(("bytecode.pkl", "data.pkl", "constants.pkl", *_VERSION_MEMBERS))
    bytecode = archive.read("bytecode.pkl")
    content = _sequence(pickles.load(bytecode))
    _set_version(model, content[0] if content and isinstance(content[0], int) else 3)
    methods = [_sequence(method, at_least=2) for method in _once(content[1:])]
    codes, operators = _once(method[1] for method in methods), Operators(model)
    for entry in chain.from_iterable(_once(_section(each, "operators") for each in codes)):
        name, overload, *counts = _sequence(entry, at_least=2)
        operators.add(name, overload)
        if counts and isinstance(counts[0], int):  # Bytecode 4 and 5 have none.
            model.note_argument_count(name, overload, counts[0])
    schemas = (schema for method in methods for schema in method[2:])
    for text in _texts((*(_section(each, "types") for each in codes), *schemas)):
        model.add_classes(text)
    if "data.pkl" not in archive:
        raise Malformed("it has no data.pkl")
    stored = [archive.read(name) for name in ("data.pkl", "constants.pkl") if name in archive]
    for pickle in (bytecode, *stored):
        add_stored_classes(model, pickle)
        add_stored_tensors(model, pickle)
        if b"ctorch\nper_tensor_affine\n" in pickle:
            _add_quantized(model, _PER_TENSOR)
        if b"ctorch\nper_channel_affine" in pickle:
            _add_quantized(model, _PER_CHANNEL)
    version = next((archive.read(n) for n in _VERSION_MEMBERS if n in archive), b"")
    if not version.strip().isdigit() or len(version) > 20:
        raise Malformed("it has no operator version")
    _settle_operators(model, int(version))
    code.read_zip(model, methods, stored[0])
    return model


def _once(values: Iterable[Any]) -> list[Any]:
    """A pickle's memo lets any part of it stand in the file any number of times."""
    return list({id(value): value for value in values}.values())


def _sequence(value: Any, at_least: int = 0) -> tuple[Any, ...]:
    if not isinstance(value, tuple) or len(value) < at_least:
        raise Malformed("its bytecode.pkl is not laid out as bytecode")
    return value


def _section(sections: Any, name: str) -> Any:
    pairs = (_sequence(pair, at_least=2) for pair in _sequence(sections))
    return _sequence(next((pair[1] for pair in pairs if pair[0] == name), None))


def _texts(value: Any) -> list[str]:
    queue, seen = [value], set()
    for item in queue:
        if isinstance(item, tuple) and id(item) not in seen:
            seen.add(id(item))
            queue += item
    return _once(item for item in queue if isinstance(item, str))


def read_flatbuffer(path: Path, buffer: Buffer) -> TorchModel:
    model, module = TorchModel(path, is_flatbuffer=True), buffer.root()
    _set_version(model, module.number(_BYTECODE_VERSION, "I"))
    for storage in module.tables(_STORAGE):
        storage.items(0, item_size=1)
    module.require(_METHODS, _IVALUES, _OBJECT_TYPES)
    types = [object_type.name(0) for object_type in module.tables(_OBJECT_TYPES)]
    for name in types:
        model.add_classes(name)
    # Any further values belong to the TorchScript source that the file may also hold.
    count = module.number(_MOBILE_IVALUES, "I") or len(module.items(_IVALUES))
    operators, tags, values, functions = Operators(model), [], [], []
    for index, ivalue in enumerate(module.tables(_IVALUES)):
        values += [ivalue] if index < count else []
        tags.append(tag := ivalue.tag(0) if index < count else 0)
        if tag == _FUNCTION_TAG and (function := ivalue.table(1)):
            _add_function(model, operators, function)
            functions.append(function)
        elif tag == _COMPLEX_TAG:
            model.stored.add("complex")
        elif tag == _TENSOR_TAG and (tensor := ivalue.table(1)):
            _add_tensor(model, tensor)
        elif tag == _OBJECT_TAG and (instance := ivalue.table(1)):
            if instance.number(0, "I") >= len(module.items(_OBJECT_TYPES)):
                raise Malformed("the class of one of its objects is missing")
    _check_values(module, tags)
    _settle_operators(model, module.number(_OPERATOR_VERSION, "I"))
    code.read_flatbuffer(model, values, functions, types)
    return model


def _check_values(module: Table, tags: list[int]) -> None:
    """The module itself is written after its methods and its state, so it is the first to go."""
    methods = ((index, _FUNCTION_TAG) for (index,) in module.records(_METHODS, "I"))
    for index, tag in chain(methods, [(module.number(_STATE, "I"), _OBJECT_TAG)]):
        if tags[index : index + 1] != [tag]:
            what = "its module" if tag == _OBJECT_TAG else "one of its methods"
            raise Malformed(f"{what} is missing from its values")


def _add_tensor(model: TorchModel, tensor: Table) -> None:
    number = tensor.number(_DTYPE, "B")
    model.dtypes.update(names := dtypes.ALL[number : number + 1])
    if quantization := tensor.table(_QUANTIZATION):
        _add_quantized(model, _PER_CHANNEL if quantization.table(_SCALES) else _PER_TENSOR)
    elif any(name.startswith("Q") for name in names):
        raise Malformed("one of its quantized tensors has no scale")


def _add_function(model: TorchModel, operators: Operators, function: Table) -> None:
    if not function.require(_OPERATORS, _TYPES).items(_INSTRUCTIONS):
        raise Malformed("one of its methods has no instructions")
    for operator in function.tables(_OPERATORS):
        operator.require(0, 1)
        name, overload = operator.text(0), operator.text(1)
        operators.add(name, overload)
        model.note_argument_count(name, overload, operator.number(_ARGUMENT_COUNT, "i", -1))
    used = (x for opcode, x in function.records(_INSTRUCTIONS, "b3xi") if opcode in _CALLS)
    require_listed(used, len(function.items(_OPERATORS)), "operator")
    for type_name in function.texts(_TYPES):
        model.add_classes(type_name)
    if schema := function.table(_SCHEMA):
        for argument in chain(schema.tables(0), schema.tables(1)):
            model.add_classes(argument.text(1))


def _set_version(model: TorchModel, version: int) -> None:
    """The layout of any other version is unknown, so such a model cannot be read at all."""
    if version not in _VERSIONS:
        remedy = "export it again with the runtime's version of PyTorch"
        if version > _VERSIONS[-1]:
            remedy += f", or convert it with {rules.BACKPORT.format(version=_NEWEST_IN_ZIP)}"
        raise OpdepsError(
            f"the lite runtime cannot load {model.path}: its bytecode has version {version}, and "
            f"PyTorch 1.12 and later read versions {_VERSIONS[0]} to {_VERSIONS[-1]}; {remedy}"
        )
    model.bytecode_version = version


def _add_quantized(model: TorchModel, loader: str) -> None:
    model.implied[loader] = "loads its quantized tensors"


def _settle_operators(model: TorchModel, version: int) -> None:
    """Leave out those that no build can lack, and add what the upgraders for `version` call.

    An upgrader's operators are looked up on first use, so a gap passes loading.
    """
    model.operators = [r for r in model.operators if str(r.name) not in rules.WITHOUT_SCHEMA]
    model.operator_version = version
    for name in (str(root.name) for root in model.operators):
        last_version, needed = rules.UPGRADERS.get(name, (-1, ()))
        for operator in needed if version <= last_version else ():
            model.implied.setdefault(operator, f"upgrades {name} from operator version {version}")
