"""The Python API. Each function does what the command of its name does, with the same settings.

What would be an error on the command line raises OpdepsError, and a warning is an OpdepsWarning.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from opdeps import choosing, config
from opdeps.commands import overwriting
from opdeps.errors import OpdepsError
from opdeps.graph import model, workspace
from opdeps.graph.model import Problem
from opdeps.graph.network import Hop, Network
from opdeps.model import premises
from opdeps.project.sources import project_root
from opdeps.reports import verdict, why
from opdeps.reports.verdict import Verdict
from opdeps.runtimes.lite import coverage
from opdeps.select import formats, selection
from opdeps.support import atomic
from opdeps.support.text import severity

__all__ = [
    "Graph",
    "Hop",
    "OpdepsError",
    "OpdepsWarning",
    "Problem",
    "Selection",
    "Verdict",
    "analyze",
    "load_graph",
    "ops",
    "select",
    "verify",
]

_Path = str | os.PathLike[str]
_Paths = _Path | Iterable[_Path]
_Words = str | Iterable[str]


class OpdepsWarning(UserWarning):
    """Something that may make a selection wrong for an app."""


class Graph:
    """The operators of the analysed sources, over PyTorch's own. Get one from `load_graph`."""

    def __init__(self, network: Network) -> None:
        self._network = network

    @property
    def operators(self) -> list[str]:
        """Those that the sources register or, if there are no sources, PyTorch's."""
        return self._network.graph.names(model.OPERATOR)

    @property
    def unresolved(self) -> list[Problem]:
        """The sites whose calls are unknown. While there are any, `select` refuses."""
        return self._network.blocking_problems()

    def calls(self, operator: str) -> list[str]:
        """The operators and custom classes that it needs directly, on any branch."""
        names = why.matching(self._network, why.spelling(self._network, operator))
        return sorted({callee for name in names for callee in self._network.calls(name)})

    def why(self, operator: str, source: str) -> list[Hop]:
        """The shortest chain from `source` to `operator`, or none."""
        network = self._network
        targets, sources = (
            why.matching(network, why.spelling(network, n)) for n in (operator, source)
        )
        chains = filter(None, (network.shortest_chain(sources, target) for target in targets))
        return min(chains, key=len, default=[])


@dataclass(frozen=True)
class Selection:
    """`operators` maps each name, in order, to the input or the caller that needs it."""

    operators: Mapping[str, str]
    classes: tuple[str, ...]
    _chosen: selection.Selection = field(repr=False)
    _remarks: list[str] = field(repr=False)
    _formats: tuple[str, ...] = field(repr=False)

    def write(self, path: _Path, format: str | None = None) -> None:
        """`format` is as in `opdeps select --format`."""
        if format and format not in self._formats:
            raise OpdepsError(
                f"{format!r} does not suit this selection; use {' or '.join(self._formats)}"
            )
        text = formats.FORMATS[format or self._formats[0]].render(self._chosen, self._remarks)
        overwriting.protect(Path(path))
        atomic.write(Path(path), text.encode())


def analyze(
    *sources: _Paths,
    output: _Path | None = None,
    build_dir: _Path | None = None,
    torch: _Path | None = None,
    targets: _Words = (),
    exclude: _Words = (),
    flags: _Words = (),
) -> Graph:
    """Analyse sources, and write the usual files. An incomplete graph is returned, not refused."""
    paths = _paths(sources)
    if missing := [path for path in paths if not os.path.exists(path)]:
        raise OpdepsError(f"there is no {missing[0]}; name a source, or a folder of them")
    root = project_root([path.resolve() for path in paths]) if paths else Path.cwd()
    folder = Path(output) if output else workspace.output_folder(config.find(root))
    given = {"output": folder, "build-dir": build_dir, "torch": torch}
    words = [f"--{flag}={os.fspath(path)}" for flag, path in given.items() if path]
    words += [f"--target={target}" for target in _words(targets)]
    words += [f"--exclude={pattern}" for pattern in _words(exclude)]
    words += [*map(os.path.abspath, paths), "--", *_words(flags)]
    # In a process of its own, since its workers would import the caller's script again.
    done = subprocess.run(
        [sys.executable, "-P", "-m", "opdeps", "analyze", "-q", *words],
        capture_output=True,
        text=True,
        errors="replace",
    )
    # With status 1 the summary is printed, which tells a finding from a failure of Python's.
    if done.returncode and not (done.returncode == 1 and done.stdout):
        reason = done.stderr.rpartition("\nError: ")[2].replace("opdeps: error: ", "").strip()
        raise OpdepsError(reason or f"the analysis ended with status {done.returncode}")
    _warn(done.stderr.splitlines())
    return Graph(workspace.open_network(config.find(root), folder, None))


def load_graph(path: _Path | None = None, *, torch_graph: _Path | None = None) -> Graph:
    """A graph or its folder. By default it is the last analysis's or, failing that, PyTorch's."""
    found = config.find(Path.cwd())
    own, pytorch = (Path(each) if each else None for each in (path, torch_graph))
    network = workspace.open_network(found, own, pytorch)
    _warn(workspace.staleness(network, found, own))
    return Graph(network)


def ops(*models: _Paths) -> list[str]:
    """The operators that models call."""
    inputs = choosing.read_inputs(_warn, _paths(models), ())
    return sorted({str(root.name) for each in inputs for root in each.operators})


def select(
    *inputs: _Paths,
    roots: _Words = (),
    graph: Graph | _Path | None = None,
    assume: _Words = (),
    with_: _Words = (),
    dtypes: str | Iterable[object] = (),
    allow_incomplete: bool = False,
) -> Selection:
    """What models, lists and `roots` need. Nothing is written until `Selection.write`."""
    found = config.find(Path.cwd())
    try:
        stated = premises.stated(found.settings.stated(), *map(_words, (assume, with_, dtypes)))
    except ValueError as error:
        raise OpdepsError(str(error)) from error
    read = choosing.read_wanted(_warn, found, _paths(inputs), (), _words(roots))
    if not read:
        raise OpdepsError("name at least one input or root, or set `models` in opdeps.toml")
    if choosing.is_for_executorch(read):
        chosen = choosing.for_executorch(_warn, read, found.torch_graph())
        return Selection(chosen.operators, (), chosen, [], (formats.EXECUTORCH,))
    network, outcome = _network(graph), None
    said = [f"{each.location}: error: {each.message}" for each in network.blocking_problems()]
    if allow_incomplete or not said:
        said.clear()
        outcome = choosing.choose(
            said.extend, network, read, allow_incomplete=allow_incomplete, premises=stated
        )
    if not outcome:
        raise OpdepsError("\n".join([*said, "Fix the errors, or pass allow_incomplete=True."]))
    _warn(said)
    chosen, remarks = outcome
    suitable = (formats.DEFAULT, formats.HEADER, *(() if stated.dtypes else (formats.LIST,)))
    return Selection(chosen.operators, chosen.classes, chosen, remarks, suitable)


def verify(
    model: _Path, selection: Selection | _Path, *, graph: Graph | _Path | None = None
) -> Verdict:
    """Whether a model, or all in a folder, will run on the runtime built from a selection."""
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(selection, Selection):
            selection.write(Path(folder, "selection"))
            built_from = choosing.read_selection(Path(folder, "selection"))
            built_from.path = Path("SELECTION")
        else:
            built_from = choosing.read_selection(Path(selection))
    inputs = choosing.read_inputs(_warn, (Path(model),), ())
    if choosing.is_for_executorch(inputs):
        found = [verdict.executorch(built_from, each) for each in inputs]
    else:
        network = _network(graph)
        runtime = coverage.Runtime(network, built_from)
        found = [verdict.static(network, runtime, each, []) for each in inputs]
    doubts = list(dict.fromkeys(warning for each in found for warning in each.warnings))
    _warn(f"warning: {doubt}" for doubt in doubts)
    lines = [line for each in found for line in each.lines]
    return Verdict(all(each.passed for each in found), lines, doubts)


def _network(graph: Graph | _Path | None) -> Network:
    if graph is None:
        workspace.require_sources(config.find(Path.cwd()), None)
    return (graph if isinstance(graph, Graph) else load_graph(graph))._network


def _paths(given: Iterable[_Paths]) -> tuple[Path, ...]:
    lists = ([each] if isinstance(each, str | os.PathLike) else each for each in given)
    return tuple(Path(path) for each in lists for path in each)


def _words(given: object) -> tuple[str, ...]:
    """Such as `torch.float32`, or a list of `torch.ops` overloads."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return (str(given),)


def _warn(lines: Iterable[str]) -> None:
    for line in lines:
        if severity(line) in ("warning", "error"):
            warnings.warn(line.removeprefix("warning: "), OpdepsWarning, stacklevel=3)
