"""The whole analysis: from a plan to the operator graph."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from opdeps.core.diagnostics import Diagnostic
from opdeps.core.graph.model import Graph, Problem
from opdeps.cxx import moved_lines, platform_guesses
from opdeps.cxx.link_rules import ModelReader
from opdeps.cxx.moved_lines import UnitLines
from opdeps.cxx.parsing import cache, runner, shadows
from opdeps.cxx.project.plan import Plan
from opdeps.files import graph_store
from opdeps.files.config import Settings
from opdeps.support import code_digest, gc_pause


@dataclass
class Analysis:
    """The graph of some sources, and how it came about.

    `stale_settings` describe the settings that matched nothing, `files` are the sources and the
    project's headers that were read, and `encoded` is the graph as it is stored. A file that
    appears at one of the `absent` paths would be read instead of a header.
    """

    graph: Graph
    notes: list[str]
    stale_settings: list[str]
    cached_units: int
    files: set[str]
    encoded: bytes = b""
    has_grown_cache: bool = True
    absent: frozenset[str] = frozenset()
    remarks: Sequence[Diagnostic] = ()


class _Linked(msgspec.Struct):
    graph: bytes
    stale_settings: list[str]
    lines: list[UnitLines]


class OwnLinker(NamedTuple):
    """How a runtime links the facts of its own extractor.

    `link` is given the units and their errors. `inputs` is all else that its graph depends on.
    """

    link: Callable[[list[runner.Unit], list[Problem]], Graph]
    inputs: object


def run(
    plan: Plan,
    settings: Settings,
    limits: runner.Limits,
    progress: runner.Progress,
    own_linker: OwnLinker | None = None,
    models: ModelReader | None = None,
) -> Analysis:
    """Parse and link. Each target and platform is linked alone, and the graph is their union."""
    parse = partial(
        runner.run, layout=plan.layout, limits=limits, progress=progress, finder=plan.finder
    )
    units = parse(plan.commands)
    failures = _failures(units, plan)
    guesses = platform_guesses.parse(plan, () if failures else _watched(units, plan)[0], parse)
    units += guesses.units
    failures += [
        *guesses.problems,
        *(Problem(p.file, p.line, p.kind, p.message) for p in plan.problems),
    ]
    # A runtime's own facts have another form, and a [[resolve]] may depend on a line's number.
    may_renumber = not (own_linker or any(each.at or each.origins for each in settings.resolve))
    lines = [_lines_of(unit, plan) for unit in units] if may_renumber else []
    name = cache.key(
        code_digest.digest_of(__name__),
        (settings.keys, settings.exports, settings.resolve, plan.link_rules, plan.torch_version),
        [(_program(unit), unit.command.hides_symbols) for unit in units],
        [(each.file, each.shape) for each in lines] or [cache.digest(u.encoded) for u in units],
        models and models.version,
        (failures, plan.named_runtime, plan.gpu_functions),
        own_linker and own_linker.inputs,
    )
    path = limits.cache_folder / "graphs" / name
    earlier = _load(path)
    if earlier and (linked := _renumbered(earlier, lines, units)):
        graph = graph_store.decode(linked.graph, path)
    else:
        stale_settings: list[str] = []
        if own_linker:
            graph = own_linker.link(units, failures)
        else:
            graph, stale_settings = _link(units, plan, settings, models)
            graph.problems = sorted({*graph.problems, *failures})
        graph.runtime = plan.named_runtime
        linked = _Linked(graph_store.encode(graph), stale_settings, lines)
    if linked != earlier:
        cache.write_sealed(path, msgspec.msgpack.encode(linked))
    added = {folder: header for unit in units for folder, header in unit.added.items()}
    notes = [
        f"added the include folder {plan.layout.display_folder(folder)}, for {header}"
        for folder, header in sorted(added.items())
    ]
    files, absent = _watched(units, plan)
    cached = sum(unit.cached for unit in units)
    has_grown = not earlier or cached < len(units)
    return Analysis(
        graph,
        notes,
        linked.stale_settings,
        cached,
        files,
        linked.graph,
        has_grown,
        absent,
        guesses.remarks,
    )


def _watched(units: list[runner.Unit], plan: Plan) -> tuple[set[str], frozenset[str]]:
    """The project's files that were read, and the paths at which a new file would be."""
    files, absent = set[str](), set[str]()
    for unit in units:
        # The scan does not know what `#include MACRO` reads.
        unscanned = {
            os.path.normpath(plan.layout.local(os.fsdecode(name))) for name in unit.watched
        }
        unscanned.difference_update(unit.scan.files)
        files.update(unit.scan.files, unscanned)
        absent.update(unit.scan.absent, shadows.of(unit.command, unscanned))
    return files, frozenset(absent)


def fill_cache(
    plan: Plan, shard: tuple[int, int], limits: runner.Limits, progress: runner.Progress
) -> list[runner.Unit]:
    """Parse the Kth of N shares of the units. They are dealt by size, the same on any machine."""
    number, count = shard
    commands = sorted(plan.commands, key=runner.expected_cost, reverse=True)
    return runner.run(commands[number - 1 :: count], plan.layout, limits, progress, plan.finder)


def _load(path: Path) -> _Linked | None:
    data = cache.read_sealed(path)
    cache.touch(path)
    return msgspec.msgpack.decode(data, type=_Linked) if data else None


def _lines_of(unit: runner.Unit, plan: Plan) -> UnitLines:
    return moved_lines.of_unit(plan.layout.display(unit.command.source), unit.encoded)


def _renumbered(
    earlier: _Linked, lines: list[UnitLines], units: list[runner.Unit]
) -> _Linked | None:
    graph = moved_lines.renumbered(earlier.graph, earlier.lines, lines, [u.encoded for u in units])
    return _Linked(graph, earlier.stale_settings, lines) if graph else None


@gc_pause.paused()
def _link(
    units: list[runner.Unit], plan: Plan, settings: Settings, models: ModelReader | None
) -> tuple[Graph, list[str]]:
    from opdeps.runtimes.lite.link import build
    from opdeps.runtimes.lite.link.policy import LinkPolicy

    policy = LinkPolicy(settings, plan.link_rules, models, plan.gpu_functions)
    targets = sorted({unit.command.target for unit in units})
    graph = Graph({}, [], plan.torch_version, targets, len(units), plan.is_runtimes_own)
    graph.details = policy.rules.details
    for program in sorted(set(map(_program, units))):
        graph.add(build.link((u.facts() for u in units if _program(u) == program), policy))
    graph.problems = sorted({*graph.problems, *policy.unmatched_roots()})
    return graph, policy.unused()


def _program(unit: runner.Unit) -> tuple[str, str]:
    """What the units that are linked together have in common."""
    return unit.command.target, unit.command.platform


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
