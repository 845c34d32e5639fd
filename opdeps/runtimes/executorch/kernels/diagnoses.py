"""Explains each of ExecuTorch's errors: its meaning, the operators behind it, and the fix."""

from opdeps.core import dtypes
from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.selection import Selection
from opdeps.runtimes.executorch import symptoms
from opdeps.runtimes.executorch.build import details_in
from opdeps.runtimes.executorch.kernels import libraries, remarks
from opdeps.runtimes.executorch.kernels.lookup import kernels_of
from opdeps.runtimes.executorch.programs.calls import KernelCall
from opdeps.runtimes.executorch.programs.program import Program, calls_of
from opdeps.runtimes.executorch.symptoms import CODES, Cause, Symptom
from opdeps.support.text import SHOWN, first_few

_WITH_LOGGING = "For the name, build with -DEXECUTORCH_ENABLE_LOGGING=ON"
_MEANINGS = {
    "InvalidArgument": "a kernel refused its arguments, such as a dtype that it never supports",
    "OperatorMissing": "the program calls an operator that the runtime lacks",
    "RegistrationExceedingMaxKernels": "more kernels register than the runtime's table holds",
    "RegistrationAlreadyRegistered": "two linked libraries register the same operator",
    "NotFound": "something was not found; while a method loads, that is usually its backend",
}


def of(crash: Crash) -> list[Diagnosis]:
    found, explainer = symptoms.find(crash.log), _Explainer(crash)
    diagnoses = [Diagnosis(explainer.paragraph(symptom)) for symptom in found[:SHOWN]]
    if found[SHOWN:]:
        diagnoses.append(Diagnosis([f"The log has {len(found) - SHOWN:,} more failures."]))
    return diagnoses or [_bare_code(crash, name) for name in symptoms.codes_in(crash.log)]


def _bare_code(crash: Crash, name: str) -> Diagnosis:
    number = next(number for number in CODES if CODES[number] == name)
    cause = f"ExecuTorch's error {number:#x} ({number}) is {name}: {_MEANINGS[name]}."
    has_delegates = any(isinstance(each, Program) and each.delegates for each in crash.models)
    if (crash.build and crash.models) or (name == "NotFound" and has_delegates):
        fix = []  # The models tell more.
    elif name.startswith("Registration"):
        fix = [f"{_WITH_LOGGING}. The CMake file of `opdeps select` sizes the table."]
    else:
        fix = [f"{_WITH_LOGGING}, or pass --model and --selection here."]
    return Diagnosis([cause], fix, is_only_a_code=True)


class _Explainer:
    def __init__(self, crash: Crash) -> None:
        self._crash, self._kernels = crash, kernels_of(crash.graph)

    def paragraph(self, symptom: Symptom) -> list[str]:
        first, *others = symptom.details
        match symptom.cause:
            case Cause.MISSING_OPERATOR:
                return self._missing_operator(first)
            case Cause.DTYPE_NOT_SELECTED:
                return self._dtype_not_selected(dtypes.name_of(int(first)), others[0])
            case Cause.DTYPE_UNSUPPORTED:
                return [
                    f"The switch tagged {others[0]} has no case for {dtypes.written(first)}, "
                    "in any build.",
                    *self._users_of_tag(others[0], None),
                    "No selection can help. Export the model with another dtype for that operator.",
                ]
            case Cause.KERNEL_FAILED:
                return [
                    f"The kernel of {first} ran, and failed with {others[0]}.",
                    "A selection does not cause that. The log's lines before this one say why.",
                ]
            case Cause.DUPLICATE_KERNEL:
                return self._duplicate_kernel(first)
            case Cause.TABLE_FULL:
                needed = int(others[0]) + int(others[1])
                return [
                    f"The kernel table has {first} slots, and at least {needed} kernels register.",
                    "ExecuTorch sizes it for its own selection, and forgets any other library.",
                    f"Configure with -DMAX_KERNEL_NUM={needed} or more, or with the CMake file of "
                    "`opdeps select`, which selects in every library and sizes the table for all.",
                ]

    def _select(self, *roots: str) -> str:
        crash = self._crash
        if crash.models:
            return crash.select_command(*crash.flags)
        if roots and crash.build:
            return crash.select_command(*(f"--root={root}" for root in roots), *crash.flags)
        return crash.select_command("PROGRAM.pte")

    def _missing_operator(self, operator: str) -> list[str]:
        if not (name := self._kernels.library_of(operator)):
            remedy = remarks.kernel_remedy(self._kernels, operator)
            return [f"{remarks.no_kernel(self._kernels, operator)}; {remedy}."]
        place = self._kernels.of(operator)[0].place
        lines = [f"The runtime lacks {operator}. It has {libraries.kernel_in(name)}, at {place}."]
        build = self._crash.build or Selection()
        recorded = details.libraries.values() if (details := details_in(build)) else ()
        listed = {*build.operators, *(each for names in recorded for each in names)}
        library = libraries.BY_NAME.get(name)
        if library and library.options:
            lines.append(
                f"That library needs {' and '.join(library.options)}, and {library.target} linked."
            )
        if operator in listed or not library:
            return [
                *lines,
                "Check that the app was built again, and that it links the library that registers "
                "the kernel with --whole-archive or, on Apple's platforms, -force_load.",
            ]
        return [*lines, f"Build again from `{self._select(operator)}`."]

    def _dtype_not_selected(self, dtype: str, tag: str) -> list[str]:
        return [
            f"The case for {dtypes.written(dtype)} was compiled out of the switch tagged {tag}.",
            *self._users_of_tag(tag, dtype),
            f"Build again from `{self._select()}`, which keeps every case that is reached.",
        ]

    def _users_of_tag(self, tag: str, dtype: str | None) -> list[str]:
        """The operators that reach a tag: those that the models call so or, failing that, any."""
        called = [call for model in self._crash.models for call in calls_of(model)]
        possible = [KernelCall(name, ()) for name in self._kernels.operators]
        for calls, wanted in ((called, dtype), (possible, dtype), (possible, None)):
            users: dict[str, str] = {}
            for call in calls:
                for each in (each for each in self._kernels.reached_by(call) if each.tag == tag):
                    if wanted is None or wanted in each.dtypes:
                        users.setdefault(call.operator, f"{each.origin} at {each.switch.place}")
            if users:
                lines = [f"{name} switches on {how}" for name, how in users.items()]
                return [f"  {line}" for line in first_few(lines)]
        return [
            f"  No kernel of ExecuTorch {self._kernels.version} has it; it may be one of your own."
        ]

    def _duplicate_kernel(self, operator: str) -> list[str]:
        names = dict.fromkeys(
            k.library
            for t in (self._kernels.own, self._kernels.builtin)
            for k in t.kernels.get(operator, ())
        )
        return [
            f"Two linked libraries register {operator}, so the app aborts at start-up.",
            *([f"  It has a kernel in these libraries: {', '.join(names)}."] if names else []),
            "Link only one of portable_ops_lib, optimized_native_cpu_ops_lib, executorch_kernels "
            "and any library of your own that has it, and link that into only one shared library.",
        ]
