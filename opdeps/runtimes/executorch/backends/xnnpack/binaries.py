"""What a binary shows of the parts inside XNNPACK, and where their bytes are."""

import re

from opdeps.core.costs import BinaryClues, PartClue
from opdeps.core.graph.model import Graph
from opdeps.core.parts import NO_REASON, Part
from opdeps.core.selection import Selection
from opdeps.runtimes.executorch.backends.xnnpack import pruning, table
from opdeps.runtimes.executorch.backends.xnnpack.names import (
    CONFIG,
    LIST_START,
    NODE,
    OPERATION,
    config_name,
    parts_of,
)

_LIST = re.compile(rb"%s([\w(),> -]*)\0" % LIST_START.encode())
_REST = Part(CONFIG, "all that no operation reaches")


def contents_of(data: bytes) -> Selection | None:
    """None unless it is pruned. Of several pruned backends, any may be the one that registers."""
    if not (lists := [set(each.decode().split()) for each in _LIST.findall(data)]):
        return None
    found = parts_of(sorted(set.intersection(*lists)))
    return Selection(kept=dict.fromkeys(found, (NO_REASON,)), pruned=frozenset({NODE, OPERATION}))


def clues(graph: Graph, backend: Part) -> BinaryClues:
    """Of a function that a build narrows to some arguments, too little stays to count."""
    found: dict[Part, set[str]] = {}
    for version in table.STORE.of_graph(graph).tables[:1]:
        always = set(version.reach(0).functions)
        optional = {
            number: each
            for number, each in enumerate(version.functions)
            if number not in always and pruning.can_drop(each)
        }
        counted = {n: each.name for n, each in optional.items() if not pruning.can_narrow(each)}
        found[_REST] = {each.name for each in optional.values()}
        for number, each in enumerate(version.functions):
            if name := config_name(each.name):
                found[Part(CONFIG, name)] = {each.name} if number in counted else set()
        found |= {Part(NODE, node.tag): {node.handler} - {""} for node in version.nodes}
        for name, reach in version.operations.items():
            numbers = counted.keys() & version.reach(reach).functions
            found[Part(OPERATION, name)] = set(map(counted.__getitem__, numbers))
    return BinaryClues(parts={p: PartClue(functions=f, inside=backend) for p, f in found.items()})
