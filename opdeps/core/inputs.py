"""What a model or a list asks of a runtime."""

import enum
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from opdeps.core.fingerprint import Fingerprint
from opdeps.core.graph.model import classes_in
from opdeps.core.opname import OpName, is_packet, respelt
from opdeps.core.parts import Part
from opdeps.core.selection_options import SelectionOptions
from opdeps.support.errors import OpdepsError
from opdeps.support.text import quoted


class Kind(enum.Enum):
    LITE_ZIP = "lite-interpreter model"
    FLATBUFFER = "flatbuffer model"
    TORCHSCRIPT = "TorchScript model"
    EXPORTED = "torch.export archive"
    EXECUTORCH = "ExecuTorch program"
    LIST = "operator list"
    SELECTION = "selection"


class Malformed(Exception):
    """A file breaks its format. The message says how, and leaves out the file's name."""


class Unrelated(OpdepsError):
    """A file is neither a model nor an operator list."""


class Root(NamedTuple):
    """An operator that an input asks for. `source` says where.

    `flagged` is a selection's is_root_operator, and `reason` the comment that opdeps put after it.
    """

    name: OpName
    source: str
    all_overloads: bool = False
    flagged: bool = True
    reason: str = ""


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


@dataclass
class Input:
    """A model, a list of operators or an earlier selection.

    `implied` maps the operators that the file needs, but does not name, to the reason for each.
    """

    path: Path
    kind: Kind
    operators: list[Root] = field(default_factory=list)
    implied: dict[str, str] = field(default_factory=dict)
    classes: set[str] = field(default_factory=set)  # A selection's have no namespace.
    delegates: set[str] = field(default_factory=set)
    torch_version: str | None = None
    keeps_all_operators: bool = False
    keeps_all_else: bool = True  # Every dtype and custom class.
    is_ours: bool = False  # A selection or list that opdeps wrote.
    is_incomplete: bool = False  # opdeps wrote it although something was unresolved.
    dtypes: set[str] = field(default_factory=set)  # Of a model's stored tensors.
    stored: set[str] = field(default_factory=set)  # Conditions that stored tensors turn on.
    # What opdeps recorded in a selection: what the user stated, and which conditions were on.
    premises: SelectionOptions = field(default_factory=SelectionOptions)
    conditions: tuple[str, ...] | None = None
    tags: dict[str, set[str]] = field(default_factory=dict)  # A selection's kernel_metadata.
    runtime: str = ""  # The runtime that a selection is for, or only its family, if the file says.
    # For a selection that keeps dtypes by tag: each tag's dtypes, with the reason for each.
    kept_dtypes: dict[str, dict[str, str]] | None = None
    details: object = None  # What only the code for that kind of file reads.
    calls: set[OperatorCall] = field(default_factory=set)  # Of a model whose code we can read.
    bytecode_version: int = 0  # Of a lite model, as is its `operator_version`.
    operator_version: int = 0
    is_binary: bool = False  # A selection that was read from the build itself.
    unlisted: tuple[str, ...] = ()  # Prefixes of operators that the build keeps, listed or not.
    # A selection's backends and kernel libraries, each with the reason. None if it does not say.
    parts: dict[Part, str] | None = None
    # For each tag and dtype in `kept_dtypes`, the operators that need it.
    dtype_users: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    fingerprint: Fingerprint = field(default_factory=Fingerprint)  # Of a selection's own inputs.
    folder: Path | None = None  # The named folder in which it was found.
    argument_counts: dict[str, int] = field(default_factory=dict)  # The most that a model passes.

    @property
    def is_model(self) -> bool:
        return self.kind not in (Kind.LIST, Kind.SELECTION)

    @property
    def absence(self) -> str:
        """How to say that this selection lacks something."""
        return f"is not in {self.path}" if self.is_binary else "is not selected"

    def add(self, name: object, overload: object = "") -> None:
        """Add an operator from a model's table."""
        if not (isinstance(name, str) and isinstance(overload, str)):
            raise Malformed("an operator's name is not text")
        try:
            parsed = OpName.parse(f"{name}.{overload}" if overload else name)
        except ValueError as error:
            raise Malformed(f"its operator {error}") from error
        self.operators.append(Root(parsed, str(self.path)))

    def note_argument_count(self, name: str, overload: str, count: int) -> None:
        operator = f"{name}.{overload}" if overload else name
        self.argument_counts[operator] = max(count, self.argument_counts.get(operator, 0))

    def add_classes(self, type_name: str) -> None:
        """Add the custom classes in a type such as `List[__torch__.torch.classes.ns.Name]`."""
        self.classes.update(classes_in(type_name))


def parse_root(name: object, source: str, *, is_exact: bool = False) -> Root:
    """Parse a name in any spelling or, with `is_exact`, only in the one that a build reads."""
    if not isinstance(name, str):
        raise OpdepsError(f"{source}: {quoted(name)} is not an operator's name")
    try:
        parsed = OpName.parse(name.strip() if is_exact else respelt(name))
    except ValueError as error:
        example = "aten::add.Tensor" + ("" if is_exact else " or torch.ops.aten.add.Tensor")
        raise OpdepsError(
            f"{source}: {quoted(name)} is not of the form namespace::name[.overload], "
            f"as in {example}"
        ) from error
    return Root(parsed, source, all_overloads=is_packet(name))
