"""Which of XNNPACK's functions a build keeps for some operations, and which it can drop."""

from collections.abc import Collection
from typing import NamedTuple

from opdeps.runtimes.executorch.backends.xnnpack.table import Function, NodeKind, Table

Arguments = tuple[int | None, ...]


def returns_status(function: Function) -> bool:
    return function.types[0].endswith("xnn_status")


def can_drop(function: Function) -> bool:
    """Whether a stub that returns an error, or zero, can stand in for it."""
    if function.file < 0 or not function.types:
        return False
    result = function.types[0]
    return returns_status(function) or result.endswith("*") or result in ("void", "bool", "_Bool")


def can_narrow(function: Function) -> bool:
    """Whether it is a config that picks its kernels by enumerators, as the reference kernels do."""
    return can_drop(function) and function.name.endswith("_config") and len(function.types) > 1


class Pruning(NamedTuple):
    """The plan for one XNNPACK, which holds for the backend of each of its `tables`.

    `files` are those to compile. Of the external names there and in the files that are left out,
    `kept` stay and `dropped` get a stub. `narrowed` has the only arguments that some are given.
    """

    tables: list[Table]
    files: list[str]
    kept: list[Function]
    dropped: list[Function]
    narrowed: list[tuple[Function, list[Arguments]]]
    nodes: list[NodeKind]


def plans(tables: list[Table], operations: Collection[str]) -> list[Pruning]:
    """One for each distinct XNNPACK."""
    digests = dict.fromkeys(each.library_digest for each in tables)
    return [_plan([t for t in tables if t.library_digest == d], operations) for d in digests]


def _plan(tables: list[Table], operations: Collection[str]) -> Pruning:
    reached, arguments = set[str](), dict[str, set[Arguments]]()
    for version in tables:
        for number in {0, *(version.operations.get(name, 0) for name in operations)}:
            reach = version.reach(number)
            reached.update(version.functions[each].name for each in reach.functions)
            for function, given in reach.arguments:
                arguments.setdefault(version.functions[function].name, set()).add(given)
    first = tables[0]
    own = [each for each in first.functions if each.file >= 0]
    kept = [each for each in own if each.name in reached or not can_drop(each)]
    names = {each.name for each in kept}
    nodes = {n.tag: n for version in reversed(tables) for n in version.nodes if n.handler}
    return Pruning(
        tables,
        [first.files[number] for number in sorted({each.file for each in kept})],
        kept,
        [each for each in own if each.name not in names],
        [
            (f, sorted(arguments[f.name], key=repr))
            for f in kept
            if can_narrow(f) and f.name in arguments
        ],
        list(nodes.values()),
    )
