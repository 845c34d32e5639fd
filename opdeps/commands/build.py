"""A build as the gate sees it: its graph, its selection and its measured binaries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from opdeps.core import changes, gate, growth
from opdeps.core.estimator import Estimator
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.listing import Listing
from opdeps.files.baseline import Baseline, BinarySize

if TYPE_CHECKING:
    from opdeps.binary.size.measure import Measured


@dataclass
class Build:
    """What is compared with a baseline.

    `listing` is None if there is no file at `selection`. `failures` are reasons not to trust the
    graph or the selection. `weights` are the binaries' sizes, as a baseline records them.
    `costs` opens the tables to estimate from, when they are wanted.
    """

    graph: OperatorGraph
    selection: Path
    listing: Listing | None
    failures: list[gate.Failure]
    measured: "list[Measured]" = field(default_factory=list)
    weights: dict[str, dict[str, BinarySize]] = field(default_factory=dict)
    costs: Callable[[], Estimator] | None = field(default=None, kw_only=True)

    def add_binary(self, path: Path, name: str, symbols: Sequence[Path] = ()) -> None:
        """Measure a binary or a package. `name` is what the baseline calls it."""
        from opdeps.binary.size import measure

        weights = self.weights[name] = {}
        for each in measure.measure(path, self.graph, self.listing, symbols=symbols):
            self.measured.append(each)
            weight = weights.setdefault(each.found.abi, BinarySize(0, 0))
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

    def compared(self, path: Path, old: Baseline) -> gate.Verdict:
        """How it differs from the baseline at `path`, before any limit is applied."""
        verdict = gate.Verdict(binaries=gate.pairs(old.binaries, self.weights))
        compared = gate.counterparts(old.binaries, self.weights).values()
        verdict.unchecked = [name for name in old.binaries if name not in compared]
        for owners in (each.ownership for each in reversed(self.measured) if each.ownership):
            verdict.sizes |= {name: (owners.own[name], n) for name, n in owners.retained.items()}
        verdict.operators = len(self.listing.reasons) if self.listing else None
        if self.listing and (recorded := old.listing(path)):
            sides = (recorded, self.listing)
            verdict.changes = changes.compare(*(changes.Side(s, self.graph) for s in sides))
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
