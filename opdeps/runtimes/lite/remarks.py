"""Says what a selection is closed for, and where that may not be enough."""

from opdeps import __version__
from opdeps.core import dtypes
from opdeps.core.diagnostics import Diagnostic, note, warning
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection_options import SelectionOptions
from opdeps.files.lists import CLOSED_FOR, CONDITIONS, INCOMPLETE, PREMISES, WRITTEN_BY
from opdeps.runtimes.lite import absent_code, conditions, mismatches
from opdeps.runtimes.lite.closure import Selection
from opdeps.support.text import count

_MATCHING_GRAPH = (
    "If the app ships that version, name it or its checkout with --runtime, or its graph with "
    "--torch-graph."
)


def provenance(graph: OperatorGraph, inputs: list[Input]) -> str:
    names = ", ".join(sorted({each.path.name for each in inputs}))
    sources = names or "all that the sources register and export"
    return f"{WRITTEN_BY} {__version__} from {sources}. {CLOSED_FOR} {graph.runtime_version}."


def record(selection: Selection) -> list[str]:
    """The comments that say how a selection was made. `inputs.lists` reads them back."""
    words = " ".join(selection.premises.words())
    lines = [f"{CONDITIONS} {', '.join(selection.on) or 'none'}."]
    return lines + ([f"{PREMISES} {words}."] if words else [])


def summary(graph: OperatorGraph, selection: Selection) -> str:
    total = count(len(selection.operators), "operator")
    own = " and the analysed sources" if graph.beneath else ""
    return f"{total}, closed for PyTorch {graph.runtime_version}{own}"


def assumption_warnings(selection: Selection) -> list[Diagnostic]:
    """A warning for each word of --assume that the models or the sources contradict."""
    return [
        warning(
            f"{each.word} does not hold, since {selection.on[each.name].reason}; it is not applied"
        )
        for each in conditions.TABLE
        if each.word in selection.premises.assumed and each.name in selection.on
    ]


def inheritance_notes(selection: Selection, inputs: list[Input]) -> list[Diagnostic]:
    """A note for each earlier selection whose --assume or --dtypes this one does not repeat."""
    notes, ours = [], selection.premises
    for each in inputs:
        assumed = tuple(word for word in each.premises.assumed if word not in ours.assumed)
        if words := SelectionOptions(
            assumed, (), () if ours.dtypes else each.premises.dtypes
        ).words():
            flags = " ".join(words)
            notes.append(note(f"{each.path} was selected with {flags}, and this one is not"))
    return notes


def kept_dtype_notes(selection: Selection) -> list[Diagnostic]:
    if not selection.dtypes:
        return []
    kept = ", ".join(map(dtypes.written, selection.dtypes))
    message = f"kernels keep only {kept}. A tensor of another dtype fails at run time"
    return [note(message, "test this build on real inputs")]


def computed_dtype(selection: Selection) -> str:
    """Under --dtypes, a clause about a dtype that is taken on the user's word. Otherwise empty."""
    if not (selection.dtypes and (origin := selection.unknown_dtype)):
        return ""
    reason = f"{origin.maker} computes a dtype" if origin.maker else origin.reason
    return f"a dtype is only known at run time: {reason}"


def dtype_warnings(selection: Selection) -> list[Diagnostic]:
    clause = computed_dtype(selection)
    return [warning(clause, "make sure that --dtypes has all that it can be")] if clause else []


def graph_diagnostics(
    graph: OperatorGraph, selection: Selection, inputs: list[Input]
) -> list[Diagnostic]:
    """That the headers are of another version, or that the graph lacks something that is called."""
    warnings, ours = [], graph.runtime_version
    versions = {"the sources' headers": graph.top.torch_version if graph.beneath else None}
    versions |= {each.path.name: each.torch_version for each in inputs}
    if others := [f"{v} for {what}" for what, v in versions.items() if v not in (None, ours)]:
        message = (
            f"the selection is closed for PyTorch {ours}, but the version is {', '.join(others)}, "
            "whose kernels may call other operators."
        )
        warnings.append(warning(message, _MATCHING_GRAPH))
    # `mismatches` says of these that the model cannot be loaded.
    told = {name for each in inputs for name in mismatches.absent_operators(graph, each)}
    lacking = [name for name in selection.lacking if name not in told]
    return [*warnings, *absent_code.diagnostics(graph, lacking)]


def incompleteness_warnings(selection: Selection) -> list[Diagnostic]:
    message = f"{INCOMPLETE}: the app may need more operators than the graph shows."
    return [warning(message)] if selection.is_incomplete else []
