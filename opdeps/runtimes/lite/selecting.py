"""Selects for the lite interpreter: closes the roots over the graph, and checks the result."""

from functools import partial

from opdeps.graph.network import Network
from opdeps.inputs.records import Input
from opdeps.model.diagnostics import Diagnostic, Reporter, Severity
from opdeps.model.premises import Premises
from opdeps.runtimes.lite import backends, checks, mismatches, other_versions, remarks
from opdeps.runtimes.runtime import Chosen, Runtime
from opdeps.select import advice, roots, selection
from opdeps.select.selection import Selection
from opdeps.support.text import count


def choose(
    runtime: Runtime,
    network: Network,
    inputs: list[Input],
    premises: Premises,
    reporter: Reporter,
    *,
    allow_incomplete: bool,
) -> Chosen | None:
    """None after an error. With no inputs, it keeps all that the sources can call."""
    wanted = roots.resolve(network, inputs, allow_unknown=allow_incomplete)
    for name, overloads in roots.widened(network, inputs).items():
        reporter.note(f"{name} stands for all of its {count(overloads, 'overload')}")
    if not inputs:
        wanted = selection.own_roots(network.graph)
        premises = premises._replace(added=selection.EVERY_BRANCH.added)
    closed = selection.close(network, wanted, premises, inputs)
    checks.require_tags(network, closed)
    checks.require_known_dtypes(network, closed)
    worst = Severity.WARNING if allow_incomplete else Severity.ERROR
    mistakes = [
        Diagnostic(worst if each.is_error else Severity.WARNING, each.message, each.location)
        for each in checks.find(network, closed, inputs)
    ]
    reporter.report(*mistakes)
    if any(mistake.severity == Severity.ERROR for mistake in mistakes):
        return None
    warnings = [
        *mismatches.warnings(network, inputs),
        *remarks.graph_warnings(network, closed, inputs),
        *remarks.incompleteness_warnings(closed),
        *remarks.assumption_warnings(closed),
        *remarks.dtype_warnings(network, closed, inputs),
        *backends.warnings(network, inputs),
    ]
    reporter.report(*warnings)
    reporter.report(*remarks.kept_dtype_notes(closed), *remarks.inheritance_notes(closed, inputs))
    if runtime.is_assumed:
        reporter.report(other_versions.assumption_note(network, wanted, closed, inputs))
    comments = [remarks.provenance(network, inputs), *remarks.record(closed)]
    comments += [f"Warning: {warning.text}" for warning in warnings]
    summary = remarks.summary(network, closed)
    return Chosen(runtime, closed, summary, comments, partial(advise, network, inputs, closed))


def advise(
    network: Network, inputs: list[Input], chosen: Selection, weigh: advice.Weigh | None = None
) -> list[str]:
    """The text of --advice. Without a way to `weigh` selections, it counts operators."""
    from opdeps.reports import advice as report

    wanted = roots.resolve(network, inputs, allow_unknown=True)
    return report.lines(advice.find(network, wanted, inputs, chosen, weigh), chosen)
