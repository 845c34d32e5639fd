"""The gate: which limits a build breaks, and whether what is known of it can be trusted."""

import fnmatch
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import Annotated, NamedTuple

import msgspec

from opdeps.core import dtypes, parts, reach
from opdeps.core.by_model import ByModel
from opdeps.core.changes import Changes
from opdeps.core.diagnostics import Diagnostic, warning
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import Hop, OperatorGraph
from opdeps.core.growth import Growth
from opdeps.core.opname import OpName
from opdeps.core.selection import Selection
from opdeps.core.selection_options import SelectionOptions
from opdeps.core.verdict import Answer, worst
from opdeps.support.amount import Amount, rounded
from opdeps.support.errors import OpdepsError, did_you_mean
from opdeps.support.text import SHOWN, count, first_few

GROWTH, SIZE, NEW_OPERATORS, FORBIDDEN = "max-growth", "max-size", "max-new-operators", "forbid"
ESTIMATED_GROWTH, NEW_PARTS = "max-estimated-growth", "new-parts"
INCOMPLETE, OUTDATED, UNMATCHED, UNMEASURED = "incomplete", "outdated", "unmatched", "unmeasured"
UNKNOWNS = (INCOMPLETE, OUTDATED, UNMATCHED, UNMEASURED)  # These leave open whether a limit holds.
# A new baseline puts these right.
WAIVABLE = (GROWTH, NEW_OPERATORS, NEW_PARTS, ESTIMATED_GROWTH, UNMATCHED, UNMEASURED)
_Bytes = Annotated[int, msgspec.Meta(ge=0)]


class BinarySize(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What one file ships for one ABI. `operators` has their own bytes, where those are known."""

    bytes: _Bytes
    compressed: _Bytes
    libraries: dict[str, _Bytes] = {}
    operators: dict[str, _Bytes] = {}


BinarySizes = Mapping[str, Mapping[str, BinarySize]]  # By each file's path, and then by ABI.


@dataclass(frozen=True)
class Limits:
    """How much a build may grow, and what it may not have. None means that no limit is set."""

    max_growth: Amount | None = None
    max_size: Amount | None = None
    max_new_operators: int | None = None
    forbid: tuple[str, ...] = ()
    max_estimated_growth: Amount | None = None

    def in_force(self, *, binaries: bool, operators: bool) -> "Limits":
        """The limits that have something to apply to, with the defaults.

        Neither the binaries nor the selection may grow, until a limit of its own allows it.
        """
        limits = self if binaries else replace(self, max_growth=None, max_size=None)
        if binaries and self.max_growth is None:
            limits = replace(limits, max_growth=Amount(Fraction(0)))
        if operators and (self.max_new_operators, self.max_estimated_growth) == (None, None):
            limits = replace(limits, max_new_operators=0)
        return limits

    @property
    def allows_new_parts(self) -> bool:
        """A number of operators says nothing of backends, kernel libraries or further dtypes."""
        return self.max_estimated_growth is not None


class Failure(NamedTuple):
    """One reason why the gate fails. `message` has `{}` for each of `names`, the user's text.

    `part` is the new backend, kernel library or part inside a backend that it is about.
    """

    kind: str
    message: str
    names: tuple[str, ...] = ()
    overshoot: int | None = None
    file: str = ""
    line: int = 0
    hops: tuple[Hop, ...] = ()
    part: parts.Part | None = None


class Pair(NamedTuple):
    """One binary for one ABI, in the baseline and now."""

    name: str
    abi: str
    old: BinarySize | None
    new: BinarySize | None


@dataclass
class Comparison:
    """How a build compares with its baseline, and the limits that it breaks.

    `sizes` has each operator's own bytes, and its bytes together with what only it needs.
    `unchecked` names what could not be compared. `growth` is an estimate from the selections alone,
    and `options` has their --assume, --with and --dtypes, if those differ, as `runtimes` has their
    runtimes. `wider_dtypes` are those that the baseline's operators keep only now. `by_model`
    divides the `changes` and the `growth` among the models.
    """

    limits: Limits = field(default_factory=Limits)
    failures: list[Failure] = field(default_factory=list)
    binaries: list[Pair] = field(default_factory=list)
    changes: Changes | None = None
    operators: int | None = None
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)
    growth: Growth | None = None
    options: tuple[SelectionOptions, SelectionOptions] | None = None
    runtimes: tuple[str, str] | None = None
    wider_dtypes: Sequence[str] = ()
    by_model: ByModel | None = None

    @property
    def answer(self) -> Answer:
        return worst(Answer.UNKNOWN if f.kind in UNKNOWNS else Answer.FAIL for f in self.failures)


def counterparts(old: BinarySizes, new: BinarySizes) -> dict[str, str]:
    """The baseline's name for each binary. Build folders differ, so a file's name may do."""
    found = {name: name for name in new if name in old}
    for name in sorted(new.keys() - old.keys()):
        rivals = [n for n in new.keys() - old.keys() if _is_like(name, new[name], n, new[n])]
        alike = [n for n in old.keys() - new.keys() if _is_like(name, new[name], n, old[n])]
        if len(rivals) == len(alike) == 1 or len(old) == len(new) == 1:
            found[name] = (alike or list(old))[0]
    return found


def _is_like(name: str, abis: Iterable[str], other: str, other_abis: Iterable[str]) -> bool:
    return PurePosixPath(name).name == PurePosixPath(other).name and bool({*abis} & {*other_abis})


def pairs(old: BinarySizes, new: BinarySizes) -> list[Pair]:
    names, found = counterparts(old, new), []
    for name, now in new.items():
        before = old.get(names.get(name, ""), {})
        found += [Pair(name, abi, before.get(abi), now.get(abi)) for abi in sorted({*before, *now})]
    return found


def broken(
    comparison: Comparison,
    graph: OperatorGraph,
    selection: Selection | None,
    held: Mapping[str, str],
) -> list[Failure]:
    """The limits that are broken. `held` maps each operator in a binary to that binary's name."""
    limits = comparison.limits
    found = [failure for pair in comparison.binaries for failure in _size_failures(pair, limits)]
    found += _estimate_failures(comparison.growth, limits) if comparison.growth else ()
    found += _new_operator_failures(comparison.changes, limits) if comparison.changes else ()
    found += (
        _other_part_failures(comparison, comparison.changes)
        if comparison.changes is not None
        else ()
    )
    return found + list(_forbidden_failures(limits.forbid, graph, selection, held))


def _size_failures(pair: Pair, limits: Limits) -> Iterator[Failure]:
    old, new, names = pair.old, pair.new, (pair.name, pair.abi)
    if not new:
        yield Failure(UNMATCHED, "{} has no code for {}, which the baseline has", names)
        return
    if not old:
        yield Failure(UNMATCHED, "{} for {} is not in the baseline", names)
    elif limit := limits.max_growth:
        growth, allowed = new.bytes - old.bytes, limit.of(old.bytes)
        if growth > allowed:
            shown = f"{limit} ({allowed:,} bytes)" if limit.is_percent else limit
            over = f"{growth - allowed:,} over the limit of {shown}"
            yield Failure(
                GROWTH, f"{{}} for {{}} grew by {growth:,} bytes, {over}", names, growth - allowed
            )
    if limits.max_size and (excess := new.bytes - limits.max_size.of(0)) > 0:
        over = f"{excess:,} over the ceiling of {limits.max_size}"
        yield Failure(SIZE, f"{{}} for {{}} has {new.bytes:,} bytes, {over}", names, excess)


def _estimate_failures(growth: Growth, limits: Limits) -> Iterator[Failure]:
    if limit := limits.max_estimated_growth:
        allowed = limit.of(growth.before)
        if (excess := growth.change - allowed) > 0:
            shown = f"{limit} ({rounded(allowed)})" if limit.is_percent else rounded(allowed)
            message = f"The estimated size grew by about {rounded(growth.change)}"
            yield Failure(ESTIMATED_GROWTH, f"{message}, over the limit of {shown}", (), excess)
        for part in growth.uncounted_growth:
            message = (
                f"There is no figure for {{}}, so {ESTIMATED_GROWTH} cannot be checked; "
                "{} records one from a build that has it"
            )
            yield Failure(UNMEASURED, message, (part.name, "opdeps costs"))


def _other_part_failures(comparison: Comparison, changes: Changes) -> Iterator[Failure]:
    """For all that a selection has besides its operators."""
    if comparison.runtimes:
        message = "The baseline is for {} and the selection for {}, so their sizes do not compare"
        yield Failure(UNMATCHED, message, comparison.runtimes)
    for part in changes.added.uncompared:
        message = "The baseline does not record its backends, so {} may or may not be new"
        yield Failure(UNMATCHED, message, (part.name,))
    if comparison.limits.allows_new_parts:
        return
    for part in changes.added.parts:
        message = f"The selection has a new {parts.kind_in_words(part.kind)}, {{}}"
        yield Failure(NEW_PARTS, message, (part.name,), part=part)
    for kind in changes.added.whole_kinds:
        yield Failure(NEW_PARTS, "The selection now keeps every {}", (parts.kind_in_words(kind),))
    if comparison.wider_dtypes:
        names = ", ".join(map(dtypes.written, comparison.wider_dtypes))
        yield Failure(NEW_PARTS, "The baseline's operators now also keep {}", (names,))


def _new_operator_failures(changes: Changes, limits: Limits) -> Iterator[Failure]:
    added, limit = len(changes.added.operators), limits.max_new_operators
    if limit is not None and added > limit:
        what = f"{count(added, 'new operator')}, {added - limit:,} over the limit of {limit:,}"
        yield Failure(NEW_OPERATORS, f"The selection has {what}", overshoot=added - limit)


def _forms(name: str) -> set[str]:
    """A pattern without an overload stands for all of them."""
    base = OpName.parse(name).base
    return {name, f"{name}.default"} if name == base else {name, base}


def _matches_any(forms: set[str], pattern: str) -> bool:
    if set(pattern).isdisjoint("*?["):
        return pattern in forms
    return any(fnmatch.fnmatchcase(form, pattern) for form in forms)


def idle_patterns(patterns: tuple[str, ...], graph: OperatorGraph) -> list[str]:
    """Warnings for forbidden patterns that match nothing. Raise for a misspelt built-in."""
    known = graph.operators() if patterns else []
    found: list[str] = []
    forms = {form for name in known for form in _forms(name)}
    namespaces = {"at", "torch", *graph.runtime_namespaces}
    for pattern in (each for each in patterns if not _matches_any(forms, each)):
        namespace = pattern.partition("::")[0].lower()
        is_bare = f"aten::{pattern.replace('::', '.')}" in forms  # As `add.out` is.
        is_misspelt = "::" not in pattern or namespace in namespaces or is_bare
        near = known if is_misspelt or len(found) < SHOWN else []
        hint = did_you_mean(pattern, near, 0.85) or did_you_mean(f"aten::{pattern}", near, 0.9)
        found.append(f"the forbidden operator {pattern} matches nothing in the graph{hint}")
        if is_misspelt:
            raise OpdepsError(
                found[-1] + ("" if hint else "; write one namespace::name[.overload]")
            )
    return first_few(found)


def _forbidden_failures(
    patterns: tuple[str, ...],
    graph: OperatorGraph,
    selection: Selection | None,
    held: Mapping[str, str],
) -> Iterator[Failure]:
    listed = selection.operators if selection else {}
    forms = {name: _forms(name) for name in {*listed, *held}} if patterns else {}
    names = sorted(n for n in forms if any(_matches_any(forms[n], each) for each in patterns))
    asked = reach.roots(selection, graph) if selection and names else []
    for name in names:
        if name not in listed:
            yield Failure(FORBIDDEN, "{} is forbidden, and {} has it", (name, held[name]))
        elif name in asked and listed[name]:
            yield Failure(
                FORBIDDEN, "{} is forbidden, and is selected ({})", (name, str(listed[name]))
            )
        else:
            starts = [*asked, model.BASE, model.ROOT]
            view = reach.view(selection, graph) if selection else graph
            hops = view.shortest_chain(starts, name) if name in graph else None
            yield Failure(
                FORBIDDEN, "{} is forbidden, and is selected", (name,), hops=tuple(hops or ())
            )


def doubts(
    graph: OperatorGraph, selection: Selection | None, fresh: Selection | None
) -> Iterator[Failure]:
    """Reasons why the graph or the selection may lack an operator. `fresh` was just selected."""
    for problem in graph.blocking_problems():
        names = (problem.location, problem.message)
        message = "The analysis is incomplete at {}: {}"
        yield Failure(INCOMPLETE, message, names, file=problem.file, line=problem.line)
    if graph.user and graph.user.changed:
        message = "{} has changed since it was analysed; run {} again"
        yield Failure(OUTDATED, message, (graph.user.changed[0], "opdeps analyze"))
    if graph.user and graph.user.lacks_record:
        message = "{} has no record of its sources, so it may be older than they are; run {} again"
        yield Failure(OUTDATED, message, (str(graph.user.file), "opdeps analyze"))
    if not selection or graph.blocking_problems():
        return
    if selection.is_incomplete:
        message = "{} was written from an incomplete analysis"
        yield Failure(INCOMPLETE, message, (str(selection.path),))
    # A traced selection lacks most of what its roots can call, and is none the older for that.
    needed = {name: fresh.operators[name] for name in reach.roots(fresh, graph)} if fresh else {}
    needed = reach.needed_operators(selection, graph) | needed if selection.is_ours else needed
    if name := min(needed.keys() - selection.operators.keys(), default=None):
        message = "{} lacks {} ({}); select again, with the same graphs as here"
        yield Failure(
            OUTDATED,
            message,
            (str(selection.path), name, str(needed[name])),
            file=str(selection.path.absolute()),
        )


def outdated(selection_file: Path, cause: str) -> Failure:
    """The failure of a saved selection that no longer suits the project. `cause` is a clause."""
    message = "{} no longer suits the models and settings: {}; select again"
    return Failure(
        OUTDATED, message, (str(selection_file), cause), file=str(selection_file.absolute())
    )


def trust_warnings(graph: OperatorGraph, selection: Selection | None) -> Iterator[Diagnostic]:
    """Another tool's selection may be too small to run, which is no question of size."""
    if selection and not selection.is_ours:
        if lacking := len(
            reach.needed_operators(selection, graph).keys() - selection.operators.keys()
        ):
            yield warning(
                f"{selection.path} lacks {count(lacking, 'operator')} that its own can call",
                "`opdeps verify` says what that means for a model",
            )
