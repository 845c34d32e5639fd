"""`opdeps select`: the selection that some models need.

The Python API chooses and writes in two steps, so each is a function too.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, estimating, runtime_choice
from opdeps.commands.overwriting import refuse_to_overwrite, refuse_to_overwrite_others_work
from opdeps.config import Config
from opdeps.errors import OpdepsError, UsageError
from opdeps.graph.workspace import GraphChoice, Workspace
from opdeps.inputs.records import Input, Kind
from opdeps.model.diagnostics import SILENT, Listener, Outcome, Reporter
from opdeps.model.premises import NONE, Premises
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Chosen, Runtime
from opdeps.select.formats import Format
from opdeps.support import atomic

STDOUT = Path("-")
FORMAT_NAMES = tuple(catalogue.format_names())


@dataclass(frozen=True)
class SelectRequest:
    """The arguments of `select`. `premises` has --assume, --with and --dtypes as typed.

    `wants_estimate` and `wants_advice` ask for those lines in the result.
    """

    inputs: tuple[Path, ...] = ()
    roots: tuple[str, ...] = ()
    premises: Premises = NONE
    graphs: GraphChoice = common.DEFAULT_GRAPHS
    libraries: tuple[Path, ...] = ()
    allow_incomplete: bool = False
    format_name: str | None = None
    output: Path | None = None
    costs: Path | None = None
    wants_estimate: bool = False
    wants_advice: bool = False


@dataclass(frozen=True)
class Selected:
    """A selection that has not been written yet.

    `real_paths` are where its `inputs` really are, whatever the current folder later becomes.
    """

    chosen: Chosen
    inputs: list[Input] = field(compare=False)
    real_paths: list[Path] = field(compare=False)
    config: Config = field(compare=False)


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
    chosen, config = selected.chosen, selected.config
    # Another format does not stand for the build that the costs are of.
    is_estimated = request.wants_estimate and format_name == chosen.runtime.default_format
    is_estimated = is_estimated or request.wants_advice
    estimate = estimating.size_lines(chosen, config, request.costs) if is_estimated else []
    advice = estimating.advice_lines(chosen, config, request.costs) if request.wants_advice else []
    path = request.output or config.output_folder() / form.file_name
    written, more = write(selected, path, format_name, listener)
    return Outcome(written._replace(estimate=estimate, advice=advice), diagnostics + more)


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
    if not (chosen := choose_with(runtime, workspace, inputs, request)):
        return reporter.outcome(None)
    real_paths = [each.path.resolve() for each in inputs]
    return reporter.outcome(Selected(chosen, inputs, real_paths, config))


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
    return runtime.select(workspace, inputs, premises, allow_incomplete=request.allow_incomplete)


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
    chosen, form = selected.chosen, _format(selected.chosen, format_name)
    reporter = Reporter(listener)
    reporter.report(*form.warnings(selected.inputs))
    real_path = Path(os.path.realpath(path))
    for source, real_source in zip(selected.inputs, selected.real_paths, strict=True):
        is_renewed = source.kind == Kind.SELECTION and form.may_replace_selection
        if real_source == real_path and not is_renewed:
            raise OpdepsError(f"{path} is one of the inputs; choose another file to write")
    text = chosen.render(format_name)
    if path == STDOUT:
        return reporter.outcome(Written(chosen, path, text, []))
    refuse_to_overwrite(path)
    files, settings = files_of(chosen, path, format_name)
    atomic.write_all(files)
    return reporter.outcome(Written(chosen, path, text, settings, (*files,)[1:]))


def files_of(
    chosen: Chosen, path: Path, format_name: str | None = None
) -> tuple[dict[Path, bytes], list[str]]:
    """A selection's file and those that go beside it, and how to give them to the build."""
    form, files = _format(chosen, format_name), {path: chosen.render(format_name)}
    settings = form.settings(os.path.realpath(path))
    if path.is_file() or not path.exists():  # Nothing goes beside /dev/null.
        companions = form.companions(chosen.selection, path)
        for other in companions.files:
            refuse_to_overwrite_others_work(other, path)
        files, settings = files | companions.files, settings + companions.advice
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
