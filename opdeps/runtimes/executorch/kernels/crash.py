"""Explains each of ExecuTorch's errors: its meaning, the operators behind it, and the fix."""

from dataclasses import dataclass

from opdeps.core import dtypes
from opdeps.core.inputs import Input
from opdeps.reports import verdict
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.kernels import libraries, remarks, verification
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.kernels.symptoms import CODES, Cause, Symptom
from opdeps.runtimes.executorch.programs import reading
from opdeps.runtimes.executorch.programs.calls import KernelCall
from opdeps.support.error_lists import SHOWN

_WITH_LOGGING = "For the name, build with -DEXECUTORCH_ENABLE_LOGGING=ON"
_MEANINGS = {
    "InvalidArgument": "a kernel refused its arguments, such as a dtype that it never supports",
    "OperatorMissing": "the program calls an operator that the runtime lacks",
    "RegistrationExceedingMaxKernels": "more kernels register than the runtime's table holds",
    "RegistrationAlreadyRegistered": "two linked libraries register the same operator",
    "NotFound": "something was not found; while a method loads, that is usually its backend",
}


@dataclass(frozen=True)
class Explainer:
    """`models` and `built_from` are what the user gave, and suggested commands repeat `options`."""

    kernels: Kernels
    built_from: Input | None
    models: list[Input]
    options: list[str]

    def explain(self, symptoms: list[Symptom]) -> list[str]:
        paragraphs = [self._paragraph(symptom) for symptom in symptoms[:SHOWN]]
        if symptoms[SHOWN:]:
            paragraphs.append([f"The log has {len(symptoms) - SHOWN:,} more failures."])
        return [line for paragraph in paragraphs for line in ("", *paragraph)][1:]

    def _paragraph(self, symptom: Symptom) -> list[str]:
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
            case Cause.BACKEND_MISSING:
                option = catalogue.BY_NAME[first].option if first in catalogue.BY_NAME else None
                return [
                    f"The program needs the backend {first}, which did not register itself.",
                    f"Build it with -D{option}=ON, and link it." if option else "Link its library.",
                    "If it is linked, the linker dropped it, because nothing refers to it: link it "
                    "with --whole-archive or, on Apple's platforms, -force_load.",
                ]
            case Cause.BACKEND_UNUSABLE:
                return [
                    f"The backend {first} is linked, but cannot run this program on this device.",
                    "A selection does not cause that. Export with the ExecuTorch version that the "
                    "app has, and check that the device supports the backend.",
                ]
        return self._bare_code(first)

    def _select(self, *roots: str) -> str:
        inputs = [*filter(None, [self.built_from]), *self.models]
        options = [*(f"--root={root}" for root in roots if not self.models), *self.options]
        placeholder = [] if self.models or (roots and self.built_from) else ["PROGRAM.pte"]
        return verdict.select_command(inputs, placeholder or options)

    def _missing_operator(self, operator: str) -> list[str]:
        if not (name := self.kernels.library_of(operator)):
            remedy = remarks.kernel_remedy(self.kernels, operator)
            return [f"{remarks.no_kernel(self.kernels, operator)}; {remedy}."]
        place = self.kernels.of(operator)[0].place
        lines = [f"The runtime lacks {operator}. It has {libraries.kernel_in(name)}, at {place}."]
        listed = {str(root.name) for root in self.built_from.operators} if self.built_from else ()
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
        called = [call for model in self.models for call in reading.calls_of(model)]
        possible = [KernelCall(name, ()) for name in self.kernels.operators]
        for calls, wanted in ((called, dtype), (possible, dtype), (possible, None)):
            users: dict[str, str] = {}
            for call in calls:
                for each in (each for each in self.kernels.reached_by(call) if each.tag == tag):
                    if wanted is None or wanted in each.dtypes:
                        users.setdefault(call.operator, f"{each.origin} at {each.switch.place}")
            if users:
                return verdict.indented(
                    [f"{name} switches on {how}" for name, how in users.items()]
                )
        return [
            f"  No kernel of ExecuTorch {self.kernels.version} has it; it may be one of your own."
        ]

    def _duplicate_kernel(self, operator: str) -> list[str]:
        names = dict.fromkeys(
            k.library
            for t in (self.kernels.own, self.kernels.builtin)
            for k in t.kernels.get(operator, ())
        )
        return [
            f"Two linked libraries register {operator}, so the app aborts at start-up.",
            *([f"  It has a kernel in these libraries: {', '.join(names)}."] if names else []),
            "Link only one of portable_ops_lib, optimized_native_cpu_ops_lib, executorch_kernels "
            "and any library of your own that has it, and link that into only one shared library.",
        ]

    def _bare_code(self, name: str) -> list[str]:
        number = next(number for number in CODES if CODES[number] == name)
        lines = [f"ExecuTorch's error {number:#x} ({number}) is {name}: {_MEANINGS[name]}."]
        if self.built_from and self.models:
            for model in self.models:
                answer = verification.verdict_for(self.kernels, self.built_from, model)
                lines += verdict.lines(
                    answer, verdict.extension(self.built_from, model, self.options)
                )
            return lines
        needed = sorted({backend for model in self.models for backend in model.delegates})
        if name == "NotFound" and needed:
            return lines + [
                line
                for b in needed
                for line in self._paragraph(Symptom(Cause.BACKEND_MISSING, (b,)))
            ]
        if name.startswith("Registration"):
            return [*lines, f"{_WITH_LOGGING}. The CMake file of `opdeps select` sizes the table."]
        return [*lines, f"{_WITH_LOGGING}, or pass --model and --selection here."]
