"""What opdeps asks of a runtime. Commands ask these questions, and never which runtime it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from mmap import mmap
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, ClassVar, NamedTuple

from opdeps.errors import OpdepsError
from opdeps.estimate.table import BinaryClues
from opdeps.graph.model import Graph
from opdeps.graph.network import Network
from opdeps.graph.workspace import Workspace
from opdeps.inputs.reader import parse_selection
from opdeps.inputs.records import Input, Kind
from opdeps.model.diagnostics import Diagnostic, Reporter
from opdeps.model.link_rules import ModelReader
from opdeps.model.premises import Premises
from opdeps.reports.verdict import Verdict
from opdeps.select.advice import Weigh
from opdeps.select.formats import Format
from opdeps.select.listing import Listing
from opdeps.select.selection import Selection

if TYPE_CHECKING:
    from opdeps.link.analysis import OwnLinker
    from opdeps.project.plan import Plan
    from opdeps.project.request import PlanRequest


@dataclass(frozen=True)
class Chosen:
    """A selection for a runtime, ready to be written in any of that runtime's formats.

    `comments` head the file, and `summary` describes it in a few words. `advise` works out what
    would make it smaller, given a way to estimate sizes.
    """

    runtime: "Runtime"
    selection: Selection
    summary: str
    comments: Sequence[str] = ()
    advise: Callable[[Weigh], list[str]] = field(default=lambda weigh: [], compare=False)

    def render(self, format_name: str | None = None) -> str:
        form = self.runtime.formats[format_name or self.runtime.default_format]
        return form.render(self.selection, list(self.comments))

    def listing(self) -> Listing:
        """All that a build of it keeps."""
        return self.runtime.listing_of_chosen(self)

    def as_input(self, path: Path) -> Input:
        """What reading it back would give, if it were written to `path`."""
        return self.runtime.read_back(self, path)


class Gap(NamedTuple):
    """Something that a model needs and a build lacks. `absent` and `needed` say why it is each.

    If `at_load`, the model cannot even be loaded. Otherwise it fails on some inputs.
    """

    name: str
    absent: str
    needed: str
    at_load: bool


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
    """What a build has, as far as its binaries show it. `classes` have no namespaces."""

    operators: set[str]
    classes: set[str]
    backends: set[str]
    has_every_dtype: bool


class TrialRun(NamedTuple):
    """How to run models for `verify --run`: the values of --input, and of --library."""

    arguments: Sequence[str]
    libraries: Sequence[Path]


@dataclass(frozen=True)
class Runtime(ABC):
    """One version of one runtime.

    A subclass imports what only one of its methods needs inside that method, because every command
    loads the catalogue. The version `is_assumed` if nothing says which one the app has.
    """

    version: str
    is_assumed: bool = field(default=False, compare=False)

    family: ClassVar[str]  # As in the runtime's name.
    title: ClassVar[str]  # As in a sentence.
    model_kinds: ClassVar[frozenset[Kind]]
    runnable_kinds: ClassVar[frozenset[Kind]] = frozenset()  # The models that a TrialRun can run.
    formats: ClassVar[Mapping[str, Format]]  # The files that its build takes, the default first.
    joins_versions: ClassVar[bool] = False  # Whether `stand_in_graph` takes two versions' graphs.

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
    @abstractmethod
    def graph_file(self) -> Path:
        """The bundled graph of its own kernels."""

    @property
    @abstractmethod
    def graph_source(self) -> str:
        """The sources that the bundled graph was made from."""

    @property
    @abstractmethod
    def cost_table_file(self) -> Path:
        """The bundled cost table. One version's serves the whole family."""

    @abstractmethod
    def binary_clues(self, network: Network) -> BinaryClues:
        """What `opdeps costs` has to know of its binaries."""

    @abstractmethod
    def likely_version(self, headers: str | None, reporter: Reporter) -> str | None:
        """The version to use when the user names none, or None if there is no sign of one.

        `headers` is the version that the user's sources were parsed with, if there are any.
        """

    def bundled_graphs(self, graph: Graph) -> dict[Path, Graph]:
        """The files to bundle for this version, given the graph of its checkout."""
        return {self.graph_file: graph}

    def stand_in_graph(self, version: str, neighbours: list[Graph]) -> Graph:
        """A graph for a version that is not bundled, from the nearest ones, the newest first."""
        return neighbours[0]

    @abstractmethod
    def read_model(self, path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
        """Read one of its models, or a selection that only it has. None for any other file."""

    def caveats(self, model: Input) -> list[Diagnostic]:
        """Warnings that a model's operators may not be the ones that a phone runs."""
        return []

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

    def own_linker(self, plan: "Plan", workspace: Workspace) -> "OwnLinker | None":
        """None for the usual linker."""
        return None

    def model_reader(self) -> ModelReader | None:
        """How the usual linker reads a model that the sources hold as an array."""
        return None

    @abstractmethod
    def select(
        self,
        workspace: Workspace,
        inputs: list[Input],
        premises: Premises,
        *,
        allow_incomplete: bool,
    ) -> Chosen | None:
        """Select what the inputs need or, with none, what the analysed sources register.

        After reporting an error, it returns None.
        """

    def read_back(self, chosen: Chosen, path: Path) -> Input:
        """See `Chosen.as_input`."""
        return parse_selection(path, chosen.render())

    def listing_of_chosen(self, chosen: Chosen) -> Listing:
        """See `Chosen.listing`."""
        return Listing.of(Path(), chosen.selection)

    @abstractmethod
    def listing_of(self, network: Network, model: Input, premises: Premises) -> Listing:
        """The operators that a model needs, to compare with another's."""

    @abstractmethod
    def gaps(
        self, network: Network, built_from: Input, inputs: list[Input], premises: Premises
    ) -> list[Gap]:
        """What a build from an earlier selection lacks for these inputs, the worst first."""

    @abstractmethod
    def contents_of(
        self, shipped: Shipped, network: Network, models: list[Input], reporter: Reporter
    ) -> Contents | None:
        """What binaries have of all that the models can ask for. None if they lack the runtime."""

    @abstractmethod
    def verify(
        self,
        workspace: Workspace,
        built_from: Input,
        models: list[Input],
        options: list[str],
        trial: TrialRun | None,
    ) -> Iterator[Verdict]:
        """Say whether each model runs on a build. Suggested commands repeat the `options`."""

    @abstractmethod
    def why(
        self, workspace: Workspace, network: Network, selection: Input | None, question: Question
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
