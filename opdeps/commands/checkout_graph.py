"""The graph of a checkout that --runtime names. After the first time, it comes from the cache."""

from pathlib import Path

from opdeps.commands.cache import DEFAULT_CACHE
from opdeps.commands.workspace import Workspace
from opdeps.core.graph.model import Graph
from opdeps.cxx import analysis
from opdeps.cxx.parsing.runner import Limits
from opdeps.cxx.project.request import PlanRequest
from opdeps.reports import problems
from opdeps.runtimes.runtime import Runtime
from opdeps.support import machine


def of(runtime: Runtime, checkout: Path, workspace: Workspace) -> Graph:
    """The settings `flags` and `exclude` are for the user's own sources, so they do not apply."""
    settings, reporter = workspace.config.settings, workspace.reporter
    reporter.note(f"analysing {checkout}, which takes some minutes unless it is in the cache")
    with DEFAULT_CACHE.usable(workspace.config, reporter) as cache:
        flags = settings.runtime_flags, workspace.config.path(".") or Path.cwd()
        request = PlanRequest(
            (checkout,), checkout, cache, reporter, targets=settings.targets, extra_flags=(flags,)
        )
        plan = runtime.sources.plan(request, is_checkout=True)
        limits = Limits(settings.jobs or machine.default_jobs(), settings.unit_timeout, cache)
        linker = runtime.sources.linker(plan, runtime.sources.for_checkout(settings), None)
        graph = analysis.run(plan, limits, reporter.listener.on_progress, linker).graph
    doubts = (each for each in graph.problems if not each.blocking and each.kind != "undefined")
    reporter.report(*map(problems.as_diagnostic, doubts))
    return graph
