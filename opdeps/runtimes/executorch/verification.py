"""Says whether a program will run on an ExecuTorch build, and what that build lacks."""

from collections.abc import Iterator

from opdeps.inputs.records import Input
from opdeps.model import dtypes
from opdeps.reports import verdict
from opdeps.reports.verdict import Verdict
from opdeps.runtimes.executorch import libraries, programs, selecting, selections
from opdeps.runtimes.executorch.kernels import Kernels
from opdeps.runtimes.executorch.needs import Needs
from opdeps.runtimes.executorch.selections import KernelLibrary, Recorded, SelectedOperators
from opdeps.runtimes.runtime import Gap

_NOT_SELECTED = "is not selected"
_DEFAULT_SPARE_SLOTS = 64  # As in the CMake file.
# ExecuTorch's own options select from these. Any other library is linked whole, or not at all.
_SELECTED_BY_LIST = (libraries.PORTABLE.name, libraries.OPTIMIZED.name)


def gaps(kernels: Kernels, built_from: Input, source: Input) -> list[Gap]:
    """All that the build lacks, with what stops the program from loading first."""
    needed, recorded = f"in {source.path.name}", selections.recorded_needs(built_from)
    absent = _absent_operators(kernels, built_from, source)
    if built_from.is_binary:
        absent |= dict.fromkeys(sorted(source.delegates - built_from.delegates), built_from.absence)
    if recorded:
        absent |= dict.fromkeys(sorted(source.delegates - {*recorded.backends}), "is not turned on")
        if not _has_room(kernels, recorded):
            absent["the kernel table"] = "is too small for your own kernels, so the app aborts"
    missing_dtypes = {
        name: why
        for name, why in _absent_dtypes(kernels, built_from, source)
        if name.partition(" ")[0] not in absent
    }
    return [
        *(Gap(name, why, needed, at_load=True) for name, why in absent.items()),
        *(Gap(name, why, needed, at_load=False) for name, why in missing_dtypes.items()),
    ]


def _absent_operators(kernels: Kernels, built_from: Input, source: Input) -> dict[str, str]:
    listed, recorded = set(kernels.named_in(built_from)), selections.recorded_needs(built_from)
    absent: dict[str, str] = {}
    for name in sorted({str(root.name) for root in source.operators}):
        library = kernels.library_of(name)
        is_listed = name in listed or built_from.keeps_all_operators
        if built_from.is_binary and (is_listed or library):
            absent |= {} if is_listed else {name: built_from.absence}
        elif library is None:
            brings_kernel = isinstance(built_from.details, KernelLibrary) and name in listed
            if name.startswith(("aten::", *programs.PRIMITIVES)) and not brings_kernel:
                absent[name] = f"has no kernel in any library of ExecuTorch {kernels.version}"
            elif not is_listed:
                absent[name] = built_from.absence
        elif not is_listed and _is_left_out(kernels, recorded, name, library):
            absent[name] = built_from.absence
    return absent


def _is_left_out(kernels: Kernels, recorded: Needs | None, operator: str, library: str) -> bool:
    """Whether a build lacks an operator that its selection does not name."""
    if not recorded:
        return library in _SELECTED_BY_LIST
    kernel, macros = kernels.of(operator)[0], recorded.primitive_macros
    if library == libraries.PRIMITIVE.name:
        return macros is not None and kernel.macro not in macros
    if library == libraries.LLM.name:
        return library not in recorded.libraries
    return not kernel.is_registered_by_code


def _has_room(kernels: Kernels, recorded: Needs) -> bool:
    return kernels.count_in(libraries.OWN) - recorded.own_slots <= _DEFAULT_SPARE_SLOTS


def _absent_dtypes(kernels: Kernels, built_from: Input, source: Input) -> Iterator[tuple[str, str]]:
    details = built_from.details
    for call in programs.calls_of(source):
        if isinstance(details, Recorded) and not set(details.needs.unread) - {
            libraries.OPTIMIZED.name
        }:
            for each in kernels.reached_by(call):
                for dtype in (d for d in each.dtypes if not details.needs.keeps(each.tag, d)):
                    why = f"is compiled out of the switch at {each.switch.place}"
                    yield f"{call.operator} for {dtypes.written(dtype)}", why
        elif isinstance(details, SelectedOperators) and call.operator in details.dtypes:
            kept = details.dtypes[call.operator]
            only = ", ".join(sorted(map(dtypes.written, kept)))
            for dtype in sorted(set(map(dtypes.name_of, call.tensor_dtypes())) - kept):
                yield (
                    f"{call.operator} for {dtypes.written(dtype)}",
                    f"{_NOT_SELECTED}; only {only} is",
                )


def _warnings(kernels: Kernels, built_from: Input, source: Input) -> Iterator[str]:
    """What the selection does not settle."""
    if built_from.is_binary:
        yield from _unsupported_dtypes(kernels, source)
        yield (
            f"{built_from.path} does not show which dtypes its kernels keep, so those are not "
            "checked; if it was built with a selection of dtypes, run the program on it"
        )
        return
    names = sorted({str(root.name) for root in source.operators})
    recorded = selections.recorded_needs(built_from)
    listed = kernels.named_in(built_from)
    has_own_kernels = isinstance(built_from.details, KernelLibrary)
    for name in (n for n in names if n in listed and not kernels.library_of(n)):
        if not (has_own_kernels or name.startswith("aten::")):
            yield f"ExecuTorch has no kernel for {name}, so the app has to link one of its own"
    yield from _unsupported_dtypes(kernels, source)
    if recorded:
        if recorded.sources_digest != kernels.builtin.sources_digest:
            yield (
                f"{built_from.path} is for other kernels than those of ExecuTorch "
                f"{kernels.version}; name its checkout with --runtime"
            )
        return
    for name in sorted(source.delegates):
        yield f"{source.path} also needs the backend {name}, which a selection does not record"
    for library in (each for each in libraries.LIBRARIES if each.options):
        needed = [name for name in names if kernels.library_of(name) == library.name]
        if needed := [n for n in needed if not (has_own_kernels and n in listed)]:
            yield _needs_library(kernels, built_from, source, library, needed)
    if isinstance(built_from.details, SelectedOperators):
        yield from _aborts_in_dtype_build(kernels, built_from.details, source)


def _needs_library(
    kernels: Kernels, built_from: Input, source: Input, library: libraries.Library, names: list[str]
) -> str:
    message = (
        f"{source.path} loads only if the app links {library.target}, which has "
        f"{', '.join(names)}; turn on {' and '.join(library.options)}"
    )
    if library.name in _SELECTED_BY_LIST:
        return message
    slots = len(built_from.operators) + sum(
        map(kernels.count_in, (libraries.PRIMITIVE.name, library.name))
    )
    return (
        f"{message}, and set MAX_KERNEL_NUM to {slots} or more, since ExecuTorch may size its "
        "kernel table for the selection alone"
    )


def _unsupported_dtypes(kernels: Kernels, source: Input) -> Iterator[str]:
    """A call that reaches switches, and no case of any, fails even in a full build."""
    for call in programs.calls_of(source):
        reached = list(kernels.reached_by(call))
        if reached and not any(each.dtypes for each in reached):
            names = " or ".join(map(dtypes.written, reached[0].unhandled))
            yield (
                f"{source.path} calls {call.operator} with {names}, for which the switch at "
                f"{reached[0].switch.place} has no case in any build"
            )


def _aborts_in_dtype_build(
    kernels: Kernels, selected: SelectedOperators, source: Input
) -> Iterator[str]:
    """ExecuTorch's own header keeps the dtypes of an operator's tensors, under its name."""
    for call in (call for call in programs.calls_of(source) if call.operator in selected.dtypes):
        kept = selected.dtypes[call.operator] | set(map(dtypes.name_of, call.tensor_dtypes()))
        tag = call.operator.removeprefix("aten::")
        reached = (each for each in kernels.reached_by(call) if each.tag == tag)
        for dtype in sorted({dtype for each in reached for dtype in each.dtypes} - kept):
            yield (
                f"{call.operator} may compute in {dtypes.written(dtype)}, which none of its "
                "tensors has, and then aborts in ExecuTorch's own dtype build; `opdeps select` "
                "keeps it"
            )


def verdict_for(kernels: Kernels, built_from: Input, source: Input, options: list[str]) -> Verdict:
    warnings = list(dict.fromkeys(_warnings(kernels, built_from, source)))
    if not (lacking := gaps(kernels, built_from, source)):
        what = "operator and dtype" if isinstance(built_from.details, Recorded) else "operator"
        where = " of the selected libraries" if any("loads only if" in w for w in warnings) else ""
        return Verdict(True, [f"{source.path} has every {what}{where} that it needs."], warnings)
    outcome = "will not load" if lacking[0].at_load else "may abort when it runs"
    lines = [
        f"{source.path} {outcome}:",
        *verdict.indented([f"{g.name} {g.absent}" for g in lacking]),
    ]
    if no_kernel := [gap.name for gap in lacking if gap.absent.startswith("has no kernel")]:
        lines.append(f"{selecting.no_kernel(kernels, no_kernel[0])}.")
    else:
        lines.append(verdict.remedy(built_from, source, options))
    return Verdict(False, lines, warnings)
