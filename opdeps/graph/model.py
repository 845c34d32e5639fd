"""The operator graph's records."""

import re

import msgspec

from opdeps import torch_api

ROOT = "__ROOT__"  # What exported symbols reach.
BASE = "__BASE__"  # What is needed whatever the model.
CLASS_PREFIX = torch_api.CLASS_PREFIX
_CLASS = re.compile(re.escape(CLASS_PREFIX) + r"\w+\.\w+", re.ASCII)
SYMBOL_PREFIX = "symbol:"
VIRTUAL_PREFIX = "symbol:virtual "  # Every override of a method.

DUPLICATE_SCHEMA, DUPLICATE_KERNEL = "duplicate-schema", "duplicate-kernel"

OPERATOR, CLASS, SYMBOL, SPECIAL = "operator", "class", "symbol", "special"


class Step(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """A C++ function, and the line in it that leads on."""

    function: str
    file: str
    line: int


Chain = tuple[Step, ...]


class Problem(msgspec.Struct, frozen=True, order=True):
    """Something that the analysis could not resolve. If `blocking`, the graph is incomplete."""

    file: str
    line: int
    kind: str
    message: str
    function: str = ""
    blocking: bool = True

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Kernel(msgspec.Struct, frozen=True, order=True, omit_defaults=True, gc=False):
    """One registration. `key` is empty for every backend, and `function` for a bare schema.

    If the name is in a TORCH_SELECTIVE_* macro, `selective` is the text that a build looks for.
    """

    file: str
    line: int
    key: str
    function: str
    active: bool = True
    defines: bool = False
    selective: str = ""


class Node(msgspec.Struct):
    """`edges` are direct calls, with no dispatcher hop between, each with one witness chain.

    `classes` are the custom classes in an operator's schema, which have to load before it runs.
    """

    kind: str
    kernels: list[Kernel] = []
    classes: list[str] = []
    edges: dict[str, Chain] = {}
    unresolved: dict[Problem, Chain] = {}


class Graph(msgspec.Struct):
    """An edge may lead to a name that is no node here, but is one in PyTorch's own graph."""

    nodes: dict[str, Node] = {}
    problems: list[Problem] = []
    torch_version: str | None = None
    targets: list[str] = []
    units: int = 0
    is_pytorch: bool = False

    @property
    def complete(self) -> bool:
        return not any(problem.blocking for problem in self.problems)

    def names(self, kind: str) -> list[str]:
        return sorted(name for name, node in self.nodes.items() if node.kind == kind)

    def callees(self) -> set[str]:
        return {name for node in self.nodes.values() for name in node.edges}

    def add(self, other: "Graph") -> None:
        """Take in another graph's nodes, edges and problems. Existing witnesses stay."""
        for name, theirs in other.nodes.items():
            ours = self.nodes.setdefault(name, theirs)
            if ours is theirs:
                continue
            self.nodes[name] = Node(
                ours.kind,
                sorted({*ours.kernels, *theirs.kernels}),
                sorted({*ours.classes, *theirs.classes}),
                theirs.edges | ours.edges,
                theirs.unresolved | ours.unresolved,
            )
        self.problems = sorted({*self.problems, *other.problems})


def classes_in(text: str) -> list[str]:
    """The custom classes that a schema or a type names."""
    return _CLASS.findall(text)


def is_class(name: str) -> bool:
    return name.startswith(CLASS_PREFIX)


def is_operator(name: str) -> bool:
    return "::" in name and not name.startswith(SYMBOL_PREFIX)
