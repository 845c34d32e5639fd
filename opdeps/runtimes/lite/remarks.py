"""Says what a selection is closed for, and where that may not be enough."""

import shlex

from opdeps import __version__
from opdeps.graph import model
from opdeps.graph.network import Network
from opdeps.inputs.lists import CONDITIONS, INCOMPLETE, PREMISES, WRITTEN_BY
from opdeps.inputs.records import Input
from opdeps.model import conditions, dtypes
from opdeps.model.premises import Premises
from opdeps.select.selection import Selection

_MATCHING_GRAPH = (
    "For a matching graph, run `opdeps analyze CHECKOUT -o DIR` on that version's sources, and "
    "pass `--torch-graph DIR`."
)


def version(network: Network) -> str:
    """The PyTorch version whose graph closes the selection."""
    return (network.pytorch or network.graph).torch_version or "of unknown version"


def select_command(inputs: list[Input], options: list[str]) -> str:
    return shlex.join(["opdeps", "select", *(str(each.path) for each in inputs), *options])


def static_dispatch(inputs: list[Input]) -> list[str]:
    """Warnings for a build from a flat list."""
    return [
        f"{each.path} is quantized, and fails under the static dispatch that a flat list forces; "
        "build from the default format"
        for each in inputs
        if any(
            "quantize" in str(name) for name in (*each.implied, *(r.name for r in each.operators))
        )
    ]


def provenance(network: Network, inputs: list[Input]) -> str:
    names = ", ".join(sorted({each.path.name for each in inputs}))
    sources = names or "all that the sources register and export"
    return f"{WRITTEN_BY} {__version__} from {sources}. Closed for PyTorch {version(network)}."


def record(selection: Selection) -> list[str]:
    """What `roots.lists` reads back."""
    words = " ".join(selection.premises.words())
    lines = [f"{CONDITIONS} {', '.join(selection.on) or 'none'}."]
    return lines + ([f"{PREMISES} {words}."] if words else [])


def broken_assumptions(selection: Selection) -> list[str]:
    return [
        f"{each.word} does not hold, since {selection.on[each.name].reason}; it is not applied"
        for each in conditions.TABLE
        if each.word in selection.premises.assumed and each.name in selection.on
    ]


def not_inherited(selection: Selection, inputs: list[Input]) -> list[str]:
    notes, ours = [], selection.premises
    for each in inputs:
        assumed = tuple(word for word in each.premises.assumed if word not in ours.assumed)
        if words := Premises(assumed, (), () if ours.dtypes else each.premises.dtypes).words():
            notes.append(f"{each.path} was selected with {' '.join(words)}, and this one is not")
    return notes


def dtype_notes(selection: Selection) -> list[str]:
    kept = ", ".join(map(dtypes.written, selection.dtypes))
    note = (
        f"kernels keep only {kept}. A tensor of another dtype, from the app or from a cast in the "
        "model, fails at run time; test this build on real inputs"
    )
    return [note] if kept else []


def warnings(network: Network, selection: Selection, inputs: list[Input]) -> list[str]:
    found, ours = [], version(network)
    versions = {"the sources' headers": network.graph.torch_version}
    versions |= {each.path.name: each.torch_version for each in inputs}
    others = [f"{v} for {what}" for what, v in versions.items() if v not in (None, ours)]
    if others:
        found.append(
            f"the selection is closed for PyTorch {ours}, but the version is {', '.join(others)}, "
            f"whose kernels may call other operators. {_MATCHING_GRAPH}"
        )
    if selection.lacking:
        names = ", ".join(name.removeprefix(model.SYMBOL_PREFIX) for name in selection.lacking)
        own = tuple(f"{model.SYMBOL_PREFIX}{space}::" for space in ("at", "c10", "torch"))
        is_pytorchs = all(name.startswith(own) for name in selection.lacking)
        found.append(
            f"neither the sources nor the lite runtime of PyTorch {ours} define these, so what "
            f"they call is not in the selection: {names}."
            + ("" if is_pytorchs else " If they are yours, run `opdeps analyze` on their sources.")
            + ("" if others else f" They may be another version's. {_MATCHING_GRAPH}")
        )
    return found


def incomplete(selection: Selection) -> list[str]:
    warning = f"{INCOMPLETE}: unresolved sites may need more operators."
    return [warning] if selection.problems else []
