"""The steps from inputs to a selection, which the command line and the Python API share."""

from collections.abc import Callable, Iterable
from pathlib import Path

from opdeps.config import Config
from opdeps.errors import OpdepsError
from opdeps.graph import bundled
from opdeps.graph.network import Network
from opdeps.inputs import reader
from opdeps.inputs.records import Input, Kind, parse_root
from opdeps.model.premises import NONE, Premises
from opdeps.runtimes.lite import checks, coverage, remarks
from opdeps.select import roots, selection
from opdeps.select.selection import Selection
from opdeps.support.text import count

Tell = Callable[[Iterable[str]], None]  # Takes lines that have `note: `, `warning: ` or `error: `.


def read_inputs(
    tell: Tell, paths: tuple[Path, ...], libraries: tuple[Path, ...], names: tuple[str, ...] = ()
) -> list[Input]:
    inputs = reader.read_all(paths, libraries, lambda text: tell([f"warning: {text}"]))
    tell(f"warning: {caveat}" for caveat in reader.caveats(inputs))
    if names:
        inputs.append(Input(Path("--root"), Kind.LIST, [parse_root(n, "--root") for n in names]))
    return inputs


def read_wanted(
    tell: Tell,
    found: Config,
    paths: tuple[Path, ...],
    libraries: tuple[Path, ...],
    names: tuple[str, ...],
) -> list[Input]:
    """The inputs on the command line or, if there are none, those in the settings."""
    if not paths and not names:
        paths, names = found.paths(found.settings.models), found.settings.roots
    return read_inputs(tell, paths, libraries, names)


def read_selection(path: Path) -> Input:
    if not path.exists():
        raise OpdepsError(f"there is no {path}; run `opdeps analyze` or `opdeps select` first")
    if path.is_file() and path.stat().st_size == 1 and path.read_bytes() == b"\n":
        return Input(path, Kind.LIST)  # ExecuTorch's list, for a program that is all delegated.
    found = reader.read(path, [])
    if found.is_model:
        raise OpdepsError(f"{path} is a model; --selection takes the file that the build was given")
    return found


def is_for_executorch(inputs: list[Input]) -> bool:
    """Raise if the models are for both runtimes, which no one build serves."""
    programs = [each for each in inputs if each.kind == Kind.EXECUTORCH]
    others = [each for each in inputs if each.is_model and each.kind != Kind.EXECUTORCH]
    if programs and others:
        raise OpdepsError(
            f"{programs[0].path} is for ExecuTorch and {others[0].path} is not; "
            "run the command once for each runtime"
        )
    return bool(programs)


def for_executorch(tell: Tell, inputs: list[Input], torch_graph: Path | None) -> Selection:
    """Its kernels call each other as plain functions, so there is nothing to close."""
    for each in (each for each in inputs if each.delegates):
        tell([f"note: {each.path} also needs the backend {', '.join(sorted(each.delegates))}"])
    if listed := [each for each in inputs if not each.is_model]:
        # ExecuTorch has operators of its own, and follows a newer PyTorch, so this is no error.
        network = Network(bundled.pytorch_graph(torch_graph, symbols=()))
        for each in listed:
            for name in coverage.executorch_operators(each):
                if name.startswith("aten::") and name not in network.nodes:
                    hint = roots.hint(network, name)
                    tell([f"warning: {each.path}: PyTorch has no {name}{hint}"])
    names = {name for each in inputs for name in coverage.executorch_operators(each)}
    return Selection(dict.fromkeys(sorted(names), ""))


def choose(
    tell: Tell,
    network: Network,
    inputs: list[Input],
    *,
    allow_incomplete: bool,
    premises: Premises = NONE,
) -> tuple[Selection, list[str]] | None:
    """The selection and the remarks to head it, or None after errors. Both are told here.

    With no inputs, it keeps all that the sources register, for any kind of tensor.
    """
    wanted = roots.resolve(network, inputs, allow_unknown=allow_incomplete)
    for name, overloads in roots.widened(network, inputs).items():
        tell([f"note: {name} stands for all of its {count(overloads, 'overload')}"])
    if not inputs:
        wanted = selection.own_roots(network.graph)
        premises = premises._replace(added=selection.EVERY_BRANCH.added)
    chosen = selection.close(network, wanted, premises, inputs)
    checks.require_tags(network, chosen)
    mistakes = checks.find(network, chosen, inputs)
    stopping = [mistake for mistake in mistakes if mistake.is_error and not allow_incomplete]
    tell(f"{m.location}: {'error' if m in stopping else 'warning'}: {m.message}" for m in mistakes)
    if stopping:
        return None
    warnings = remarks.warnings(network, chosen, inputs) + remarks.incomplete(chosen)
    warnings += remarks.broken_assumptions(chosen)
    tell(f"warning: {warning}" for warning in warnings)
    notes = remarks.dtype_notes(chosen) + remarks.not_inherited(chosen, inputs)
    tell(f"note: {note}" for note in notes)
    head = [remarks.provenance(network, inputs), *remarks.record(chosen)]
    return chosen, head + [f"Warning: {warning}" for warning in warnings]
