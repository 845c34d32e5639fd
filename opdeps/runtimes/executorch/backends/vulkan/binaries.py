"""What a binary shows of the parts inside the Vulkan backend, and where their bytes are."""

import re

from opdeps.core.costs import BinaryClues, PartClue
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.parts import NO_REASON, Part
from opdeps.core.selection import Selection
from opdeps.runtimes.executorch.backends.vulkan import table
from opdeps.runtimes.executorch.backends.vulkan.code import ir
from opdeps.runtimes.executorch.backends.vulkan.names import LIST_START, OPERATOR, SHADER
from opdeps.support.text import from_bytes

_LIST = re.compile(rb"%s([^|\0]*)\|([^\0]*)\0" % LIST_START.encode())


def contents_of(data: bytes) -> Selection | None:
    """None unless it is pruned. Of several pruned backends, any may be the one that registers."""
    lists = [
        {
            Part(kind, name)
            for kind, names in zip((OPERATOR, SHADER), each, strict=True)
            for name in from_bytes(names).split()
        }
        for each in _LIST.findall(data)
    ]
    if not lists:
        return None
    kept = dict.fromkeys(sorted(set.intersection(*lists)), (NO_REASON,))
    return Selection(kept=kept, pruned=frozenset({OPERATOR, SHADER}))


def clues(graph: OperatorGraph, backend: Part) -> BinaryClues:
    found = {}
    for version in table.tables_of(graph).tables[:1]:
        for name, code in version.operators.items():
            functions = [f"vkcompute::{ir.name_in(key)}" for key in code.functions]
            found[Part(OPERATOR, name)] = PartClue(functions=functions, inside=backend)
        for name in version.shaders:
            array = [f"at::{name}_bin"]
            found[Part(SHADER, name)] = PartClue(functions=array, inside=backend, is_listed=True)
    return BinaryClues(parts=found)
