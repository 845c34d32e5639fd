"""The lite interpreter's one component: its operators, with their dtypes and custom classes."""

from collections.abc import Iterable
from dataclasses import replace

from opdeps.core import reach
from opdeps.core.costs import BinaryClues
from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.core.diagnostics import Diagnostic, Reporter
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.core.selection_options import EVERY_BRANCH
from opdeps.core.verdict import Verdict
from opdeps.runtimes.component import Component, Request, Shipped
from opdeps.runtimes.lite import (
    binaries,
    closure,
    coverage,
    diagnoses,
    other_versions,
    remarks,
    roots,
    symptoms,
    verification,
)
from opdeps.support import versions


class Operators(Component):
    """Kernels call other operators through the dispatcher, so a selection has to be closed."""

    def needs(self, graph: OperatorGraph, request: Request) -> Selection:
        inputs, options = request.inputs, request.options
        named = roots.resolve(graph, inputs, allow_unknown=request.allow_unknown)
        if not inputs:
            named, options = (
                reach.registered_by_sources(graph),
                options._replace(added=(EVERY_BRANCH,)),
            )
        selection = closure.close(graph, named, options, inputs)
        if graph.runtime.torch_version == versions.ANY:
            by_version = other_versions.selections(graph, named, options, inputs)
            # An operator that takes only special tensors in one version may take plain ones too.
            also_on = {
                condition: f"{trigger.reason} in {name}"
                for name, alone in by_version.items()
                for condition, trigger in (alone.conditions or {}).items()
                if condition not in (selection.conditions or {})
            }
            if also_on:
                selection = closure.close(graph, named, options, inputs, also_on)
            closure.details_of(selection).by_version = by_version
        return replace(selection, is_incomplete=request.is_incomplete)

    def remarks(
        self, graph: OperatorGraph, request: Request, selection: Selection
    ) -> Iterable[Diagnostic]:
        return remarks.of_selection(graph, request.inputs, selection)

    def check(
        self, graph: OperatorGraph, build: Selection, model: Input, reporter: Reporter
    ) -> Verdict:
        return verification.by_graph(graph, build, model, reporter)

    def gaps(self, graph: OperatorGraph, saved: Selection, request: Request) -> list[str]:
        """The saved selection's assumptions hold, and today's settings can only ask for more."""
        if not request.inputs:
            return []
        own, settings = saved.stated, request.options
        dtypes = tuple(dict.fromkeys(own.dtypes + settings.dtypes)) if own.dtypes else ()
        options = own._replace(added=own.added + settings.added, dtypes=dtypes)
        named = roots.resolve(graph, request.inputs, allow_unknown=True)
        needed = closure.close(graph, named, options, request.inputs)
        gaps = coverage.BuiltRuntime(graph, saved).gaps(needed, named)
        return [gap.text for gap in gaps if gap.remedy != coverage.ANALYSE]

    def locate(self, graph: OperatorGraph) -> BinaryClues:
        return binaries.clues(graph)

    def found_in(
        self, graph: OperatorGraph, shipped: Shipped, models: list[Input]
    ) -> Selection | None:
        return binaries.contents_of(shipped, graph)

    def recognises(self, log: str) -> bool:
        return bool(symptoms.find(log))

    def diagnose(self, crash: Crash) -> list[Diagnosis]:
        return diagnoses.of(crash, symptoms.find(crash.log))
