"""The lite interpreter's linker, in the form that `cxx.analysis` runs and caches."""

from functools import partial

from opdeps.core.graph.model import Graph, Problem
from opdeps.cxx.analysis import Linker
from opdeps.cxx.parsing import cache
from opdeps.cxx.parsing.runner import Unit
from opdeps.cxx.project.plan import Plan
from opdeps.files.config import Settings
from opdeps.runtimes.lite.extract.facts import CallFacts
from opdeps.runtimes.lite.link.link_rules import ModelReader
from opdeps.runtimes.lite.planning import LitePlan
from opdeps.support import code_digest, gc_pause


def linker_for(plan: Plan, settings: Settings, models: ModelReader | None) -> Linker:
    """The linker for a `LitePlan`. `models` reads any model that the sources hold as an array."""
    assert isinstance(plan, LitePlan)
    inputs = (
        code_digest.digest_of(__name__),
        (settings.keys, settings.exports, settings.resolve),
        (plan.link_rules, plan.gpu_functions),
        models and models.version,
    )
    names_lines = any(each.at or each.origins for each in settings.resolve)
    return Linker(
        partial(_link, plan, settings, models), inputs, allows_renumbering=not names_lines
    )


@gc_pause.paused()
def _link(
    plan: LitePlan,
    settings: Settings,
    models: ModelReader | None,
    units: list[Unit],
    failures: list[Problem],
) -> tuple[Graph, list[str]]:
    """Each target and platform is linked alone, and the graph is their union."""
    # These are slow to import, and a run that finds its graph in the cache does without them.
    from opdeps.runtimes.lite.link import build
    from opdeps.runtimes.lite.link.policy import LinkPolicy

    policy = LinkPolicy(settings, plan.link_rules, models, plan.gpu_functions)
    targets = sorted({unit.command.target for unit in units})
    graph = Graph({}, [], plan.torch_version, targets, len(units), plan.is_runtimes_own)
    graph.details = policy.rules.details
    for program in sorted(set(map(_program, units))):
        graph.add(build.link((_facts(u) for u in units if _program(u) == program), policy))
    graph.problems = sorted({*graph.problems, *policy.unmatched_roots(), *failures})
    return graph, policy.unused()


def _program(unit: Unit) -> tuple[str, str]:
    """What the units that are linked together have in common."""
    return unit.command.target, unit.command.platform


def _facts(unit: Unit) -> CallFacts:
    facts = cache.decode(unit.details(), CallFacts)
    facts.hides_symbols = unit.command.hides_symbols
    return facts
