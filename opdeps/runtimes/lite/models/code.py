"""Reads a model's methods and stored objects from either container, for `instructions` to run.

Code that is damaged is the loader's to refuse. Here it only makes values unknown.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

from opdeps.runtimes.lite.models import instructions, pickles
from opdeps.runtimes.lite.models.instructions import OPCODES, Constant, Method, Stored
from opdeps.runtimes.lite.models.model import (
    Code,
    Computed,
    OperatorCall,
    TorchModel,
)
from opdeps.runtimes.lite.models.pickles import Built
from opdeps.runtimes.model_names import full_name
from opdeps.support.errors import Malformed
from opdeps.support.flatbuffer import Table

_MOST_INSTRUCTIONS = 2_000_000
_MOST_STATE_BYTES = 4 << 20  # In a larger data.pkl, the values of attributes stay unknown.

# Union tags and field numbers of mobile_bytecode.fbs.
_INT_TAG, _STRING_TAG, _OBJECT_TAG, _DEVICE_TAG = 1, 6, 10, 14
_NAME, _INSTRUCTIONS, _OPERATORS, _CONSTANTS = 0, 1, 2, 3
_TYPE_INDEX, _ATTRIBUTES, _ARGUMENT_COUNT = 0, 2, 2


def read_zip(model: TorchModel, methods: Iterable[tuple[Any, ...]], state: bytes) -> None:
    """Fill in a model's calls. `methods` are those in bytecode.pkl, and `state` is data.pkl."""
    objects, found, budget = _objects(state), [], _MOST_INSTRUCTIONS
    for name, code in (method[:2] for method in methods):
        sections = dict(pair for pair in reversed(code) if _is_section(pair))
        steps, operators, constants = (
            section if isinstance(section := sections.get(each), tuple) else ()
            for each in ("instructions", "operators", "constants")
        )
        if (budget := budget - len(code) - len(steps) - len(operators)) < 0:
            names = (str(root.name) for root in model.operators)
            model.calls = {OperatorCall(n, (), is_counted=False, is_certain=False) for n in names}
            model.uncounted_code = () if model.argument_counts else None
            return
        selves = objects.get(name.rpartition(".")[0], []) if isinstance(name, str) else []
        steps_read, table = list(map(_instruction, steps)), list(map(_operator, operators))
        found.append(Method(steps_read, table, partial(_pickled, constants), selves))
    _add_methods(model, found, lambda owner, slot: _pickled(owner.identity.values, slot))


def _add_methods(
    model: TorchModel, methods: list[Method], attribute: Callable[[Stored, int], Constant]
) -> None:
    model.calls = set(instructions.calls(methods, attribute))
    if all(count < 0 for method in methods for _, count in method.operators):
        model.uncounted_code = [
            Code(each.instructions, [name for name, _ in each.operators]) for each in methods
        ]


def _is_section(pair: Any) -> bool:
    return isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str)


def _instruction(entry: Any) -> tuple[str, int, int]:
    match entry:
        case (str(code), int(x), int(n)):
            return code, x, n
    return "", 0, 0


def _operator(entry: Any) -> tuple[str, int]:
    match entry:
        case (str(name), str(overload), *rest):
            return full_name(name, overload), rest[0] if rest and isinstance(rest[0], int) else -1
    return "", -1


def _pickled(values: Sequence[Any], index: int) -> Constant:
    match values[index] if 0 <= index < len(values) else Computed.UNKNOWN:
        case (int() | str() | None) as plain:
            return plain
        case Built(name="torch.device", arguments=(str(device),)):
            return device
        case Built(values=[_, *_]) as instance:
            return Stored(instance)
    return Computed.UNKNOWN


def _objects(state: bytes) -> dict[str, list[Stored]]:
    """The module and all its submodules, by the names of their classes."""
    try:
        queue = [pickles.load(state)] if len(state) <= _MOST_STATE_BYTES else []
    except Malformed:
        return {}
    by_class, seen = defaultdict(list), set[int]()
    for value in queue:
        if isinstance(value, Built) and id(value.values) not in seen:
            seen.add(id(value.values))
            by_class[value.name].append(Stored(value))
            queue += value.values
    return by_class


def read_flatbuffer(
    model: TorchModel, values: list[Table], functions: list[Table], types: list[str]
) -> None:
    """Fill in a model's calls. `values` is its table of them, and `types` names its classes."""

    @cache
    def value(index: int) -> Constant:
        tag = values[index].tag(0) if index < len(values) else -1
        if tag == _INT_TAG:
            return values[index].boxed_number(1, "q")
        if tag in (_STRING_TAG, _DEVICE_TAG) and (text := values[index].table(1)):
            return text.short_text(0) or Computed.UNKNOWN
        return Stored(index) if tag == _OBJECT_TAG else Computed.UNKNOWN if tag else None

    def listed(indices: list[tuple[int, ...]], position: int) -> Constant:
        return value(indices[position][0]) if 0 <= position < len(indices) else Computed.UNKNOWN

    objects, attributes = defaultdict(list), {}
    for index, each in enumerate(values):
        if each.tag(0) == _OBJECT_TAG and (instance := each.table(1)):
            objects[types[instance.number(_TYPE_INDEX, "I")]].append(Stored(index))
            attributes[index] = list(instance.records(_ATTRIBUTES, "I"))
    methods = [
        Method(
            [
                (OPCODES[code] if 0 <= code < len(OPCODES) else "", x, n)
                for code, n, x in function.records(_INSTRUCTIONS, "bxHi")
            ],
            [
                (full_name(each.text(0), each.text(1)), each.number(_ARGUMENT_COUNT, "i", -1))
                for each in function.tables(_OPERATORS)
            ],
            partial(listed, list(function.records(_CONSTANTS, "I"))),
            objects[function.text(_NAME).rpartition(".")[0]],
        )
        for function in functions
    ]
    _add_methods(model, methods, lambda at, slot: listed(attributes[at.identity], slot))
