"""Gathers what `check` and `report` look at: the graph, the selection and the binaries."""

import contextlib
import os
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from opdeps import choosing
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
        for owners in (each.ownership for each in reversed(self.measured) if each.ownership):
            verdict.sizes |= {name: (owners.own[name], n) for name, n in owners.retained.items()}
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
    build = _selected(ctx, found, request)
    binaries = request.binaries or found.paths(found.settings.check.binaries)
    if not binaries and not request.selection:
        binaries = tuple(Path(os.path.normpath(path.parent / name)) for name in old.binaries)
    for binary in () if request.no_binaries else binaries:
        name = Path(os.path.relpath(binary, path.parent)).as_posix()
        if name not in build.weights:
            _measure(build, binary, name)
    return build


def _selected(ctx: click.Context, found: Config, request: Request) -> Build:
    settings = found.settings
    graph, fresh, remarks = request.graph, None, list[str]()
    named = request.selection or next(iter(found.paths((settings.check.selection or "",))), None)
    default = options.default_selection(found, graph)
    if is_refreshed := bool(settings.sources or settings.models or settings.roots) and not graph:
        # Elsewhere than the user's own output, which a build may have been made from.
        folder = Path(ctx.with_resource(tempfile.TemporaryDirectory()))
        default, graph = folder / options.SELECTION_FILE, folder if settings.sources else None
        console.hold_warnings_of_sources(remarks)
        _refresh(ctx, graph or default, request.torch_graph)
    network = options.load_network(found, graph, request.torch_graph)
    if default.exists() and (is_refreshed or not named):
        fresh = selecting.read_listing(default, network)
        fresh = replace(fresh, path=Path("the selection")) if is_refreshed else fresh
    listing = selecting.read_listing(named, network) if named else fresh
    failures = list(check.doubts(network, listing, fresh))
    if is_refreshed and named and listing and listing.is_closed and not failures:
        inputs = choosing.read_wanted(lambda _told_before: None, found, (), (), ())
        stated = options.stated(found, (), (), ())
        failures += check.uncovered(network, choosing.read_selection(named), inputs, stated)
    is_withdrawn = not listing and default.with_name(f"{default.name}.stale").exists()
    if (is_withdrawn or (is_refreshed and not fresh)) and not failures:
        message = "There is no selection, because of the errors that {} shows"
        command = "opdeps select" if is_refreshed and not graph else "opdeps analyze"
        failures.append(check.Failure(check.INCOMPLETE, message, (command,)))
    build = Build(network, listing.path if listing else named or default, listing, failures)
    build.remarks += remarks
    build.remarks += (f"warning: {caveat}" for caveat in check.caveats(network, listing))
    return build


def _refresh(ctx: click.Context, output: Path, torch_graph: Path | None) -> None:
    """Analyse into a folder, or select into a file. After a finding there is no selection."""
    from opdeps.cli import analyze, select

    command = analyze.analyze if output.is_dir() else select.select
    words = ["--quiet", "-o", str(output), *options.repeated(None, torch_graph, ())]
    inner = command.make_context(command.name, words, ctx.parent)
    with inner, contextlib.redirect_stdout(sys.stderr), contextlib.suppress(click.exceptions.Exit):
        command.invoke(inner)
    console.set_quiet(0)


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
