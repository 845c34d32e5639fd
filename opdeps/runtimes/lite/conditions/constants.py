"""The dtypes, layouts and devices that a model passes to its operators."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from opdeps.core import dtypes
from opdeps.runtimes.lite.conditions import arguments
from opdeps.runtimes.lite.models.model import Argument, Computed, OperatorCall, TorchModel

# The condition that each value of c10::Layout needs.
_LAYOUTS = ("", "sparse", "sparse", "mkldnn", "sparse", "sparse", "sparse", "nested")
_FIXED_CAST = "aten::_cast_"


class Request(NamedTuple):
    """A call that asks for a special tensor or a dtype. For `turns_on`, see Note [Made dtypes].

    If it is not `is_constant`, the argument is computed, and so may ask for anything.
    """

    turns_on: str
    call: OperatorCall
    is_constant: bool = True
    device: str = ""


def requests(model: TorchModel, kinds: Mapping[str, str]) -> list[Request]:
    """`kinds` says what each operator's arguments are. See `arguments`."""
    found = []
    for call in model.calls:
        if (name := call.operator.removeprefix(_FIXED_CAST)) in dtypes.ALL:
            found += [Request(each, call) for each in dtypes.making(name)]
        if letters := kinds.get(call.operator):
            for letter, argument in _given(call, letters):
                found += (each for value in argument for each in _asked(letter, value, call))
    return sorted(found, key=lambda each: (not each.is_constant, each.call.operator, each.device))


def _given(call: OperatorCall, letters: str) -> Iterator[tuple[str, Argument]]:
    """Each argument's kind and value. One that the model leaves to its default is None."""
    given = list(call.arguments)
    if not call.is_counted:
        given = [*(frozenset({Computed.UNKNOWN}) for _ in letters), *given][-len(letters) :]
    # The outputs are always given, and come last.
    inputs = letters.rstrip(arguments.OUT)
    del given[max(0, len(given) - (len(letters) - len(inputs))) :]
    given += [frozenset({None}) for _ in inputs[len(given) :]]
    return zip(inputs, given, strict=False)


def _asked(letter: str, value: int | str | Computed | None, call: OperatorCall) -> list[Request]:
    if value is None and letter == arguments.FACTORY_DTYPE:
        value = dtypes.ALL.index("Float")
    if value is None or value is Computed.PASSED_ON:
        return []
    if letter == arguments.DEVICE:
        if isinstance(value, str):
            return [] if arguments.is_cpu(value) else [Request("device", call, device=value)]
        return [Request("device", call, is_constant=False)]
    if letter == arguments.LAYOUT:
        if isinstance(value, int) and 0 <= value < len(_LAYOUTS):
            return [Request(_LAYOUTS[value], call)] if value else []
        return [Request(each, call, is_constant=False) for each in sorted(set(_LAYOUTS[1:]))]
    if letter in (arguments.DTYPE, arguments.FACTORY_DTYPE):
        is_constant = isinstance(value, int) and 0 <= value < len(dtypes.ALL)
        name = dtypes.ALL[value] if is_constant and isinstance(value, int) else dtypes.UNKNOWN
        return [Request(each, call, is_constant) for each in dtypes.making(name)]
    return []
