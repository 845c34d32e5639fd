"""Works out which kernels and dtype cases some programs, lists and earlier selections need."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from opdeps.core import dtypes, parts
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.parts import Reason
from opdeps.core.selection import Selection, kept_of
from opdeps.runtimes.executorch import build
from opdeps.runtimes.executorch.build import BuildDetails, Case
from opdeps.runtimes.executorch.kernels import libraries, refusals
from opdeps.runtimes.executorch.kernels.lookup import Kernels, Reached, kernels_of
from opdeps.runtimes.executorch.programs.calls import KernelCall, unseen_call
from opdeps.runtimes.executorch.programs.program import Program

_OPTIMIZED, _LLM = libraries.OPTIMIZED.name, libraries.LLM.name


def select(graph: OperatorGraph, inputs: list[Input], dtype_names: Sequence[str]) -> Selection:
    """With no inputs, every operator of the analysed sources is needed.

    Every operator is also kept for the dtypes that are named. With none, one that no program calls
    keeps them all.
    """
    kernels = kernels_of(graph)
    collector = _Collector(kernels, dtype_names)
    if not inputs:
        collector.add_names(graph.top.nodes, dtype_names, parts.IN_THE_SOURCES, source="")
    for source in inputs:
        collector.add_input(source)
    collector.finish()
    operators, details = dict(sorted(collector.operators.items())), collector.details
    first_reasons = {(c.tag, c.dtype, c.operator): c for c in reversed(collector.cases)}
    for names in (details.roots, details.fixed_backends, details.refused_by_optimized):
        names[:] = sorted(set(names))
    details.libraries = _by_library(kernels, operators, collector.needing_optimized)
    # A list of names never has the primitive operators that its programs need.
    _count_slots(details, kernels, has_every_primitive=bool(inputs) and not details.roots)
    details.kernel_sources = kernels.sources_for(operators)
    if graph.user:
        details.own_sources = list(filter(os.path.isfile, graph.source_files))
        details.own_graph = os.path.abspath(graph.user.file)
    return selection_of(kernels.runtime, operators, sorted(first_reasons.values()), details)


def selection_of(
    runtime: str, operators: Mapping[str, Reason], cases: list[Case], details: BuildDetails
) -> Selection:
    """The kernel libraries that take an option follow from the `details`."""
    needed = {
        name: Reason(parts.operator(names[0]))
        for name, names in details.libraries.items()
        if name in libraries.BY_NAME and libraries.BY_NAME[name].options
    }
    if _LLM in needed:
        needed.setdefault(_OPTIMIZED, Reason(parts.kernel_library(_LLM)))
    kept = kept_of(parts.OPERATOR, operators) | build.as_parts(cases)
    return Selection(
        runtime,
        kept | kept_of(parts.KERNEL_LIBRARY, dict(sorted(needed.items()))),
        frozenset({parts.OPERATOR, parts.DTYPE_CASE, parts.KERNEL_LIBRARY}),
        is_ours=True,
        unlisted=build.PRIMITIVES if details.primitive_macros is None else (),
        details=details,
    )


def has_optimized(selection: Selection) -> bool:
    """Whether a build of it is sure to have the optimized library."""
    return parts.kernel_library(_OPTIMIZED) in selection.kept


def is_for(kernels: Kernels, earlier: Selection) -> bool:
    """Whether opdeps made a selection for these very kernels, ExecuTorch's and the user's."""
    details = build.details_in(earlier)
    return (
        details is not None
        and kernels.is_covered_by(details.sources_digest)
        and details.own_digest == kernels.own_digest
    )


class _Collector:
    """Gathers what one input after another needs. The first reason for an operator stays."""

    def __init__(self, kernels: Kernels, dtype_names: Sequence[str]) -> None:
        self._kernels, self._dtypes = kernels, dtype_names
        self._named: set[str] = set()  # The operators that more than a pattern asks for.
        self._has_root_of_any_dtype = False
        self.operators: dict[str, Reason] = {}
        self.cases = list(_cases(kernels.reached_always(), "", ""))
        self.needing_optimized: set[str] = set()
        self.details = BuildDetails(
            sources_digest=kernels.builtin.sources_digest,
            tags=kernels.tags,
            own_digest=kernels.own_digest,
            dtypes=list(dtype_names),
        )

    def add_calls(self, calls: Iterable[KernelCall], reason: Reason, source: str) -> None:
        for call in calls:
            self.operators.setdefault(call.operator, reason)
            self.cases += _cases(self._kernels.reached_by(call), call.operator, source)

    def add_names(
        self, names: Iterable[str], dtype_names: Sequence[str], reason: Reason, source: str
    ) -> None:
        self.add_calls((unseen_call(name, dtype_names) for name in names), reason, source)

    def add_input(self, source: Input) -> None:
        names, details = self._kernels.named_in(source), self.details
        if isinstance(source, Program):
            self._named.update(names)
            details.has_programs = True
            # An operator that a method lists and never calls still has to be there.
            self.operators = dict.fromkeys(names, source.reason) | self.operators
            self.add_calls(source.calls, source.reason, source.path.name)
            refused = refusals.of(self._kernels, source)
            details.refused_by_optimized += [
                f"{r.text} {source.reason}" for r in refused.with_optimized
            ]
            self.needing_optimized.update(each.operator for each in refused.without_optimized)
            if not source.path.is_file():
                details.roots += names
                self._has_root_of_any_dtype = True
                details.fixed_backends += source.delegates
        elif not (isinstance(source, SelectionFile) and self._inherit(source.recorded)):
            # The programs behind a selection of ours may have had other dtypes.
            is_ours = isinstance(source, SelectionFile) and build.details_in(source.recorded)
            dtype_names = () if is_ours else self._dtypes
            self.add_names(names, dtype_names, source.reason, source.path.name)
            self._has_root_of_any_dtype |= not dtype_names
            matched = {str(root.name) for root in source.operators if root.pattern}
            matched -= {str(root.name) for root in source.operators if not root.pattern}
            named = set(names) - matched
            self._named |= named
            details.roots += [*named, *(root.pattern for root in source.operators if root.pattern)]

    def finish(self) -> None:
        """Make room for --dtypes, and leave `details` so that selecting from them loses nothing."""
        details = self.details
        if self._dtypes:
            self.add_names(list(self.operators), self._dtypes, parts.NO_REASON, "--dtypes")
        if details.roots:
            details.matched = sorted(self.operators.keys() - self._named)
        if details.dtypes and self._has_root_of_any_dtype:
            details.roots += self._named
            details.dtypes = []
        details.dtypes = list(dtypes.in_order(details.dtypes))

    def _inherit(self, earlier: Selection) -> bool:
        """Take in what an earlier selection recorded. Return whether its cases are enough."""
        if theirs := build.details_in(earlier):
            self.operators = earlier.operators | self.operators
            self.cases += build.cases_in(earlier)
            self.needing_optimized.update(theirs.libraries.get(_OPTIMIZED, ()))
            self._named |= earlier.operators.keys() - theirs.matched
            self._has_root_of_any_dtype |= bool(theirs.roots and not theirs.dtypes)
            self.details.has_programs |= theirs.has_programs
            self.details.roots += theirs.roots
            self.details.dtypes += theirs.dtypes
            self.details.fixed_backends += theirs.fixed_backends
            self.details.refused_by_optimized += theirs.refused_by_optimized
        return is_for(self._kernels, earlier)


def _cases(reached: Iterable[Reached], operator: str, source: str) -> Iterator[Case]:
    for each in reached:
        places = tuple(map(str, (*each.switch.via, each.switch.place)))
        yield from (Case(each.tag, d, operator, source, places, each.origin) for d in each.dtypes)


def _by_library(
    kernels: Kernels, operators: Iterable[str], needing_optimized: set[str]
) -> dict[str, list[str]]:
    """An operator goes to the first library that has it, unless a call needs the optimized one."""
    by_library = defaultdict(list)
    for name in operators:
        having = [kernel.library for kernel in kernels.of(name)]
        is_for_optimized = _OPTIMIZED in having and name in needing_optimized
        by_library[_OPTIMIZED if is_for_optimized else next(iter(having), "")].append(name)
    return dict(sorted(by_library.items()))


def _count_slots(details: BuildDetails, kernels: Kernels, *, has_every_primitive: bool) -> None:
    """Fill in which kernels are registered, given the `libraries`."""
    used = [k for names in details.libraries.values() for name in names for k in kernels.of(name)]
    # What a registration with no visible function reaches is kept with the load-time code.
    unread = (
        k for k in used if not k.summaries and (k.library == _LLM or not k.is_registered_by_code)
    )
    details.unread = sorted({kernel.library for kernel in unread})
    primitive = libraries.PRIMITIVE.name
    primitives = [
        k for each in kernels.builtin.kernels.values() for k in each if k.library == primitive
    ]
    if has_every_primitive and primitives and all(kernel.macro for kernel in primitives):
        # C++ has no empty arrays, so one stays in any case.
        primitives = [kernel for kernel in used if kernel.library == primitive] or primitives[:1]
        details.primitive_macros = sorted({kernel.macro for kernel in primitives})
    counted_whole = (primitive, libraries.OWN, *libraries.LINKED_WHOLE)
    listed = sum(
        len(names) for name, names in details.libraries.items() if name not in counted_whole
    )
    details.own_slots, details.llm_slots = kernels.count_in(libraries.OWN), kernels.count_in(_LLM)
    details.slots = len(primitives) + listed + details.own_slots
