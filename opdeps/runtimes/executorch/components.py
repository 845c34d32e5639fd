"""ExecuTorch's prunable pieces."""

from opdeps.runtimes.component import Component
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.backends.presence import Presence
from opdeps.runtimes.executorch.kernels.component import KernelLibraries
from opdeps.runtimes.executorch.logs.other_failures import OtherFailures


def in_order() -> list[Component]:
    return [KernelLibraries(), Presence(), *catalogue.BACKENDS, OtherFailures()]
