"""What opdeps reads from one of PyTorch's model files."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opdeps.core.delegation import Workload
from opdeps.core.diagnostics import Diagnostic, warning
from opdeps.core.graph.model import CLASS_PREFIX, USUAL_FAMILY, classes_in
from opdeps.core.inputs import Model
from opdeps.runtimes import model_names
from opdeps.runtimes.lite.models import workload

CONVERT = "torch.jit.load(PATH)._save_for_lite_interpreter('model.ptl')"
_MAX_TYPE_LENGTH = 1 << 16


class Container(enum.Enum):
    """The kind of file. Each value says how torch opens it; see `live.child`."""

    LITE = "lite"
    TORCHSCRIPT = "script"
    EXPORTED = "export"


# For the files that a phone cannot load: why their operators may not be final, and the remedy.
UNCONVERTED = {
    Container.TORCHSCRIPT: ("a lite runtime cannot load this file", f"convert it with {CONVERT}"),
    Container.EXPORTED: (
        "conversion for a phone changes the operators",
        "use the final .ptl or .pte",
    ),
}


class Computed(enum.Enum):
    """An argument that is not a constant."""

    PASSED_ON = enum.auto()  # The dtype, layout or device that some tensor already has.
    UNKNOWN = enum.auto()


Argument = frozenset[int | str | Computed | None]  # All that it may be. A device is its name.


class OperatorCall(NamedTuple):
    """A call in a model's code. It `is_certain` to run if it is under no branch or loop.

    `arguments` are those that the model gives, or only the last ones unless `is_counted`.
    """

    operator: str
    arguments: tuple[Argument, ...]
    is_counted: bool
    is_certain: bool


class Code(NamedTuple):
    """A method's instructions, each an opcode and its operands X and N, and its operators."""

    instructions: Sequence[tuple[str, int, int]]
    operators: Sequence[str]


class ScriptNames(NamedTuple):
    """What TorchScript's source text names. The `primitives` can only be overloads in the JIT."""

    operators: frozenset[str]
    primitives: frozenset[str]
    classes: frozenset[str]


@dataclass
class TorchModel(Model):
    """A model for the lite interpreter, or a file from which one is made."""

    family = USUAL_FAMILY

    container: Container = Container.LITE
    is_flatbuffer: bool = False
    implied: dict[str, str] = field(
        default_factory=dict
    )  # What it needs and does not name, and why.
    classes: set[str] = field(default_factory=set)
    dtypes: set[str] = field(default_factory=set)  # Of its stored tensors.
    stored: set[str] = field(default_factory=set)  # The conditions that stored tensors turn on.
    calls: set[OperatorCall] = field(default_factory=set)  # If its code could be read.
    argument_counts: dict[str, int] = field(default_factory=dict)  # The most that it passes.
    # Its methods, if it does not say how many arguments it passes. None if they are too long.
    uncounted_code: Sequence[Code] | None = ()
    torch_version: str | None = None
    bytecode_version: int = 0
    operator_version: int = 0
    unresolved: ScriptNames | None = None  # See `torchscript`.

    @property
    def awaits_graph(self) -> bool:
        return self.unresolved is not None

    def other_needs(self) -> dict[str, str]:
        return self.implied | dict.fromkeys(self.classes, "custom class")

    def caveats(self) -> list[Diagnostic]:
        if self.container not in UNCONVERTED:
            return []
        message, remedy = UNCONVERTED[self.container]
        return [warning(f"{self.path}: {message}", remedy)]

    def workload(self) -> Workload:
        return workload.of((root.name for root in self.operators), self.classes)

    def note_argument_count(self, name: str, overload: str, count: int) -> None:
        operator = model_names.full_name(name, overload)
        self.argument_counts[operator] = max(count, self.argument_counts.get(operator, 0))

    def add_classes(self, type_name: str) -> None:
        """Add the custom classes in a type such as `List[__torch__.torch.classes.ns.Name]`."""
        if CLASS_PREFIX in type_name:  # Any other text may be an argument's default, of any length.
            model_names.require_short(len(type_name), _MAX_TYPE_LENGTH, "a type's name")
            for name in classes_in(type_name):
                model_names.require_short(len(name), model_names.MAX_NAME_LENGTH, "a class's name")
                self.classes.add(name)
            model_names.require_few(len(self.classes), "custom classes")
