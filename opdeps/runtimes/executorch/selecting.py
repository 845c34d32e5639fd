"""Works out what some programs, lists and earlier selections need of an ExecuTorch build."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from opdeps.error_lists import SHOWN
from opdeps.errors import did_you_mean
from opdeps.graph.network import Network
from opdeps.inputs.records import Input
from opdeps.model.diagnostics import Diagnostic, note, warning
from opdeps.runtimes.executorch import installation, libraries, programs, selections
from opdeps.runtimes.executorch.calls import KernelCall
from opdeps.runtimes.executorch.kernels import Kernels, Reached
from opdeps.runtimes.executorch.needs import Case, Needs
from opdeps.runtimes.executorch.switches import origins

_IN_THE_SOURCES = "in the sources"


def needs_of(network: Network, kernels: Kernels, inputs: list[Input]) -> Needs:
    """With no inputs, every operator of the analysed sources is needed, with all its dtypes."""
    needs = Needs(f"{installation.NAME}-{kernels.version}", kernels.builtin.sources_digest)
    needs.own_digest = kernels.own_digest
    needs.cases = list(_cases(kernels.reached_always(), "", ""))
    for name in () if inputs else network.graph.nodes:
        _add_call(needs, kernels, KernelCall(name, ()), _IN_THE_SOURCES, "")
    for source in inputs:
        _add_input(needs, kernels, source)
    needs.operators = dict(sorted(needs.operators.items()))
    needs.backends = sorted({name for source in inputs for name in source.delegates})
    first_reasons = {(c.tag, c.dtype, c.operator): c for c in reversed(needs.cases)}
    needs.cases = sorted(first_reasons.values())
    needs.programs, needs.roots = sorted(set(needs.programs)), sorted(set(needs.roots))
    _add_libraries(needs, kernels)
    needs.kernel_sources = kernels.sources_for(needs.operators)
    if network.pytorch:
        needs.own_sources = [file for file in network.source_files() if os.path.isfile(file)]
        needs.own_graph = os.path.abspath(network.saved_as) if network.saved_as else ""
    needs.is_incomplete = bool(network.blocking_problems())
    return needs


def _add_input(needs: Needs, kernels: Kernels, source: Input) -> None:
    names, reason = kernels.named_in(source), f"in {source.path.name}"
    if earlier := selections.recorded_needs(source):
        needs.operators = earlier.operators | needs.operators
        needs.cases += earlier.cases
        if not _keeps_every_dtype(needs, source):
            needs.programs += earlier.programs
            needs.roots += earlier.roots
            return
    # An operator that a method lists and never calls still has to be there.
    needs.operators = dict.fromkeys(names, reason) | needs.operators
    any_calls = [KernelCall(name, ()) for name in names]
    for call in programs.calls_of(source) if source.is_model else any_calls:
        _add_call(needs, kernels, call, reason, source.path.name)
    if source.is_model and source.path.is_file():
        needs.programs.append(os.path.abspath(source.path))
    else:
        needs.roots += names


def _add_call(needs: Needs, kernels: Kernels, call: KernelCall, reason: str, source: str) -> None:
    needs.operators.setdefault(call.operator, reason)
    needs.cases += cases_of(kernels, call, source)


def cases_of(kernels: Kernels, call: KernelCall, source: str) -> Iterator[Case]:
    return _cases(kernels.reached_by(call), call.operator, source)


def _cases(reached: Iterable[Reached], operator: str, source: str) -> Iterator[Case]:
    for each in reached:
        places = tuple(map(str, (*each.switch.via, each.switch.place)))
        yield from (Case(each.tag, d, operator, source, places, each.origin) for d in each.dtypes)


def _add_libraries(needs: Needs, kernels: Kernels) -> None:
    by_library = defaultdict(list)
    for name in needs.operators:
        by_library[kernels.library_of(name) or ""].append(name)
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
    # A list of names never has the primitive operators that its programs need.
    is_exact = needs.programs and not needs.roots
    if is_exact and primitives and all(kernel.macro for kernel in primitives):
        # C++ has no empty arrays, so one stays in any case.
        primitives = [kernel for kernel in used if kernel.library == primitive] or primitives[:1]
        needs.primitive_macros = sorted({kernel.macro for kernel in primitives})
    counted_whole = (primitive, llm, libraries.OWN)
    listed = sum(
        len(names) for library, names in by_library.items() if library not in counted_whole
    )
    needs.own_slots, needs.llm_slots = kernels.count_in(libraries.OWN), kernels.count_in(llm)
    needs.slots = len(primitives) + listed + needs.own_slots


def remarks(needs: Needs, kernels: Kernels, inputs: list[Input]) -> Iterator[Diagnostic]:
    """What the user should know before building."""
    for source in (each for each in inputs if each.delegates and each.is_model):
        yield note(f"{source.path} also needs the backend {', '.join(sorted(source.delegates))}")
    if lists := [str(each.path) for each in inputs if _keeps_every_dtype(needs, each)]:
        yield note(
            f"the operators in {', '.join(lists)} keep all their dtypes",
            "for a smaller build, name the programs instead",
        )
    for name in (name for name in needs.backends if name not in libraries.BACKEND_OPTIONS):
        yield warning(f"opdeps knows no option that builds {name}", "link that backend yourself")
    for library, names in needs.libraries.items():
        if (known := libraries.BY_NAME.get(library)) and known.options:
            yield note(
                f"only the {library} library has {', '.join(names)}",
                f"the CMake file turns on {' and '.join(known.options)}",
            )
    for name in (unknown := needs.libraries.get("", ()))[:SHOWN]:
        yield warning(f"{needs.operators[name].removeprefix('in ')}: {no_kernel(kernels, name)}")
    if unknown[SHOWN:]:
        yield warning(f"ExecuTorch has no kernel for {len(unknown) - SHOWN:,} more operators")
    for library in needs.unread:
        yield warning(
            f"the {library} kernels could not be analysed, so a build with them keeps every dtype"
        )
    for place in sorted({c.places[-1] for c in needs.cases if c.origin == origins.NOT_UNDERSTOOD}):
        yield note(f"the switch at {place} keeps all its dtypes: opdeps cannot tell which it gets")


def _keeps_every_dtype(needs: Needs, source: Input) -> bool:
    """Whether an input has only names or, as an earlier selection, is for other kernels."""
    earlier = selections.recorded_needs(source)
    digests = earlier and (earlier.sources_digest, earlier.own_digest)
    return not source.is_model and digests != (needs.sources_digest, needs.own_digest)


def no_kernel(kernels: Kernels, operator: str) -> str:
    """The message for an operator that no library has."""
    lacking = f"ExecuTorch {kernels.version} has no kernel for {operator}"
    if not operator.startswith("aten::"):
        return f"{lacking}; if it is your own, run `opdeps analyze` on its sources, and link it"
    return (
        f"{lacking}, so selecting it cannot help; export the model without it, or write a kernel "
        f"and run `opdeps analyze` on its sources{did_you_mean(operator, kernels.operators)}"
    )
