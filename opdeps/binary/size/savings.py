"""Says whether the user's programs need each component of a binary, and what a selection saves."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from opdeps.binary.size.composition import (
    EXPORT_TABLES,
    ONLY_EXPORTED,
    OVERHEAD,
    UNNAMED,
    Composition,
    Share,
)
from opdeps.binary.size.measure import Measured
from opdeps.core import parts
from opdeps.core.components import ComponentClue, Keeper
from opdeps.core.estimator import Estimator, kept_cases
from opdeps.core.selection import Selection

YES, NO, PARTLY, UNKNOWN = "yes", "no", "partly", "unknown"
APP, OPTIONAL = "if the app calls it", "optional"
_SELECT = "opdeps select"
_HIDES = "For Android and Apple, a selection's build does not export kernel libraries and backends"
_OWN_ROWS = {
    ONLY_EXPORTED: ComponentClue(
        ONLY_EXPORTED,
        "Code of kernel libraries and backends that nothing in the library calls. The linker "
        "keeps it only because it is exported.",
        setting=_SELECT,
        advice=f"{_HIDES}, and has the linker drop dead code.",
    ),
    EXPORT_TABLES: ComponentClue(
        EXPORT_TABLES,
        "The names that the library exports and imports, and the loader's tables of them.",
        setting=f"{_SELECT} shrinks them",
        advice=f"{_HIDES}. A list of the exports that the app uses would shrink them further.",
    ),
    OVERHEAD: ComponentClue(OVERHEAD, "Headers, padding, and tables that describe no one piece."),
    UNNAMED: ComponentClue(UNNAMED, "What no clue leads to, such as the app's own code."),
}


class Component(NamedTuple):
    """One row of the table of components. `needed` is empty if that is no question for it.

    A selection saves between `least` and `most` of its bytes. Those are equal if the programs are
    known.
    """

    clue: ComponentClue
    share: Share
    needed: str = ""
    least: int = 0
    most: int = 0


class Savings(NamedTuple):
    """A binary's components, largest first, and what could go.

    `selection` is what they were judged by, if the programs are known. `assumptions` has the bytes
    that each word of --assume would save besides. `cost_table` names the build that the size of
    something pruned was taken from, if any was.
    """

    components: list[Component]
    selection: Selection | None
    assumptions: dict[str, int]
    cost_table: str

    @property
    def least(self) -> int:
        return sum(each.least for each in self.components)

    @property
    def most(self) -> int:
        return sum(each.most for each in self.components)


def of(
    binary: Measured, selection: Selection | None, costs: Callable[[], Estimator]
) -> Savings | None:
    """None if its components are not known. `costs` is called only if a figure is wanted."""
    if not (composition := binary.composition):
        return None
    judge = _Judge(binary, selection, costs)
    shares = composition.shares
    rows = [judge.row(clue, shares[clue.name]) for clue in composition.clues if clue.name in shares]
    rows += _own_rows(composition, rows)
    rows.sort(key=lambda row: (row.clue.name == UNNAMED, -row.share.bytes, row.clue.name))
    assumptions: dict[str, int] = {}
    for row in (row for row in rows if row.needed == APP and row.clue.assumption):
        size = row.share.bytes + composition.exports[row.clue.name]
        assumptions[row.clue.assumption] = assumptions.get(row.clue.assumption, 0) + size
    return Savings(rows, selection, dict(sorted(assumptions.items())), judge.cost_table)


def _own_rows(composition: Composition, components: Collection[Component]) -> list[Component]:
    """The rows that are none of the runtime's components."""
    gone = {row.clue.name for row in components if row.needed == NO}
    gone |= {clue.name for clue in composition.clues if clue.is_internal}
    hidden, rows = sum(composition.exports[name] for name in gone), []
    for name in composition.shares.keys() - {row.clue.name for row in components}:
        share = composition.shares[name]
        clue = _OWN_ROWS.get(name) or ComponentClue(name, "GPU programs of no known component.")
        if name == ONLY_EXPORTED:
            rows.append(Component(clue, share, NO, share.bytes, share.bytes))
        elif name == EXPORT_TABLES and hidden:
            rows.append(Component(clue, share, PARTLY, hidden, hidden))
        else:
            rows.append(Component(clue._replace(setting="", advice=""), share))
    return rows


class _Judge:
    """Applies a selection to the components of one binary."""

    def __init__(
        self, binary: Measured, selection: Selection | None, costs: Callable[[], Estimator]
    ) -> None:
        self._binary, self._selection, self._costs = binary, selection, costs
        self.cost_table = ""

    def row(self, clue: ComponentClue, share: Share) -> Component:
        selection, size = self._selection, share.bytes
        if clue.keeper == Keeper.NOTHING:
            return Component(clue, share, YES)
        if clue.keeper == Keeper.APP:
            is_gone = selection and clue.assumption in selection.stated.assumed
            return Component(clue, share, *((NO, size, size) if is_gone else (APP, 0, 0)))
        if clue.keeper == Keeper.USER and not clue.operators:
            return Component(clue, share, OPTIONAL)
        kind = parts.BACKEND if clue.part and clue.part.kind == parts.BACKEND else parts.OPERATOR
        if not selection or kind not in selection.pruned:
            return Component(
                clue, share, OPTIONAL if clue.keeper == Keeper.USER else UNKNOWN, 0, size
            )
        if kind == parts.BACKEND:
            is_needed = clue.part in selection.kept
            saved = size - self._backend_bytes(clue, size, selection) if is_needed else size
        else:
            called = selection.operators.keys() & set(clue.operators)
            is_needed = bool(called) or clue.part in selection.kept
            saved = self._saved_of_kernels(clue, share, selection, called)
            if not is_needed and clue.keeper != Keeper.USER and clue.part:
                saved = size
        needed = NO if not is_needed else PARTLY if saved else YES
        if clue.keeper == Keeper.USER and clue.part not in selection.kept and is_needed:
            needed = OPTIONAL
        return Component(clue, share, needed, saved, saved)

    def _backend_bytes(self, clue: ComponentClue, size: int, selection: Selection) -> int:
        """What stays of a backend that the programs need."""
        if not clue.part or not clue.pruned_mark:
            return size
        if self._binary.image.data.find(clue.pruned_mark) >= 0:
            return size
        costs = self._costs()
        kinds = costs.kinds_inside(clue.part)
        if not kinds & selection.pruned:
            return size
        inside = [part for part in costs.built_parts(selection) if part.kind in kinds]
        self.cost_table = costs.build
        return min(size, costs.tally([], None).add([clue.part, *inside]))

    def _saved_of_kernels(
        self, clue: ComponentClue, share: Share, selection: Selection, called: set[str]
    ) -> int:
        """The operators that no program calls, and the dtypes that the others do not need."""
        if clue.keeper == Keeper.PROGRAMS or not share.unselected:
            return 0
        staying, cases = share.selectable - share.unselected, kept_cases(selection)
        if not staying or cases is None:
            return share.unselected
        costs, operators = self._costs(), list(map(parts.operator, sorted(called)))
        whole, pruned = (costs.tally([], each).add(operators) for each in (None, cases))
        if pruned >= whole:
            return share.unselected
        self.cost_table = costs.build
        return share.selectable - staying * pruned // whole
