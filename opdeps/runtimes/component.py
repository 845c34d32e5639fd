"""One prunable piece of a runtime, such as its kernels or one of its backends."""

from collections.abc import Iterable
from typing import NamedTuple

from opdeps.core.costs import BinaryClues
from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.diagnostics import Diagnostic, Reporter
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.core.selection_options import NO_OPTIONS, SelectionOptions
from opdeps.core.verdict import Verdict


class Request(NamedTuple):
    """What to select for. With no `inputs`, that is all that the analysed sources register.

    With `allow_unknown`, a name that nothing registers is kept, and is no error.
    """

    inputs: list[Input]
    options: SelectionOptions = NO_OPTIONS
    allow_unknown: bool = False
    is_incomplete: bool = False  # The graph may lack calls.


class Shipped(NamedTuple):
    """The binaries of one build: the known operators that they define, and all their data.

    `record` is the selection that they say they were built from. The app may not link all of it.
    """

    operators: set[str]
    data: bytes
    record: Selection | None = None

    def has_string(self, text: str) -> bool:
        """A linker may keep a string only as the end of another, so that counts too."""
        return f"{text}\0".encode() in self.data


class Component:
    """It answers for its own kinds of part, in four jobs. By default, it has nothing to say."""

    # Needs: which parts some models take, and whether a build has them.

    def needs(self, graph: OperatorGraph, request: Request) -> Selection:
        """Its share of the selection."""
        return Selection()

    def remarks(
        self, graph: OperatorGraph, request: Request, selection: Selection
    ) -> Iterable[Diagnostic]:
        """What `select` has to say about the whole selection. An error stops it being written."""
        return ()

    def check(
        self, graph: OperatorGraph, build: Selection, model: Input, reporter: Reporter
    ) -> Verdict:
        """Whether a build has all of this component that a model needs."""
        return Verdict(model.path, build.path)

    def gaps(self, graph: OperatorGraph, saved: Selection, request: Request) -> list[str]:
        """Why a selection that was saved earlier does not suit the request, a clause for each."""
        verdicts = (self.check(graph, saved, each, Reporter()) for each in request.inputs)
        return [finding.text for each in verdicts for finding in each.findings if finding.part]

    def completed(self, stored: Selection) -> Selection:
        """A selection from a file, with what follows from it for kinds that it does not mention."""
        return stored

    # Emit: how a build is told.

    def emit(self, selection: Selection) -> list[str]:
        """Its lines of the file that the runtime's build is given."""
        return []

    # Locate: where its parts are in a binary.

    def locate(self, graph: OperatorGraph) -> BinaryClues:
        """How `opdeps costs` can tell its parts' bytes in a full build."""
        return BinaryClues()

    def found_in(
        self, graph: OperatorGraph, shipped: Shipped, models: list[Input]
    ) -> Selection | None:
        """What binaries show of the parts that the models may need. None if they show no sign."""
        return None

    # Diagnose: what a log says of a part that was left out.

    def recognises(self, log: str) -> bool:
        return False

    def diagnose(self, crash: Crash) -> list[Diagnosis]:
        return []
