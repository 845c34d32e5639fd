"""The settings and files that one command is about, and where its diagnostics go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from opdeps.core import selection_options
from opdeps.core.diagnostics import Listener, Reporter
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Model, SelectionFile, list_of_roots
from opdeps.core.selection_options import ASSUME, NO_OPTIONS, SelectionOptions, UnknownWord
from opdeps.files import config, graph_store, instruction_names
from opdeps.files.file_names import DEFAULT_OUTPUT
from opdeps.runtimes import catalogue, reader
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import UsageError


class GraphChoice(NamedTuple):
    """The graphs that a user names: --graph, or one that is open; --torch-graph; and --runtime."""

    own: Path | OperatorGraph | None = None
    torch_graph: Path | None = None
    runtime: Path | None = None

    def as_flags(self, libraries: Sequence[Path] = ()) -> list[str]:
        """These and --library, for a command that we suggest, which has to share them."""
        given = [*zip(("--graph", "--torch-graph", "--runtime"), self, strict=True)]
        given += [("--library", library) for library in libraries]
        return [
            word for flag, path in given if isinstance(path, Path) for word in (flag, str(path))
        ]


DEFAULT_GRAPHS = GraphChoice()


def graph_file_in(path: Path) -> Path:
    """The file for a GRAPH argument, which may be its folder."""
    return path / graph_store.FILE_NAME if path.is_dir() else path


def find_config(start: Path, named: Path | None = None) -> config.Config:
    """The settings in the file that is `named`, or else the nearest above `start`."""
    return (
        config.load(named, catalogue.VOCABULARY)
        if named
        else config.find(start, catalogue.VOCABULARY)
    )


@dataclass(frozen=True)
class Workspace:
    """`recorded_runtime` is the name in a baseline or selection that the command is about.

    If it `is_being_analysed`, the graph that an earlier run left says nothing.
    """

    config: config.Config
    reporter: Reporter
    graphs: GraphChoice = DEFAULT_GRAPHS
    recorded_runtime: str = ""
    is_being_analysed: bool = False
    _saved_selections: dict[Path, SelectionFile] = field(default_factory=dict)

    @classmethod
    def open(cls, listener: Listener, graphs: GraphChoice = DEFAULT_GRAPHS) -> "Workspace":
        """A workspace with the settings of the current folder."""
        workspace = cls(find_config(Path.cwd()), Reporter(listener), graphs)
        workspace.reporter.report(*workspace.config.warnings())
        return workspace

    def with_graph(self, own: Path | OperatorGraph | None) -> "Workspace":
        return replace(self, graphs=self.graphs._replace(own=own))

    def with_record_of(self, file: SelectionFile | None) -> "Workspace":
        """The workspace for a command about a selection, whose runtime wins over a baseline's."""
        return replace(
            self, recorded_runtime=(file and file.recorded.runtime) or self.recorded_runtime
        )

    @property
    def last_graph_file(self) -> Path:
        """The last analysis's. With no settings, it is sought in the folders above, as they are."""
        above = () if self.config.file else (each / DEFAULT_OUTPUT for each in Path.cwd().parents)
        files = [folder / graph_store.FILE_NAME for folder in (self.config.output_folder(), *above)]
        return next(filter(Path.is_file, files), files[0])

    def selection_file(self, runtime: Runtime) -> Path:
        """Where a runtime's selection lies beside the user's graph."""
        own, name = self.graphs.own, runtime.default_format.file_name
        own = (own.user and own.user.file) if isinstance(own, OperatorGraph) else own
        if own and own.exists():
            return (own if own.is_dir() else own.parent) / name
        return self.config.output_folder() / name

    def saved_selection(self, path: Path) -> SelectionFile:
        """One that an earlier run wrote. It is read only once."""
        if path not in self._saved_selections:
            self._saved_selections[path] = reader.read_selection(path)
        return self._saved_selections[path]

    def options(self, flags: SelectionOptions = NO_OPTIONS) -> SelectionOptions:
        """Parse the words of the flags together with their settings.

        --with and --dtypes keep more, so they add to their settings. --assume replaces its setting.
        """
        settings = self.config.settings.option_words()
        words: Mapping[str, Sequence[str]] = {
            name: (given or settings[name]) if name == ASSUME else given + settings[name]
            for name, given in zip(selection_options.NAMES, flags, strict=True)
        }
        try:
            return selection_options.parse(words, catalogue.VOCABULARY)
        except UnknownWord as error:
            raise UsageError(str(error), f"--{error.option}") from error

    def read_wanted(
        self, paths: Sequence[Path] = (), libraries: Sequence[Path] = (), roots: Sequence[str] = ()
    ) -> list[Input]:
        """The inputs that are named or, if there are none, those in the settings."""
        if not paths and not roots:
            paths, roots = (
                self.config.paths(self.config.settings.models),
                self.config.settings.roots,
            )
        return read_inputs(self.reporter, paths, libraries, roots)


def read_inputs(
    reporter: Reporter,
    paths: Sequence[Path],
    libraries: Sequence[Path] = (),
    roots: Sequence[str] = (),
) -> list[Input]:
    """Read models, lists and folders of them. The names in `roots` become one more list."""
    inputs = reader.read_all(paths, libraries, reporter)
    if roots:
        inputs.append(list_of_roots(roots))
    for each in inputs:
        reporter.report(
            *(each.caveats() if isinstance(each, Model) else instruction_names.remove_from(each))
        )
    return inputs
