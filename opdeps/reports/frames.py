"""A chain of C++ functions as a reader wants it."""

import re
from itertools import groupby

import msgspec

from opdeps.core.graph.model import Chain, Step

_LAMBDAS = re.compile(r"(?:(?:^|::)\(lambda\))+$")


def without_lambdas(chain: Chain) -> Chain:
    """One step for a function and the lambdas inside it, at the line where the chain leaves them.

    A macro such as AT_DISPATCH adds two lambdas that the source does not show.
    """
    steps: list[Step] = []
    for _, group in groupby(chain, lambda step: (step.file, _LAMBDAS.sub("", step.function))):
        for index, step in enumerate(group):
            if index and _LAMBDAS.search(step.function):
                step = msgspec.structs.replace(step, function=steps.pop().function)
            steps.append(step)
    return tuple(steps)
