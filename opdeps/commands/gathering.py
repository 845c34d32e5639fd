"""Gathers what `check` and `report` look at: the graph, the selection and the binaries."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, runtime_choice, select
from opdeps.errors import UsageError
from opdeps.gate import check
from opdeps.gate.baseline import Baseline
from opdeps.gate.build import Build
from opdeps.graph.network import Network
from opdeps.graph.workspace import GraphChoice, Workspace
from opdeps.inputs.records import Input
from opdeps.model.diagnostics import Diagnostic, Listener, Reporter, Severity
from opdeps.model.file_names import WITHDRAWN_SUFFIX
from opdeps.reports import changes, problems
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Chosen, Runtime
from opdeps.select.listing import Listing

_FRESH_SELECTION = Path("the selection")  # What messages call one that is in no file.


class BuildChoice(NamedTuple):
    """The options that name a build's parts. Each falls back on the settings."""

    binaries: tuple[Path, ...] = ()
    no_binaries: bool = False
    selection: Path | None = None
    baseline: Path | None = None
    graphs: GraphChoice = common.DEFAULT_GRAPHS


DEFAULT_BUILD = BuildChoice()


class _Fresh(NamedTuple):
    """The result of selecting by the settings alone. `command` would show why `chosen` is None."""

    runtime: Runtime
    network: Network
    chosen: Chosen | None
    inputs: list[Input]
    command: str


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
    build = _without_binaries(workspace, choice.selection, binaries, remarks)
    if build.listing and (recorded := baseline.listing(baseline_file)):
        remarks += changes.runtime_notes(recorded, build.listing)
    remarks += check.trust_warnings(build.network, build.listing)
    for binary in binaries:
        name = Path(os.path.relpath(binary, folder)).as_posix()
        if name not in build.weights:
            build.add_binary(binary, name)
    for measured in build.measured:
        from opdeps.reports import sizes  # It loads numpy.

        remarks += sizes.diagnostics(measured, build.network, build.listing)
    return build, remarks


def _without_binaries(
    workspace: Workspace, named: Path | None, binaries: Sequence[Path], remarks: list[Diagnostic]
) -> Build:
    """The binaries only help to tell which runtime this is about."""
    config, settings = workspace.config, workspace.config.settings
    named = named or next(iter(config.paths((settings.check.selection or "",))), None)
    fresh = current = failed_command = None
    if (settings.sources or settings.models or settings.roots) and not workspace.graphs.own:
        if named and (recorded := catalogue.input_reader().read_selection(named).runtime):
            workspace = replace(workspace, recorded_runtime=recorded)
        fresh = _select_afresh(workspace, remarks)
        network = fresh.network
        default = workspace.default_selection.with_name(fresh.runtime.selection_name)
        if fresh.chosen:
            current = Listing.read(fresh.chosen.as_input(_FRESH_SELECTION), network)
        else:
            failed_command = fresh.command
        listing = common.read_listing(named, network) if named else current
    else:
        (_, workspace), selection = common.bind_with_selection(workspace, named, binaries)
        network, default = workspace.load_network(), workspace.default_selection
        listing = Listing.read(selection, network) if selection else None
        current = None if named else listing
        if not selection and default.with_name(default.name + WITHDRAWN_SUFFIX).exists():
            failed_command = "opdeps analyze"
    failures = list(check.doubts(network, listing, current))
    if fresh and named and listing and listing.is_closed and not failures:
        built_from = catalogue.input_reader().read_selection(named)
        gaps = fresh.runtime.gaps(network, built_from, fresh.inputs, config.premises_with())
        failures += [check.unsuited(named, gap.name, gap.absent) for gap in gaps[:1]]
    if failed_command and not failures:
        message = "There is no selection, because of the errors that {} shows"
        failures.append(check.Failure(check.INCOMPLETE, message, (failed_command,)))
    return Build(network, listing.path if listing else default, listing, failures)


def _select_afresh(workspace: Workspace, remarks: list[Diagnostic]) -> _Fresh:
    """Nothing is written, since a build may have been made from the user's own output.

    Notes are dropped, and a warning that sources were left out is added to `remarks`.
    """

    def pass_on(diagnostic: Diagnostic) -> None:
        if diagnostic.is_about_coverage:
            remarks.append(diagnostic)
        elif diagnostic.severity > Severity.NOTE:
            workspace.reporter.report(diagnostic)

    reporter = Reporter(Listener(pass_on))
    if not workspace.config.settings.sources:
        inputs = common.read_wanted(reporter, workspace.config)
        runtime, bound = runtime_choice.bind(workspace, catalogue.for_inputs(inputs))
        network = bound.load_network()
        inner = replace(bound, reporter=reporter, graphs=GraphChoice(network))
        chosen = select.choose_with(runtime, inner, inputs, select.SelectRequest())
        return _Fresh(runtime, network, chosen, inputs, "opdeps select")
    from opdeps.commands import analyze, planning

    request = analyze.AnalyzeRequest(
        torch_graph=workspace.graphs.torch_graph,
        runtime=workspace.graphs.runtime,
        recorded_runtime=workspace.recorded_runtime,
    )
    sources = analyze.build_graph(planning.Project.at(()), request, reporter)
    if remedies := problems.remedies(sources.network.graph):
        message = "the analysis is incomplete, so there is no selection"
        reporter.report(Diagnostic(Severity.ERROR, message, details=tuple(remedies)))
    return _Fresh(
        sources.runtime, sources.network, sources.select(), sources.inputs, "opdeps analyze"
    )
