"""Divides the difference between two selections among the models that cause it.

The old selection is turned into the new one in steps: first by all that no model's change explains,
and then by one model after another, the costliest first. Each step is compared and estimated as any
two selections are. So the steps add up to the whole, and what several models need counts once.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from opdeps.core import changes, delegation, growth, parts
from opdeps.core.changes import Cause, Changes, Difference, Side
from opdeps.core.estimator import Estimator
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.growth import Growth
from opdeps.core.model_records import WHOLE_KIND, ModelRecord, ModelRecords, earlier_paths
from opdeps.core.parts import Part
from opdeps.core.selection import Kept, Selection


class Share(NamedTuple):
    """Some of the changes, with their estimate if they can change a build's size."""

    changes: Changes
    growth: Growth | None = None


NO_SHARE = Share(Changes(Difference(), Difference()))


@dataclass(frozen=True)
class ModelChange:
    """One model on both sides, or on one. `old_path` is empty unless it had another path.

    `alone` is the estimate for it if no other model had changed.
    """

    path: str
    old: ModelRecord | None
    new: ModelRecord | None
    old_path: str = ""
    share: Share = NO_SHARE
    alone: int = 0

    @property
    def has_same_content(self) -> bool:
        return bool(self.old and self.new and self.old.digest == self.new.digest)

    @property
    def size_change(self) -> int:
        return (self.new.size if self.new else 0) - (self.old.size if self.old else 0)

    @property
    def move(self) -> delegation.Move | None:
        if not (self.old and self.new):
            return None
        return delegation.move_between(self.old.workload, self.new.workload)


class ByModel(NamedTuple):
    """Every model of either side, the costliest first, and the `rest` that is due to none.

    Unless it `knows_old_models`, a model with no old record may or may not be new.
    """

    models: list[ModelChange]
    rest: Share
    knows_old_models: bool


class Version(NamedTuple):
    """A selection, and the models behind it if those are known."""

    selection: Selection
    models: ModelRecords | None


class _Step(NamedTuple):
    gained: Kept
    lost: Kept


def divide(
    old: Version, new: Version, whole: Share, graph: OperatorGraph, costs: Estimator | None
) -> ByModel | None:
    """None if there is no model to speak of. `costs` is None if the selections are alike."""
    if new.models is None or not (models := list(_paired(old.models or {}, new.models))):
        return None
    knows_old_models = old.models is not None
    steps = _steps(models, old.selection, new.selection, whole.changes)
    if not (costs and any(step.gained or step.lost for step in steps)):
        return ByModel(models, whole, knows_old_models)

    def share(before: Selection, after: Selection) -> Share:
        if not growth.can_differ(before, after):
            return NO_SHARE
        found = changes.compare(Side(before, graph), Side(after, graph))
        return Share(found, growth.between(costs, before, after, found))

    current = _with_earlier_parts(new.selection, old.selection)
    for step in steps:
        current = _after(current, _Step(step.lost, step.gained))
    rest, start = share(old.selection, current), costs.size(current)
    alone = [costs.size(_after(current, step)) - start if any(step) else 0 for step in steps]
    divided = []
    for number in sorted(range(len(models)), key=lambda number: -alone[number]):
        before, current = current, _after(current, steps[number])
        divided.append(replace(models[number], share=share(before, current), alone=alone[number]))
    return ByModel(divided, rest, knows_old_models)


def _paired(old: ModelRecords, new: ModelRecords) -> Iterator[ModelChange]:
    earlier = earlier_paths(old, new)
    for path in sorted(new):
        before = earlier.get(path, "")
        yield ModelChange(path, old.get(before), new[path], "" if before == path else before)
    for path in sorted(old.keys() - earlier.values()):
        yield ModelChange(path, old[path], None)


def _steps(
    models: list[ModelChange], old: Selection, new: Selection, whole: Changes
) -> list[_Step]:
    """What each model brings and takes away.

    That is nothing that a model with the same content also gains or loses, nor what a changed call
    in the user's sources does.
    """
    old, new = old.filled_from(new), new.filled_from(old)
    same = [each for each in models if each.has_same_content]
    added = _claimable(new, old, whole.added, (each.new for each in same))
    removed = _claimable(old, new, whole.removed, (each.old for each in same))

    # With the settings, the sources and all other models as they were, only one can be the cause.
    has_one_cause = (
        len(models) - len(same) == 1
        and (old.options, old.runtime) == (new.options, new.runtime)
        and not any(_is_in_sources(cause) for each in whole for cause in each.causes)
    )
    gained = _claims([each.new for each in models], added, new, has_one_cause)
    lost = _claims([each.old for each in models], removed, old, has_one_cause)
    pairs = zip(models, gained, lost, strict=True)
    return [_Step({}, {}) if each.has_same_content else _Step(*step) for each, *step in pairs]


def _claims(
    records: list[ModelRecord | None], among: Kept, selection: Selection, has_one_cause: bool
) -> list[Kept]:
    """The parts `among` these that each model needs.

    No model needs a part by itself if one turns on a condition, and another has the call that this
    opens. Such a part goes with its caller or, if that stays, to the one cause.
    """
    needs = [each.needs if each else {} for each in records]
    claims = [{p: why or among[p] for p, why in each.items() if p in among} for each in needs]
    for part in among.keys() - {part for each in claims for part in each}:
        callers, caller = {part}, selection.reason(part).by
        while caller and caller in among and caller not in callers:
            callers.add(caller)
            caller = selection.reason(caller).by
        is_opened = has_one_cause and caller is not None
        for own, claim in zip(needs, claims, strict=True):
            if is_opened or not callers.isdisjoint(own):
                claim[part] = among[part]
    return list(claims)


def _is_in_sources(cause: Cause) -> bool:
    return bool(cause.caller and cause.site and cause.site.is_users)


def _claimable(
    ours: Selection,
    theirs: Selection,
    difference: Difference,
    unchanged: Iterable[ModelRecord | None],
) -> Kept:
    extra = {p: why for p, why in ours.kept.items() if p.kind in theirs.pruned}
    extra |= {Part(WHOLE_KIND, kind): () for kind in difference.whole_kinds}
    excluded = {*theirs.kept, *(part for each in unchanged if each for part in each.needs)}
    for cause in filter(_is_in_sources, difference.causes):
        names = (cause.operator, *(hop.callee for hop in cause.brings))
        excluded.update(map(parts.operator, names))
    return {part: why for part, why in extra.items() if part not in excluded}


def _with_earlier_parts(new: Selection, old: Selection) -> Selection:
    """Until the step that makes a kind whole, a build has the old selection's parts of it."""
    earlier = {part: why for part, why in old.other_parts.items() if new.keeps_whole(part.kind)}
    return new | Selection(kept={part: (why,) for part, why in earlier.items()})


def _after(selection: Selection, step: _Step) -> Selection:
    whole, pruned = ({part.name for part in each if part.kind == WHOLE_KIND} for each in step)
    kept = {
        part: why
        for part, why in {**step.gained, **selection.kept}.items()
        if part not in step.lost and part.kind != WHOLE_KIND
    }
    return replace(
        selection, kept=dict(sorted(kept.items())), pruned=(selection.pruned | pruned) - whole
    )
