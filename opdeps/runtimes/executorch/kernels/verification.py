"""Says whether a build has the kernels that a program needs, and what it lacks."""

import re
from collections.abc import Iterator, Sequence

from opdeps.core import dtypes, parts, verdict
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.parts import Part
from opdeps.core.selection import Selection
from opdeps.core.verdict import Consequence, Finding, Verdict
from opdeps.files import lists
from opdeps.runtimes.executorch.build import CMAKE_SUFFIX, PRIMITIVES, details_in
from opdeps.runtimes.executorch.findings import (
    NAME_THE_BINARY,
    NAME_THE_RECORD,
    NAME_THE_RECORD_OR_RUN,
    not_turned_on,
)
from opdeps.runtimes.executorch.kernels import libraries, refusals, remarks, selecting
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.kernels.stock_selections import KernelLibrary, SelectedOperators
from opdeps.runtimes.executorch.programs.calls import KernelCall, unseen_call
from opdeps.runtimes.executorch.programs.program import calls_of, external_weights

_DEFAULT_SPARE_SLOTS = 64  # As in the CMake file.
# ExecuTorch's own options select from these. Any other library is linked whole, or not at all.
_SELECTED_BY_LIST = (libraries.PORTABLE.name, libraries.OPTIMIZED.name)
_ONE_LINE_OF_NAMES = re.compile(r"[\w:., \t]*")


def verdict_for(
    kernels: Kernels, build: Selection, program: Input, dtype_names: Sequence[str] = ()
) -> Verdict:
    """A list's operators need the cases for `dtype_names` or, with none, for every dtype."""
    scope = tuple(f"It {clause}." for clause in [external_weights(program)] if clause)
    checked = f"has every {'operator and dtype' if details_in(build) else 'operator'} that it needs"
    findings = _Comparison(kernels, build, program).findings(dtype_names)
    return Verdict(program.path, build.path, findings, checked, scope)


class _Comparison:
    """Holds one program, or one list of names, to one build."""

    def __init__(self, kernels: Kernels, build: Selection, program: Input) -> None:
        self._kernels, self._build, self._program = kernels, build, program
        self._recorded, self._listed, self._names = (
            details_in(build),
            set(build.operators),
            program.names,
        )

    def findings(self, dtype_names: Sequence[str]) -> tuple[Finding, ...]:
        of_operators = {name: list(self._of_operator(name)) for name in self._names}
        present = {name for name, findings in of_operators.items() if not findings}
        return verdict.in_order(
            [
                *(finding for findings in of_operators.values() for finding in findings),
                *self._of_unrecorded_libraries(present),
                *self._of_dtypes(present, dtype_names),
                *self._of_refusals(),
                *self._of_record(),
            ]
        )

    def _of_operator(self, name: str) -> Iterator[Finding]:
        build, library, part = self._build, self._kernels.library_of(name), parts.operator(name)
        is_listed = name in self._listed or build.keeps_whole(parts.OPERATOR)
        absent = Finding(Consequence.DOES_NOT_LOAD, f"{name} {build.absence}", part=part)
        if library is None:
            brings_kernel = build.is_from_binary or isinstance(build.details, KernelLibrary)
            if not (is_listed and brings_kernel):
                yield self._without_kernel(name, is_listed=is_listed)
        elif is_listed:
            return
        elif build.is_from_binary or self._is_left_out(name, library):
            yield absent
        elif self._recorded and library in libraries.LINKED_WHOLE:
            if library not in self._recorded.libraries:
                yield not_turned_on(parts.kernel_library(library), f"the {library} library")

    def _without_kernel(self, name: str, *, is_listed: bool) -> Finding:
        text = remarks.no_kernel(self._kernels, name)
        remedy, part = remarks.kernel_remedy(self._kernels, name), parts.operator(name)
        if self._build.is_from_binary:
            return Finding(Consequence.DOES_NOT_LOAD, f"{name} {self._build.absence}", remedy, part)
        if not remarks.is_custom(name):
            return Finding(Consequence.NEVER_LOADS, text, remedy, part)
        selected = "" if is_listed else f", and it {self._build.absence}"
        return Finding(Consequence.UNKNOWN, f"{text}{selected}", remedy, part)

    def _is_left_out(self, operator: str, library: str) -> bool:
        """Whether a build lacks an operator that its selection does not name."""
        if not self._recorded:
            return library in _SELECTED_BY_LIST
        kernel, macros = self._kernels.of(operator)[0], self._recorded.primitive_macros
        if library == libraries.PRIMITIVE.name:
            return macros is not None and kernel.macro not in macros
        return not kernel.is_registered_by_code

    def _of_unrecorded_libraries(self, present: set[str]) -> Iterator[Finding]:
        """ExecuTorch's own selections say nothing of the libraries that take an option."""
        if self._recorded or self._build.is_from_binary:
            return
        if isinstance(self._build.details, KernelLibrary):
            present = present - self._listed
        for library in (each for each in libraries.BY_NAME.values() if each.options):
            if names := sorted(n for n in present if self._kernels.library_of(n) == library.name):
                text = f"it loads only if the app links {library.target}, which has "
                remedy = f"{NAME_THE_BINARY}; it needs {' and '.join(library.options)}"
                if library.name not in _SELECTED_BY_LIST:
                    whole = map(self._kernels.count_in, (libraries.PRIMITIVE.name, library.name))
                    remedy += f", and a MAX_KERNEL_NUM of {len(self._listed) + sum(whole)} or more"
                part = parts.kernel_library(library.name)
                yield Finding(Consequence.UNKNOWN, text + ", ".join(names), remedy, part)

    def _of_dtypes(self, present: set[str], dtype_names: Sequence[str]) -> Iterator[Finding]:
        build = self._build
        calls = [call for call in calls_of(self._program) if call.operator in present]
        calls = [c if c.arguments else unseen_call(c.operator, dtype_names) for c in calls]
        library_of = self._kernels.library_of
        calls = [call for call in calls if library_of(call.operator) not in libraries.LINKED_WHOLE]
        needed = [
            (call, each, dtype)
            for call in calls
            for each in self._kernels.reached_by(call)
            for dtype in each.dtypes
        ]
        if self._recorded:
            is_pruned = not set(self._recorded.unread) - {libraries.OPTIMIZED.name}
            for call, each, dtype in needed if is_pruned else ():
                if not _is_kept(build, self._recorded.tags, each.tag, dtype):
                    why = f"is compiled out of the switch at {each.switch.place}"
                    yield _lacks_dtype(call.operator, dtype, why)
        elif isinstance(build.details, SelectedOperators):
            yield from _of_executorchs_dtype_build(self._kernels, build.details, calls)
        elif build.is_from_binary and needed and parts.DTYPE_CASE in build.unrecorded:
            text = f"{build.path} does not show which dtypes its kernels keep"
            yield verdict.unknown(text, NAME_THE_RECORD_OR_RUN)
        elif _may_have_lost_its_record(build) and self._may_be_pruned(bool(needed)):
            yield verdict.unknown(
                f"{build.path} has no CMake file beside it that agrees with it, so it does not say "
                "which dtypes and primitive operators the build keeps",
                f"{NAME_THE_RECORD} or, if the build took this list in "
                "EXECUTORCH_SELECT_OPS_LIST, the selected_operators.yaml in its folder",
            )

    def _may_be_pruned(self, needs_dtypes: bool) -> bool:
        return needs_dtypes or any(name.startswith(PRIMITIVES) for name in self._names)

    def _of_refusals(self) -> Iterator[Finding]:
        refused, recorded = refusals.of(self._kernels, self._program), self._recorded
        is_on = selecting.has_optimized(self._build)
        is_off = bool(recorded and recorded.refused_by_optimized) and not is_on
        for each in refused.always:
            yield Finding(Consequence.NEVER_RUNS, each.text, remarks.ANOTHER_DTYPE)
        for candidates, is_sure, is_ruled_out in (
            (refused.with_optimized, is_on, is_off),
            (refused.without_optimized, is_off, is_on),
        ):
            for each in () if is_ruled_out else candidates:
                if is_sure:
                    yield Finding(Consequence.MAY_FAIL, each.text, remarks.ANOTHER_DTYPE)
                else:
                    text = f"{each.text}, and whether the build uses that kernel is not recorded"
                    yield verdict.unknown(text, "select again with this program, and build again")

    def _of_record(self) -> Iterator[Finding]:
        """Whether the kernels at hand are those that the build was made from."""
        kernels, recorded, path = self._kernels, self._recorded, self._build.path
        uses_own = any(kernels.library_of(name) == libraries.OWN for name in self._names)
        if not kernels.builtin.has_refusals or (uses_own and not kernels.own.has_refusals):
            text = "the graph does not say which calls the kernels refuse"
            yield verdict.unknown(text, "run `opdeps analyze` again")
        if not recorded:
            return
        if not kernels.is_covered_by(recorded.sources_digest):
            text = f"{path} is for other kernels than those of ExecuTorch {kernels.version}"
            yield verdict.unknown(text, "name the version or checkout of that build with --runtime")
        uses_own |= not set(recorded.libraries.get(libraries.OWN, ())).isdisjoint(self._names)
        if uses_own and recorded.own_digest != kernels.own_digest:
            text = f"{path} was not made from the graph of your kernels as it is now"
            yield verdict.unknown(text, "name the graph that it was made from with --graph")
        if kernels.count_in(libraries.OWN) - recorded.own_slots > _DEFAULT_SPARE_SLOTS:
            text = "the kernel table is too small for your own kernels, so the app aborts"
            yield Finding(Consequence.DOES_NOT_LOAD, text)


def _is_kept(build: Selection, seen_tags: list[str] | None, tag: str, dtype: str) -> bool:
    """The header keeps every case of a tag that was not among those seen."""
    if seen_tags is not None and tag not in (*seen_tags, dtypes.ANY_TAG):
        return True
    return any(parts.dtype_case(each, dtype) in build.kept for each in (tag, dtypes.ANY_TAG))


def _may_have_lost_its_record(build: Selection) -> bool:
    """Whether a list has the form in which opdeps writes one, or lies beside a CMake file."""
    if not (isinstance(build.details, SelectionFile) and build.details.is_list):
        return False
    if build.path.with_suffix(CMAKE_SUFFIX).is_file():
        return True
    text = lists.decode(build.path.read_bytes()) if build.path.is_file() else ""
    lines = (line.partition("#")[0] for line in lists.as_typed(text or "").split("\n"))
    return _ONE_LINE_OF_NAMES.fullmatch("\n".join(lines).strip()) is not None


def _lacks_dtype(operator: str, dtype: str, why: str) -> Finding:
    case = f"{operator} for {dtypes.written(dtype)}"
    return Finding(Consequence.MAY_FAIL, f"{case} {why}", part=Part(parts.DTYPE_CASE, case))


def _of_executorchs_dtype_build(
    kernels: Kernels, selected: SelectedOperators, calls: list[KernelCall]
) -> Iterator[Finding]:
    """ExecuTorch's own header keeps the dtypes of each operator's tensors, with its name as tag."""
    by_tag = {name.removeprefix("aten::"): kept for name, kept in selected.dtypes.items()}
    pruned = set(kernels.builtin.pruned_by_executorch)
    for call in (call for call in calls if call.operator in selected.dtypes):
        kept = selected.dtypes[call.operator]
        given = set(map(dtypes.name_of, call.tensor_dtypes()))
        only = ", ".join(sorted(map(dtypes.written, kept)))
        for dtype in sorted(given - kept):
            yield _lacks_dtype(call.operator, dtype, f"is not selected; only {only} is")
        for each in kernels.reached_by(call):
            files = [place.file for place in (*each.switch.via, each.switch.place)]
            source = next((file for file in reversed(files) if file.endswith(".cpp")), "")
            if source in pruned and given <= kept and each.tag not in selected.whole:
                for dtype in sorted(set(each.dtypes) - by_tag.get(each.tag, set())):
                    why = f"aborts in ExecuTorch's own dtype build, at {each.switch.place}"
                    yield _lacks_dtype(call.operator, dtype, why)
