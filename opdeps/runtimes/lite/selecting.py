"""Selects for the lite interpreter: closes the roots over the graph, and checks the result."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from opdeps.core.verdict import Consequence
from opdeps.graph.network import Network
from opdeps.inputs import torchscript
from opdeps.inputs.records import Input, Kind
from opdeps.model.diagnostics import Diagnostic, Reporter, Severity, error, warning
from opdeps.model.premises import Premises
from opdeps.runtimes.lite import backends, checks, mismatches, other_versions, remarks
from opdeps.runtimes.runtime import Chosen, Runtime, Wanted
from opdeps.select import advice, roots, selection
from opdeps.select.listing import Listing
from opdeps.select.selection import Selection
from opdeps.support import versions
from opdeps.support.text import count


def choose(runtime: Runtime, network: Network, wanted: Wanted, reporter: Reporter) -> Chosen | None:
    """None after an error. With no inputs, it keeps all that the sources can call."""
    inputs, premises = wanted.inputs, wanted.premises
    torchscript.narrow(inputs, network, reporter)
    named = roots.resolve(network, inputs, allow_unknown=wanted.allow_incomplete)
    for name, overloads in roots.widened(network, inputs).items():
        reporter.note(f"{name} stands for all of its {count(overloads, 'overload')}")
    if not inputs:
        named = selection.own_roots(network.graph)
        premises = premises._replace(added=selection.EVERY_BRANCH.added)
    closed, by_version = _closed(network, named, premises, inputs)
    closed = replace(closed, is_incomplete=wanted.is_incomplete)
    checks.require_tags(network, closed, inputs)
    checks.require_known_dtypes(network, closed)
    diagnostics = [
        *checks.find(network, closed, inputs),
        *(each for source in inputs for each in _about_model(network, source)),
        *mismatches.newer_apis(network),
        *remarks.graph_diagnostics(network, closed, inputs),
        *remarks.incompleteness_warnings(closed),
        *remarks.assumption_warnings(closed),
        *remarks.dtype_warnings(closed),
    ]
    errors = [each for each in diagnostics if each.severity == Severity.ERROR]
    reporter.report(*(each for each in diagnostics if each not in errors))
    if not reporter.admits(errors, allow_incomplete=wanted.allow_incomplete):
        return None
    reporter.report(*remarks.kept_dtype_notes(closed), *remarks.inheritance_notes(closed, inputs))
    comments = [remarks.provenance(network, inputs), *remarks.record(closed)]
    comments += [f"Warning: {each.text}" for each in diagnostics]
    return Chosen(
        runtime,
        closed,
        remarks.summary(network, closed),
        comments,
        partial(advise, network, inputs, closed),
        lambda: {name: Listing.of(Path(), each) for name, each in by_version.items()},
    )


def _closed(
    network: Network, named: dict[str, str], premises: Premises, inputs: list[Input]
) -> tuple[Selection, dict[str, Selection]]:
    """The selection and, if it is for any version, that of each version alone."""
    closed = selection.close(network, named, premises, inputs)
    if not network.runtime_name.endswith(versions.ANY):
        return closed, {}
    by_version = other_versions.selections(network, named, premises, inputs)
    # An operator that takes only special tensors in one version may take plain ones in another.
    also_on = {
        condition: f"{origin.reason} in {name}"
        for name, each in by_version.items()
        for condition, origin in each.on.items()
        if condition not in closed.on
    }
    closed = selection.close(network, named, premises, inputs, also_on) if also_on else closed
    return closed, by_version


def _about_model(network: Network, model: Input) -> Iterator[Diagnostic]:
    """An error if no build can run it. One branch that always fails leaves the others of use."""
    if model.kind == Kind.EXPORTED:
        message = f"{model.path} is no model for a phone, and conversion changes its operators"
        yield error(message, "select from the final .ptl or .pte")
    for finding in (*mismatches.obstacles(network, model), *backends.findings(network, model)[:1]):
        if finding.consequence == Consequence.MAY_FAIL:
            yield warning(f"{model.path} may fail on a phone: {finding.text}", finding.remedy)
        else:
            yield error(f"{model.path} cannot run on a phone: {finding.text}", finding.remedy)


def advise(
    network: Network, inputs: list[Input], chosen: Selection, weigh: advice.Weigh | None = None
) -> list[str]:
    """The text of --advice. Without a way to `weigh` selections, it counts operators."""
    from opdeps.reports import advice as report

    wanted = roots.resolve(network, inputs, allow_unknown=True)
    return report.lines(advice.find(network, wanted, inputs, chosen, weigh), chosen)
