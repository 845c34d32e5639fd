"""Makes a selection and writes it. `select`, `analyze`, `check` and the API share these steps."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from opdeps.core.diagnostics import Diagnostic, Reporter, Severity
from opdeps.core.fingerprint import Fingerprint
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import SelectionFile, is_selection, selection_files
from opdeps.core.selection import Selection
from opdeps.files import overwriting
from opdeps.runtimes.component import Request
from opdeps.runtimes.formats import Format, Placement, Provenance
from opdeps.runtimes.runtime import Runtime
from opdeps.support import atomic
from opdeps.support.errors import OpdepsError


@dataclass(frozen=True)
class Selected:
    """A new selection, with all that it was made from.

    `real_paths` are where the inputs really are, whatever the current folder later becomes.
    """

    runtime: Runtime
    graph: OperatorGraph = field(compare=False)
    request: Request = field(compare=False)
    selection: Selection
    warnings: list[str]
    real_paths: list[Path] = field(compare=False)

    def made_from(self, inputs: Fingerprint) -> "Selected":
        """The same selection, for files that record its inputs."""
        return replace(self, selection=replace(self.selection, inputs=inputs))

    def text(self, form: Format) -> str:
        return form.text(
            self.selection, Provenance([i.path for i in self.request.inputs], self.warnings)
        )


def make(
    runtime: Runtime,
    graph: OperatorGraph,
    request: Request,
    doubts: list[Diagnostic],
    reporter: Reporter,
) -> Selected | None:
    """Select, and report what the components have to say. After an error, the result is None.

    The `doubts` about the graph are errors too. The request may allow them all.
    """
    if not reporter.admits(doubts, allow_incomplete=request.allow_unknown):
        return None
    request = request._replace(is_incomplete=bool(doubts or graph.blocking_problems()))
    for each in selection_files(request.inputs):
        each.expand_patterns(graph)
    runtime.resolve_names(graph, request.inputs, reporter)
    selection = runtime.needs(graph, request)
    remarks = [r for each in runtime.components for r in each.remarks(graph, request, selection)]
    notes, warnings, errors = ([r for r in remarks if r.severity == each] for each in Severity)
    reporter.report(*warnings)
    if not reporter.admits(errors, allow_incomplete=request.allow_unknown):
        return None
    reporter.report(*notes)
    texts = [each.text for each in remarks if each.severity > Severity.NOTE]
    real_paths = [each.path.resolve() for each in request.inputs]
    return Selected(runtime, graph, request, selection, texts, real_paths)


class Output(NamedTuple):
    """The files of one selection, its own last, and how to give them to the build."""

    files: dict[Path, bytes]
    instructions: list[str]


def output_of(selected: Selected, path: Path, form: Format) -> Output:
    """What to write. The companions come first, since a kill never leaves the first file out."""
    placement = form.placement(selected.selection, path)
    if path.exists() and not path.is_file():  # Nothing goes beside /dev/null.
        placement = Placement(() if placement.companions else placement.instructions)
    texts = dict(placement.companions)
    if path in texts:
        raise OpdepsError(f"{path} is the name of a file that goes beside it; choose another")
    for companion in texts:
        overwriting.require_replaceable_by_selection(companion)
    texts[path] = selected.text(form) + "".join(f"{line}\n" for line in placement.last_lines)
    files = {file: text.encode(errors="surrogateescape") for file, text in texts.items()}
    return Output(files, list(placement.instructions))


def require_replaceable(path: Path, form: Format) -> None:
    if not form.is_earlier_output(path, overwriting.head_of(path)):
        overwriting.require_replaceable_by_selection(path)


def write(selected: Selected, path: Path, form: Format) -> Output:
    real_path = Path(os.path.realpath(path))
    pairs = zip(selected.request.inputs, selected.real_paths, strict=True)
    replaced = [source for source, real_source in pairs if real_source == real_path]
    if not all(is_selection(each) and form.may_replace_selection for each in replaced):
        raise OpdepsError(f"{path} is one of the inputs; choose another file to write")
    # A selection that is extended in place loses nothing, unless it also names kernels.
    earlier = [each.recorded for each in replaced if isinstance(each, SelectionFile)]
    if not any(each.is_ours or not each.details for each in earlier):
        require_replaceable(path, form)
    output = output_of(selected, path, form)
    atomic.write_all(output.files)
    return output
