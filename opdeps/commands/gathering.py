"""Gathers what `check` and `report` look at: the graph, the selection and the binaries."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import afresh, common, estimating, saved_selection
from opdeps.commands.build import Build
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core import gate
from opdeps.core.diagnostics import Diagnostic, note
from opdeps.core.listing import Listing
from opdeps.files.baseline import Baseline
from opdeps.files.file_names import WITHDRAWN_SUFFIX
from opdeps.runtimes import catalogue
from opdeps.support.errors import UsageError


class BuildChoice(NamedTuple):
    """The options that name a build's parts. Each falls back on the settings."""

    binaries: tuple[Path, ...] = ()
    no_binaries: bool = False
    selection: Path | None = None
    baseline: Path | None = None
    graphs: GraphChoice = common.DEFAULT_GRAPHS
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
    workspace = replace(workspace, recorded_runtime=baseline.runtime_in_use)
    build = _without_binaries(workspace, choice, binaries, remarks)
    if build.listing and (recorded := baseline.listing(baseline_file)):
        if build.listing.premises.words() and not recorded.has_premises:
            message = f"{baseline_file} records no options, so the estimate takes them for today's"
            remarks.append(note(message, "`opdeps check --update` records them"))
    remarks += gate.trust_warnings(build.graph, build.listing)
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
    from opdeps.reports import sizes  # These load numpy.

    for binary in binaries:
        name = Path(os.path.relpath(binary, folder)).as_posix()
        if name not in build.weights:
            build.add_binary(binary, name, symbols)
    measure.require_symbols_used(build.measured, symbols)
    return [d for m in build.measured for d in sizes.diagnostics(m, build.graph, build.listing)]


def _without_binaries(
    workspace: Workspace, choice: BuildChoice, binaries: Sequence[Path], remarks: list[Diagnostic]
) -> Build:
    """The binaries only help to tell which runtime this is about."""
    config, settings = workspace.config, workspace.config.settings
    named = choice.selection or next(iter(config.paths((settings.check.selection or "",))), None)
    fresh = current = failed_command = None
    if (settings.sources or settings.models or settings.roots) and not workspace.graphs.own:
        saved = catalogue.input_reader().read_selection(named) if named else None
        if saved and saved.runtime:
            workspace = replace(workspace, recorded_runtime=saved.runtime)
        fresh = afresh.select_afresh(workspace, remarks)
        runtime, graph = fresh.runtime, fresh.graph
        default = workspace.default_selection.with_name(fresh.runtime.selection_name)
        if fresh.chosen:
            current = Listing.read(fresh.chosen.as_input(afresh.UNWRITTEN), graph)
        else:
            failed_command = fresh.command
        listing = Listing.read(saved, graph) if saved else current
        if listing and current and listing.parts is None:  # The models still need their backends.
            listing = replace(listing, parts=current.parts)
    else:
        (runtime, workspace), saved = common.bind_with_selection(workspace, named, binaries)
        graph, default = workspace.open_graph(), workspace.default_selection
        listing = Listing.read(saved, graph) if saved else None
        current = None if named else listing
        if not saved and default.with_name(default.name + WITHDRAWN_SUFFIX).exists():
            failed_command = "opdeps analyze"
    failures = list(gate.doubts(graph, listing, current))
    if saved and saved.is_ours and not failures:
        models = fresh.inputs if fresh and fresh.inputs else None
        causes = saved_selection.why_outdated(
            saved, runtime, graph, config, models, is_named=bool(named)
        )
        failures += [gate.outdated(saved.path, cause) for cause in causes]
    if failed_command and not failures:
        message = "There is no selection, because of the errors that {} shows"
        failures.append(gate.Failure(gate.INCOMPLETE, message, (failed_command,)))
    costs = partial(estimating.estimator, runtime, config, choice.costs)
    return Build(graph, listing.path if listing else default, listing, failures, costs=costs)
