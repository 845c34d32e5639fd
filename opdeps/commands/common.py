"""The first and last steps that several commands share."""

from collections.abc import Sequence
from pathlib import Path

from opdeps.commands import runtime_choice
from opdeps.commands.overwriting import refuse_to_append_to
from opdeps.commands.runtime_choice import Bound
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core.diagnostics import Listener, Reporter
from opdeps.core.inputs import Input, Kind, parse_root
from opdeps.files import instruction_names
from opdeps.files.config import Config, find
from opdeps.reports.report import Report
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Chosen
from opdeps.support.errors import OpdepsError

DEFAULT_GRAPHS = GraphChoice()


def open_workspace(listener: Listener, graphs: GraphChoice = DEFAULT_GRAPHS) -> Workspace:
    """A workspace with the settings of the current folder."""
    config, reporter = find(Path.cwd()), Reporter(listener)
    reporter.report(*config.warnings())
    return Workspace(config, catalogue.GRAPHS, reporter, graphs)


def read_inputs(
    reporter: Reporter,
    paths: Sequence[Path],
    libraries: Sequence[Path] = (),
    roots: Sequence[str] = (),
) -> list[Input]:
    """Read models, lists and folders of them. The names in `roots` become one more list."""
    inputs = catalogue.input_reader(libraries).read_all(paths, reporter.warn)
    for each in inputs:
        if runtime := catalogue.for_model(each):
            reporter.report(*runtime.caveats(each))
    if roots:
        inputs.append(Input(Path("--root"), Kind.LIST, [parse_root(n, "--root") for n in roots]))
    skip_instructions(reporter, inputs)
    return inputs


def skip_instructions(reporter: Reporter, inputs: Sequence[Input]) -> None:
    """Take the interpreter's instructions out of lists, and say so."""
    for each in inputs:
        reporter.report(*instruction_names.remove_from(each))


def read_wanted(
    reporter: Reporter,
    config: Config,
    paths: Sequence[Path] = (),
    libraries: Sequence[Path] = (),
    roots: Sequence[str] = (),
) -> list[Input]:
    """The inputs that are named or, if there are none, those in the settings."""
    if not paths and not roots:
        paths, roots = config.paths(config.settings.models), config.settings.roots
    return read_inputs(reporter, paths, libraries, roots)


def read_selection(selection: Path | Chosen) -> Input:
    """A selection's file, or one that has just been made and is in none."""
    if isinstance(selection, Chosen):
        return selection.as_input(Path("SELECTION"))
    return catalogue.input_reader().read_selection(selection)


def bind_with_selection(
    workspace: Workspace, named: Path | None, binaries: Sequence[Path] = ()
) -> tuple[Bound, Input | None]:
    """The runtime, and the selection that the user names or else the one beside the graph."""
    selection = catalogue.input_reader().read_selection(named) if named else None
    if named:
        family = runtime_choice.family_of(workspace, catalogue.for_input(selection), binaries)
    else:
        family = runtime_choice.family_of_saved_selection(workspace, binaries)
    default = workspace.default_selection.with_name(family.selection_name)
    if not named and default.exists():
        selection = catalogue.input_reader().read_selection(default)
    return runtime_choice.bind(workspace, family, selection), selection


def options_to_repeat(graphs: GraphChoice, libraries: Sequence[Path]) -> list[str]:
    """The options that a command which we suggest has to share with this one."""
    given = [("--graph", graphs.own), ("--torch-graph", graphs.torch_graph)]
    given.append(("--runtime", graphs.runtime))
    given += [("--library", library) for library in libraries]
    return [word for flag, path in given if isinstance(path, Path) for word in (flag, str(path))]


def append_lines(path: Path | None, lines: Sequence[str]) -> None:
    """Append to the file of --summary, if there is one. No lines will show that it is writable."""
    if not path:
        return
    refuse_to_append_to(path)
    try:
        with path.open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise OpdepsError(f"cannot write {path}: {error.strerror}") from error


def append_summary(path: Path | None, report: Report) -> None:
    if path:
        append_lines(path, [*report.lines("markdown"), ""])
