"""`opdeps select`: the selection that some models need.

The Python API chooses and writes in two steps, so each is a function too.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, estimating, overwriting, runtime_choice
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core.diagnostics import SILENT, Diagnostic, Listener, Outcome, Reporter
from opdeps.core.fingerprint import as_comments
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Kind
from opdeps.core.selection_options import NONE, SelectionOptions
from opdeps.files.config import Config
from opdeps.reports import problems
from opdeps.runtimes import catalogue, input_freshness
from opdeps.runtimes.formats import Format
from opdeps.runtimes.runtime import Chosen, Runtime, Wanted
from opdeps.support import atomic
from opdeps.support.errors import OpdepsError, UsageError

STDOUT = Path("-")
FORMAT_NAMES = tuple(catalogue.format_names())


@dataclass(frozen=True)
class SelectRequest:
    """The arguments of `select`. `premises` has --assume, --with and --dtypes as typed.

    `wants_estimate` and `wants_advice` ask for those lines in the result. Without `wants_notes`,
    the notes that take time to work out are left out.
    """

    inputs: tuple[Path, ...] = ()
    roots: tuple[str, ...] = ()
    premises: SelectionOptions = NONE
    graphs: GraphChoice = common.DEFAULT_GRAPHS
    libraries: tuple[Path, ...] = ()
    allow_incomplete: bool = False
    format_name: str | None = None
    output: Path | None = None
    costs: Path | None = None
    wants_estimate: bool = False
    wants_advice: bool = False
    wants_notes: bool = False


@dataclass(frozen=True)
class Selected:
    """A selection that has not been written yet.

    `real_paths` are where its `inputs` really are, whatever the current folder later becomes.
    """

    chosen: Chosen
    inputs: list[Input] = field(compare=False)
    real_paths: list[Path] = field(compare=False)
    config: Config = field(compare=False)
    allow_incomplete: bool = False


class Written(NamedTuple):
    """A selection's file. `settings` say how to give it, or its `companions`, to the build.

    If `path` is STDOUT, nothing was written, and `text` is for the caller to print. `estimate`
    and `advice` are lines about the build's size.
    """

    chosen: Chosen
    path: Path
    text: str
    settings: list[str]
    companions: tuple[Path, ...] = ()
    estimate: Sequence[str] = ()
    advice: Sequence[str] = ()


def select(request: SelectRequest, listener: Listener = SILENT) -> Outcome[Written | None]:
    """Choose and write. After an error among the diagnostics, the result is None."""
    selected, diagnostics = choose(request, listener)
    if not selected:
        return Outcome(None, diagnostics)
    format_name = request.format_name or selected.chosen.runtime.default_format
    form = _format(selected.chosen, format_name)
    if request.premises.dtypes and not form.accepts_dtypes:
        raise UsageError(f"--format {format_name} has no place for --dtypes")
    chosen, config, reporter = selected.chosen, selected.config, Reporter(listener)
    if not reporter.admits(
        form.obstacles(selected.inputs), allow_incomplete=request.allow_incomplete
    ):
        return Outcome(None, diagnostics + reporter.outcome(None).diagnostics)
    reporter.report(
        *estimating.version_notes(chosen, config, request.costs) if request.wants_notes else ()
    )
    # Another format does not stand for the build that the costs are of.
    is_estimated = request.wants_estimate and format_name == chosen.runtime.default_format
    is_estimated = is_estimated or request.wants_advice
    estimate = estimating.size_lines(chosen, config, request.costs) if is_estimated else []
    advice = estimating.advice_lines(chosen, config, request.costs) if request.wants_advice else []
    path = request.output or config.output_folder() / form.file_name
    written = _write(selected, path, format_name)._replace(estimate=estimate, advice=advice)
    return Outcome(written, diagnostics + reporter.outcome(None).diagnostics)


def choose(request: SelectRequest, listener: Listener = SILENT) -> Outcome[Selected | None]:
    """Read the inputs and select for them. After an error, the result is None."""
    workspace = common.open_workspace(listener, request.graphs)
    config, reporter = workspace.config, workspace.reporter
    inputs = common.read_wanted(reporter, config, request.inputs, request.libraries, request.roots)
    if not inputs:
        raise UsageError("name at least one input or --root, or set `models` in opdeps.toml")
    family = _family(workspace, inputs, request.format_name)
    earlier = next((each for each in inputs if each.is_ours and each.runtime), None)
    runtime, workspace = runtime_choice.bind(workspace, family, earlier)
    fingerprint = input_freshness.fingerprint_of(inputs)
    if not (chosen := choose_with(runtime, workspace, inputs, request)):
        return reporter.outcome(None)
    chosen = chosen.made_from(fingerprint)
    real_paths = [each.path.resolve() for each in inputs]
    return reporter.outcome(Selected(chosen, inputs, real_paths, config, request.allow_incomplete))


def choose_with(
    runtime: Runtime, workspace: Workspace, inputs: list[Input], request: SelectRequest
) -> Chosen | None:
    """As `choose`, once the inputs have been read and the runtime is known."""
    premises, format_name = workspace.config.premises_with(request.premises), request.format_name
    format_name = format_name or runtime.default_format
    if format_name not in runtime.formats:
        raise OpdepsError(
            f"--format {format_name} does not suit these models, which are for {runtime.title}; "
            f"use {' or '.join(runtime.formats)}, or leave --format out"
        )
    if not runtime.formats[format_name].accepts_dtypes:
        premises = premises._replace(dtypes=())
    workspace.require_graph_of_sources()
    graph = workspace.open_graph()
    doubts = [
        *workspace.staleness(graph),
        *map(problems.as_diagnostic, graph.blocking_problems()),
    ]
    wanted = Wanted(inputs, premises, request.allow_incomplete)
    return choose_despite(doubts, runtime, graph, wanted, workspace.reporter)


def choose_despite(
    doubts: list[Diagnostic],
    runtime: Runtime,
    graph: OperatorGraph,
    wanted: Wanted,
    reporter: Reporter,
) -> Chosen | None:
    """Select, unless the graphs have errors. If those are allowed, the result says so."""
    doubts = [*doubts, *runtime_choice.unseen_version(runtime)]
    if not reporter.admits(doubts, allow_incomplete=wanted.allow_incomplete):
        return None
    for source in wanted.inputs:
        runtime.resolve_names(graph, source)
    is_incomplete = bool(doubts or graph.blocking_problems())
    return runtime.select(graph, wanted._replace(is_incomplete=is_incomplete), reporter)


def _family(workspace: Workspace, inputs: list[Input], format_name: str | None) -> Runtime:
    """A plain list does not say. It then goes by the user's graph, and not by an old selection."""
    origin = workspace.origin_of_own_graph()
    return (
        catalogue.for_inputs(inputs)
        or catalogue.for_format(format_name)
        or runtime_choice.named_family(workspace)
        or (origin and catalogue.for_name(origin.family))
        or catalogue.DEFAULT
    )


def write(
    selected: Selected, path: Path, format_name: str | None = None, listener: Listener = SILENT
) -> Outcome[Written]:
    """Write a selection, by default in its runtime's first format."""
    reporter, form = Reporter(listener), _format(selected.chosen, format_name)
    obstacles = form.obstacles(selected.inputs)
    if not reporter.admits(obstacles, allow_incomplete=selected.allow_incomplete):
        raise OpdepsError("\n".join(each.text for each in obstacles))
    return reporter.outcome(_write(selected, path, format_name))


def _write(selected: Selected, path: Path, format_name: str | None) -> Written:
    chosen, form = selected.chosen, _format(selected.chosen, format_name)
    real_path = Path(os.path.realpath(path))
    replaced = [
        source
        for source, real_source in zip(selected.inputs, selected.real_paths, strict=True)
        if real_source == real_path
    ]
    if not all(each.kind == Kind.SELECTION and form.may_replace_selection for each in replaced):
        raise OpdepsError(f"{path} is one of the inputs; choose another file to write")
    text = chosen.render(format_name)
    if path == STDOUT:
        return Written(chosen, path, text, [])
    # A selection that is extended in place loses nothing, unless it also names kernels.
    if not any(each.is_ours or not each.details for each in replaced):
        require_replaceable(path, form)
    files, settings = files_of(chosen, path, format_name)
    atomic.write_all(files)
    return Written(chosen, path, text, settings, tuple(file for file in files if file != path))


def require_replaceable(path: Path, form: Format) -> None:
    """A list has no comment. It is known by its form, and by its name or the file beside it."""
    is_known = path.name == form.file_name or any(
        map(overwriting.is_our_selection, form.companion_paths(path)[:1])
    )
    if not (is_known and form.companion_paths(path) and overwriting.is_one_line_of_names(path)):
        overwriting.require_replaceable_by_selection(path)


def files_of(
    chosen: Chosen, path: Path, format_name: str | None = None
) -> tuple[dict[Path, bytes], list[str]]:
    """A selection's file and those that go beside it, and how to give them to the build.

    Those beside it come first, since the first file is the one that a kill never leaves missing.
    """
    form, text = _format(chosen, format_name), chosen.render(format_name)
    files, settings = dict[Path, str](), form.settings(os.path.realpath(path))
    if path.is_file() or not path.exists():  # Nothing goes beside /dev/null.
        files, advice = form.companions(chosen.selection, path)
        settings += advice
        if path in files:
            raise OpdepsError(f"{path} is the name of a file that goes beside it; choose another")
        for companion in files:
            overwriting.require_replaceable_by_selection(companion)
        if form.records_inputs:
            text += "".join(f"{line}\n" for line in as_comments(chosen.selection.fingerprint, path))
    files = files | {path: text}
    return {file: text.encode(errors="surrogateescape") for file, text in files.items()}, settings


def _format(chosen: Chosen, name: str | None) -> Format:
    suitable = {
        each: form
        for each, form in chosen.runtime.formats.items()
        if form.accepts_dtypes or not chosen.selection.dtypes
    }
    if name and name not in suitable:
        raise OpdepsError(f"{name!r} does not suit this selection; use {' or '.join(suitable)}")
    return suitable[name or chosen.runtime.default_format]
