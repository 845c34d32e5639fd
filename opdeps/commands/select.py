"""`opdeps select`: the selection that some models need.

The Python API chooses and writes in two steps, so each is a function too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import estimating, runtime_choice, selecting
from opdeps.commands.chosen_runtime import ChosenRuntime
from opdeps.commands.selecting import Selected
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core.diagnostics import SILENT, Listener, Outcome, Reporter
from opdeps.core.inputs import Input, selection_files
from opdeps.core.selection_options import NO_OPTIONS, SelectionOptions
from opdeps.reports import problems
from opdeps.reports import selection as selection_report
from opdeps.runtimes import input_freshness
from opdeps.runtimes.component import Request
from opdeps.runtimes.formats import Format
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import OpdepsError, UsageError
from opdeps.support.text import listed

STDOUT = Path("-")


@dataclass(frozen=True)
class SelectRequest:
    """The arguments of `select`. `options` has --assume, --with and --dtypes as typed.

    If it `is_quiet`, the estimate and the notes that take time to work out are left out.
    """

    inputs: tuple[Path, ...] = ()
    roots: tuple[str, ...] = ()
    options: SelectionOptions = NO_OPTIONS
    graphs: GraphChoice = DEFAULT_GRAPHS
    libraries: tuple[Path, ...] = ()
    allow_incomplete: bool = False
    format_name: str | None = None
    output: Path | None = None
    costs: Path | None = None
    advice: bool = False
    is_quiet: bool = True


class Written(NamedTuple):
    """What `select` has to say. If its output is STDOUT, `text` is for the caller to print."""

    text: str | None
    summary: Sequence[str]
    advice: Sequence[str]


def select(request: SelectRequest, listener: Listener = SILENT) -> Outcome[Written | None]:
    """Choose and write. After an error among the diagnostics, the result is None."""
    workspace = Workspace.open(listener, request.graphs)
    config, reporter = workspace.config, workspace.reporter
    if not (selected := choose(workspace, request)):
        return reporter.outcome(None)
    form = _format(selected.runtime, request.format_name)
    if request.options.dtypes and not form.accepts_dtypes:
        name = request.format_name or next(iter(selected.runtime.formats))
        raise UsageError(f"--format {name} has no place for --dtypes")
    obstacles = form.obstacles(selected.request.inputs)
    if not reporter.admits(obstacles, allow_incomplete=request.allow_incomplete):
        return reporter.outcome(None)
    estimates, path = estimating.Estimates(selected, config, request.costs), request.output
    reporter.report(*() if request.is_quiet else estimates.version_notes())
    # Another format does not stand for the build that the costs are of.
    is_estimated = (
        not request.is_quiet and path != STDOUT and form is selected.runtime.default_format
    )
    size = estimates.size_lines() if is_estimated or request.advice else []
    advice = estimates.advice_lines() if request.advice else []
    if path == STDOUT:
        return reporter.outcome(Written(selected.text(form), size, advice))
    path = path or config.output_folder() / form.file_name
    output = selecting.write(selected, path, form)
    beside = listed([file.name for file in output.files if file != path])
    files = f"{path}, with {beside} beside it" if beside else path
    contents = selection_report.summary(selected.runtime, selected.graph, selected.selection)
    summary = [f"Wrote {files}: {contents}.", *size, *output.instructions]
    return reporter.outcome(Written(None, summary, advice))


def choose(workspace: Workspace, request: SelectRequest) -> Selected | None:
    """Read the inputs and select for them. After an error, the result is None."""
    inputs = workspace.read_wanted(request.inputs, request.libraries, request.roots)
    if not inputs:
        raise UsageError("name at least one input or --root, or set `models` in opdeps.toml")
    family = runtime_choice.for_selecting(workspace, inputs, request.format_name)
    ours = (
        each for each in selection_files(inputs) if each.recorded.is_ours and each.recorded.runtime
    )
    chosen = runtime_choice.choose(workspace.with_record_of(next(ours, None)), family)
    fingerprint = input_freshness.fingerprint_of(inputs)
    selected = choose_for(chosen, inputs, request)
    return selected and selected.made_from(fingerprint)


def choose_for(
    chosen: ChosenRuntime, inputs: list[Input], request: SelectRequest
) -> Selected | None:
    """As `choose`, once the inputs have been read and the runtime is known."""
    options = chosen.workspace.options(request.options)
    if not _format(chosen.runtime, request.format_name).accepts_dtypes:
        options = options._replace(dtypes=())
    chosen.require_graph_of_sources()
    graph = chosen.open_graph()
    doubts = [*chosen.doubts(graph), *map(problems.as_diagnostic, graph.blocking_problems())]
    wanted = Request(inputs, options, request.allow_incomplete)
    return selecting.make(chosen.runtime, graph, wanted, doubts, chosen.workspace.reporter)


def write(selected: Selected, path: Path, format_name: str | None = None) -> Outcome[None]:
    """Write a selection that was chosen with no format in mind."""
    formats, reporter = selected.runtime.formats, Reporter()
    has_dtypes = selected.selection.stated.dtypes
    suitable = [name for name, form in formats.items() if form.accepts_dtypes or not has_dtypes]
    if format_name and format_name not in suitable:
        raise OpdepsError(
            f"{format_name!r} does not suit this selection; use {' or '.join(suitable)}"
        )
    form = _format(selected.runtime, format_name)
    obstacles = form.obstacles(selected.request.inputs)
    if not reporter.admits(obstacles, allow_incomplete=selected.request.allow_unknown):
        raise OpdepsError("\n".join(each.text for each in obstacles))
    selecting.write(selected, path, form)
    return reporter.outcome(None)


def _format(runtime: Runtime, name: str | None) -> Format:
    if name and name not in runtime.formats:
        raise OpdepsError(
            f"--format {name} does not suit these models, which are for {runtime.title}; "
            f"use {' or '.join(runtime.formats)}, or leave --format out"
        )
    return runtime.formats[name] if name else runtime.default_format
