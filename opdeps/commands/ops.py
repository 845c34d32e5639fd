"""`opdeps ops`: the operators that models call."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import current, runtime_choice
from opdeps.commands.workspace import Workspace, read_inputs
from opdeps.core.diagnostics import SILENT, Listener, Outcome, Reporter
from opdeps.core.inputs import Input, Model


class Listed(NamedTuple):
    """The operators that models name. `others` maps all else that they need to what it is for."""

    operators: list[str]
    others: dict[str, str]


def ops(
    models: Sequence[Path], libraries: Sequence[Path] = (), listener: Listener = SILENT
) -> Outcome[Listed]:
    reporter = Reporter(listener)
    inputs = read_inputs(reporter, models, libraries)
    if waiting := list[Input](m for m in inputs if isinstance(m, Model) and m.awaits_graph):
        workspace = current.with_graph(Workspace.open(Listener(reporter.report)))
        chosen = runtime_choice.choose(workspace, runtime_choice.by_inputs(waiting))
        chosen.runtime.resolve_names(chosen.open_graph_with_warnings(), waiting, reporter)
    names = {name for each in inputs for name in each.names}
    others = {name: why for each in inputs for name, why in each.other_needs().items()}
    others = {name: why for name, why in sorted(others.items()) if name not in names}
    return reporter.outcome(Listed(sorted(names), others))
