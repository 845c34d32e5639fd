"""The operator graph's records."""

import re
from collections.abc import Iterable

import msgspec

ROOT = "__ROOT__"  # What exported symbols reach.
BASE = "__BASE__"  # What is needed whatever the model.
CLASS_PREFIX = "__torch__.torch.classes."  # Starts the name of a custom class.
_CLASS = re.compile(re.escape(CLASS_PREFIX) + r"\w+\.\w+", re.ASCII)
SYMBOL_PREFIX = "symbol:"
VIRTUAL_PREFIX = "symbol:virtual "  # Every override of a method.
_GENERATED_REGISTRATIONS = re.compile(r"(^|/)aten/src/ATen/Register\w+\.cpp$")

USUAL_FAMILY = "torch"  # The runtime of a graph that names none.

DUPLICATE_SCHEMA, DUPLICATE_KERNEL = "duplicate-schema", "duplicate-kernel"
ENTRY_POINT, UNMATCHED_SETTING = "assumed-entry-point", "unmatched-setting"
HIDDEN_ENTRY_POINT = "hidden-entry-point"  # Only an older graph has one, and lacks its calls.
IMPLICIT_USE = "implicit-use"
STATED_CALLS = "stated-calls"  # The settings say what one of the runtime's functions calls.
UNKNOWN_BODY = "unknown-body"  # The runtime's graph lacks the code of one of its functions.
DRIFT = "drift"  # A runtime's sources lack something that opdeps's tables name.
UNSEEN_MODEL, UNSEEN_OPERATORS = "unseen-model", "unseen-operators"

OPERATOR, CLASS, SYMBOL, SPECIAL = "operator", "class", "symbol", "special"


class Step(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """A C++ function, and the line in it that leads on."""

    function: str
    file: str
    line: int

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    @property
    def is_users(self) -> bool:
        """Whether it is in the user's project. Other files start with a name in angle brackets."""
        return not self.file.startswith("<")


Chain = tuple[Step, ...]


class Problem(msgspec.Struct, frozen=True, order=True):
    """Something that the analysis could not resolve. If `blocking`, the graph is incomplete.

    `origins` has each `file:line` from which a value that is unknown comes to this site.
    """

    file: str
    line: int
    kind: str
    message: str
    function: str = ""
    blocking: bool = True
    origins: tuple[str, ...] = ()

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

    @property
    def is_generated(self) -> bool:
        """Whether torchgen writes the registration, and so leaves it out if it is not selected."""
        return _GENERATED_REGISTRATIONS.search(self.file) is not None


class Way(msgspec.Struct, frozen=True, order=True, gc=False):
    """One way to a call, which is open if all of its conditions are on."""

    conditions: tuple[str, ...]
    chain: Chain = ()


Ways = tuple[Way, ...]


class Node(msgspec.Struct):
    """An operator, a custom class, a C++ symbol, or one of the special nodes BASE and ROOT.

    `edges` are its direct calls, with no dispatcher hop between, each with one witness chain.
    `classes` are the custom classes in an operator's schema, which have to load before it runs.
    `guards` has the ways to each edge that does not always run. `makes` has those to the code that
    turns a condition on, and `tags` those to each AT_DISPATCH.
    """

    kind: str
    kernels: list[Kernel] = []
    classes: list[str] = []
    edges: dict[str, Chain] = {}
    unresolved: dict[Problem, Chain] = {}
    guards: dict[str, Ways] = {}
    makes: dict[str, Ways] = {}
    tags: dict[str, Ways] = {}

    def ways(self, callee: str) -> Ways:
        return self.guards.get(callee) or (Way((), self.edges.get(callee, ())),)

    def joined(self, other: "Node") -> "Node":
        """The union of both nodes. Where both have an edge, this one's witness chain is kept."""
        guarded = {*self.guards, *other.guards}
        ours, theirs = ({to: n.ways(to) for to in guarded if to in n.edges} for n in (self, other))
        ways = _joined(ours, theirs)
        return Node(
            self.kind,
            sorted({*self.kernels, *other.kernels}),
            sorted({*self.classes, *other.classes}),
            other.edges | self.edges | {to: found[0].chain for to, found in ways.items()},
            other.unresolved | self.unresolved,
            {to: found for to, found in ways.items() if found[0].conditions},
            _joined(self.makes, other.makes),
            _joined(self.tags, other.tags),
        )


def minimal_ways(ways: Iterable[Way]) -> Ways:
    """The ways whose sets of conditions are minimal, the smallest first."""
    found: list[Way] = []
    for way in sorted(ways, key=lambda way: (len(way.conditions), way.conditions)):
        if not any(set(known.conditions).issubset(way.conditions) for known in found):
            found.append(way)
    return tuple(found)


def open_way(ways: Ways, off: frozenset[str]) -> Way | None:
    """The first way that has none of the conditions that are `off`."""
    for way in ways:
        if off.isdisjoint(way.conditions):
            return way
    return None


def _joined(ours: dict[str, Ways], theirs: dict[str, Ways]) -> dict[str, Ways]:
    both = {name: minimal_ways(ours[name] + theirs[name]) for name in ours if name in theirs}
    return ours | theirs | both


class Arity(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How many arguments and results an operator's schema has. None stands for any number."""

    arguments: int | None
    results: int | None


class Graph(msgspec.Struct):
    """The operator graph of some sources: a user's or, with `is_runtimes_own`, a runtime's own.

    An edge of a user's graph may lead to a name that only the runtime's graph has as a node.
    `family` and `torch_version` name the runtime, and `details` is JSON that only it reads.
    So is each of `backends`, for the backend of that name.
    `arguments` says which operators take a dtype, a layout or a device, and `arities` has an entry
    for each one whose schema is written out.
    `runtime` is the name, with a version, that the user gave when analysing their own sources.
    If it `is_stand_in`, it is other versions' graph under this one's name, and is never stored.
    """

    nodes: dict[str, Node] = {}
    problems: list[Problem] = []
    torch_version: str | None = None
    targets: list[str] = []
    units: int = 0
    is_runtimes_own: bool = False
    has_tags: bool = True  # A graph of format version 1 has none.
    family: str = USUAL_FAMILY
    details: bytes = b""
    arguments: dict[str, str] = {}
    runtime: str = ""
    is_stand_in: bool = False
    backends: dict[str, bytes] = {}
    arities: dict[str, Arity] = {}

    @property
    def complete(self) -> bool:
        return not any(problem.blocking for problem in self.problems)

    @property
    def has_dispatcher(self) -> bool:
        """Whether operators are registered by schema. Otherwise a table has their bare names."""
        return self.family == USUAL_FAMILY

    def names(self, kind: str) -> list[str]:
        return sorted(name for name, node in self.nodes.items() if node.kind == kind)

    def callees(self) -> set[str]:
        return {name for node in self.nodes.values() for name in node.edges}

    def add(self, other: "Graph") -> None:
        """Take in another graph's nodes, edges and problems. Existing witnesses stay."""
        for name, theirs in other.nodes.items():
            ours = self.nodes.setdefault(name, theirs)
            if ours is not theirs:
                self.nodes[name] = ours.joined(theirs)
        self.problems = sorted({*self.problems, *other.problems})
        self.arguments = other.arguments | self.arguments
        self.arities = other.arities | self.arities


def classes_in(text: str) -> list[str]:
    """The custom classes that a schema or a type names."""
    return _CLASS.findall(text)


def is_class(name: str) -> bool:
    return name.startswith(CLASS_PREFIX)


def is_operator(name: str) -> bool:
    return "::" in name and not name.startswith(SYMBOL_PREFIX)


def function_of(name: str) -> str:
    """The C++ name in the name of a symbol's node. Any other name stays as it is."""
    return name.removeprefix(VIRTUAL_PREFIX).removeprefix(SYMBOL_PREFIX)


def kind_of(name: str) -> str:
    """The kind of node that a name stands for."""
    if name.startswith(SYMBOL_PREFIX):
        return SYMBOL
    return CLASS if is_class(name) else OPERATOR if is_operator(name) else SPECIAL
