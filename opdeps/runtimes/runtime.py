"""What opdeps asks of a runtime. Commands ask these questions, and never which runtime it is."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from mmap import mmap
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, ClassVar, NamedTuple, Self

from opdeps.core import verdict
from opdeps.core.advice import Advice, SizeOf
from opdeps.core.components import ComponentClue
from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.graph.rules import NO_RULES, GraphRules
from opdeps.core.inputs import Input
from opdeps.core.parts import Part
from opdeps.core.selection import Selection
from opdeps.core.verdict import Verdict
from opdeps.files import graph_store
from opdeps.runtimes.component import Component, Request
from opdeps.runtimes.formats import Format
from opdeps.support import versions
from opdeps.support.errors import OpdepsError

if TYPE_CHECKING:
    from opdeps.runtimes.sources import Sources

GRAPH_SUFFIX = ".json.xz"


class TrialRun(NamedTuple):
    """How to run models for `verify --run`: the values of --input, and of --library."""

    arguments: Sequence[str]
    libraries: Sequence[Path]


class Interface(NamedTuple):
    """Code that stays until the user gives its `word` to --assume, with its measured `size`."""

    title: str
    word: str
    size: int


class StockBuild(NamedTuple):
    """The build that most apps start from: its name, and what it has with no selection.

    `compression` has the share of its bytes that is left in a package: for some kinds of part, and
    under "" for all the rest. `bindings_size` is that of its JNI layer, which no cost table has.
    """

    title: str = ""
    parts: frozenset[Part] = frozenset()
    interfaces: tuple[Interface, ...] = ()
    compression: Mapping[str, float] = {}
    bindings_size: int = 0


@dataclass(frozen=True)
class Runtime(ABC):
    """One version of one runtime: its bundled data, its files, and its prunable `components`.

    If nothing says which version the app has, it is `versions.ANY`, whose graph is the union of the
    bundled ones. Every command loads the catalogue, so a subclass imports its code only on use.
    """

    version: str

    family: ClassVar[str]  # As in the runtime's name.
    title: ClassVar[str]  # As in a sentence.
    # Each version that opdeps has seen, the newest first, and the one whose graph it has.
    graph_versions: ClassVar[Mapping[str, str]]
    data_folder: ClassVar[Path]
    graph_rules: ClassVar[GraphRules] = NO_RULES
    formats: ClassVar[Mapping[str, Format]]  # The files that `select` writes, the default first.
    stock_build: ClassVar[StockBuild] = StockBuild()
    builds_have_records: ClassVar[bool] = False  # See `records_in`.
    primitive_prefixes: ClassVar[tuple[str, ...]] = ()  # Of operators that its lists never name.
    backend_words: ClassVar[tuple[str, ...]] = ()  # Of --with, each to keep one backend whole.

    # Versions and bundled data

    @property
    def name(self) -> str:
        return f"{self.family}-{self.version}"

    @property
    def is_known(self) -> bool:
        """False for a version whose kernels opdeps has not seen. No answer about it is sure."""
        return self.version == versions.ANY or self.version in self.graph_versions

    @property
    def graph_file(self) -> Path:
        """The bundled graph of its own kernels. The union stands in if it is not known."""
        version = self.graph_versions.get(self.version, versions.ANY)
        return self.data_folder / f"{self.family}-{version}{GRAPH_SUFFIX}"

    @property
    @abstractmethod
    def graph_source(self) -> str:
        """The sources that this version's bundled graph was made from."""

    def bundled_graph(self, symbols: set[str]) -> Graph:
        """The graph in `graph_file`, under this version's name, with only these C++ symbols."""
        graph = graph_store.read(self.graph_file, symbols)
        graph.torch_version, graph.is_stand_in = self.version, not self.is_known
        return graph

    def with_unknown_calls_marked(self, user: Graph, runtime_graph: Graph) -> Graph:
        """The user's graph, unresolved wherever it calls code that the runtime's graph lacks."""
        return user

    def distinct_versions(self) -> list[Self]:
        """One runtime of its family for each bundled graph but the union, the newest first."""
        return [replace(self, version=each) for each in dict.fromkeys(self.graph_versions.values())]

    def graphs_by_version(self, graph: OperatorGraph) -> dict[str, OperatorGraph]:
        """The user's graph over that of each version that this one may be, by that one's name."""
        if self.version != versions.ANY:
            return {graph.runtime_name: graph}
        symbols = graph.top.callees() if graph.user else set()
        return {v.name: graph.over(v.bundled_graph(symbols)) for v in self.distinct_versions()}

    # Recognising it

    @abstractmethod
    def is_checkout(self, folder: Path) -> bool:
        """Whether the folder holds its own sources."""

    def bundled_version_of(self, checkout: Path) -> str | None:
        """The version whose bundled graph an analysis of the checkout is sure to give, if any."""
        return None

    @abstractmethod
    def found_version(self, headers: str | None) -> str | None:
        """The version to use when the user names none, or None if there is no sign of one.

        `headers` is the version that the user's sources were parsed with, if there are any.
        """

    def is_in_binary(self, data: bytes | mmap) -> bool:
        """Whether a binary has it, rather than the default runtime."""
        return False

    def component_clues(self, graph: OperatorGraph) -> Sequence[ComponentClue]:
        """The rows of `size`'s table of components. The first is the language's own library."""
        return ()

    def records_in(self, data: bytes | mmap) -> list[Selection]:
        """What a binary records of the selections that its pieces were built from."""
        return []

    # Its files

    @abstractmethod
    def read(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        """Read one of its models, or a selection that only it has. None for any other file."""

    @abstractmethod
    def resolve_names(self, graph: OperatorGraph, inputs: list[Input], reporter: Reporter) -> None:
        """Give the inputs' operators the exact names that its build takes."""

    @property
    def default_format(self) -> Format:
        return next(iter(self.formats.values()))

    @property
    @abstractmethod
    def sources(self) -> "Sources":
        """How its C++ is analysed."""

    # Its parts

    @property
    @abstractmethod
    def components(self) -> Sequence[Component]:
        """Its prunable pieces. The first has the operators, and gives a selection its `details`."""

    def needs(self, graph: OperatorGraph, request: Request) -> Selection:
        shares = (each.needs(graph, request) for each in self.components)
        return functools.reduce(operator.or_, shares)

    def needs_by_version(
        self, graph: OperatorGraph, request: Request, selection: Selection
    ) -> Mapping[str, Selection]:
        """What each version alone needs of a `selection` that is for any version."""
        return {name: self.needs(g, request) for name, g in self.graphs_by_version(graph).items()}

    def shows_every_backend(self, selection: Selection) -> bool:
        """Whether a backend that the selection lacks is known to be unneeded, and is left out."""
        return True

    @abstractmethod
    def advice(
        self, graph: OperatorGraph, request: Request, selection: Selection, size_of: SizeOf
    ) -> Advice:
        """The changes that would make a selection smaller."""

    def completed(self, stored: Selection) -> Selection:
        """See `Component.completed`."""
        return functools.reduce(
            lambda so_far, each: each.completed(so_far), self.components, stored
        )

    def verify(
        self, graph: OperatorGraph, build: Selection, model: Input, reporter: Reporter
    ) -> Verdict:
        """Whether a model runs on a build, if the graph is right about that build."""
        return verdict.joined([c.check(graph, build, model, reporter) for c in self.components])

    def verify_by_running(
        self, graph: OperatorGraph, build: Selection, model: Input, trial: TrialRun
    ) -> Verdict:
        """Whether a build has all that one run of a model on this machine needs."""
        raise OpdepsError(f"torch cannot run the {self.title} program {model.path}; drop --run")

    def kernel_places(self, graph: OperatorGraph, name: str) -> list[str]:
        """A phrase for each of an operator's kernels, if its graph has no calls to show for it."""
        return []
