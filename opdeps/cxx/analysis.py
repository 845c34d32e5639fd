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
from opdeps.cxx.moved_lines import UnitLines
from opdeps.cxx.parsing import cache, runner, shadows
from opdeps.cxx.project.plan import Plan
from opdeps.files import graph_store
from opdeps.support import code_digest
from opdeps.support.text import some_of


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


class _CachedGraph(msgspec.Struct):
    """A linker's result as it is cached, with the lines that `moved_lines` compares."""

    graph: bytes
    stale_settings: list[str]
    lines: list[UnitLines]


class Linker(NamedTuple):
    """How a runtime joins the facts of its extractor into a graph.

    `link` is given the units and their errors. It returns the graph, and a description of each
    setting that matched nothing. `inputs` is all else that those depend on, its own code included,
    and goes into the cache key. `allows_renumbering` says that `moved_lines` holds for it.
    """

    link: Callable[[list[runner.Unit], list[Problem]], tuple[Graph, list[str]]]
    inputs: object
    allows_renumbering: bool = False


def run(plan: Plan, limits: runner.Limits, progress: runner.Progress, linker: Linker) -> Analysis:
    """Parse the plan's units and link them. Each step is skipped if its result is in the cache."""
    parse = partial(
        runner.run, layout=plan.layout, limits=limits, progress=progress, finder=plan.finder
    )
    units = parse(plan.commands)
    failures = _failures(units, plan)
    guesses = platform_guesses.parse(
        plan, () if failures else _watched_files(units, plan)[0], parse
    )
    units += guesses.units
    failures += [
        *guesses.problems,
        *(Problem(p.file, p.line, p.kind, p.message) for p in plan.problems),
    ]
    lines = [_lines_of(unit, plan) for unit in units] if linker.allows_renumbering else []
    name = cache.key(
        code_digest.digest_of(__name__),
        [(u.command.target, u.command.platform, u.command.hides_symbols) for u in units],
        [(each.file, each.shape) for each in lines] or [cache.digest(u.encoded) for u in units],
        (failures, plan.named_runtime, plan.torch_version, plan.is_runtimes_own),
        linker.inputs,
    )
    path = limits.cache_folder / "graphs" / name
    earlier = _load(path)
    if earlier and (linked := _renumbered(earlier, lines, units)):
        graph = graph_store.decode(linked.graph, path)
    else:
        graph, stale_settings = linker.link(units, failures)
        graph.runtime = plan.named_runtime
        linked = _CachedGraph(graph_store.encode(graph), stale_settings, lines)
    if linked != earlier:
        cache.write_with_checksum(path, msgspec.msgpack.encode(linked))
    added = {folder: header for unit in units for folder, header in unit.added.items()}
    notes = [
        f"added the include folder {plan.layout.display_folder(folder)}, for {header}"
        for folder, header in sorted(added.items())
    ]
    files, absent = _watched_files(units, plan)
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


def _watched_files(units: list[runner.Unit], plan: Plan) -> tuple[set[str], frozenset[str]]:
    """The project's files that were read, and the paths at which a new file would be."""
    files, absent = set[str](), set[str]()
    for unit in units:
        # The scan does not know what `#include MACRO` reads.
        unscanned = {
            os.path.normpath(plan.layout.local(os.fsdecode(name))) for name in unit.watched
        }
        unscanned.difference_update(unit.scan.files)
        files.update(unit.scan.files, unscanned)
        absent.update(unit.scan.absent, shadows.hiding_paths(unit.command, unscanned))
    return files, frozenset(absent)


def fill_cache(
    plan: Plan, shard: tuple[int, int], limits: runner.Limits, progress: runner.Progress
) -> list[runner.Unit]:
    """Parse the Kth of N shares of the units into the cache, and link nothing.

    The units are dealt out by size, so every machine gets the same shares.
    """
    number, count = shard
    commands = sorted(plan.commands, key=runner.expected_cost, reverse=True)
    return runner.run(commands[number - 1 :: count], plan.layout, limits, progress, plan.finder)


def _load(path: Path) -> _CachedGraph | None:
    data = cache.read_if_intact(path)
    cache.touch(path)
    return msgspec.msgpack.decode(data, type=_CachedGraph) if data else None


def _lines_of(unit: runner.Unit, plan: Plan) -> UnitLines:
    return moved_lines.of_unit(plan.layout.display(unit.command.source), unit.encoded)


def _renumbered(
    earlier: _CachedGraph, lines: list[UnitLines], units: list[runner.Unit]
) -> _CachedGraph | None:
    graph = moved_lines.renumbered(earlier.graph, earlier.lines, lines, [u.encoded for u in units])
    return _CachedGraph(graph, earlier.stale_settings, lines) if graph else None


def _failures(units: list[runner.Unit], plan: Plan) -> list[Problem]:
    """One problem per error, however many units include the file that has it."""
    sources = defaultdict(set)
    for unit in units:
        for failure in unit.failures:
            sources[failure].add(plan.layout.display(unit.command.source))
    problems = []
    for failure, names in sources.items():
        message = failure.message
        if names != {failure.file}:
            message += f" (included from {some_of(sorted(names), 1)})"
        problems.append(Problem(failure.file, failure.line, failure.kind, message))
    return problems
