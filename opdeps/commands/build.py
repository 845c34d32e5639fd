"""A build as the gate sees it: its graph, its selection and its measured binaries."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from opdeps.commands import estimating
from opdeps.commands.model_recording import ModelRecorder
from opdeps.core import by_model, changes, gate, growth
from opdeps.core.gate import BinarySize
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.selection import Selection
from opdeps.files.baseline import Baseline
from opdeps.files.config import Config
from opdeps.runtimes.runtime import Runtime

if TYPE_CHECKING:
    from opdeps.binary.size.measure import Measured


@dataclass
class Build:
    """What is compared with a baseline.

    `selection` is None if there is no `selection_file`. `failures` are reasons not to trust the
    graph or the selection. `sizes` are those of the binaries, as a baseline records them.
    `models` is None if nothing says which models the selection is for.
    """

    runtime: Runtime
    graph: OperatorGraph
    selection_file: Path
    selection: Selection | None
    failures: list[gate.Failure]
    models: ModelRecorder | None = None
    measured: "list[Measured]" = field(default_factory=list)
    sizes: dict[str, dict[str, BinarySize]] = field(default_factory=dict)

    def add_binary(self, path: Path, name: str, symbols: Sequence[Path] = ()) -> None:
        """Measure a binary or a package. `name` is what the baseline calls it."""
        from opdeps.binary.size import measure
        from opdeps.commands import built_from

        by_abi = self.sizes[name] = {}
        clues = self.runtime.component_clues(self.graph)
        needs_of = partial(built_from.needs_of, self.runtime, self.selection)
        for each in measure.measure(
            path, self.graph, self.selection, symbols=symbols, clues=clues, needs_of=needs_of
        ):
            self.measured.append(each)
            size = by_abi.setdefault(each.found.abi, BinarySize(0, 0))
            size.bytes += each.image.shipped
            size.compressed += each.compressed
            if each.found.member:
                size.libraries[each.found.member] = each.image.shipped
            own = each.ownership.own if each.ownership else {}
            operators = sorted({*own, *size.operators})
            size.operators = {n: size.operators.get(n, 0) + own.get(n, 0) for n in operators}

    def held(self) -> dict[str, str]:
        """Each operator that the binaries define, with the name of one that does."""
        return {name: binary.name for binary in self.measured for name in binary.held}

    def compared(self, baseline: Baseline, config: Config, costs: Path | None) -> gate.Comparison:
        """How it differs from a baseline, before any limit is applied. `costs` is --costs."""
        found = gate.Comparison(binaries=gate.pairs(baseline.binaries, self.sizes))
        compared = gate.counterparts(baseline.binaries, self.sizes).values()
        found.unchecked = [name for name in baseline.binaries if name not in compared]
        for owners in (each.ownership for each in reversed(self.measured) if each.ownership):
            found.sizes |= {name: (owners.own[name], n) for name, n in owners.retained.items()}
        old, new = baseline.selection, self.selection
        found.operators = len(new.operators) if new else None
        if not (old and new):
            found.unchecked += [str(self.selection_file)] if old or new else []
            return found
        old = self.runtime.completed(old)
        found.changes = changes.compare(
            changes.Side(old, self.graph), changes.Side(new, self.graph)
        )
        if old.options and new.options and old.options != new.options:
            found.options = old.options, new.options
        if old.runtime and new.runtime not in ("", old.runtime):
            found.runtimes = old.runtime, new.runtime
        found.wider_dtypes = changes.wider_dtypes(old, new)
        estimator = None
        if growth.can_differ(old, new):
            estimator = estimating.estimator(self.runtime, config, costs)
            found.growth = growth.between(estimator, old, new, found.changes)
        # If the selection has not changed, the baseline's records of the models can be reused.
        reusable = None if estimator else baseline.models
        models = self.models.records(reusable) if self.models else None
        found.by_model = by_model.divide(
            by_model.Version(old, baseline.models),
            by_model.Version(new, models),
            by_model.Share(found.changes, found.growth),
            self.graph,
            estimator,
        )
        return found
