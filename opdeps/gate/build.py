"""A build as the gate sees it: its graph, its selection and its measured binaries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from opdeps.estimate.estimator import Estimator
from opdeps.gate import changes, check, growth
from opdeps.gate.baseline import Baseline, Weight
from opdeps.graph.network import Network
from opdeps.select.listing import Listing

if TYPE_CHECKING:
    from opdeps.size.measure import Measured


@dataclass
class Build:
    """What is compared with a baseline.

    `listing` is None if there is no file at `selection`. `failures` are reasons not to trust the
    graph or the selection. `weights` are the binaries' sizes, as a baseline records them.
    `costs` opens the tables to estimate from, when they are wanted.
    """

    network: Network
    selection: Path
    listing: Listing | None
    failures: list[check.Failure]
    measured: "list[Measured]" = field(default_factory=list)
    weights: dict[str, dict[str, Weight]] = field(default_factory=dict)
    costs: Callable[[], Estimator] | None = field(default=None, kw_only=True)

    def add_binary(self, path: Path, name: str, symbols: Sequence[Path] = ()) -> None:
        """Measure a binary or a package. `name` is what the baseline calls it."""
        from opdeps.size import measure

        weights = self.weights[name] = {}
        for each in measure.measure(path, self.network, self.listing, symbols=symbols):
            self.measured.append(each)
            weight = weights.setdefault(each.found.abi, Weight(0, 0))
            weight.bytes += each.image.shipped
            weight.compressed += each.compressed
            if each.found.member:
                weight.libraries[each.found.member] = each.image.shipped
            own = each.ownership.own if each.ownership else {}
            operators = sorted({*own, *weight.operators})
            weight.operators = {n: weight.operators.get(n, 0) + own.get(n, 0) for n in operators}

    def held(self) -> dict[str, str]:
        """Each operator that the binaries define, with the name of one that does."""
        return {name: binary.name for binary in self.measured for name in binary.held}

    def compared(self, path: Path, old: Baseline) -> check.Verdict:
        """How it differs from the baseline at `path`, before any limit is applied."""
        verdict = check.Verdict(binaries=check.pairs(old.binaries, self.weights))
        compared = check.counterparts(old.binaries, self.weights).values()
        verdict.unchecked = [name for name in old.binaries if name not in compared]
        for owners in (each.ownership for each in reversed(self.measured) if each.ownership):
            verdict.sizes |= {name: (owners.own[name], n) for name, n in owners.retained.items()}
        verdict.operators = len(self.listing.reasons) if self.listing else None
        if self.listing and (recorded := old.listing(path)):
            sides = (recorded, self.listing)
            verdict.changes = changes.compare(*(changes.Side(s, self.network) for s in sides))
            if all(s.has_premises for s in sides) and recorded.premises != self.listing.premises:
                verdict.options = recorded.premises, self.listing.premises
            if recorded.runtime and self.listing.runtime not in ("", recorded.runtime):
                verdict.runtimes = recorded.runtime, self.listing.runtime
            verdict.wider_dtypes = changes.wider_dtypes(*sides)
            if self.costs and growth.can_differ(*sides):
                verdict.growth = growth.between(self.costs(), *sides, verdict.changes)
        elif self.listing or old.operators is not None:
            verdict.unchecked.append(str(self.selection))
        return verdict
