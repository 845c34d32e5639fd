"""ExecuTorch's kernel libraries, as a component."""

from collections.abc import Iterable
from dataclasses import replace

from opdeps.core import parts
from opdeps.core.costs import BinaryClues
from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.diagnostics import Diagnostic, Reporter
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, selection_files
from opdeps.core.selection import Selection
from opdeps.core.verdict import Verdict
from opdeps.runtimes.component import Component, Request, Shipped
from opdeps.runtimes.executorch import build, symptoms
from opdeps.runtimes.executorch.cmake_syntax import assignment, removal, requirement
from opdeps.runtimes.executorch.kernels import (
    binaries,
    diagnoses,
    header,
    libraries,
    remarks,
    selecting,
    verification,
)
from opdeps.runtimes.executorch.kernels.lookup import kernels_of


class KernelLibraries(Component):
    """Its kernels call each other as plain functions, so the operators need no closure.

    The dtypes do: see the `switches` package.
    """

    def needs(self, graph: OperatorGraph, request: Request) -> Selection:
        earlier = [each.recorded for each in selection_files(request.inputs)]
        is_incomplete = request.is_incomplete or any(
            each.is_incomplete and build.details_in(each) for each in earlier
        )
        selection = selecting.select(graph, request.inputs, request.options.dtypes)
        return replace(selection, is_incomplete=is_incomplete, options=request.options)

    def remarks(
        self, graph: OperatorGraph, request: Request, selection: Selection
    ) -> Iterable[Diagnostic]:
        kernels, inputs = kernels_of(graph), request.inputs
        yield from remarks.errors(selection, kernels, inputs)
        yield from remarks.notes(selection, kernels, inputs) if inputs else ()

    def check(
        self, graph: OperatorGraph, build: Selection, model: Input, reporter: Reporter
    ) -> Verdict:
        return verification.verdict_for(kernels_of(graph), build, model)

    def gaps(self, graph: OperatorGraph, saved: Selection, request: Request) -> list[str]:
        is_comparable = build.details_in(saved) and not graph.runtime.is_stand_in
        if is_comparable and not selecting.is_for(kernels_of(graph), saved):
            return ["it was made for other kernels"]
        # The saved selection's --dtypes hold, and today's settings can only ask for more.
        stated = (*saved.stated.dtypes, *request.options.dtypes) if saved.stated.dtypes else ()
        verdicts = (
            verification.verdict_for(kernels_of(graph), saved, each, stated)
            for each in request.inputs
        )
        return [finding.text for each in verdicts for finding in each.findings if finding.part]

    def emit(self, selection: Selection) -> list[str]:
        details = build.details_of(selection)
        portable, optimized, quantized = (
            details.libraries.get(each.name, [])
            for each in (libraries.PORTABLE, libraries.OPTIMIZED, libraries.QUANTIZED)
        )
        sources = ["ALL"] if details.kernel_sources is None else details.kernel_sources
        lines = [
            assignment("CPU_OPERATORS", sorted({*portable, *optimized})),
            assignment("MATCHED_OPERATORS", details.matched),
            assignment("QUANTIZED_OPERATORS", quantized),
            assignment("PRIMITIVE_MACROS", details.primitive_macros or []),
            assignment("KERNEL_SOURCES", sources),
            assignment("REFUSED_BY_OPTIMIZED", details.refused_by_optimized[:1]),
            assignment("SLOTS", [details.slots]),
            assignment("LLM_SLOTS", [details.llm_slots]),
            assignment("HEADER", ["\n".join([*header.lines(selection), ""])]),
        ]
        for name in selection.of_kind(parts.KERNEL_LIBRARY):
            lines += requirement(parts.kernel_library(name), libraries.BY_NAME[name].options[0])
        for library in map(libraries.BY_NAME.__getitem__, libraries.LINKED_WHOLE):
            part = parts.kernel_library(library.name)
            # An operator with no known kernel may be in either.
            if part not in selection.kept and "" not in details.libraries:
                lines += removal(part, library.options[0], library.target)
        return lines

    def locate(self, graph: OperatorGraph) -> BinaryClues:
        return binaries.clues(kernels_of(graph))

    def found_in(
        self, graph: OperatorGraph, shipped: Shipped, models: list[Input]
    ) -> Selection | None:
        return binaries.contents_of(kernels_of(graph), shipped, models)

    def recognises(self, log: str) -> bool:
        return bool(symptoms.find(log))

    def diagnose(self, crash: Crash) -> list[Diagnosis]:
        return diagnoses.of(crash)
