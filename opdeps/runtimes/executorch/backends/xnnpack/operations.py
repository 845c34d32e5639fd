"""From a delegate's nodes to its operations, and from those to the configs that they can reach."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from opdeps.core.graph.model import Graph
from opdeps.core.parts import NO_REASON, Part, Reason
from opdeps.core.selection import Selection
from opdeps.runtimes.executorch.backends.backend import Needs
from opdeps.runtimes.executorch.backends.xnnpack import delegate, table
from opdeps.runtimes.executorch.backends.xnnpack.delegate import Contents, Datatype
from opdeps.runtimes.executorch.backends.xnnpack.names import (
    CONFIG,
    NAME,
    OPERATION,
    config_name,
    operation_name,
    parts_of,
)
from opdeps.runtimes.executorch.backends.xnnpack.table import Table

# The tags that the oldest bundled version lacks, so that a message can name them.
LATER_TAGS = {45: "XNNSin", 46: "XNNCopy", 47: "XNNCos"}


class _Stop(Exception):
    def __init__(self, needs: Needs) -> None:
        self.needs = needs


def needed_by(delegates: Collection[Contents], graph: Graph) -> Needs:
    """Their nodes and operations, for each of the graph's versions that can load them."""
    stored = table.STORE.of_graph(graph)
    if not stored.tables:
        return Needs(doubt=stored.obstacle)
    by_version = [_needed_of(each, delegates) for each in stored.tables]
    loading = [each for each in by_version if not each.obstacle]
    if graph.is_stand_in and not loading:
        return Needs(doubt=by_version[0].obstacle)
    return next((each for each in loading if each.doubt), (loading or by_version)[0])


def _needed_of(version: Table, delegates: Collection[Contents]) -> Needs:
    try:
        names = sorted({name for each in delegates for name in _operations(version, each)})
    except _Stop as stop:
        return stop.needs
    return Needs(dict.fromkeys(parts_of(names), NO_REASON))


def _operations(version: Table, contents: Contents) -> Iterator[str]:
    title = f"the XNNPACK backend of ExecuTorch {version.version}"
    for datatype in sorted(contents.datatypes):
        if not 0 < datatype.number <= len(version.datatypes):
            raise _Stop(Needs(obstacle=f"{title} has no datatype {datatype.number}"))
        if datatype.is_quantized_on_the_way_in:
            plain = version.datatypes[datatype.number - 1]
            yield _accepted(
                version, operation_name(delegate.CONVERT, [plain, delegate.DYNAMIC_DATATYPE])
            )
    for tag, fields in sorted(contents.nodes, key=repr):
        if not 0 < tag <= len(version.nodes):
            name = LATER_TAGS.get(tag, f"with the tag {tag}")
            raise _Stop(Needs(obstacle=f"{title} has no node {name}", is_certain=tag in LATER_TAGS))
        kind = version.nodes[tag - 1]
        if not kind.handler:
            raise _Stop(Needs(obstacle=f"{title} has no handler for the node {kind.tag}"))
        operands = [fields[n] if n < len(fields) else contents.first for _, n in kind.operands]
        datatypes = [_name_of(version, each, kind.tag) for each in operands]
        name = operation_name(kind.tag, datatypes)
        if kind.has_one_datatype and len(set(datatypes)) > 1:
            raise _Stop(Needs(doubt=f"opdeps has no rule for {name}, whose datatypes differ"))
        yield _accepted(version, name)


def _name_of(version: Table, datatype: Datatype | None, tag: str) -> str:
    if not datatype:
        text = f"its delegate is damaged: a node {tag} names a tensor that it does not have"
        raise _Stop(Needs(obstacle=text, is_certain=True))
    is_dynamic = datatype.is_quantized_on_the_way_in
    return delegate.DYNAMIC_DATATYPE if is_dynamic else version.datatypes[datatype.number - 1]


def _accepted(version: Table, operation: str) -> str:
    if operation not in version.operations:
        raise _Stop(
            Needs(obstacle=f"the XNNPACK of ExecuTorch {version.version} refuses {operation}")
        )
    return operation


def with_configs(selection: Selection, graph: Graph) -> Selection:
    """A selection of operations, with the configs that they can reach in the graph's versions."""
    if not (tables := table.STORE.of_graph(graph).tables):
        return Selection()
    kept = {part: why for part, why in selection.kept.items() if part.kind != CONFIG}
    for version in tables:
        operations = [name for name in selection.of_kind(OPERATION) if name in version.operations]
        for operation in operations:
            for function, chain in version.reach(version.operations[operation]).configs:
                steps = tuple(version.steps[step] for step in version.chains[chain])
                config = Part(CONFIG, config_name(version.functions[function].name))
                kept.setdefault(config, (Reason(Part(OPERATION, operation), chain=steps),))
    return replace(selection, kept=dict(sorted(kept.items())), backend_details={NAME: tables})
