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
from opdeps.config import Config
from opdeps.graph import freshness, store
from opdeps.graph.workspace import GraphChoice, Workspace
from opdeps.model.diagnostics import Diagnostic
from opdeps.project import compile_db
from opdeps.project.flags import WHITELIST_HEADER
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Chosen


class Current(NamedTuple):
    """A workspace with the graph. `chosen` is a selection that was just made, and is in no file."""

    workspace: Workspace
    chosen: Chosen | None = None


def find(
    workspace: Workspace, selection: Path | None = None, *, wants_selection: bool = True
) -> Current:
    """`selection` is the one that the user named. A graph that the user named is left as it is."""
    config, settings = workspace.config, workspace.config.settings
    if workspace.graphs.own:
        return Current(workspace)
    output = config.output_folder()
    if selection and selection.with_name(store.FILE_NAME).is_file():
        folders = [selection.parent]
    else:
        folders = [output]
        if not _is_current(output):
            folders = _newest_first([output, *_cmake_folders(config)])
    if folder := next(
        (each for each in folders if _is_current(each) or not settings.sources), None
    ):
        if folder.resolve() != output.resolve():
            workspace.reporter.note(f"using the graph in {folder}")
            workspace = replace(workspace, graphs=workspace.graphs._replace(own=folder))
    is_needed = wants_selection and not selection
    if (settings.sources and not folder) or (is_needed and not _has_current_selection(workspace)):
        fresh = _afresh(workspace, selection)
        return fresh if is_needed else Current(fresh.workspace)
    return Current(workspace)


def _is_current(folder: Path) -> bool:
    graph = folder / store.FILE_NAME
    return graph.is_file() and not freshness.changed(graph)


def _newest_first(folders: list[Path]) -> list[Path]:
    graphs = [graph for folder in folders if (graph := folder / store.FILE_NAME).is_file()]
    return [graph.parent for graph in sorted(graphs, key=lambda graph: -graph.stat().st_mtime)]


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
    """Whether one is saved beside the graph, and is no older than the settings' models."""
    config, settings = workspace.config, workspace.config.settings
    if not (config.file and (settings.models or settings.roots)):
        return True
    names = (runtime.selection_name for runtime in catalogue.RUNTIMES)
    saved = [
        file for name in names if (file := workspace.default_selection.with_name(name)).exists()
    ]
    models = [model for model in config.paths(settings.models) if model.exists()]
    inputs = [config.file, *models, *(file for model in models for file in model.rglob("*"))]
    newest = max(file.lstat().st_mtime for file in inputs)
    return any(file.stat().st_mtime >= newest for file in saved)


def _afresh(workspace: Workspace, selection: Path | None) -> Current:
    if selection and (recorded := catalogue.input_reader().read_selection(selection).runtime):
        workspace = replace(workspace, recorded_runtime=recorded)
    remarks: list[Diagnostic] = []
    fresh = afresh.select_afresh(workspace, remarks)
    workspace.reporter.report(*remarks)
    workspace = replace(workspace, graphs=GraphChoice(fresh.network))
    return Current(workspace, fresh.chosen)
