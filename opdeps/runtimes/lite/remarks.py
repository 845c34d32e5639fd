"""What `select` has to say about a selection: its mistakes, and where it may not be enough."""

from collections.abc import Iterator

from opdeps.core import dtypes
from opdeps.core.diagnostics import Diagnostic, error, note, warning
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, selection_files
from opdeps.core.selection import Selection
from opdeps.core.selection_options import SelectionOptions
from opdeps.core.verdict import Consequence
from opdeps.files.selection_comments import INCOMPLETE
from opdeps.runtimes.lite import (
    absent_code,
    checks,
    closure,
    conditions,
    mismatches,
    roots,
    unsupported,
)
from opdeps.runtimes.lite.models.model import Container, TorchModel
from opdeps.support.text import count

_MATCHING_GRAPH = (
    "If the app ships that version, name it or its checkout with --runtime, or its graph with "
    "--torch-graph."
)


def of_selection(
    graph: OperatorGraph, inputs: list[Input], selection: Selection
) -> Iterator[Diagnostic]:
    checks.require_tags(graph, selection, inputs)
    checks.require_known_dtypes(graph, selection)
    yield from checks.find(graph, selection, inputs)
    for model in (each for each in inputs if isinstance(each, TorchModel)):
        yield from _about_model(graph, model)
    yield from mismatches.newer_apis(graph)
    yield from graph_diagnostics(graph, selection, inputs)
    if selection.is_incomplete:
        yield warning(f"{INCOMPLETE}: the app may need more operators than the graph shows.")
    yield from assumption_warnings(selection)
    if clause := computed_dtype(selection):
        yield warning(clause, "make sure that --dtypes has all that it can be")
    for name, overloads in roots.widened(graph, inputs).items():
        yield note(f"{name} stands for all of its {count(overloads, 'overload')}")
    if kept := ", ".join(map(dtypes.written, closure.details_of(selection).dtypes)):
        message = f"kernels keep only {kept}. A tensor of another dtype fails at run time"
        yield note(message, "test this build on real inputs")
    yield from _inheritance_notes(selection.stated, inputs)


def _about_model(graph: OperatorGraph, model: TorchModel) -> Iterator[Diagnostic]:
    """An error if no build can run it. One branch that always fails leaves the others of use."""
    if model.container == Container.EXPORTED:
        message = f"{model.path} is no model for a phone, and conversion changes its operators"
        yield error(message, "select from the final .ptl or .pte")
    for finding in (*mismatches.obstacles(graph, model), *unsupported.findings(graph, model)[:1]):
        if finding.consequence == Consequence.MAY_FAIL:
            yield warning(f"{model.path} may fail on a phone: {finding.text}", finding.remedy)
        else:
            yield error(f"{model.path} cannot run on a phone: {finding.text}", finding.remedy)


def assumption_warnings(selection: Selection) -> list[Diagnostic]:
    """A warning for each word of --assume that the models or the sources contradict."""
    on = selection.conditions or {}
    return [
        warning(f"{each.word} does not hold, since {on[each.name].reason}; it is not applied")
        for each in conditions.TABLE
        if each.word in selection.stated.assumed and each.name in on
    ]


def _inheritance_notes(ours: SelectionOptions, inputs: list[Input]) -> Iterator[Diagnostic]:
    """A note for each earlier selection whose --assume or --dtypes this one does not repeat."""
    for each in selection_files(inputs):
        theirs = each.recorded.stated
        assumed = tuple(word for word in theirs.assumed if word not in ours.assumed)
        if words := SelectionOptions(assumed, (), () if ours.dtypes else theirs.dtypes).words():
            yield note(f"{each.path} was selected with {' '.join(words)}, and this one is not")


def computed_dtype(selection: Selection) -> str:
    """Under --dtypes, a clause about a dtype that is taken on the user's word. Otherwise empty."""
    details = closure.details_of(selection)
    if not (details.dtypes and (trigger := details.unknown_dtype)):
        return ""
    reason = f"{trigger.maker} computes a dtype" if trigger.maker else trigger.reason
    return f"a dtype is only known at run time: {reason}"


def graph_diagnostics(
    graph: OperatorGraph, selection: Selection, inputs: list[Input]
) -> list[Diagnostic]:
    """That the headers are of another version, or that the graph lacks something that is called."""
    warnings, ours = [], graph.runtime_version
    models = [each for each in inputs if isinstance(each, TorchModel)]
    versions = {"the sources' headers": graph.top.torch_version if graph.user else None}
    versions |= {each.path.name: each.torch_version for each in models}
    if others := [f"{v} for {what}" for what, v in versions.items() if v not in (None, ours)]:
        message = (
            f"the selection is closed for PyTorch {ours}, but the version is {', '.join(others)}, "
            "whose kernels may call other operators."
        )
        warnings.append(warning(message, _MATCHING_GRAPH))
    # `mismatches` says of these that the model cannot be loaded.
    told = {name for each in models for name in mismatches.absent_operators(graph, each)}
    lacking = [name for name in closure.details_of(selection).lacking if name not in told]
    return [*warnings, *absent_code.diagnostics(graph, lacking)]
