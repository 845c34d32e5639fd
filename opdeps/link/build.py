"""Builds the operator graph of one target from the facts of its units."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from opdeps.graph import model
from opdeps.graph.model import BASE, ROOT, Graph, Kernel, Node, Problem, Way, Ways
from opdeps.link import duplicates, findings
from opdeps.link.calls import CallGraph, Link, Making, Slot, Tag, Vertex
from opdeps.link.evaluate import Evaluation
from opdeps.link.findings import Registration
from opdeps.link.load_time import AtLoad, LoadTime
from opdeps.link.policy import LinkPolicy
from opdeps.link.program import Program
from opdeps.link.reach import Leaf, Reach
from opdeps.link.values import Function
from opdeps.model import conditions, origins
from opdeps.model.conditions import Formula
from opdeps.model.facts import Flag, UnitFacts
from opdeps.support import recursion


@recursion.up_to(20_000)  # Terms nest as deep as the C++.
def link(units: Iterable[UnitFacts], policy: LinkPolicy) -> Graph:
    program = Program(units, policy.is_named_root)
    evaluation = Evaluation(program)
    calls = CallGraph(evaluation, policy)
    registrations = evaluation.registrations()
    load_time = LoadTime(calls, registrations)

    graph = Graph({ROOT: Node(model.SPECIAL), BASE: Node(model.SPECIAL)})
    entries: dict[str, list[Link]] = defaultdict(list)
    names = [_add_registration(graph, each, calls, policy) for each in registrations]
    for name, registration in zip(names, registrations, strict=True):
        if policy.runs_key(registration.key):
            entries[name] += [
                link._replace(needs=needs) if needs else link
                for link in _entries(registration, calls)
                for needs in sorted(_key_conditions(registration, graph.nodes[name]))
            ]
    entries[BASE] += load_time.roots()
    for key, symbol in program.symbols.items():
        if symbol.flags & Flag.INTERFACE:
            entries[ROOT] += [
                link
                for reference in symbol.refs
                if policy.offers(symbol, program.symbols[reference[0]])
                for link in calls.reference_links(key, reference)
            ]
        elif policy.is_root(symbol):
            entries[ROOT] += [Link(entry, ()) for entry in calls.entries(Function(key))]

    if policy.is_pytorch:
        for name, entry in _runtime_entries(calls, policy):
            graph.nodes.setdefault(name, Node(model.SYMBOL))
            entries[name].append(Link(entry, ()))

    def links(vertex: Vertex) -> Iterable[Link]:
        return load_time.links(vertex) if isinstance(vertex, AtLoad) else calls.links(vertex)

    reach = Reach((entry for group in entries.values() for entry in group), links)
    for name, group in entries.items():
        for leaf, paths in reach.ways(group).items():
            ways = [Way(conditions.names(mask), calls.chain(path)) for mask, path in paths.items()]
            _add_leaf(graph.nodes[name], leaf, model.least(ways) if ways[1:] else (ways[0],))
    for node in () if policy.is_pytorch else graph.nodes.values():
        for callee in node.edges:
            if condition := origins.told_by(callee):
                known = node.makes.get(condition, ())
                node.makes[condition] = model.least(known + node.ways(callee))
    reached = {problem for node in graph.nodes.values() for problem in node.unresolved}
    twice = () if policy.is_pytorch else duplicates.find(registrations, program)
    graph.problems = sorted({*reached, *_unreached_problems(calls, reached), *twice})
    for node in graph.nodes.values():
        node.kernels, node.classes = sorted(set(node.kernels)), sorted(set(node.classes))
    return graph


def _key_conditions(registration: Registration, node: Node) -> Formula:
    """The conditions under which a kernel's dispatch key can occur.

    A key normally comes from a tensor. But a factory picks its own, so all of its kernels may run.
    """
    keys = {kernel.key for kernel in node.kernels if kernel.function} if registration.name else ()
    if registration.name and (
        origins.FACTORY_KEY in keys or not any(k.defines for k in node.kernels)
    ):
        return conditions.ALWAYS
    if registration.key == origins.STAND_IN_KEY and "CPU" in keys:
        return conditions.any_of(origins.OTHER_BACKENDS)
    return conditions.any_of(origins.of_key(registration.key or "") or "") or conditions.ALWAYS


def _add_leaf(node: Node, leaf: Leaf, ways: Ways) -> None:
    if isinstance(leaf, Problem):
        node.unresolved[leaf] = ways[0].chain
    elif isinstance(leaf, Tag):
        node.tags[leaf.name] = ways
    elif isinstance(leaf, Making):
        node.makes[leaf.condition] = ways
    else:
        node.edges[leaf] = ways[0].chain
        if ways[0].conditions:
            node.guards[leaf] = ways


def _runtime_entries(calls: CallGraph, policy: LinkPolicy) -> Iterator[tuple[str, Vertex]]:
    """PyTorch's graph also says what the model loader needs, and each symbol that users call.

    Symbols go by qualified name, overloads together: mangling differs between standard libraries.
    """
    for key, symbol in calls.program.symbols.items():
        flags = symbol.flags
        if flags & Flag.VIRTUAL and flags & Flag.TORCH:
            yield model.VIRTUAL_PREFIX + symbol.name, Slot(key, blind=True)
        if flags & Flag.EXPORTED:
            for entry in calls.entries(Function(key)):
                yield model.SYMBOL_PREFIX + symbol.name, entry
        if symbol.name in policy.rules.entry_points:
            yield from ((BASE, entry) for entry in calls.entries(Function(key)))


def _add_registration(
    graph: Graph, registration: Registration, calls: CallGraph, policy: LinkPolicy
) -> str:
    """Record a registration, and return its node's name. One with no name is always needed."""
    name = registration.name or BASE
    kind = model.CLASS if registration.kind == findings.CLASS else model.OPERATOR
    node = graph.nodes.setdefault(name, Node(kind))
    function = "(chosen at run time)" if registration.unresolved else ""
    if registration.kernel:  # Extraction drops a library's inline function if it leads nowhere.
        symbol = calls.program.symbols.get(registration.kernel.symbol)
        function = symbol.name if symbol else "(inline function)"
    node.kernels.append(
        Kernel(
            *calls.program.locate(registration.path[-1][1]),
            key=registration.key or "",
            function=function,
            active=policy.runs_key(registration.key),
            defines=registration.defines,
            selective=registration.schema.partition("(")[0] if registration.selective else "",
        )
    )
    node.classes += model.classes_in(registration.schema)
    return name


def _entries(registration: Registration, calls: CallGraph) -> list[Link]:
    found = calls.unresolved(registration.unresolved) if registration.unresolved else []
    if kernel := registration.kernel:
        # For a nameless kernel, where it was registered is what explains the edge.
        path = () if registration.name else registration.path[-1:]
        found += [Link(entry, path) for entry in calls.entries(kernel)]
        if kernel.symbol in calls.program.overriders:
            found.append(Link(Slot(kernel.symbol, blind=True), path))
    for code in registration.carried:
        targets = calls.entries(code) if isinstance(code, Function) else [code.operator]
        found += [Link(target, registration.path[-1:]) for target in targets]
    return found


def _unreached_problems(calls: CallGraph, reached: set[Problem]) -> set[Problem]:
    """Run-time names in code that nothing selected runs. They block nothing, but are told."""
    evaluation, places = calls.evaluation, {(problem.file, problem.line) for problem in reached}
    problems = {
        link.target
        for task in evaluation.alone.values()
        if not calls.program.flags(task.function.symbol) & Flag.TORCH
        for site in task.found.unresolved
        for link in calls.unresolved(site, blocking=False)
        if isinstance(link.target, Problem)
    }
    return {
        msgspec.structs.replace(p, message=f"{p.message}, but no kernel or export reaches it")
        for p in problems
        if (p.file, p.line) not in places
    }
