"""What opdeps asks of a runtime. Commands ask these questions, and never which runtime it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from mmap import mmap
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, ClassVar, NamedTuple, Self

from opdeps.commands.workspace import Workspace
from opdeps.core.diagnostics import Diagnostic, Reporter
from opdeps.core.fingerprint import Fingerprint
from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Kind
from opdeps.core.listing import Listing
from opdeps.core.parts import Part
from opdeps.core.selection_options import SelectionOptions
from opdeps.core.verdict import Finding, Verdict
from opdeps.files.cost_table import BinaryClues
from opdeps.runtimes import bundled
from opdeps.runtimes.formats import Format
from opdeps.runtimes.lite.advice import Weigh
from opdeps.runtimes.lite.closure import Selection
from opdeps.runtimes.reader import parse_selection
from opdeps.support import versions
from opdeps.support.errors import OpdepsError

if TYPE_CHECKING:
    from opdeps.cxx.analysis import Linker
    from opdeps.cxx.project.plan import Plan
    from opdeps.cxx.project.request import PlanRequest


@dataclass(frozen=True)
class Chosen:
    """A selection for a runtime, ready to be written in any of that runtime's formats.

    `comments` head the file, and `summary` describes it in a few words. `advise` works out what
    would make it smaller, given a way to estimate sizes. If it is for any version, `by_version`
    works out what each one alone needs, by the runtime's name.
    """

    runtime: "Runtime"
    selection: Selection
    summary: str
    comments: Sequence[str] = ()
    advise: Callable[[Weigh], list[str]] = field(default=lambda weigh: [], compare=False)
    by_version: Callable[[], Mapping[str, Listing]] = field(default=dict, compare=False)

    def made_from(self, fingerprint: Fingerprint) -> "Chosen":
        """The same selection, for files that record its inputs."""
        return replace(self, selection=replace(self.selection, fingerprint=fingerprint))

    def render(self, format_name: str | None = None) -> str:
        form = self.runtime.formats[format_name or self.runtime.default_format]
        return form.render(self.selection, list(self.comments))

    def listing(self) -> Listing:
        """All that a build of it keeps."""
        return self.runtime.listing_of_chosen(self)

    def as_input(self, path: Path) -> Input:
        """What reading it back would give, if it were written to `path`."""
        return self.runtime.read_back(self, path)


class Wanted(NamedTuple):
    """What to select for. With no `inputs`, that is all that the analysed sources register.

    With `allow_incomplete`, errors only warn. `is_incomplete` says that the graph had such errors.
    """

    inputs: list[Input]
    premises: SelectionOptions
    allow_incomplete: bool = False
    is_incomplete: bool = False


class Question(NamedTuple):
    """What `why` is asked: its argument, --from and --dtype."""

    subject: str
    source: str | None = None
    dtype: str | None = None


class Reason(NamedTuple):
    """The answer of `why`. `is_found` is false if what was asked about is not needed."""

    lines: list[str]
    is_found: bool


class Shipped(NamedTuple):
    """Binaries for one ABI: the known operators that they define, and all their data."""

    operators: set[str]
    data: bytes

    def has_string(self, text: str) -> bool:
        """A linker may keep a string only as the end of another, so that counts too."""
        return f"{text}\0".encode() in self.data


class Contents(NamedTuple):
    """What a build has, as far as its binaries show it. `classes` have no namespaces.

    `backends` have their code there. `doubts` hold for any model. `details` are as in `Input`.
    """

    operators: set[str]
    classes: set[str]
    backends: set[str]
    has_every_dtype: bool
    doubts: tuple[Finding, ...] = ()
    details: object = None


class TrialRun(NamedTuple):
    """How to run models for `verify --run`: the values of --input, and of --library."""

    arguments: Sequence[str]
    libraries: Sequence[Path]


@dataclass(frozen=True)
class Runtime(ABC):
    """One version of one runtime.

    A subclass imports what only one of its methods needs inside that method, because every command
    loads the catalogue. If nothing says which version the app has, it is `versions.ANY`, whose
    graph is the union of the bundled ones.
    """

    version: str

    family: ClassVar[str]  # As in the runtime's name.
    title: ClassVar[str]  # As in a sentence.
    model_kinds: ClassVar[frozenset[Kind]]
    runnable_kinds: ClassVar[frozenset[Kind]] = frozenset()  # The models that a TrialRun can run.
    formats: ClassVar[Mapping[str, Format]]  # The files that its build takes, the default first.
    # Each version that opdeps has seen, the newest first, and the one whose graph it has.
    graph_versions: ClassVar[Mapping[str, str]]
    graph_folder: ClassVar[Path]
    # What its stock build for Android links whatever the models, and how a sentence names that.
    stock_parts: ClassVar[frozenset[Part]] = frozenset()
    stock_build: ClassVar[str] = ""

    @property
    def name(self) -> str:
        return f"{self.family}-{self.version}"

    @property
    def default_format(self) -> str:
        return next(iter(self.formats))

    @property
    def selection_name(self) -> str:
        """The name of a selection's file, unless the user chooses another."""
        return self.formats[self.default_format].file_name

    @property
    def is_known(self) -> bool:
        """False for a version whose kernels opdeps has not seen. No answer about it is sure."""
        return self.version == versions.ANY or self.version in self.graph_versions

    @property
    def graph_file(self) -> Path:
        """The bundled graph of its own kernels. The union stands in if it is not known."""
        version = self.graph_versions.get(self.version, versions.ANY)
        return self.graph_folder / f"{self.family}-{version}{bundled.SUFFIX}"

    def distinct_versions(self) -> list[Self]:
        """One runtime of its family for each bundled graph but the union, the newest first."""
        return [replace(self, version=each) for each in dict.fromkeys(self.graph_versions.values())]

    @property
    @abstractmethod
    def graph_source(self) -> str:
        """The sources that this version's bundled graph was made from."""

    @property
    def cost_table_file(self) -> Path:
        """The bundled cost table. One version's serves the whole family."""
        return self.graph_folder / "costs.json.xz"

    @abstractmethod
    def binary_clues(self, graph: OperatorGraph) -> BinaryClues:
        """What `opdeps costs` has to know of its binaries."""

    @abstractmethod
    def found_version(self, headers: str | None) -> str | None:
        """The version to use when the user names none, or None if there is no sign of one.

        `headers` is the version that the user's sources were parsed with, if there are any.
        """

    def bundled_graphs(self, graph: Graph) -> dict[Path, Graph]:
        """The files to bundle for this version, given the graph of its checkout."""
        return {self.graph_file: graph}

    @abstractmethod
    def union_of(self, graphs: list[Graph]) -> Graph:
        """The graph for `versions.ANY`, given those of its `distinct_versions`."""

    def stand_in_graph(self, graph: Graph) -> Graph:
        """Make the graph in `graph_file`, which is named after another version, this one's."""
        graph.torch_version, graph.is_stand_in = self.version, not self.is_known
        return graph

    @abstractmethod
    def read_model(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        """Read one of its models, or a selection that only it has. None for any other file."""

    def caveats(self, model: Input) -> list[Diagnostic]:
        """Warnings that a model's operators may not be the ones that a phone runs."""
        return []

    def resolve_names(self, graph: OperatorGraph, source: Input) -> None:
        """Give the names in a list that a person wrote the spelling that its build takes."""
        return

    def is_checkout(self, folder: Path) -> bool:
        """Whether the folder holds its own sources, in a form that `plan` can read."""
        return False

    def is_unchanged_checkout(self, folder: Path) -> bool:
        """Whether analysing a checkout is sure to give the bundled graph."""
        return False

    def fetch_headers(self, cache: Path, reporter: Reporter) -> Path:
        """Download this version's headers into the cache, and return their folder."""
        raise OpdepsError(
            f"opdeps cannot fetch {self.title}'s headers; install its wheel, or name its checkout "
            "with --runtime"
        )

    def is_used_by(self, files: Iterable[Path]) -> bool:
        """Whether a user's sources are for it, rather than for the default runtime."""
        return False

    def is_in_binary(self, data: bytes | mmap) -> bool:
        """Whether a binary has it, rather than the default runtime."""
        return False

    @abstractmethod
    def plan(self, request: "PlanRequest", *, is_checkout: bool) -> "Plan":
        """The compile commands for its own checkout, or for a user's sources that use it."""

    @abstractmethod
    def linker(self, plan: "Plan", workspace: Workspace, *, is_beneath: bool = False) -> "Linker":
        """`is_beneath` is set for a checkout that --runtime names."""

    @abstractmethod
    def select(self, graph: OperatorGraph, wanted: Wanted, reporter: Reporter) -> Chosen | None:
        """Select what is wanted. After reporting an error, it returns None."""

    def read_back(self, chosen: Chosen, path: Path) -> Input:
        """See `Chosen.as_input`."""
        return parse_selection(path, chosen.render())

    def listing_of_chosen(self, chosen: Chosen) -> Listing:
        """See `Chosen.listing`."""
        return Listing.of(Path(), chosen.selection)

    @abstractmethod
    def listing_of(self, graph: OperatorGraph, model: Input, premises: SelectionOptions) -> Listing:
        """The operators that a model needs, to compare with another's."""

    @abstractmethod
    def gaps(
        self,
        graph: OperatorGraph,
        built_from: Input,
        inputs: list[Input],
        premises: SelectionOptions,
    ) -> list[Finding]:
        """What a build from an earlier selection lacks for these inputs, the worst first."""

    @abstractmethod
    def contents_of(
        self, shipped: Shipped, graph: OperatorGraph, models: list[Input]
    ) -> Contents | None:
        """What binaries have of all that the models can ask for. None if they lack the runtime."""

    def is_for_other_kernels(self, graph: OperatorGraph, built_from: Input) -> bool:
        """Whether a selection records that it was made from other sources than the graph's."""
        return False

    @abstractmethod
    def verify(
        self, graph: OperatorGraph, built_from: Input, model: Input, reporter: Reporter
    ) -> Verdict:
        """Whether a model runs on a build, if the graph is right about that build."""

    def verify_by_running(
        self, graph: OperatorGraph, built_from: Input, model: Input, trial: TrialRun
    ) -> Verdict:
        """Whether a build has all that one run on this machine needs. See `runnable_kinds`."""
        raise NotImplementedError

    @abstractmethod
    def why(
        self,
        workspace: Workspace,
        graph: OperatorGraph,
        selection: Input | None,
        question: Question,
    ) -> Reason:
        """Say why something is kept."""

    def recognises(self, log: bytes) -> bool:
        """Whether a log has a message with which a selective build of this runtime fails."""
        return False

    def explain(
        self,
        workspace: Workspace,
        log: bytes,
        built_from: Input | None,
        models: list[Input],
        options: list[str],
    ) -> list[str]:
        """The cause and the fix of each message in a log that it `recognises`."""
        return []
