"""Finds the graph and the selection that a question about the project refers to.

`check` writes neither, and CMake writes them into the build folder. So what lies in the output
folder may be missing or old just when a user asks why the gate failed.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import afresh
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core.diagnostics import Diagnostic
from opdeps.core.inputs import Input
from opdeps.core.opname import respelt
from opdeps.cxx import freshness
from opdeps.cxx.project import compile_db
from opdeps.cxx.project.flags import WHITELIST_HEADER
from opdeps.files import graph_store
from opdeps.files.config import Config
from opdeps.runtimes import catalogue
from opdeps.runtimes.input_freshness import changes
from opdeps.runtimes.runtime import Chosen


class Current(NamedTuple):
    """A workspace with the graph. `chosen` is a selection that was just made, and is in no file."""

    workspace: Workspace
    chosen: Chosen | None = None


def find(
    workspace: Workspace, selection: Path | None = None, *, wants_selection: bool = True
) -> Current:
    """`selection` is the one that the user named. A graph that the user named is left as it is."""
    if workspace.graphs.own:
        return Current(workspace)
    folders = _graph_folders(workspace.config, selection)
    has_sources = bool(workspace.config.settings.sources)
    if folder := next((each for each in folders if not has_sources or _is_current(each)), None):
        if folder.resolve() != workspace.config.output_folder().resolve():
            workspace.reporter.note(f"using the graph in {folder}")
            workspace = _with_graph_in(workspace, folder)
    is_needed = wants_selection and not selection
    if (has_sources and not folder) or (is_needed and not _has_current_selection(workspace)):
        fresh = _afresh(workspace, selection)
        return fresh if is_needed else Current(fresh.workspace)
    return Current(workspace)


def with_saved_graph(workspace: Workspace) -> Workspace:
    """A workspace with the graph that an earlier run wrote, even if that is out of date."""
    folders = [] if workspace.graphs.own else _graph_folders(workspace.config, None)
    return _with_graph_in(workspace, folders[0]) if folders else workspace


def _with_graph_in(workspace: Workspace, folder: Path) -> Workspace:
    return replace(workspace, graphs=workspace.graphs._replace(own=folder))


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
    files = (
        workspace.default_selection.with_name(each.selection_name) for each in catalogue.RUNTIMES
    )
    saved = [catalogue.input_reader().read_selection(file) for file in files if file.exists()]
    return len(saved) == 1 and _is_made_from_settings(saved[0], config)


def _is_made_from_settings(selection: Input, config: Config) -> bool:
    recorded, listed = selection.fingerprint, {str(root.name) for root in selection.operators}
    return (
        {*map(os.path.abspath, config.paths(config.settings.models))}
        <= {*recorded.files, *recorded.folders}
        and set(map(respelt, config.settings.roots)) <= listed
        and set(config.premises_with().added) <= set(selection.premises.added)
        and not changes(recorded, catalogue.input_reader())
    )


def _afresh(workspace: Workspace, selection: Path | None) -> Current:
    if selection and (recorded := catalogue.input_reader().read_selection(selection).runtime):
        workspace = replace(workspace, recorded_runtime=recorded)
    remarks: list[Diagnostic] = []
    fresh = afresh.select_afresh(workspace, remarks)
    workspace.reporter.report(*remarks)
    workspace = replace(workspace, graphs=GraphChoice(fresh.graph))
    return Current(workspace, fresh.chosen)
