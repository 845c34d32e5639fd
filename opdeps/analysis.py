"""The whole analysis: from a plan to the operator graph."""

from collections import defaultdict
from dataclasses import dataclass

from opdeps import collector
from opdeps.config import Settings
from opdeps.extract import runner
from opdeps.graph.model import Graph, Problem
from opdeps.link import build
from opdeps.link.policy import Policy
from opdeps.project.plan import Plan


@dataclass
class Analysis:
    graph: Graph
    notes: list[str]
    stale_settings: list[str]
    cached_units: int
    files: set[str]


def run(
    plan: Plan, settings: Settings, limits: runner.Limits, progress: runner.Progress
) -> Analysis:
    """With several targets, each is linked alone and the graph is their union."""
    units = runner.run(plan.commands, plan.layout, limits, progress)
    policy = Policy(settings, is_pytorch=plan.is_pytorch)
    targets = sorted({unit.command.target for unit in units})
    graph = Graph({}, [], plan.torch_version, targets, len(units), plan.is_pytorch)
    for target in targets:
        with collector.paused():
            graph.add(build.link((u.facts() for u in units if u.command.target == target), policy))
    graph.problems = sorted({*graph.problems, *_failures(units, plan)})
    added = {folder: header for unit in units for folder, header in unit.added.items()}
    notes = [
        f"added the include folder {plan.layout.display_folder(folder)}, for {header}"
        for folder, header in sorted(added.items())
    ]
    files = {file for unit in units for file in unit.scan.files}
    return Analysis(graph, notes, policy.unused(), sum(unit.cached for unit in units), files)


def _failures(units: list[runner.Unit], plan: Plan) -> list[Problem]:
    """One problem per error, however many units include the file that has it."""
    sources = defaultdict(set)
    for unit in units:
        for failure in unit.failures:
            sources[failure].add(plan.layout.display(unit.command.source))
    problems = []
    for failure, names in sources.items():
        first, *others = sorted(names)
        message = failure.message
        if names != {failure.file}:
            message += f" (included from {first}{f' and {len(others)} more' if others else ''})"
        problems.append(Problem(failure.file, failure.line, failure.kind, message))
    return problems
