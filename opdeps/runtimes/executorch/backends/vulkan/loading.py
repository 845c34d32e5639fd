"""Does what the backend does when it loads a delegate, and notes each lookup on the way.

See Note [The loader is known by reading]. Each step is run once for every combination of answers
to the questions that it asks the GPU.
"""

import contextlib
import re
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field

from opdeps.core.graph.model import Chain
from opdeps.core.parts import Part
from opdeps.runtimes.executorch.backends.vulkan.code import ir, values
from opdeps.runtimes.executorch.backends.vulkan.code.interpreter import Interpreter, Memory, Thrown
from opdeps.runtimes.executorch.backends.vulkan.code.values import ANY_TEXT, Value, exactly
from opdeps.runtimes.executorch.backends.vulkan.delegate import (
    Argument,
    Contents,
    Plain,
    Tensor,
    Weight,
)
from opdeps.runtimes.executorch.backends.vulkan.names import OPERATOR
from opdeps.runtimes.executorch.backends.vulkan.table import Loader, Table

_TEXTURE_3D, _WIDTH_PACKED = 1, 0  # The defaults, as the schema numbers them.
# The loader replaces this layout by one of those, depending on the GPU and on other tensors.
_UNRESOLVED_LAYOUT, _PACKED_INT8_LAYOUTS = 9, (3, 4, 5, 6, 8)
_SIZES = "vTensor::sizes_"
_USUAL_LIMITS = {"max_texture2d_dim": 16384, "max_texture3d_dim": 2048, "max_buffer_numel": 1 << 27}
_MOST_QUESTIONS = 8  # Any more are answered both ways at once.


@dataclass
class Outcome:
    """One step on one kind of GPU, which gave these `answers`.

    It has `found` some parts, each by a chain of calls. `absent` are the names that it may have
    asked for in vain. `doubt` is a clause that says why it may need more. If every way through it
    throws, `thrown_at` has a place where one does.
    """

    answers: dict[str, bool]
    found: dict[Part, Chain] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    doubt: str = ""
    thrown_at: str = ""


Step = Callable[["Run"], object]


class Backend:
    """One version of the backend, with the settings of one delegate.

    `writes` has the fields that any code of that delegate may write to.
    """

    def __init__(self, table: Table, contents: Contents, writes: Collection[str]) -> None:
        self.table, self.writes = table, writes
        self.storage = _TEXTURE_3D if contents.storage is None else contents.storage
        self.layout = _WIDTH_PACKED if contents.layout is None else contents.layout
        self.shaders = frozenset(table.shaders)
        self.memories: dict[bool, Memory] = {False: {}, True: {}}  # The second is for trials.

    def on_every_gpu(self, step: Step, *, is_trial: bool = False) -> list[Outcome]:
        """See `Run` for a trial."""
        pending, outcomes = list[dict[str, bool]]([{}]), []
        for given in pending:
            outcomes.append(outcome := Run(self, dict(given), is_trial=is_trial).of(step))
            answers = list(outcome.answers.items())
            new = range(len(given), len(answers))
            pending += [dict(answers[:at]) | {answers[at][0]: False} for at in new]
        return outcomes


def start_up(_: Sequence[Argument], run: "Run") -> None:
    for key in run.backend.table.always.functions:
        with contextlib.suppress(Thrown):
            run.interpreter.call(key)


def call(operator: str, arguments: Sequence[Argument], run: "Run") -> None:
    table = run.backend.table
    indices = table.loader and tuple(run.added(table.loader, each) for each in arguments)
    for key in table.operators[operator].functions:
        run.interpreter.call(key, None, None, None if indices is None else exactly(indices))


def stage(loader: Loader, is_input: bool, staged: Sequence[Argument], run: "Run") -> None:
    """Make some values inputs or outputs of the graph."""
    for value in staged:
        index = run.added(loader, value)
        if isinstance(value, Tensor):
            dtype = run.converted(loader.get_scalar_type, value.staging_datatype)
            key = loader.set_input_tensor if is_input else loader.set_output_tensor
            run.interpreter.call(key, None, index, dtype)
        elif not is_input:
            run.interpreter.call(loader.set_output_value, None, index)


class Run:
    """The `Surroundings` of the interpreter, for one step on one kind of GPU.

    A run finds all that may be needed, for any sizes and any limits of the GPU. It goes on after a
    lookup in vain, since the app may have more shaders. A trial only predicts a failure: it takes
    the sizes as they are loaded and a phone's usual limits, and stops at such a lookup.
    """

    def __init__(self, backend: Backend, answers: dict[str, bool], *, is_trial: bool) -> None:
        self.backend, self.interpreter = backend, Interpreter(self, backend.memories[is_trial])
        self._outcome, self._is_trial = Outcome(answers), is_trial

    def of(self, step: Step) -> Outcome:
        try:
            step(self)
        except Thrown:
            self._outcome.thrown_at = self.interpreter.thrown_at or "a check of its arguments"
        return self._outcome

    def converted(self, function: str, number: int) -> Value:
        """The backend's own enumerator for one of the schema's."""
        return self.interpreter.call(function, None, exactly(number))

    def added(self, loader: Loader, value: Argument) -> Value:
        """Add one of a delegate's values to the graph, and return its index."""
        if isinstance(value, Plain):
            content = self._content(loader, value.content)
            return exactly(values.ValueRef({value.kind: content}))
        dtype = self.converted(loader.get_scalar_type, value.datatype)
        if isinstance(value, Weight):
            sizes = self._content(loader, value.sizes)
            weight = values.Instance({"TensorRef::sizes": sizes, "TensorRef::dtype": dtype})
            return exactly(values.ValueRef({"TensorRef": exactly(weight)}))
        storage = self.backend.storage if value.storage is None else value.storage
        layout = self.backend.layout if value.layout is None else value.layout
        layouts = (layout, *_PACKED_INT8_LAYOUTS) if layout == _UNRESOLVED_LAYOUT else (layout,)
        return self.interpreter.call(
            loader.add_tensor,
            None,
            self._content(loader, value.sizes),
            dtype,
            self.converted(loader.get_storage_type, storage),
            values.union(self.converted(loader.get_memory_layout, each) for each in layouts),
            None,
            self.interpreter.call(loader.default_axis_map),
        )

    def _content(self, loader: Loader, content: Hashable) -> Value:
        if isinstance(content, Tensor | Weight | Plain):
            return self.added(loader, content)
        if isinstance(content, tuple):
            return exactly(tuple(self._content(loader, each) for each in content))
        if isinstance(content, int):
            return values.converted(exactly(int(content)), values.LOWEST, values.HIGHEST)
        return None if content is None else exactly(content)

    # What the interpreter asks for.

    def function(self, key: str) -> ir.Function:
        return self.backend.table.function(key)

    def field(self, name: str, as_constructed: Value) -> Value:
        if name in self.backend.writes:
            return None
        if name == _SIZES and not self._is_trial:
            # A resize keeps their number, except that none may become one.
            ranks = values.for_each(
                as_constructed, tuple, lambda s: frozenset({len(s), len(s) or 1})
            )
            return values.for_each(ranks, int, lambda rank: exactly((None,) * rank))
        loader = self.backend.table.loader
        if loader and name == "GraphConfig::storage_type_override":
            return self.converted(loader.get_storage_type, self.backend.storage)
        if loader and name == "GraphConfig::memory_layout_override":
            return self.converted(loader.get_memory_layout, self.backend.layout)
        if (
            loader
            and name.startswith("GraphConfig::enable_")
            and name.endswith(("type_override", "layout_override"))
        ):
            return values.YES
        return as_constructed

    def answer(self, device: ir.Device) -> Value:
        question, answers = device.question, self._outcome.answers
        if not device.is_yes_or_no:
            is_assumed = self._is_trial and question in _USUAL_LIMITS
            return exactly(_USUAL_LIMITS[question]) if is_assumed else None
        if question not in answers and len(answers) >= _MOST_QUESTIONS:
            return values.EITHER
        return values.YES if answers.setdefault(question, True) else values.NO

    def look_up(self, lookup: ir.Lookup, names: Value, chain: Chain) -> Value:
        table, is_operator = self.backend.table, lookup.kind == OPERATOR
        known = table.operators if is_operator else self.backend.shaders
        asked = [each for each in names or (None,) if not isinstance(each, values.NameInProgram)]
        patterns = sorted({each if isinstance(each, str) else ANY_TEXT for each in asked})
        found = [name for pattern in patterns for name in _matching(pattern, known)]
        for name in found:
            self._outcome.found.setdefault(Part(lookup.kind, name), chain)
        if lookup.is_required and (absent := [p for p in patterns if not _matching(p, known)]):
            if is_operator:
                self._outcome.doubt = f"{chain[-1].place} calls an operator that is not known"
            self._outcome.absent += [each.replace(ANY_TEXT, "*") for each in absent]
            if self._is_trial and not found:
                return values.NOTHING
        if not (is_operator and found):
            return None
        functions = (key for name in found for key in table.operators[name].functions)
        return frozenset(map(values.FunctionPointer, functions))

    def meet_undefined(self, function: str) -> None:
        self._outcome.doubt = f"it depends on {function}, which was not analysed"


def _matching(pattern: str, names: Collection[str]) -> list[str]:
    if ANY_TEXT not in pattern:
        return [pattern] if pattern in names else []
    pieces = map(re.escape, re.split(f"{ANY_TEXT}+", pattern))
    return sorted(filter(re.compile(".*".join(pieces)).fullmatch, names))
