"""Finds the graph and the selection that a question about the project refers to.

`check` writes neither, and CMake writes them into the build folder. So what lies in the output
folder may be missing or old just when a user asks why the gate failed.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import runtime_choice, select
from opdeps.commands.chosen_runtime import ChosenRuntime
from opdeps.commands.selecting import Selected
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core.diagnostics import Diagnostic, Listener, Reporter, Severity
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.opname import respelt
from opdeps.core.selection import Selection
from opdeps.cxx import freshness
from opdeps.files import graph_store
from opdeps.files.config import Config
from opdeps.files.file_names import WHITELIST_HEADER
from opdeps.reports import problems
from opdeps.runtimes import catalogue, input_freshness, reader
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import UsageError


class Fresh(NamedTuple):
    """A selection by the settings alone. `command` would show why `selected` is None."""

    runtime: Runtime
    graph: OperatorGraph
    selected: Selected | None
    inputs: list[Input]
    command: str


def select_afresh(workspace: Workspace, remarks: list[Diagnostic]) -> Fresh:
    """Analyse and select in memory, since a build may have been made from the user's own output.

    Notes are dropped, and a warning that sources were left out is added to `remarks`.
    """

    def pass_on(diagnostic: Diagnostic) -> None:
        if diagnostic.is_about_coverage:
            remarks.append(diagnostic)
        elif diagnostic.severity > Severity.NOTE:
            workspace.reporter.report(diagnostic)

    quiet = replace(workspace, reporter=Reporter(Listener(pass_on)))
    if not workspace.config.settings.sources:
        inputs = quiet.read_wanted()
        chosen = runtime_choice.choose(workspace, runtime_choice.by_inputs(inputs))
        graph = chosen.open_graph()
        chosen = replace(chosen, workspace=quiet.with_graph(graph))
        selected = select.choose_for(chosen, inputs, select.SelectRequest())
        return Fresh(chosen.runtime, graph, selected, inputs, "opdeps select")
    from opdeps.commands import analyze, planning

    project = planning.Project.at(())
    quiet = replace(quiet, config=project.config, is_being_analysed=True)
    sources = analyze.build_graph(project, quiet, analyze.AnalyzeRequest())
    if remedies := problems.remedies(sources.graph.top):
        message = "the analysis is incomplete, so there is no selection"
        quiet.reporter.report(Diagnostic(Severity.ERROR, message, details=tuple(remedies)))
    selected = sources.select(quiet.reporter)
    return Fresh(sources.runtime, sources.graph, selected, sources.inputs, "opdeps analyze")


def graph_and_selection(
    workspace: Workspace, named: Path | None = None, *, wants_selection: bool = True
) -> tuple[Workspace, Selected | None]:
    """A workspace with the project's graph, and a new selection if none that is saved will do.

    `named` is a selection that the user named. A graph that the user named is left as it is.
    """
    if workspace.graphs.own:
        return workspace, None
    folders = _graph_folders(workspace.config, named)
    has_sources = bool(workspace.config.settings.sources)
    if folder := next((each for each in folders if not has_sources or _is_current(each)), None):
        if folder.resolve() != workspace.config.output_folder().resolve():
            workspace.reporter.note(f"using the graph in {folder}")
            workspace = workspace.with_graph(folder)
    is_needed = wants_selection and not named
    if (folder or not has_sources) and (not is_needed or _has_current_selection(workspace)):
        return workspace, None
    remarks: list[Diagnostic] = []
    fresh = select_afresh(workspace, remarks)
    workspace.reporter.report(*remarks)
    return replace(
        workspace, graphs=GraphChoice(fresh.graph)
    ), fresh.selected if is_needed else None


def with_graph(workspace: Workspace, selection: Path | Selection | None = None) -> Workspace:
    """As `graph_and_selection`, for a command that needs no new selection."""
    named = selection if isinstance(selection, Path) else None
    return graph_and_selection(workspace, named, wants_selection=False)[0]


def with_saved_graph(workspace: Workspace) -> Workspace:
    """A workspace with the graph that an earlier run wrote, even if that is out of date."""
    folders = [] if workspace.graphs.own else _graph_folders(workspace.config, None)
    return workspace.with_graph(folders[0]) if folders else workspace


def require_one_kind_of_build(selection: object, binaries: Sequence[Path]) -> None:
    """The arguments are the values of --selection and --binary."""
    if selection and binaries:
        raise UsageError("--selection and --binary both say what the build has; give only one")


def read_selection(given: Path | Selection) -> SelectionFile:
    """A selection's file, or one that the API has just made and that is in none."""
    if isinstance(given, Selection):
        return SelectionFile(Path("SELECTION"), recorded=given)
    return reader.read_selection(given)


def runtime_and_selection(
    workspace: Workspace, file: SelectionFile | None, binaries: Sequence[Path] = ()
) -> tuple[ChosenRuntime, SelectionFile | None]:
    """The runtime, and the selection in `file` or else the one beside the graph."""
    family = runtime_choice.by_inputs([file]) if file else None
    family = family or runtime_choice.by_earlier_output(
        workspace, binaries, needs_selection=not file
    )
    if not file and workspace.selection_file(family).exists():
        file = workspace.saved_selection(workspace.selection_file(family))
    return runtime_choice.choose(workspace.with_record_of(file), family), file


def _graph_folders(config: Config, selection: Path | None) -> list[Path]:
    """The folders with a graph that may be the project's. Those that are up to date come first."""
    if selection and selection.with_name(graph_store.FILE_NAME).is_file():
        return [selection.parent]
    if _is_current(output := config.output_folder()):
        return [output]
    folders = [
        f for f in (output, *_cmake_folders(config)) if (f / graph_store.FILE_NAME).is_file()
    ]
    return sorted(folders, key=lambda folder: not _is_current(folder))


def _is_current(folder: Path) -> bool:
    graph = folder / graph_store.FILE_NAME
    return graph.is_file() and not freshness.changed(graph)


def _cmake_folders(config: Config) -> Iterator[Path]:
    """The output folders of `opdeps_select`, which its targets' commands take a header from."""
    from opdeps.cxx.project import compile_db  # It is slow to load.

    root = config.file.parent if config.file else Path.cwd()
    named = config.path(config.settings.build_dir)
    databases = [named / compile_db.FILE_NAME] if named else compile_db.search(root, root)
    for database in filter(Path.is_file, databases):
        if WHITELIST_HEADER.encode() in database.read_bytes():
            words = {word for entry in compile_db.read(database) for word in entry.words()}
            for word in sorted(word for word in words if word.endswith(WHITELIST_HEADER)):
                yield Path(os.path.relpath(word.removeprefix("-include"))).parent


def _has_current_selection(workspace: Workspace) -> bool:
    """Whether one is saved beside the graph, and was made from the settings' models as they are."""
    config, settings = workspace.config, workspace.config.settings
    if not (config.file and (settings.models or settings.roots)):
        return True
    files = filter(Path.exists, map(workspace.selection_file, catalogue.RUNTIMES))
    if len(saved := list(map(workspace.saved_selection, files))) != 1:
        return False
    recorded = saved[0].recorded
    return (
        {*map(os.path.abspath, config.paths(settings.models))}
        <= {*recorded.inputs.files, *recorded.inputs.folders}
        and set(map(respelt, settings.roots)) <= set(saved[0].names)
        and set(workspace.options().added) <= set(recorded.stated.added)
        and not input_freshness.changes(recorded.inputs)
    )
