"""A selection that was written earlier: its operators, and why each is there."""

from dataclasses import dataclass
from pathlib import Path

from opdeps.graph import model
from opdeps.graph.network import Network
from opdeps.roots.inputs import Input, Kind
from opdeps.select.coverage import is_generated
from opdeps.select.selection import Selection

_CALLER = "for "


@dataclass(frozen=True)
class Listing:
    """`reasons` are as in a Selection, or empty where the file gives none."""

    path: Path
    reasons: dict[str, str]
    is_closed: bool = False  # It was when opdeps wrote it.
    is_incomplete: bool = False

    @classmethod
    def read(cls, source: Input, network: Network) -> "Listing":
        reasons = {}
        if source.keeps_all_operators:
            reasons = dict.fromkeys(filter(model.is_operator, network.nodes), "all are kept")
        for root in source.operators:
            name = str(root.name)
            reason = root.reason
            if not reason and source.kind == Kind.SELECTION and not source.is_ours:
                reason = f"in {source.path.name}" if root.flagged else ""
            family = network.overloads(name) if root.all_overloads else []
            reasons |= dict.fromkeys(family or [name], reason)
        return cls(source.path, dict(sorted(reasons.items())), source.is_ours, source.is_incomplete)

    @classmethod
    def of(cls, path: Path, chosen: Selection) -> "Listing":
        return cls(path, dict(chosen.operators), True, bool(chosen.problems))

    def caller(self, name: str) -> str | None:
        """The operator, class or special node that the file says it is there for."""
        reason = self.reasons.get(name, "")
        caller = reason.removeprefix(_CALLER)
        is_node = caller in (model.BASE, model.ROOT) or model.is_class(caller)
        return caller if caller != reason and (is_node or caller in self.reasons) else None

    def roots(self, network: Network) -> list[str]:
        """Those that were asked for and, where the file does not say, those that nothing needs."""
        found = [name for name, why in self.reasons.items() if why and not self.caller(name)]
        called = {callee for name in self.reasons for callee in network.calls(name)}
        needed = set(network.closure([*found, model.BASE, model.ROOT]))
        for name in sorted(self.reasons, key=lambda name: name in called):
            if name not in needed and not self.caller(name):
                found.append(name)
                needed.update(network.closure([name]))
        return sorted(found)

    def dominators(self, network: Network) -> dict[str, str]:
        """For each operator that is there only because of one other, that other."""
        return network.dominators([*self.roots(network), model.BASE, model.ROOT], self.reasons)

    def outside(self, held: set[str], network: Network) -> tuple[list[str], list[str]]:
        """Of a binary's unlisted operators: those a build prunes, and the user's that it cannot."""
        prunable, fixed = [], []
        for name in sorted((held - self.reasons.keys()) & network.nodes.keys()):
            kernels = network.nodes[name].kernels
            if not any(kernel.function for kernel in kernels):
                continue  # It has no code. torchgen's template has one such schema in every build.
            defining = [kernel for kernel in kernels if kernel.defines] or kernels
            if all(kernel.selective or is_generated(kernel) for kernel in defining):
                prunable.append(name)
            elif network.pytorch and name not in network.pytorch.nodes:
                fixed.append(name)
        return prunable, fixed
