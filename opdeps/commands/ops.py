"""`opdeps ops`: the operators that models call."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opdeps.commands import common, current, runtime_choice
from opdeps.core.diagnostics import SILENT, Listener, Outcome, Reporter
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.runtimes.lite.models import torchscript


class Needs(NamedTuple):
    """The operators that models name. `others` maps all else that they need to what it is for."""

    operators: list[str]
    others: dict[str, str]


def ops(
    models: Sequence[Path], libraries: Sequence[Path] = (), listener: Listener = SILENT
) -> Outcome[Needs]:
    reporter = Reporter(listener)
    inputs = common.read_inputs(reporter, models, libraries)
    if any(map(torchscript.awaits_graph, inputs)):
        torchscript.narrow(inputs, _project_graph(reporter), reporter)
    names = {str(root.name) for each in inputs for root in each.operators}
    others = {name: why for each in inputs for name, why in each.implied.items()}
    others |= {name: "custom class" for each in inputs for name in each.classes}
    others |= {name: "delegate" for each in inputs for name in each.delegates}
    others = {name: why for name, why in sorted(others.items()) if name not in names}
    return reporter.outcome(Needs(sorted(names), others))


def _project_graph(reporter: Reporter) -> OperatorGraph:
    """The graph of the user's sources or, if there is none, PyTorch's alone."""
    workspace = common.open_workspace(Listener(reporter.report))
    workspace = current.find(workspace, wants_selection=False).workspace
    return runtime_choice.bind(workspace).workspace.load_graph()
