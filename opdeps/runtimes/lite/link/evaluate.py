"""Follows names and callables through the program, to the registrations and look-ups they reach.

Each function is first evaluated alone, with a Parameter for each argument. What it finds with no
help is its own. If it needs a Parameter, it is *open*: its callers then evaluate it again with
their arguments, and what turns up is theirs. So with

    Tensor call(const char* name) { ...findSchemaOrThrow(name, "")... }
    Tensor floor_op() { return call("aten::floor"); }

`call` looks up nothing, and `floor_op` looks up aten::floor. An open function that can also be
entered from where we cannot see (it is exported, or its address is taken) gets an *instance*: one
more evaluation, with unknown arguments, which only those entries lead to.

Blind spots all end in UNKNOWN, and so in a report: numbers are not followed, nor strings through
anything but copies and concatenation. For a value that leaves our sight, see `exposure`.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import partial

from opdeps.cxx import facts
from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.facts import Flag
from opdeps.runtimes.lite.link import loops
from opdeps.runtimes.lite.link.api import ApiCall
from opdeps.runtimes.lite.link.exposure import Exposer
from opdeps.runtimes.lite.link.findings import Findings, Registration, Unresolved
from opdeps.runtimes.lite.link.program import Program
from opdeps.runtimes.lite.link.terms import CAPTURES, Terms
from opdeps.runtimes.lite.link.values import (
    UNKNOWN,
    Cell,
    Frame,
    Function,
    Handle,
    Library,
    Parameter,
    Path,
    Value,
)

_MAX_DEPTH = 16
_MAX_CALLS = 100_000
_MAX_RUNS = 500
# For all runs of one task. In a web of pointers, each run can take several times the last one.
# Ordinary code can need a good part of this: torch-sparse's sampler, with its many hash maps, takes
# 12 million.
_MAX_STEPS = 50_000_000


class _NoFixedPoint(Exception):
    """A task has taken too long, and is reported instead."""


@dataclass(eq=False)
class Task:
    """One function to evaluate, and what its latest run found.

    It is evaluated alone, with a Parameter for each argument, or with unknown arguments if
    `is_instance`.
    """

    function: Function
    is_instance: bool
    frame: Frame
    found: Findings = field(default_factory=Findings)
    runs: int = 0
    steps: int = 0


class Evaluation:
    """Evaluates all functions until no value changes, and holds the results.

    `standalone` and `instances` have the tasks, whose findings are the registrations and look-ups.
    """

    def __init__(self, program: Program, is_runtimes_own: bool = False) -> None:
        self.program = program
        self.standalone: dict[int, Task] = {}
        self.instances: dict[Function, Task] = {}
        # The callables and operator handles that each global or field may hold.
        self.contents: dict[int, list[Function | Handle]] = {}
        # The references that give a function to TORCH_LIBRARY, which calls it at once.
        self.library_blocks: set[tuple[int, int]] = set()
        self._terms = Terms(program)
        self._memory = self._terms.memory
        self._exposer = Exposer(self._terms, is_runtimes_own)
        self._exposing_result = set(filter(self._exposer.exposes_result, program.bodies))
        self._closures: dict[int, list[Task]] = defaultdict(list)
        self._own_fields: dict[str, Cell] = defaultdict(Cell)
        self._called_by_pointer: set[int] = set()
        self._findings = Findings()
        self._calls = self._last_step = 0
        for key, bodies in program.bodies.items():
            if key in self._exposing_result or any(body.effects for body in bodies):
                self.standalone[key] = Task(Function(key), False, Frame(key))
                self._memory.stale[self.standalone[key]] = None
        self._solve()
        self._terms.make_final()  # See Note [Empty may mean early]
        self._solve()

    def instances_of(self, function: Function) -> list[Task]:
        """The evaluations that apply when `function` is called from out of sight."""
        if function.frame is None and self.program.flags(function.symbol) & Flag.LAMBDA:
            return self._closures[function.symbol]
        task = self.instances.get(_without_origin(function))
        return [task] if task else []

    def knows_contents(self, variable: int) -> bool:
        """Whether `contents` is all that the variable can hold."""
        leaves = self._terms.leaves([self._terms.globals[variable]])
        return bool(self.contents[variable]) and UNKNOWN not in leaves

    def registrations(self) -> list[Registration]:
        """Every registration that was found, each once."""
        # A helper that we saw called through a pointer needs no guess at its arguments.
        tasks = [
            task
            for task in (*self.standalone.values(), *self.instances.values())
            if not task.is_instance or task.function.symbol not in self._called_by_pointer
        ]
        return list(dict.fromkeys(r for task in tasks for r in task.found.registrations))

    def _solve(self) -> None:
        while self._memory.stale:
            while stale := list(self._memory.stale):
                for task in stale:
                    del self._memory.stale[task]
                    if isinstance(task, Task):
                        self._run(task)
            self._collect_contents()
            self._exposer.clobber_unknown_object_pointees()
            self._instantiate_open_functions()

    def _run(self, task: Task) -> None:
        first_step = self._memory.steps
        self._last_step = first_step + _MAX_STEPS - task.steps
        task.runs += 1
        try:
            if task.runs > _MAX_RUNS or task.steps > _MAX_STEPS:
                raise _NoFixedPoint
            self._evaluate(task)
        except _NoFixedPoint:
            key = task.function.symbol
            path = ((key, self.program.symbols[key].place),)
            reason = "following the values in this function takes too long"
            site = Unresolved("dynamic-name", reason, path)
            if site not in task.found.unresolved:
                task.found.unresolved.append(site)
        task.steps += self._memory.steps - first_step

    def _evaluate(self, task: Task) -> None:
        function = task.function
        self._memory.reader, self._calls = task, 0
        self._findings = task.found = Findings()
        given: Value = [UNKNOWN if task.is_instance else Parameter(function.symbol)]
        this: Value = [function.receiver] if function.receiver else given
        flags = self.program.flags(function.symbol)
        # A new object is empty. But one that a container makes is the same as one that we follow.
        if task.is_instance and flags & Flag.CONSTRUCTOR and not flags & Flag.RUN_BY_CONTAINERS:
            this = []
        if not task.is_instance and flags & Flag.LAMBDA:
            self._memory.add(task.frame.cell(CAPTURES), given)
            function = Function(function.symbol, frame=task.frame)
        result = self._execute(function, task.frame, None, this, [], given)
        if function.symbol in self._exposing_result:
            self._expose(result, ir.WRITES, task.frame)
        for registration in self._findings.registrations:
            for code in (registration.kernel, *registration.carried):
                if isinstance(code, Function):
                    self._instantiate(code)

    def _instantiate(self, function: Function) -> None:
        function = _without_origin(function)
        is_lambda = self.program.flags(function.symbol) & Flag.LAMBDA
        if (is_lambda and not function.frame) or not self._terms.is_open(function.symbol):
            return
        if function not in self.instances:
            task = self.instances[function] = Task(function, True, Frame(function.symbol))
            self._closures[function.symbol].append(task)
            self._memory.stale[task] = None

    def _instantiate_open_functions(self) -> None:
        self._memory.reader = None
        program = self.program
        for key in list(self._terms.open_functions):
            followed = [
                (caller, target) in self.library_blocks
                or program.passes_arguments(caller, target, use)
                for caller, target, use in program.referrers(key)
            ]
            if not (followed and all(followed)) or program.flags(key) & Flag.EXPORTED:
                self._instantiate(Function(key))
        for held in self.contents.values():
            for function in (leaf for leaf in held if isinstance(leaf, Function)):
                self._instantiate(function)

    def _collect_contents(self) -> None:
        self._memory.reader = None
        holders: dict[int, Value] = {key: [cell] for key, cell in self._terms.globals.items()}
        for name, cell in self._terms.unknown_object_fields.items():
            holders[facts.field_key(name)] = [cell]
        self.contents = {
            key: self._callables(value, ask_callers=True) for key, value in holders.items()
        }
        for name, cell in self._own_fields.items():
            held = self.contents.setdefault(facts.field_key(name), [])
            held += self._callables([cell], ask_callers=False)

    def _callables(self, value: Value, *, ask_callers: bool) -> list[Function | Handle]:
        """The callables in a value. With `ask_callers`, a Parameter in it opens its function."""
        callables, leaves = self._memory.callables(value)
        if ask_callers:
            self._terms.known(leaves)
        return callables

    def _execute(
        self,
        function: Function,
        caller: Frame,
        call: tuple[Hashable, int] | None,
        this: Value,
        arguments: list[Value],
        missing: Value,
    ) -> Value:
        """Evaluate a function's bodies. `call` is the site's identity and place."""
        memory, results = self._memory, []
        path = (*caller.path, (caller.symbol, call[1])) if call else ()
        for index, body in enumerate(self.program.bodies.get(function.symbol, ())):
            key = (call, function, index)
            if key not in caller.inner:
                caller.inner[key] = Frame(function.symbol, path, caller, function.frame)
            frame = caller.inner[key]
            if not function.frame:
                memory.add(frame.cell(ir.THIS), this)
            for position, number in enumerate(body.parameters):
                given = arguments[position] if position < len(arguments) else missing
                memory.add(frame.cell(number), given)
            results.append(frame.cell(ir.RESULT))
            self._statements(body.statements, frame)
        return list(results)

    def _statements(self, statements: list[ir.Statement], frame: Frame) -> None:
        terms, memory = self._terms, self._memory
        for statement in statements:
            if memory.steps > self._last_step:
                raise _NoFixedPoint
            match statement:
                case ir.Let(variable, value):
                    memory.add(frame.cell(variable), terms.value(value, frame))
                case ir.Call():
                    self._call(statement, frame)
                case ir.ApiCall():
                    enter = partial(self._enter_library_block, statement, frame)
                    ApiCall(terms, statement, frame, self._findings, enter).run()
                case ir.Store(target, value, through, exposes):
                    stored = terms.value(value, frame)
                    for cell in terms.targets(target, frame, through=through):
                        if cell is terms.outside:
                            self._expose(stored, exposes, frame)
                        else:
                            memory.add(cell, stored)
                    self._note_own_field(target, stored, frame)
                case ir.Append(site, container, value, exposes):
                    stored = terms.value(value, frame)
                    for cell in terms.targets(container, frame, through=True):
                        if cell is terms.outside:
                            self._expose(stored, exposes, frame)
                        else:
                            memory.add(memory.item(cell, (frame, site)), stored)
                    self._note_own_field(container, stored, frame)
                case ir.Reorder(container):
                    for cell in terms.targets(container, frame, through=True):
                        memory.reorder(cell)
                case ir.Expose(value, exposes, place):
                    self._expose(terms.value(value, frame), exposes, frame, place)
                case ir.Escape(closure, place):
                    for leaf in terms.leaves(terms.value(closure, frame)):
                        if isinstance(leaf, Function):
                            self._instantiate(leaf)
                            self._findings.escapes.append(
                                (leaf, (*frame.path, (frame.symbol, place)))
                            )
                case ir.Loop():
                    self._loop(statement, frame)

    def _expose(self, value: Value, exposes: int, frame: Frame, place: int = 0) -> None:
        at = (frame.symbol, place or self.program.symbols[frame.symbol].place)
        self._exposer.expose(value, exposes, (*frame.path, at), self._findings)

    def _note_own_field(self, target: ir.Term, stored: Value, frame: Frame) -> None:
        """Note a store to `this->field` in a method that is evaluated alone.

        The value does not depend on any caller, so it may be in that field of any object of the
        class.
        """
        task = self._memory.reader
        if isinstance(task, Task) and not task.is_instance and not frame.path:
            if isinstance(target, ir.Field) and target.base == ir.Var(ir.THIS):
                self._memory.add(self._own_fields[target.name], stored)

    def _loop(self, loop: ir.Loop, frame: Frame) -> None:
        value = [atom for term in loop.over for atom in self._terms.value(term, frame)]
        containers = self._memory.dereference(value, items=False)[0]
        for name, iteration in loops.iterations(loop.site, containers, frame).items():
            if (loop.site, name) not in frame.inner:
                frame.inner[loop.site, name] = Frame(
                    frame.symbol, frame.path, frame, frame, iteration
                )
            self._statements(loop.body, frame.inner[loop.site, name])

    def _enter_library_block(
        self, statement: ir.ApiCall, frame: Frame, block: Function, library: Library
    ) -> None:
        self.library_blocks.add(block.taken_at)
        self._called_by_pointer.add(block.symbol)
        self._execute(block, frame, (library, statement.place), [], [[library]], [UNKNOWN])

    def _call(self, call: ir.Call, frame: Frame) -> None:
        terms, program = self._terms, self.program
        result = frame.cell(call.result)
        receiver = terms.value(call.receiver, frame) if call.receiver else []
        path = (*frame.path, (frame.symbol, call.place))
        functions, opaque = self._callees(call, receiver, frame)
        for function in functions:
            flags = program.flags(function.symbol)
            is_abstract = flags & Flag.PURE and function.symbol not in program.overriders
            if is_abstract or not flags & Flag.DEFINED:
                opaque = True
            elif function.symbol not in program.bodies:
                if not flags & Flag.CONSTRUCTOR and call.receiver != ir.Var(call.result):
                    is_pure = call.virtual and flags & Flag.PURE
                    self._memory.add(result, [] if is_pure else [UNKNOWN])
            elif terms.is_open(function.symbol) or call.wanted:
                self._calls += 1
                too_far = len(path) > _MAX_DEPTH or self._calls > _MAX_CALLS
                too_far |= program.is_irrelevant_recursion(frame.symbol, function.symbol)
                if too_far or any(function.symbol == caller for caller, _ in path):
                    opaque = True
                    self._instantiate(function)
                    self._findings.runs.append((function, path))
                    continue
                this: Value = [function.receiver] if function.receiver else receiver or [UNKNOWN]
                arguments = [terms.value(argument, frame) for argument in call.args]
                site = (call.result, call.place)
                value = self._execute(function, frame, site, this, arguments, [UNKNOWN])
                self._memory.add(result, value)
        if opaque:
            self._memory.add(result, [UNKNOWN])
            self._pass_to_unknown_function(call, receiver, frame, path)

    def _pass_to_unknown_function(
        self, call: ir.Call, receiver: Value, frame: Frame, path: Path
    ) -> None:
        """Give a call's arguments to a function that is not followed."""
        arguments = [self._terms.value(argument, frame) for argument in call.args]
        for position, value in enumerate([receiver, *arguments], ir.RECEIVER):
            writes = ir.WRITES if position in call.mutable else 0
            self._expose(value, ir.CALLABLES | writes, frame, call.place)
        passed = [atom for value in arguments for atom in value]
        for leaf in self._callables(passed, ask_callers=False):
            if isinstance(leaf, Function):
                self._instantiate(leaf)
                self._findings.runs.append((leaf, path))

    def _callees(self, call: ir.Call, receiver: Value, frame: Frame) -> tuple[list[Function], bool]:
        """The functions that a call may run, and whether there may be others."""
        terms, callee = self._terms, call.callee
        if not isinstance(callee, int):
            leaves, deferred = terms.known(terms.leaves(terms.value(callee, frame)))
            functions = [leaf for leaf in leaves if isinstance(leaf, Function)]
            functions = [function for function in functions if self._has_captures(function)]
            self._called_by_pointer.update(function.symbol for function in functions)
            unset = not (leaves or deferred) and terms.is_final()
            return functions, unset or len(functions) != len(leaves)
        if not self.program.flags(callee) & Flag.LAMBDA:
            targets = self.program.dispatch_targets(callee) if call.virtual else [callee]
            return [Function(target) for target in targets], False
        if not (terms.is_open(callee) or call.wanted):
            return [], False
        leaves, deferred = terms.known(terms.leaves(receiver))
        frames = [leaf.frame for leaf in leaves if isinstance(leaf, Function) and leaf.frame]
        self._called_by_pointer.update([callee] if frames else [])
        # A closure that we lost track of has escaped, and has been evaluated as such.
        lost = not (frames or deferred) and terms.is_final()
        return [Function(callee, frame=outer) for outer in frames], lost

    def _has_captures(self, function: Function) -> bool:
        return bool(function.frame) or not self.program.flags(function.symbol) & Flag.LAMBDA


def _without_origin(function: Function) -> Function:
    return Function(function.symbol, 0, function.frame, function.receiver)
