"""A backend that exists only in the tests. This module is all that opdeps is told about it.

Its payload is a list of nodes, and each node needs one kernel. A build can leave out both.
"""

import re

from opdeps.core.costs import BinaryClues, PartClue
from opdeps.core.graph.model import Step
from opdeps.core.parts import NO_REASON, Part, Reason
from opdeps.runtimes.executorch.backends.backend import ANDROID, DESKTOP, Backend, Needs
from opdeps.runtimes.executorch.cmake_syntax import assignment
from opdeps.runtimes.executorch.programs.program import Delegate

NODE, KERNEL = "toy-node", "toy-kernel"
KERNELS = {"Conv": ("gemm", 10), "Linear": ("gemm", 20), "Relu": ("clamp", 30)}


class Toy(Backend):
    kinds = frozenset({NODE, KERNEL})
    word = "all-toy"

    def read(self, payload):
        data = payload.program.data[payload.span.start : payload.span.stop]
        return Delegate(tuple(data.partition(b"\0")[0].decode().split()))

    def needs_of(self, graph, contents):
        nodes = [name for each in contents for name in each]
        if not KERNELS.keys() >= set(nodes):
            return Needs(doubt="it has a node that is new")
        parts = {Part(NODE, name): NO_REASON for name in nodes}
        for name in nodes:
            kernel, line = KERNELS[name]
            chain = (Step(f"define{name}", "toy/nodes.cpp", line),)
            parts.setdefault(Part(KERNEL, kernel), Reason(Part(NODE, name), chain=chain))
        return Needs(parts)

    def emit(self, selection):
        is_whole = selection.keeps_whole(KERNEL)
        return [assignment("TOY_KERNELS", ["ALL"] if is_whole else selection.of_kind(KERNEL))]

    def locate(self, graph):
        named = [(NODE, name) for name in KERNELS] + [(KERNEL, k) for k, _ in KERNELS.values()]
        clues = {Part(*each): PartClue([f"toy_{each[1]}".encode()]) for each in named}
        return BinaryClues(parts=clues)

    def missing_parts(self, log):
        return [Part(KERNEL, name) for name in re.findall(r"toy: no kernel (\w+)", log)]


TOY = Toy("ToyTestBackend", "EXECUTORCH_BUILD_TOY", (ANDROID, DESKTOP))
