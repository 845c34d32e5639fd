"""Joins the units' facts, giving each function a flat list of the switches that it can reach."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from opdeps.runtimes.executorch.kernels.switches.facts import Function, Switch, SwitchFacts
from opdeps.runtimes.executorch.kernels.switches.table import KernelTable, Summary
from opdeps.runtimes.executorch.kernels.switches.terms import (
    FALSE,
    LOANS,
    TRUE,
    UNKNOWN,
    Copier,
    Operation,
    Term,
    Terms,
)
from opdeps.support.reachability import reachable

_ROUNDS_OF_RECURSION = 4


@dataclass(eq=False)
class Linked:
    """A function of one unit, and what linking has worked out about it so far."""

    facts: Function
    unit: "_Unit"
    switches: list[Switch] | None = None
    outcomes: dict[Operation, int] = field(default_factory=dict)
    written: dict[int, int] = field(default_factory=dict)
    is_being_linked: bool = False


class _Unit:
    """One unit's functions. `copy` brings one of its terms into the linker's list, linked."""

    def __init__(self, facts: SwitchFacts, linker: "Linker") -> None:
        self.functions = [Linked(function, self) for function in facts.functions]
        self.terms, self.casts_const_away = facts.terms, facts.casts_const_away
        self.copy = Copier(facts.terms, linker.terms, resolve=self._resolve)
        self._linker = linker

    def _resolve(self, term: Term, parts: list[int]) -> int:
        if term.operation == Operation.IF_CONST_HOLDS:
            return UNKNOWN if self in self._linker.units_with_unreliable_const else parts[0]
        assert isinstance(term.detail, int)
        callee = self.functions[term.detail]
        if term.operation == Operation.WRITTEN:
            return self._linker.written_by_call(callee, self._position(parts[0]), parts[1:])
        if term.operation not in LOANS:
            return self._linker.outcome_of_call(term.operation, callee, parts)
        position, may_assign = self._position(parts[1]), term.operation == Operation.LENT_TO_WRITE
        is_followed = self._linker.leaves_unchanged(callee, position, but_to_assign=may_assign)
        return parts[0] if is_followed else UNKNOWN

    def _position(self, constant: int) -> int:
        position = self._linker.terms.items[constant].detail
        assert isinstance(position, int)
        return position


class Linker:
    """Follows calls across units, to find the switches that each function can reach.

    A function that no unit defines is looked up in `beneath`, which is ExecuTorch's own table.
    """

    def __init__(self, units: Sequence[SwitchFacts], beneath: KernelTable | None = None) -> None:
        self.terms = Terms()
        self._beneath = beneath or KernelTable()
        self._copy_from_beneath = Copier(self._beneath.terms, self.terms)
        linked = [_Unit(facts, self) for facts in units]
        self.units = [unit.functions for unit in linked]
        self._by_key: dict[str, list[Linked]] = defaultdict(list)
        for function in self.functions():
            if function.facts.key and function.facts.is_in_source:
                self._by_key[function.facts.key].append(function)
                self._by_key[function.facts.name.lstrip("_")].append(function)  # For assembly.
        self.units_with_unreliable_const = self._running_with_casts(linked)

    def _running_with_casts(self, units: list[_Unit]) -> set[_Unit]:
        """The units that lead to one which casts const away, and all that those lead to."""
        callees: dict[_Unit, set[_Unit]] = defaultdict(set)
        callers: dict[_Unit, set[_Unit]] = defaultdict(set)
        for function in self.functions():
            for definition in self.definitions(function):
                callees[function.unit].add(definition.unit)
                callers[definition.unit].add(function.unit)
        casting = [unit for unit in units if unit.casts_const_away]
        return set(reachable(reachable(casting, callers.__getitem__), callees.__getitem__))

    def functions(self) -> Iterator[Linked]:
        return (function for unit in self.units for function in unit)

    def is_undefined(self, function: Linked) -> bool:
        return not self.definitions(function) and function.facts.key not in self._beneath.summaries

    def definitions(self, function: Linked) -> list[Linked]:
        """Each function that a call of this one may run."""
        with_its_key = self._by_key.get(function.facts.key, [])
        if function.facts.is_weak:
            return list(dict.fromkeys([function, *with_its_key]))
        return [function] if function.facts.is_defined else with_its_key

    def outcome(self, operation: Operation, function: Linked) -> int:
        """A defined function's result, or whether it succeeds, in terms of its parameters."""
        if operation not in function.outcomes:
            facts = function.facts
            unlinked = {
                Operation.RESULT: facts.result,
                Operation.SUCCEEDS: facts.succeeds,
                Operation.RESULT_ON_SUCCESS: facts.result_on_success,
            }
            function.outcomes[operation] = UNKNOWN  # For a call that it makes of itself.
            function.outcomes[operation] = function.unit.copy(unlinked[operation])
        return function.outcomes[operation]

    def outcome_of_call(self, operation: Operation, callee: Linked, arguments: list[int]) -> int:
        """The term for a call's result or success, given the terms of its arguments."""
        outcomes = (self.outcome(operation, each) for each in self.definitions(callee))
        outcome = self.terms.make(Operation.EITHER, *outcomes)
        if operation == Operation.SUCCEEDS and outcome == UNKNOWN:
            return TRUE  # Unlike UNKNOWN, this drops out of the caller's guard.
        name = callee.facts.name.rpartition("::")[2]
        return self.terms.make(Operation.CALL, outcome, *arguments, detail=name)

    def written_by_call(self, callee: Linked, position: int, arguments: list[int]) -> int:
        """The term for what a call leaves in the variable that it is given at this position."""
        if self.leaves_unchanged(callee, position):
            return arguments[position]
        values = (self._written(each, position) for each in self.definitions(callee))
        value, name = self.terms.make(Operation.EITHER, *values), callee.facts.name
        return self.terms.make(Operation.CALL, value, *arguments, detail=name.rpartition("::")[2])

    def _written(self, function: Linked, position: int) -> int:
        if position not in function.written:
            function.written[position] = UNKNOWN  # For a call that it makes of itself.
            unlinked = function.facts.written.get(position, UNKNOWN)
            function.written[position] = function.unit.copy(unlinked)
        return function.written[position]

    def leaves_unchanged(
        self, callee: Linked, position: int, *, but_to_assign: bool = False
    ) -> bool:
        """Whether neither the function, nor any that it lends the argument to, can change it.

        With `but_to_assign`, they may do so by plain assignments, which end with the call.
        """
        borrowers = [(callee, position)]
        for function, at in borrowers:
            if not (definitions := self.definitions(function)):
                known = self._beneath.summaries.get(function.facts.key, Summary())
                # Of a pointer, a stored table may say only that its address stays the same.
                if at not in known.unchanged or at in function.facts.pointers:
                    return False
            for each in definitions:
                if at in each.facts.written and not but_to_assign:
                    return False
                terms, on_exit = each.unit.terms, each.facts.on_exit
                term = terms[on_exit[at] if at < len(on_exit) else UNKNOWN]
                while term.operation in LOANS:
                    number, lent_at = term.detail, terms[term.parts[1]].detail
                    assert isinstance(number, int)
                    assert isinstance(lent_at, int)
                    borrowers += {(each.unit.functions[number], lent_at)}.difference(borrowers)
                    term = terms[term.parts[0]]
                if term.operation == Operation.UNKNOWN:
                    return False
        return True

    def reached_from(self, starts: Iterable[Linked]) -> list[Linked]:
        """These functions, and all that they can call."""

        def callees(function: Linked) -> list[Linked]:
            called = [function.unit.functions[call.callee] for call in function.facts.calls]
            return called + self.definitions(function)

        return reachable(starts, callees)

    def switches(self, function: Linked) -> list[Switch]:
        """Every switch that the function can reach, in terms of its parameters."""
        if function.is_being_linked:  # Through other functions, it calls itself.
            reached = self.reached_from([function])
            own = (switch for each in reached for switch in self._own_switches(each))
            return list(self.with_arguments(own, ()))
        if function.switches is None:
            function.is_being_linked = True
            reached_switches = [*self._own_switches(function), *self._switches_of_callees(function)]
            function.switches = self._with_own_calls(function, self.merged(reached_switches))
            function.is_being_linked = False
        return function.switches

    def _with_own_calls(self, function: Linked, switches: list[Switch]) -> list[Switch]:
        """Add what a function reaches by calling itself, as one does to swap two operands.

        If that does not come back to known terms in a few rounds, any arguments are assumed.
        """
        calls = [c for c in function.facts.calls if function.unit.functions[c.callee] is function]
        passed = [list(map(function.unit.copy, call.arguments)) for call in calls]
        added: dict[Switch, None] = {}
        latest = switches
        for _ in range(_ROUNDS_OF_RECURSION):
            inner = (s for arguments in passed for s in self.with_arguments(latest, arguments))
            latest = [switch for switch in inner if switch not in added]
            added |= dict.fromkeys(latest)
        return self.merged(
            [*switches, *added, *self.with_arguments(switches if latest else (), ())]
        )

    def _own_switches(self, function: Linked) -> list[Switch]:
        if self.definitions(function):
            return [copied(switch, function.unit.copy) for switch in function.facts.switches]
        known = self._beneath.summaries.get(function.facts.key, Summary())
        return [copied(switch, self._copy_from_beneath) for switch in known.switches]

    def _switches_of_callees(self, function: Linked) -> Iterator[Switch]:
        for definition in self.definitions(function):
            if definition is not function:
                yield from self.switches(definition)
        copy = function.unit.copy
        for call in function.facts.calls:
            callee = function.unit.functions[call.callee]
            if callee is not function and (inner := self.switches(callee)):
                for switch in self.with_arguments(inner, list(map(copy, call.arguments))):
                    guard = self.terms.narrowed(copy(call.guard), switch.guard)
                    yield msgspec.structs.replace(
                        switch, guard=guard, via=(call.place, *switch.via)
                    )

    def with_arguments(
        self, switches: Iterable[Switch], arguments: Sequence[int]
    ) -> Iterator[Switch]:
        """The switches with `arguments` in place of the parameters. A missing one is UNKNOWN."""
        substitute = Copier(self.terms.items, self.terms, arguments)
        return (copied(switch, substitute) for switch in switches)

    def merged(self, switches: Iterable[Switch]) -> list[Switch]:
        """One entry for a switch that is reached in several ways, with the same tag and dtype."""
        groups: dict[tuple[object, ...], list[Switch]] = defaultdict(list)
        for switch in (switch for switch in switches if switch.guard != FALSE):
            groups[switch.place, switch.tag, switch.dtype, switch.cases].append(switch)
        merged = []
        for group in groups.values():
            guards = sorted({switch.guard for switch in group})
            guard = TRUE if UNKNOWN in guards else self.terms.make(Operation.OR, *guards)
            merged.append(msgspec.structs.replace(group[0], guard=guard))
        return merged

    def summary(self, functions: list[Linked]) -> Summary:
        """One summary for all these definitions, which share a key."""
        parameters = functions[0].facts.parameters
        return Summary(
            parameters,
            self.merged(switch for each in functions for switch in self.switches(each)),
            [
                position
                for position in range(len(parameters))
                if all(self.leaves_unchanged(each, position) for each in functions)
            ],
            sorted({each.facts.place.file for each in functions}),
        )

    def files_called_by(self, unit: list[Linked]) -> set[str]:
        """The sources that define the functions which a unit only declares."""
        declared = [function for function in unit if not function.facts.is_defined]
        beneath = (self._beneath.summaries.get(each.facts.key, Summary()) for each in declared)
        files = {found.facts.place.file for each in declared for found in self.definitions(each)}
        return files.union(*(summary.files for summary in beneath))

    def compacted(self, table: KernelTable) -> KernelTable:
        """A table whose switches have this linker's terms, with only those that it uses."""
        terms = Terms()
        copy = Copier(self.terms.items, terms)
        summaries = {
            key: msgspec.structs.replace(each, switches=[copied(s, copy) for s in each.switches])
            for key, each in sorted(table.summaries.items())
        }
        always = [copied(switch, copy) for switch in table.always]
        kernels = {
            operator: [msgspec.structs.replace(k, succeeds=copy(k.succeeds)) for k in each]
            for operator, each in sorted(table.kernels.items())
        }
        return msgspec.structs.replace(
            table, terms=terms.items, kernels=kernels, summaries=summaries, always=always
        )


def copied(switch: Switch, copy: Copier) -> Switch:
    """The switch with its terms in another list."""
    tag, dtype, guard = map(copy, (switch.tag, switch.dtype, switch.guard))
    return msgspec.structs.replace(switch, tag=tag, dtype=dtype, guard=guard)
