"""The calls that a kernel refuses whatever is selected, such as those with a dtype that it lacks.

A build that has the optimized library runs its kernel of an operator in place of the portable one.
The two do not take the same dtypes, so a call may need that library, or rule it out.
"""

from typing import NamedTuple

from opdeps.core import dtypes
from opdeps.core.inputs import Input
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.programs.program import calls_of

_OPTIMIZED = libraries.OPTIMIZED.name


class Refusal(NamedTuple):
    """A refused call. `text` is a clause that names the call and the kernel."""

    operator: str
    text: str


class Refusals(NamedTuple):
    """The calls that fail in any build, only with the optimized library, and only without it."""

    always: list[Refusal]
    with_optimized: list[Refusal]
    without_optimized: list[Refusal]


def of(kernels: Kernels, program: Input) -> Refusals:
    refusals = Refusals([], [], [])
    for call in calls_of(program):
        if not (refusing := kernels.refusing(call)):
            continue
        kernel, numbers = refusing[0], sorted(call.tensor_dtypes())
        given = " and ".join(dtypes.written(dtypes.name_of(number)) for number in numbers)
        whose = "your" if kernel.library == libraries.OWN else f"the {kernel.library}"
        text = f"{whose} kernel of {call.operator}, at {kernel.place}, refuses a call"
        refusal = Refusal(call.operator, f"{text} with {given}" if given else text)
        if len(refusing) == len(kernels.of(call.operator)):
            refusals.always.append(refusal)
        elif kernel.library == _OPTIMIZED:
            refusals.with_optimized.append(refusal)
        elif kernel.library == libraries.PORTABLE.name:
            refusals.without_optimized.append(refusal)
    return refusals
