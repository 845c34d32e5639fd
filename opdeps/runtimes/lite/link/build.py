"""Builds the operator graph of one target from the facts of its units."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from opdeps.core.graph import model
from opdeps.core.graph.model import BASE, ROOT, Graph, Kernel, Node, Problem, Way, Ways
from opdeps.runtimes.lite import conditions
from opdeps.runtimes.lite.conditions import Formula, arguments, origins
from opdeps.runtimes.lite.extract.facts import CallFacts, Flag
from opdeps.runtimes.lite.link import duplicates, findings, leaves, notes
from opdeps.runtimes.lite.link.calls import CallGraph, Link, Slot, Vertex
from opdeps.runtimes.lite.link.evaluate import Evaluation
from opdeps.runtimes.lite.link.findings import Registration
from opdeps.runtimes.lite.link.load_time import AtLoad, LoadTime
from opdeps.runtimes.lite.link.policy import LinkPolicy
from opdeps.runtimes.lite.link.program import Program
from opdeps.runtimes.lite.link.reach import Reach
from opdeps.runtimes.lite.link.values import Function, Path
from opdeps.support import recursion


@recursion.up_to(20_000)  # Terms nest as deep as the C++.
def link(units: Iterable[CallFacts], policy: LinkPolicy) -> Graph:
    """The graph of one program: a node for each operator, with all that its kernels reach."""
    program = Program(units, policy.is_named_root)
    evaluation = Evaluation(program, policy.is_runtimes_own)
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
    unreferenced = notes.Unreferenced(calls, policy)
    entries[BASE] += load_time.roots()
    entries[BASE] += [
        Link(e, ()) for k in unreferenced.implicit for e in calls.entries(Function(k))
    ]
    for key, symbol in program.symbols.items():
        owner = BASE if key in program.hidden_exports else ROOT
        if symbol.flags & Flag.INTERFACE and symbol.flags & Flag.EXPORTED:
            entries[owner] += [
                link
                for reference in symbol.refs
                if policy.offers(symbol, program.symbols[reference[0]])
                for link in calls.reference_links(key, reference)
            ]
        elif policy.is_root(symbol):
            entries[owner] += [Link(entry, ()) for entry in calls.entries(Function(key))]

    if policy.is_runtimes_own:
        for name, entry in _runtime_entries(calls, policy):
            graph.nodes.setdefault(name, Node(model.SYMBOL))
            entries[name].append(Link(entry, ()))

    def links(vertex: Vertex) -> Iterable[Link]:
        return load_time.links(vertex) if isinstance(vertex, AtLoad) else calls.links(vertex)

    def ways_of(paths: dict[int, Path]) -> Ways:
        ways = [Way(conditions.names(mask), calls.chain(path)) for mask, path in paths.items()]
        return model.minimal_ways(ways) if ways[1:] else (ways[0],)

    reach = Reach(chain(*entries.values(), unreferenced.entries), links)
    for name, group in entries.items():
        found = {leaf: ways_of(paths) for leaf, paths in reach.ways(group).items()}
        leaves.add(name, graph.nodes[name], found, policy)
    leaves.join_origins(graph)
    for node in () if policy.is_runtimes_own else graph.nodes.values():
        for callee in node.edges:
            if condition := origins.told_by(callee):
                known = node.makes.get(condition, ())
                node.makes[condition] = model.minimal_ways(known + node.ways(callee))
    reached = {problem for node in graph.nodes.values() for problem in node.unresolved}
    twice = () if policy.is_runtimes_own else duplicates.find(registrations, program)
    unreached = (*notes.unreached_problems(calls, reached), *unreferenced.notes(reach))
    graph.problems = sorted({*reached, *unreached, *twice, *_drift(program, policy)})
    for node in graph.nodes.values():
        node.kernels, node.classes = sorted(set(node.kernels)), sorted(set(node.classes))
    return graph


def _drift(program: Program, policy: LinkPolicy) -> list[Problem]:
    """Without an entry point, nothing would keep what the runtime needs to load a model."""
    defined = {symbol.name for symbol in program.symbols.values() if symbol.flags & Flag.DEFINED}
    undefined = (name for name in policy.rules.entry_points if name not in defined)
    messages = (*policy.rules.drift, *(f"the entry point {n} matches nothing" for n in undefined))
    return [Problem("<torch>", 0, model.DRIFT, message) for message in messages]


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


def _runtime_entries(calls: CallGraph, policy: LinkPolicy) -> Iterator[tuple[str, Vertex]]:
    """PyTorch's graph also says what the model loader needs, and each symbol that users call.

    Symbols go by qualified name, overloads together: mangling differs between standard libraries.
    """
    for key, symbol in calls.program.symbols.items():
        flags = symbol.flags
        if flags & Flag.VIRTUAL and flags & Flag.TORCH:
            yield model.VIRTUAL_PREFIX + symbol.name, Slot(key, has_unknown_arguments=True)
        if flags & Flag.EXPORTED or _is_external_function(flags):
            for entry in calls.entries(Function(key)):
                yield model.SYMBOL_PREFIX + symbol.name, entry
        if symbol.name in policy.rules.entry_points:
            yield from ((BASE, entry) for entry in calls.entries(Function(key)))


def _is_external_function(flags: int) -> bool:
    """A phone's app links the runtime statically, so it can also call what is not exported."""
    others = Flag.INTERNAL | Flag.SHARED | Flag.SYSTEM | Flag.DATA | Flag.PURE
    return bool(flags & Flag.DEFINED) and not flags & (
        others | Flag.OPERATOR | Flag.TAG | Flag.MAKER
    )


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
    if kinds := _argument_kinds(registration, calls.program):
        graph.arguments[name] = kinds
    if registration.name and "(" in registration.schema:
        graph.arities[name] = model.Arity(*arguments.arity_of(registration.schema))
    node.classes += model.classes_in(registration.schema)
    return name


def _argument_kinds(registration: Registration, program: Program) -> str:
    """From the schema or, if PyTorch is to infer that, from the kernel's parameters."""
    if "(" in registration.schema:
        return arguments.of_schema(registration.schema) if registration.name else ""
    kernel = registration.kernel and program.symbols.get(registration.kernel.symbol)
    return kernel.parameter_kinds if kernel and registration.name and registration.defines else ""


def _entries(registration: Registration, calls: CallGraph) -> list[Link]:
    found = calls.unresolved(registration.unresolved) if registration.unresolved else []
    if kernel := registration.kernel:
        # For a nameless kernel, where it was registered is what explains the edge.
        path = () if registration.name else registration.path[-1:]
        found += [Link(entry, path) for entry in calls.entries(kernel)]
        if kernel.symbol in calls.program.overriders:
            found.append(Link(Slot(kernel.symbol, has_unknown_arguments=True), path))
    for code in registration.carried:
        targets = calls.entries(code) if isinstance(code, Function) else [code.operator]
        found += [Link(target, registration.path[-1:]) for target in targets]
    return found
