"""The files that a user selects from: models, lists of operators and earlier selections."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import ClassVar, NamedTuple

from opdeps.core import parts
from opdeps.core.diagnostics import Diagnostic
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.opname import OpName, is_packet, respelt
from opdeps.core.parts import NO_REASON, Reason
from opdeps.core.selection import Selection, kept_of
from opdeps.support.errors import OpdepsError
from opdeps.support.text import quoted

# A bare list says nothing of any part but operators.
ONLY_OPERATORS = Selection(pruned=frozenset({parts.OPERATOR}), unrecorded=parts.LINKED_BY_OPTION)


class Root(NamedTuple):
    """An operator as an input names it. `location` is its file, with the line if that is known.

    `is_flagged` is a selection's is_root_operator, and `reason` what opdeps recorded for it.
    `pattern` is the one that it matched, if it was not named itself.
    """

    name: OpName
    location: str
    all_overloads: bool = False
    is_flagged: bool = True
    reason: Reason = NO_REASON
    pattern: str = ""


@dataclass
class Input:
    """A file that names operators. `folder` is the one that the user named, if it was found so."""

    path: Path
    operators: list[Root] = field(default_factory=list)
    folder: Path | None = None

    @property
    def names(self) -> list[str]:
        """Its operators as it spells them, sorted."""
        return sorted({str(root.name) for root in self.operators})

    @property
    def reason(self) -> Reason:
        """The reason for a part that it names."""
        return Reason(source=self.path.name)

    def other_needs(self) -> dict[str, str]:
        """The names of all that it needs besides those operators, each with what it is for."""
        return {}


@dataclass
class Model(Input):
    """A model. Each runtime has a subclass, with the rest of what its files hold."""

    family: ClassVar[str]

    @property
    def awaits_graph(self) -> bool:
        """Whether its operators have no exact names until its runtime has resolved them."""
        return False

    def caveats(self) -> list[Diagnostic]:
        """Warnings that its operators may not be the ones that a phone runs."""
        return []


@dataclass
class SelectionFile(Input):
    """A list of operators or a selection, as it was written.

    A name in it may stand for several operators, so it takes a graph to make a `Selection` of it.
    `recorded` has all that it says about a build besides those names. `patterns` are those of
    --root that `expand_patterns` has not yet turned into names.
    """

    recorded: Selection = ONLY_OPERATORS
    is_list: bool = False
    patterns: tuple[str, ...] = ()

    def expand_patterns(self, graph: OperatorGraph) -> None:
        for pattern in self.patterns:
            operators = filter(model.is_operator, graph.nodes)
            if not (names := sorted(name for name in operators if fnmatchcase(name, pattern))):
                raise OpdepsError(
                    f"{self.path}: {quoted(pattern)} matches no operator of {graph.runtime_name}; "
                    "a pattern covers the whole name, as in 'aten::*' or 'aten::conv*'"
                )
            self.operators += [
                Root(OpName.parse(n), str(self.path), pattern=pattern) for n in names
            ]
        self.patterns = ()

    def other_needs(self) -> dict[str, str]:
        classes = dict.fromkeys(self.recorded.class_names, "custom class")
        return classes | dict.fromkeys(self.recorded.of_kind(parts.BACKEND), "delegate")

    def as_selection(self, graph: OperatorGraph) -> Selection:
        """What a build from this file has. Its `details` are the file, unless it has others."""
        recorded, reasons = self.recorded, {}
        if parts.OPERATOR not in recorded.pruned:
            everything = filter(model.is_operator, graph.nodes)
            reasons = dict.fromkeys(everything, Reason(note="all are kept"))
        is_traced = not (self.is_list or recorded.is_ours)
        for root in self.operators:
            overloads = graph.overloads(str(root.name)) if root.all_overloads else []
            reason = self.reason if is_traced and root.is_flagged else root.reason
            reasons |= dict.fromkeys(overloads or [str(root.name)], reason)
        kept = {**kept_of(parts.OPERATOR, dict(sorted(reasons.items()))), **recorded.kept}
        return replace(recorded, kept=kept, path=self.path, details=recorded.details or self)


def is_list(source: Input) -> bool:
    return isinstance(source, SelectionFile) and source.is_list


def is_selection(source: Input) -> bool:
    return isinstance(source, SelectionFile) and not source.is_list


def selection_files(inputs: Iterable[Input]) -> Iterator[SelectionFile]:
    """The inputs that are no models."""
    return (each for each in inputs if isinstance(each, SelectionFile))


def list_of_roots(roots: Sequence[str]) -> SelectionFile:
    """The values of --root, each a name or a pattern with * and ?, as one list."""
    patterns = [each for each in roots if "*" in each or "?" in each]
    named = [parse_root(each, "--root") for each in roots if each not in patterns]
    return SelectionFile(
        Path("--root"), named, is_list=True, patterns=tuple(map(respelt, patterns))
    )


def parse_root(name: object, location: str, *, is_exact: bool = False) -> Root:
    """Parse a name in any spelling or, with `is_exact`, only in the one that a build reads."""
    if not isinstance(name, str):
        raise OpdepsError(f"{location}: {quoted(name)} is not an operator's name")
    try:
        parsed = OpName.parse(name.strip() if is_exact else respelt(name))
    except ValueError as error:
        example = "aten::add.Tensor" + ("" if is_exact else " or torch.ops.aten.add.Tensor")
        raise OpdepsError(
            f"{location}: {quoted(name)} is not of the form namespace::name[.overload], "
            f"as in {example}"
        ) from error
    return Root(parsed, location, all_overloads=is_packet(name))
