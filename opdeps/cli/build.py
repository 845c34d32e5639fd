"""Gathers what `check` and `report` look at: the graph, the selection and the binaries."""

import contextlib
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from opdeps.cli import console, options, selecting
from opdeps.config import Config
from opdeps.gate import changes, check
from opdeps.gate.baseline import Baseline, Weight
from opdeps.graph.network import Network
from opdeps.select.listing import Listing

if TYPE_CHECKING:
    from opdeps.size.measure import Measured


class Request(NamedTuple):
    binaries: tuple[Path, ...]
    no_binaries: bool
    selection: Path | None
    graph: Path | None
    torch_graph: Path | None


@dataclass
class Build:
    """`failures` are reasons not to trust the graph or the selection."""

    network: Network
    selection: Path
    listing: Listing | None
    failures: list[check.Failure]
    measured: "list[Measured]" = field(default_factory=list)
    weights: dict[str, dict[str, Weight]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def held(self) -> dict[str, str]:
        return {name: binary.name for binary in self.measured for name in binary.held}

    def compared(self, path: Path, old: Baseline) -> check.Verdict:
        """How it differs from the baseline, before any limit is applied."""
        verdict = check.Verdict(binaries=check.pairs(old.binaries, self.weights))
        compared = check.counterparts(old.binaries, self.weights).values()
        verdict.unchecked = [name for name in old.binaries if name not in compared]
        verdict.operators = len(self.listing.reasons) if self.listing else None
        if self.listing and old.operators is not None:
            sides = (Listing(path, old.operators), self.listing)
            verdict.changes = changes.compare(*(changes.Side(s, self.network) for s in sides))
        elif self.listing or old.operators is not None:
            verdict.unchecked.append(str(self.selection))
        return verdict


def gather(ctx: click.Context, found: Config, request: Request, path: Path, old: Baseline) -> Build:
    """`path` is the baseline's, whose folder its binaries' names start at."""
    if request.binaries and request.no_binaries:
        raise click.UsageError("--no-binaries contradicts --binary")
    named = request.selection or found.path(found.settings.check.selection)
    has_failed = not (named or request.graph) and not _refresh(ctx, found, request.torch_graph)
    network = options.load_network(found, request.graph, request.torch_graph)
    selection = named or options.default_selection(found, request.graph)
    is_there = named or (selection.exists() and not has_failed)
    listing = selecting.read_listing(selection, network) if is_there else None
    failures = list(check.doubts(network, listing))
    is_withdrawn = not listing and selection.with_name(f"{selection.name}.stale").exists()
    if (has_failed or is_withdrawn) and not failures:
        message = "The analysis ended with errors and wrote no selection; {} shows them"
        failures.append(check.Failure(check.INCOMPLETE, message, ("opdeps analyze",)))
    build = Build(network, selection, listing, failures)
    binaries = request.binaries or found.paths(found.settings.check.binaries)
    if not binaries and not request.selection:
        binaries = tuple(Path(os.path.normpath(path.parent / name)) for name in old.binaries)
    for binary in () if request.no_binaries else binaries:
        name = Path(os.path.relpath(binary, path.parent)).as_posix()
        if name not in build.weights:
            _measure(build, binary, name)
    return build


def _refresh(ctx: click.Context, found: Config, torch_graph: Path | None) -> bool:
    """Run the command that the settings have inputs for. False if that has a finding."""
    from opdeps.cli import analyze, select

    settings = found.settings
    if not (settings.sources or settings.models or settings.roots):
        return True
    command = analyze.analyze if settings.sources else select.select
    words = ["--quiet", *options.repeated(None, torch_graph, ())]
    try:
        inner = command.make_context(command.name, words, ctx.parent)
        with inner, contextlib.redirect_stdout(sys.stderr):
            command.invoke(inner)
    except click.exceptions.Exit as ending:
        return not ending.exit_code
    finally:
        console.set_quiet(0)
    return True


def _measure(build: Build, binary: Path, name: str) -> None:
    from opdeps.reports import sizes
    from opdeps.size import measure

    weights = build.weights[name] = {}
    for each in measure.measure(binary, build.network, build.listing):
        build.measured.append(each)
        build.remarks += sizes.remarks(each, build.network, build.listing)
        weight = weights.setdefault(each.found.abi, Weight(0, 0))
        weight.bytes += each.image.shipped
        weight.compressed += each.compressed
        if each.found.member:
            weight.libraries[each.found.member] = each.image.shipped
        own = each.ownership.own if each.ownership else {}
        operators = sorted({*own, *weight.operators})
        weight.operators = {n: weight.operators.get(n, 0) + own.get(n, 0) for n in operators}
