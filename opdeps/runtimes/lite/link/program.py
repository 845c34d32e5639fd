"""The symbols of all units, joined by key."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import copy

import networkx as nx

from opdeps.cxx.facts import Use, split_place
from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.facts import CallFacts, Flag, Symbol
from opdeps.runtimes.lite.link import entry_points
from opdeps.runtimes.lite.link.copies import Copies
from opdeps.support.reachability import reachable

_ADDRESS_USES = frozenset({Use.ADDRESS, Use.VIRTUAL_ADDRESS})
_VIRTUAL_USES = frozenset({Use.VIRTUAL, Use.VIRTUAL_ADDRESS})


class Program:
    """The linked program: one symbol for each key, with its bodies, users and overrides.

    `is_root` names functions to keep even though nothing refers to them. The `entry_points`
    count as exported. `hidden_exports` are those that only code in the same library can reach.
    """

    def __init__(self, units: Iterable[CallFacts], is_root: Callable[[Symbol], bool]) -> None:
        self.symbols: dict[int, Symbol] = {}
        self.bodies: dict[int, list[ir.Body]] = defaultdict(list)
        self.files: dict[int, str] = {}
        self._copies = Copies(self.symbols)
        self._variants: dict[int, list[Symbol]] = {}  # The differing definitions, as they came.
        for unit in units:
            self.files.update(unit.files)
            for symbol in unit.symbols if unit.hides_symbols else ():
                symbol.flags |= Flag.HIDDEN if symbol.flags & Flag.LINKABLE else 0
            self._add(unit.symbols)
        self.entry_points = entry_points.find(self.symbols, is_root)
        self._export(self.entry_points.visible)
        self.hidden_exports = self._export(self.entry_points.hidden)
        self._forget_other_offers()
        self._drop_unused(is_root)
        self.bodies = {key: bodies for key, bodies in self.bodies.items() if key in self.symbols}
        self.overriders: dict[int, list[int]] = {}
        for symbol in self.symbols.values():
            for method in symbol.overrides:
                self.overriders.setdefault(method, []).append(symbol.key)
        self.users: dict[int, list[tuple[int, int]]] = defaultdict(list)  # Each with its Use.
        for key, symbol in self.symbols.items():
            for target, use, _ in symbol.refs:
                self.users[target].append((key, use))
        self._evaluated = {
            key: {callee for body in bodies for callee in _callees(body.statements)}
            for key, bodies in self.bodies.items()
        }
        self._cycles = self._irrelevant_cycles()

    def _add(self, symbols: list[Symbol]) -> None:
        redefined = []
        for symbol in symbols:
            if symbol.flags & Flag.LOAD_TIME:
                self._copies.note_initializer(symbol)
            known = self.symbols.get(symbol.key)
            is_first_definition = known and symbol.flags & ~known.flags & Flag.DEFINED
            if known is None or is_first_definition or known.flags & Flag.ASSEMBLY_WORD:
                self.symbols[symbol.key] = symbol
                if symbol.body:
                    self.bodies[symbol.key].append(symbol.body)
            elif symbol.flags & Flag.DEFINED:
                redefined.append((known, symbol))
        for known, symbol in redefined:
            self._merge(known, symbol)

    def _merge(self, known: Symbol, other: Symbol) -> None:
        """Join two definitions of one symbol. Macros may have made them differ; keep both."""
        if known.flags & Flag.SHARED and known.flags & (Flag.TORCH | Flag.SYSTEM):
            self._merge_library_code(known, other)
            return
        known.flags |= other.flags
        if not (other.refs or other.body):
            return
        variants = self._variants.setdefault(known.key, [copy(known)])
        if any(self._copies.are_same(variant, other) for variant in variants):
            return
        variants.append(other)
        _merge_guards(known, other)
        known.refs = list(dict.fromkeys(known.refs + other.refs))
        if other.body:
            self.bodies[known.key].append(other.body)

    def _merge_library_code(self, known: Symbol, other: Symbol) -> None:
        """Join two definitions of a library's inline function, comparing only their references.

        There is too much of this code to compare in depth, and no project's macros are in it.
        """
        _merge_guards(known, other)
        if known.refs == other.refs and known.place == other.place:
            return
        # Each unit has its own copy of the lambdas and static helpers of an inline function.
        seen = {self._identity_across_units(ref) for ref in known.refs}
        new = [
            r
            for r in other.refs
            if r not in known.refs and self._identity_across_units(r) not in seen
        ]
        known.refs = known.refs + new
        known.flags |= other.flags
        if other.body and (new or known.place != other.place):
            self.bodies[known.key].append(other.body)

    def _identity_across_units(self, ref: tuple[int, int, int]) -> tuple[object, ...]:
        """Identify a reference in a way that is the same for each unit's copy of its target."""
        target = self.symbols.get(ref[0])
        is_copy = target and target.flags & Flag.SHARED and not target.flags & Flag.DATA
        if target and (is_copy or target.flags & (Flag.INTERNAL | Flag.DATA)):
            return target.name, target.place, ref[1:]
        return ref

    def _export(self, keys: list[int]) -> set[int]:
        """Export these, with the interfaces that they offer. Return those that were not yet."""
        offered = (to for key in keys for to, use, _ in self.symbols[key].refs if use == Use.OFFER)
        new = {key for key in (*keys, *offered) if not self.symbols[key].flags & Flag.EXPORTED}
        for key in new:
            self.symbols[key].flags |= Flag.EXPORTED
        return new

    def _forget_other_offers(self) -> None:
        """What a function offers counts only through the interfaces that are now exported."""
        for symbol in self.symbols.values():
            if symbol.flags & Flag.LINKABLE:
                symbol.refs = [ref for ref in symbol.refs if ref[1] != Use.OFFER]

    def _drop_unused(self, is_root: Callable[[Symbol], bool]) -> None:
        roots = [
            symbol.key
            for symbol in self.symbols.values()
            if not symbol.flags & (Flag.SHARED | Flag.INTERNAL)
            or symbol.flags & (Flag.EXPORTED | Flag.LOAD_TIME | Flag.LINKABLE | Flag.UNEXPLAINED)
            or symbol.overrides
            or is_root(symbol)
        ]
        used = set(reachable(roots, self._targets))
        self.symbols = {key: symbol for key, symbol in self.symbols.items() if key in used}

    def _targets(self, key: int) -> list[int]:
        return [target for target, _, _ in self.symbols[key].refs if target in self.symbols]

    def _irrelevant_cycles(self) -> dict[int, int]:
        """Number the groups of functions that call each other, but never register or look up."""
        calls: nx.DiGraph[int] = nx.DiGraph()
        calls.add_nodes_from(self.bodies)
        for key, callees in self._evaluated.items():
            targets = (target for callee in callees for target in self.dispatch_targets(callee))
            calls.add_edges_from((target, key) for target in targets if target in self.bodies)
        users = [
            key
            for key, bodies in self.bodies.items()
            if any(isinstance(s, ir.ApiCall) for body in bodies for s in _flat(body.statements))
        ]
        calls.remove_nodes_from(reachable(users, calls.successors))
        groups = nx.strongly_connected_components(calls)
        return {key: number for number, group in enumerate(groups) for key in group}

    def is_irrelevant_recursion(self, caller: int, callee: int) -> bool:
        """Whether both are in one group of recursive functions that never register or look up.

        Following every path through such a group, a pickler say, would take for ever.
        """
        return callee in self._cycles and self._cycles[callee] == self._cycles.get(caller)

    def flags(self, key: int) -> int:
        """A symbol's flags. One that extraction dropped counts as defined, and leads nowhere."""
        symbol = self.symbols.get(key)
        return symbol.flags if symbol else Flag.DEFINED

    def original(self, key: int) -> int:
        """For one unit's copy of a lambda in an inline function, the copy that was evaluated."""
        return self._copies.originals.get(key, key)

    def dispatch_targets(self, method: int) -> list[int]:
        """Everything that a virtual call of `method` may run."""
        return [method, *self.overriders.get(method, ())]

    def referrers(self, key: int) -> Iterable[tuple[int, int, int]]:
        """The source, target and use of each reference that may lead to a function."""
        yield from ((user, key, use) for user, use in self.users.get(key, ()))
        for method in self.symbols[key].overrides if key in self.symbols else ():
            users = self.users.get(method, ())
            yield from ((user, method, use) for user, use in users if use in _VIRTUAL_USES)

    def passes_arguments(self, caller: int, callee: int, use: int) -> bool:
        """Whether the caller's IR says what this reference passes to the callee."""
        return use not in _ADDRESS_USES and callee in self._evaluated.get(caller, ())

    def locate(self, place: int) -> tuple[str, int]:
        file, line = split_place(place)
        return self.files[file], line


def _merge_guards(known: Symbol, other: Symbol) -> None:
    """Drop a symbol's guards unless its other definition has the same ones."""
    if known.guards and _guard_places(known) != _guard_places(other):
        known.guards = None


def _guard_places(symbol: Symbol) -> list[tuple[int, int]]:
    """The masks and places of a symbol's guards, without the targets, whose keys may differ."""
    return sorted(way for ways in (symbol.guards or {}).values() for way in ways)


def _flat(statements: list[ir.Statement]) -> Iterable[ir.Statement]:
    for statement in statements:
        yield from _flat(statement.body) if isinstance(statement, ir.Loop) else [statement]


def _callees(statements: list[ir.Statement]) -> Iterable[int]:
    calls = (statement for statement in _flat(statements) if isinstance(statement, ir.Call))
    return (call.callee for call in calls if isinstance(call.callee, int))
