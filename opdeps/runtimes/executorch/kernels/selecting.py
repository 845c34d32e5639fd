"""Works out what some programs, lists and earlier selections need of an ExecuTorch build."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.runtimes.executorch import selections
from opdeps.runtimes.executorch.kernels import libraries, refusals
from opdeps.runtimes.executorch.kernels.lookup import Kernels, Reached
from opdeps.runtimes.executorch.needs import Case, Needs
from opdeps.runtimes.executorch.programs import reading
from opdeps.runtimes.executorch.programs.calls import KernelCall

_IN_THE_SOURCES = "in the sources"


def needs_of(graph: OperatorGraph, kernels: Kernels, inputs: list[Input]) -> Needs:
    """With no inputs, every operator of the analysed sources is needed, with all its dtypes."""
    needs = Needs(kernels.runtime, kernels.builtin.sources_digest, tags=kernels.tags)
    needs.own_digest = kernels.own_digest
    needs.cases = list(_cases(kernels.reached_always(), "", ""))
    for name in () if inputs else graph.top.nodes:
        _add_call(needs, kernels, KernelCall(name, ()), _IN_THE_SOURCES, "")
    for source in inputs:
        _add_input(needs, kernels, source)
    needs.operators = dict(sorted(needs.operators.items()))
    needs.backends = dict(sorted(needs.backends.items()))
    first_reasons = {(c.tag, c.dtype, c.operator): c for c in reversed(needs.cases)}
    needs.cases = sorted(first_reasons.values())
    needs.roots, needs.fixed_backends = sorted({*needs.roots}), sorted({*needs.fixed_backends})
    needs.refused_by_optimized = sorted({*needs.refused_by_optimized})
    # A list of names never has the primitive operators that its programs need.
    _add_libraries(needs, kernels, has_every_primitive=bool(inputs) and not needs.roots)
    needs.kernel_sources = kernels.sources_for(needs.operators)
    if graph.beneath:
        needs.own_sources = [file for file in graph.source_files() if os.path.isfile(file)]
        needs.own_graph = os.path.abspath(graph.saved_as) if graph.saved_as else ""
    return needs


def keeps_every_dtype(kernels: Kernels, source: Input) -> bool:
    """Whether an input has only names or, as an earlier selection, is for other kernels."""
    earlier = selections.recorded_needs(source)
    return not (source.is_model or (earlier and is_for(kernels, earlier)))


def is_for(kernels: Kernels, earlier: Needs) -> bool:
    """Whether a selection was made for these kernels, ExecuTorch's and the user's."""
    return (
        kernels.is_covered_by(earlier.sources_digest) and earlier.own_digest == kernels.own_digest
    )


def _add_input(needs: Needs, kernels: Kernels, source: Input) -> None:
    names, reason = kernels.named_in(source), f"in {source.path.name}"
    if earlier := selections.recorded_needs(source):
        _inherit(needs, earlier)
        if is_for(kernels, earlier):
            return
    # An operator that a method lists and never calls still has to be there.
    needs.operators = dict.fromkeys(names, reason) | needs.operators
    needs.backends = dict.fromkeys(source.delegates, reason) | needs.backends
    any_calls = [KernelCall(name, ()) for name in names]
    for call in reading.calls_of(source) if source.is_model else any_calls:
        _add_call(needs, kernels, call, reason, source.path.name)
    if source.is_model:
        refused = refusals.of(kernels, source)
        needs.refused_by_optimized += [f"{r.text} {reason}" for r in refused.with_optimized]
        _need_optimized(needs, (each.operator for each in refused.without_optimized))
    if not (source.is_model and source.path.is_file()):
        needs.roots += names
        needs.fixed_backends += () if earlier else source.delegates


def _inherit(needs: Needs, earlier: Needs) -> None:
    needs.operators = earlier.operators | needs.operators
    needs.backends = earlier.backends | needs.backends
    needs.cases += earlier.cases
    needs.roots += earlier.roots
    needs.fixed_backends += earlier.fixed_backends
    needs.refused_by_optimized += earlier.refused_by_optimized
    needs.is_incomplete |= earlier.is_incomplete
    _need_optimized(needs, earlier.libraries.get(libraries.OPTIMIZED.name, ()))


def _need_optimized(needs: Needs, operators: Iterable[str]) -> None:
    needs.libraries.setdefault(libraries.OPTIMIZED.name, []).extend(operators)


def _add_call(needs: Needs, kernels: Kernels, call: KernelCall, reason: str, source: str) -> None:
    needs.operators.setdefault(call.operator, reason)
    needs.cases += cases_of(kernels, call, source)


def cases_of(kernels: Kernels, call: KernelCall, source: str) -> Iterator[Case]:
    return _cases(kernels.reached_by(call), call.operator, source)


def _cases(reached: Iterable[Reached], operator: str, source: str) -> Iterator[Case]:
    for each in reached:
        places = tuple(map(str, (*each.switch.via, each.switch.place)))
        yield from (Case(each.tag, d, operator, source, places, each.origin) for d in each.dtypes)


def _add_libraries(needs: Needs, kernels: Kernels, *, has_every_primitive: bool) -> None:
    """An operator goes to the first library that has it, unless a call needs the optimized one."""
    optimized, by_library = libraries.OPTIMIZED.name, defaultdict(list)
    for name in needs.operators:
        having = [kernel.library for kernel in kernels.of(name)]
        is_for_optimized = optimized in having and name in needs.libraries.get(optimized, ())
        by_library[optimized if is_for_optimized else next(iter(having), "")].append(name)
    needs.libraries = dict(sorted(by_library.items()))
    used = [kernel for name in needs.operators for kernel in kernels.of(name)]
    primitive, llm = libraries.PRIMITIVE.name, libraries.LLM.name
    # What a registration with no visible function reaches is kept with the load-time code.
    unread = (
        k for k in used if not k.summaries and (k.library == llm or not k.is_registered_by_code)
    )
    needs.unread = sorted({kernel.library for kernel in unread})
    primitives = [
        k for each in kernels.builtin.kernels.values() for k in each if k.library == primitive
    ]
    if has_every_primitive and primitives and all(kernel.macro for kernel in primitives):
        # C++ has no empty arrays, so one stays in any case.
        primitives = [kernel for kernel in used if kernel.library == primitive] or primitives[:1]
        needs.primitive_macros = sorted({kernel.macro for kernel in primitives})
    counted_whole = (primitive, libraries.OWN, *libraries.LINKED_WHOLE)
    listed = sum(
        len(names) for library, names in by_library.items() if library not in counted_whole
    )
    needs.own_slots, needs.llm_slots = kernels.count_in(libraries.OWN), kernels.count_in(llm)
    needs.slots = len(primitives) + listed + needs.own_slots
