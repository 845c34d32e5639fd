"""Selects for the lite interpreter: closes the roots over the graph, and checks the result."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from opdeps.core.diagnostics import Diagnostic, Reporter, Severity, error, warning
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Kind
from opdeps.core.listing import Listing
from opdeps.core.selection_options import SelectionOptions
from opdeps.core.verdict import Consequence
from opdeps.runtimes.lite import (
    advice,
    backends,
    checks,
    closure,
    mismatches,
    other_versions,
    remarks,
    roots,
)
from opdeps.runtimes.lite.closure import Selection
from opdeps.runtimes.lite.models import torchscript
from opdeps.runtimes.runtime import Chosen, Runtime, Wanted
from opdeps.support import versions
from opdeps.support.text import count


def choose(
    runtime: Runtime, graph: OperatorGraph, wanted: Wanted, reporter: Reporter
) -> Chosen | None:
    """None after an error. With no inputs, it keeps all that the sources can call."""
    inputs, premises = wanted.inputs, wanted.premises
    torchscript.narrow(inputs, graph, reporter)
    named = roots.resolve(graph, inputs, allow_unknown=wanted.allow_incomplete)
    for name, overloads in roots.widened(graph, inputs).items():
        reporter.note(f"{name} stands for all of its {count(overloads, 'overload')}")
    if not inputs:
        named = closure.own_roots(graph.top)
        premises = premises._replace(added=closure.EVERY_BRANCH.added)
    closed, by_version = _closed(graph, named, premises, inputs)
    closed = replace(closed, is_incomplete=wanted.is_incomplete)
    checks.require_tags(graph, closed, inputs)
    checks.require_known_dtypes(graph, closed)
    diagnostics = [
        *checks.find(graph, closed, inputs),
        *(each for source in inputs for each in _about_model(graph, source)),
        *mismatches.newer_apis(graph),
        *remarks.graph_diagnostics(graph, closed, inputs),
        *remarks.incompleteness_warnings(closed),
        *remarks.assumption_warnings(closed),
        *remarks.dtype_warnings(closed),
    ]
    errors = [each for each in diagnostics if each.severity == Severity.ERROR]
    reporter.report(*(each for each in diagnostics if each not in errors))
    if not reporter.admits(errors, allow_incomplete=wanted.allow_incomplete):
        return None
    reporter.report(*remarks.kept_dtype_notes(closed), *remarks.inheritance_notes(closed, inputs))
    comments = [remarks.provenance(graph, inputs), *remarks.record(closed)]
    comments += [f"Warning: {each.text}" for each in diagnostics]
    return Chosen(
        runtime,
        closed,
        remarks.summary(graph, closed),
        comments,
        partial(advise, graph, inputs, closed),
        lambda: {name: Listing.of(Path(), each) for name, each in by_version.items()},
    )


def _closed(
    graph: OperatorGraph, named: dict[str, str], premises: SelectionOptions, inputs: list[Input]
) -> tuple[Selection, dict[str, Selection]]:
    """The selection and, if it is for any version, that of each version alone."""
    closed = closure.close(graph, named, premises, inputs)
    if not graph.runtime_name.endswith(versions.ANY):
        return closed, {}
    by_version = other_versions.selections(graph, named, premises, inputs)
    # An operator that takes only special tensors in one version may take plain ones in another.
    also_on = {
        condition: f"{origin.reason} in {name}"
        for name, each in by_version.items()
        for condition, origin in each.on.items()
        if condition not in closed.on
    }
    closed = closure.close(graph, named, premises, inputs, also_on) if also_on else closed
    return closed, by_version


def _about_model(graph: OperatorGraph, model: Input) -> Iterator[Diagnostic]:
    """An error if no build can run it. One branch that always fails leaves the others of use."""
    if model.kind == Kind.EXPORTED:
        message = f"{model.path} is no model for a phone, and conversion changes its operators"
        yield error(message, "select from the final .ptl or .pte")
    for finding in (*mismatches.obstacles(graph, model), *backends.findings(graph, model)[:1]):
        if finding.consequence == Consequence.MAY_FAIL:
            yield warning(f"{model.path} may fail on a phone: {finding.text}", finding.remedy)
        else:
            yield error(f"{model.path} cannot run on a phone: {finding.text}", finding.remedy)


def advise(
    graph: OperatorGraph, inputs: list[Input], chosen: Selection, weigh: advice.Weigh | None = None
) -> list[str]:
    """The text of --advice. Without a way to `weigh` selections, it counts operators."""
    from opdeps.reports import advice as report

    wanted = roots.resolve(graph, inputs, allow_unknown=True)
    return report.lines(advice.find(graph, wanted, inputs, chosen, weigh), chosen)
