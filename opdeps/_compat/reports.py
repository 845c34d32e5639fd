"""The reports' functions that returned plain strings, where there are now Diagnostics."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from opdeps._compat.lines import as_lines
from opdeps.gate import check
from opdeps.graph.model import Graph
from opdeps.graph.network import Network
from opdeps.inputs.records import Input
from opdeps.model.premises import Premises
from opdeps.reports import changes, problems
from opdeps.runtimes.lite import coverage, formats
from opdeps.runtimes.lite import remarks as lite_remarks
from opdeps.select.listing import Listing
from opdeps.select.selection import Selection

if TYPE_CHECKING:
    from opdeps.size.measure import Measured


def version(network: Network) -> str:
    return network.runtime_version


def static_dispatch(inputs: list[Input]) -> list[str]:
    return [each.text for each in formats.static_dispatch_warnings(inputs)]


def broken_assumptions(selection: Selection) -> list[str]:
    return [each.text for each in lite_remarks.assumption_warnings(selection)]


def not_inherited(selection: Selection, inputs: list[Input]) -> list[str]:
    return [each.text for each in lite_remarks.inheritance_notes(selection, inputs)]


def dtype_notes(selection: Selection) -> list[str]:
    return [each.text for each in lite_remarks.kept_dtype_notes(selection)]


def warnings(network: Network, selection: Selection, inputs: list[Input]) -> list[str]:
    return [each.text for each in lite_remarks.graph_warnings(network, selection, inputs)]


def incomplete(selection: Selection) -> list[str]:
    return [each.text for each in lite_remarks.incompleteness_warnings(selection)]


def describe(graph: Graph) -> list[str]:
    return as_lines(problems.diagnostics(graph))


def other_terms(old: Listing, new: Listing) -> list[str]:
    return as_lines(changes.setting_notes(old, new))


def remarks(binary: "Measured", network: Network, listing: Listing | None) -> Iterator[str]:
    from opdeps.reports import sizes

    return map(str, sizes.diagnostics(binary, network, listing))


def caveats(network: Network, listing: Listing | None) -> Iterator[str]:
    return (each.text for each in check.trust_warnings(network, listing))


def uncovered(
    network: Network, built_from: Input, inputs: list[Input], settings: Premises
) -> Iterator[check.Failure]:
    for gap in coverage.gaps_for_inputs(network, built_from, inputs, settings)[:1]:
        yield check.unsuited(built_from.path, gap.name, gap.absent)
