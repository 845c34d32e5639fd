"""Gathers what `check` and `report` look at: the graph, the selection and the binaries."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import current
from opdeps.commands.build import Build
from opdeps.commands.model_recording import ModelRecorder
from opdeps.commands.workspace import DEFAULT_GRAPHS, GraphChoice, Workspace
from opdeps.core import gate, parts
from opdeps.core.diagnostics import Diagnostic, note
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.core.selection_options import EVERY_BRANCH
from opdeps.files.baseline import Baseline
from opdeps.files.file_names import WITHDRAWN_SUFFIX
from opdeps.runtimes import catalogue, input_freshness, reader
from opdeps.runtimes.component import Request
from opdeps.runtimes.runtime import Runtime
from opdeps.support import versions
from opdeps.support.errors import UsageError
from opdeps.support.text import printable


class BuildChoice(NamedTuple):
    """The options that name a build's parts. Each falls back on the settings."""

    binaries: tuple[Path, ...] = ()
    no_binaries: bool = False
    selection: Path | None = None
    baseline: Path | None = None
    graphs: GraphChoice = DEFAULT_GRAPHS
    symbols: tuple[Path, ...] = ()
    costs: Path | None = None


DEFAULT_BUILD = BuildChoice()


def gather(
    workspace: Workspace, choice: BuildChoice, baseline_file: Path, baseline: Baseline
) -> tuple[Build, list[Diagnostic]]:
    """The build, and the remarks that a report on it has to show."""
    if choice.binaries and choice.no_binaries:
        raise UsageError("--no-binaries contradicts --binary")
    config, folder, remarks = workspace.config, baseline_file.parent, list[Diagnostic]()
    binaries = choice.binaries or config.paths(config.settings.check.binaries)
    if not binaries and not choice.selection:
        binaries = tuple(Path(os.path.normpath(folder / name)) for name in baseline.binaries)
    binaries = () if choice.no_binaries else binaries
    workspace = replace(workspace, recorded_runtime=baseline.runtime)
    build = _without_binaries(workspace, choice, binaries, remarks)
    if build.selection and baseline.selection:
        if build.selection.stated.words() and baseline.selection.options is None:
            message = f"{baseline_file} records no options, so the estimate takes them for today's"
            remarks.append(note(message, "`opdeps check --update` records them"))
    remarks += gate.trust_warnings(build.graph, build.selection)
    if binaries:
        symbols = choice.symbols or config.paths(config.settings.check.symbols)
        remarks += _measure(build, binaries, symbols, folder)
    elif choice.symbols:
        raise UsageError("--symbols needs a binary; name it with --binary")
    return build, remarks


def _measure(
    build: Build, binaries: Sequence[Path], symbols: Sequence[Path], folder: Path
) -> list[Diagnostic]:
    """Add the binaries, by their paths from the baseline's `folder`. Return what to say of them."""
    from opdeps.binary.size import measure
    from opdeps.commands import built_from
    from opdeps.reports import sizes  # These load numpy.

    for binary in binaries:
        name = printable(Path(os.path.relpath(binary, folder)).as_posix())
        if name not in build.sizes:
            build.add_binary(binary, name, symbols)
    measure.require_symbols_used(build.measured, symbols)
    build.failures += built_from.failures(build.runtime, build.measured, build.selection)
    return [
        *built_from.warnings(build.runtime, build.measured, build.selection),
        *(d for m in build.measured for d in sizes.diagnostics(m, build.graph, build.selection)),
    ]


def _without_binaries(
    workspace: Workspace, choice: BuildChoice, binaries: Sequence[Path], remarks: list[Diagnostic]
) -> Build:
    """The binaries only help to tell which runtime this is about."""
    settings = workspace.config.settings
    named = choice.selection or workspace.config.near_path(settings.check.selection)
    file, models, failed_command = reader.read_selection(named) if named else None, [], None
    has_inputs = bool(settings.sources or settings.models or settings.roots)
    if selects_afresh := has_inputs and not workspace.graphs.own:
        fresh = current.select_afresh(workspace.with_record_of(file), remarks)
        runtime, graph, models = fresh.runtime, fresh.graph, fresh.inputs
        latest = fresh.selected.selection if fresh.selected else None
        failed_command, selection = None if latest else fresh.command, latest
        if file:  # If it does not record the backends, the models still need theirs.
            selection = file.as_selection(graph)
            selection = (
                selection.filled_from(latest, parts.LINKED_BY_OPTION) if latest else selection
            )
            selection = runtime.completed(selection)
    else:
        chosen, file = current.runtime_and_selection(workspace, file, binaries)
        runtime, graph, workspace = chosen.runtime, chosen.open_graph(), chosen.workspace
        selection = chosen.selection_in(file, graph) if file else None
        latest = None if named else selection
        if not file and os.path.exists(f"{workspace.selection_file(runtime)}{WITHDRAWN_SUFFIX}"):
            failed_command = "opdeps analyze"
    failures = list(gate.doubts(graph, selection, latest))
    if file and selection and selection.is_ours and not failures:
        causes = _why_outdated(workspace, runtime, graph, selection, models, is_named=bool(named))
        failures += [gate.outdated(file.path, cause) for cause in causes]
    if failed_command and not failures:
        message = "There is no selection, because of the errors that {} shows"
        failures.append(gate.Failure(gate.INCOMPLETE, message, (failed_command,)))
    path = selection.path if selection else workspace.selection_file(runtime)
    recorder = None
    if selection and (latest if selects_afresh else not failures):
        options, inputs = (
            selection.options or workspace.options(),
            models if selects_afresh else None,
        )
        recorder = ModelRecorder(runtime, graph, options, inputs, selection.inputs)
    return Build(runtime, graph, path, selection, failures, recorder)


def _why_outdated(
    workspace: Workspace,
    runtime: Runtime,
    graph: OperatorGraph,
    saved: Selection,
    models: list[Input],
    *,
    is_named: bool,
) -> Iterator[str]:
    """Why a saved selection no longer suits the project, a clause for each cause.

    A selection that the user `is_named` may be kept apart from its models, so those may be gone.
    """
    request = Request(models, workspace.options())
    is_for_any = saved.runtime == f"{runtime.family}-{versions.ANY}" and runtime.is_known
    if "-" in saved.runtime and saved.runtime != graph.runtime_name and not is_for_any:
        yield f"it is for {saved.runtime}, and the project for {graph.runtime_name}"
    elif gaps := [gap for each in runtime.components for gap in each.gaps(graph, saved, request)]:
        yield gaps[0]
    elif not models:
        for path, how in input_freshness.changes(saved.inputs):
            if not (is_named and how == input_freshness.GONE):
                yield f"{path} {how}"
        if saved.options and EVERY_BRANCH not in saved.options.added:
            ignored = {
                *saved.options.added,
                *(w for r in catalogue.RUNTIMES for w in r.backend_words),
            }
            added = (word for word in request.options.added if word not in ignored)
            yield from (f"it was not made with --with {word}" for word in added)
