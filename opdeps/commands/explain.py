"""`opdeps explain`: the cause of a crash in a selective build."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, current, runtime_choice
from opdeps.commands.workspace import GraphChoice
from opdeps.core.diagnostics import SILENT, Listener, Outcome
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Chosen


@dataclass(frozen=True)
class ExplainRequest:
    """The arguments of `explain`. `log` is the content of the log."""

    log: bytes
    models: tuple[Path, ...] = ()
    selection: Path | Chosen | None = None
    graphs: GraphChoice = common.DEFAULT_GRAPHS
    libraries: tuple[Path, ...] = ()


class Explanation(NamedTuple):
    """The causes and fixes for a log. It is true if the log has a message that opdeps knows."""

    is_recognised: bool
    lines: list[str]

    def __bool__(self) -> bool:
        return self.is_recognised


def explain(request: ExplainRequest, listener: Listener = SILENT) -> Outcome[Explanation]:
    """The cause of a crash in a selective build, the calls behind it, and the fix."""
    if not (family := catalogue.for_log(request.log)):
        line = "The log has no message that a selective build is known to cause."
        return Outcome(Explanation(False, [line]), ())
    file = request.selection if isinstance(request.selection, Path) else None
    workspace = common.open_workspace(listener, request.graphs)
    workspace = current.find(workspace, file, wants_selection=False).workspace
    built_from = common.read_selection(request.selection) if request.selection else None
    models = common.read_inputs(workspace.reporter, request.models, request.libraries)
    options = common.options_to_repeat(request.graphs, request.libraries)
    runtime, workspace = runtime_choice.bind(workspace, family, built_from)
    workspace.reporter.admits(runtime_choice.unseen_version(runtime), allow_incomplete=True)
    lines = runtime.explain(workspace, request.log, built_from, models, options)
    return workspace.reporter.outcome(Explanation(True, lines))
