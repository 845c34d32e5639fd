"""The Python API. Each function does what the command of its name does, with the same settings.

What would be an error on the command line raises OpdepsError, and a warning is an OpdepsWarning.
"""

import io
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from opdeps.commands import check as check_command
from opdeps.commands import diff as diff_command
from opdeps.commands import estimating, gathering
from opdeps.commands import explain as explain_command
from opdeps.commands import graph as graph_command
from opdeps.commands import ops as ops_command
from opdeps.commands import select as select_command
from opdeps.commands import verify as verify_command
from opdeps.commands.explain import Explanation
from opdeps.commands.selecting import Selected
from opdeps.commands.verify import Verification as Verdict
from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core import parts, why
from opdeps.core import selection as core_selection
from opdeps.core.diagnostics import SILENT, Outcome, Severity
from opdeps.core.estimator import Estimator
from opdeps.core.graph import model
from opdeps.core.graph.model import Problem
from opdeps.core.graph.operator_graph import Hop, OperatorGraph
from opdeps.core.selection_options import SelectionOptions
from opdeps.files.config import Config
from opdeps.reports import report
from opdeps.support.errors import OpdepsError, system_errors_explained
from opdeps.support.text import some_of

if TYPE_CHECKING:
    import networkx

__all__ = [
    "CheckResult",
    "Diff",
    "Explanation",
    "Graph",
    "Hop",
    "OpdepsError",
    "OpdepsWarning",
    "Problem",
    "Report",
    "Selection",
    "Verdict",
    "analyze",
    "check",
    "costs",
    "diff",
    "explain",
    "load_graph",
    "ops",
    "select",
    "size",
    "verify",
]

_Path = str | os.PathLike[str]
_Paths = _Path | Iterable[_Path]
_Words = str | Iterable[str]
_Result = TypeVar("_Result")


class OpdepsWarning(UserWarning):
    """Something that may make a selection wrong for an app."""


class Graph:
    """The operators of the analysed sources, over PyTorch's own. Get one from `load_graph`."""

    def __init__(self, graph: OperatorGraph) -> None:
        self._graph = graph

    @property
    def operators(self) -> list[str]:
        """Those that the sources register or, if there are no sources, PyTorch's."""
        return self._graph.top.names(model.OPERATOR)

    @property
    def unresolved(self) -> list[Problem]:
        """The sites whose calls are unknown. While there are any, `select` refuses."""
        return self._graph.blocking_problems()

    def calls(self, operator: str) -> list[str]:
        """The operators and custom classes that it needs directly, on any branch."""
        names = why.nodes_named(self._graph, operator)
        return sorted({callee for name in names for callee in self._graph.calls(name)})

    def why(self, operator: str, source: str) -> list[Hop]:
        """The shortest chain from `source` to `operator`, or none."""
        graph = self._graph
        targets, sources = (why.nodes_named(graph, name) for name in (operator, source))
        chains = filter(None, (graph.shortest_chain(sources, target) for target in targets))
        return min(chains, key=len, default=[])

    def to_networkx(self) -> "networkx.DiGraph[str]":
        """A copy as a networkx graph, which has PyTorch's operators too.

        Each edge has the `conditions` under which the call can run, and its `chain` of C++
        functions. docs/reference/python-api.md lists the other attributes.
        """
        return self._graph.to_networkx()


@dataclass(frozen=True)
class Selection:
    """What a runtime has to be built with.

    `operators` maps each name, in order, to the input or the caller that needs it.
    """

    operators: Mapping[str, str]
    classes: tuple[str, ...]
    _selected: Selected = field(repr=False)
    _config: Config = field(repr=False, compare=False)

    def estimated_bytes(self, costs: _Path | None = None) -> int:
        """The expected size of a build, by the bundled cost table or by `costs`.

        If some parts are `uncounted`, it warns, and the result is only a lower bound.
        """
        if uncounted := self.uncounted(costs):
            message = f"there is no figure for {some_of(uncounted)}, so the build will be larger"
            warnings.warn(message, OpdepsWarning, stacklevel=2)
        return self._estimator(costs).size(self._selected.selection)

    def uncounted(self, costs: _Path | None = None) -> list[str]:
        """The operators and backends for which the cost table has no figure."""
        estimator = self._estimator(costs)
        built = estimator.built_parts(self._selected.selection)
        return [part.name for part in estimator.uncounted(built)]

    def _estimator(self, costs: _Path | None) -> Estimator:
        return estimating.estimator(self._selected.runtime, self._config, _path(costs))

    def write(self, path: _Path, format: str | None = None) -> None:
        """`format` is as in `opdeps select --format`."""
        file = Path(path).absolute() if Path(path) == select_command.STDOUT else Path(path)
        _run(lambda: select_command.write(self._selected, file, format))


@dataclass(frozen=True)
class Report:
    """The result of `size`, `check` or `diff`. `str` gives the text that the command prints."""

    _report: report.Report = field(repr=False)

    @property
    def data(self) -> dict[str, Any]:
        """What the command prints with `--output-format json`."""
        data: dict[str, Any] = json.loads("\n".join(self._report.lines("json")))
        return data

    @property
    def markdown(self) -> str:
        return "\n".join(self._report.lines("markdown"))

    def __str__(self) -> str:
        return "\n".join(self._report.lines("text"))


@dataclass(frozen=True)
class CheckResult(Report):
    """It is true if the gate `passed`. `recorded` says that the baseline was written."""

    passed: bool
    recorded: bool

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class Diff(Report):
    """The operators that were `added` and `removed`. It is true if an operator or edge differs."""

    added: list[str]
    removed: list[str]
    differs: bool

    def __bool__(self) -> bool:
        return self.differs


def analyze(
    *sources: _Paths,
    output: _Path | None = None,
    build_dir: _Path | None = None,
    torch: _Path | None = None,
    targets: _Words = (),
    exclude: _Words = (),
    flags: _Words = (),
    runtime: _Path | None = None,
) -> Graph:
    """Analyse sources, and write the usual files. An incomplete graph is returned, not refused."""
    from opdeps.commands import analyze as command
    from opdeps.commands.planning import ParseOptions

    parsing = ParseOptions(
        _words(flags), _path(build_dir), _path(torch), _words(targets), _words(exclude)
    )
    request = command.AnalyzeRequest(
        _paths(sources), _path(output), parsing, graphs=_graphs(None, runtime)
    )
    return Graph(_run(lambda: command.analyze(request)).graph)


def load_graph(
    path: _Path | None = None, *, torch_graph: _Path | None = None, runtime: _Path | None = None
) -> Graph:
    """A graph or its folder. By default it is the last analysis's or, failing that, PyTorch's."""
    return Graph(_run(lambda: graph_command.load_graph(_graphs(path, runtime, torch_graph))))


def ops(*models: _Paths) -> list[str]:
    """The operators that models call."""
    return _run(lambda: ops_command.ops(_paths(models))).operators


def select(
    *inputs: _Paths,
    roots: _Words = (),
    graph: Graph | _Path | None = None,
    assume: _Words = (),
    with_: _Words = (),
    dtypes: str | Iterable[object] = (),
    allow_incomplete: bool = False,
    runtime: _Path | None = None,
) -> Selection:
    """What models, lists and `roots` need. Nothing is written until `Selection.write`."""
    request = select_command.SelectRequest(
        _paths(inputs),
        _words(roots),
        SelectionOptions(_words(assume), _words(with_), _words(dtypes)),
        _graphs(graph, runtime),
        allow_incomplete=allow_incomplete,
    )

    def choose() -> Outcome[Selection]:
        workspace = Workspace.open(SILENT, request.graphs)
        selected, diagnostics = workspace.reporter.outcome(
            select_command.choose(workspace, request)
        )
        if not selected:
            remedy = "Fix the errors, or pass allow_incomplete=True."
            raise OpdepsError("\n".join([*map(str, diagnostics), remedy]))
        kept, primitives = selected.selection, selected.runtime.primitive_prefixes
        listed = {
            n: str(reason) for n, reason in kept.operators.items() if not n.startswith(primitives)
        }
        classes = tuple(kept.of_kind(parts.CUSTOM_CLASS))
        return Outcome(Selection(listed, classes, selected, workspace.config), diagnostics)

    return _run(choose)


def verify(
    model: _Path,
    selection: Selection | _Path | Iterable[Selection | _Path] | None = None,
    *,
    graph: Graph | _Path | None = None,
    runtime: _Path | None = None,
    binaries: _Paths = (),
) -> Verdict:
    """Whether a model, or all in a folder, will run on each selection's build, or on `binaries`."""
    several = [selection] if isinstance(selection, Selection | str | os.PathLike) else selection
    built_from = tuple(map(_selection, several or ()))
    request = verify_command.VerifyRequest(
        (Path(model),), built_from, _graphs(graph, runtime), binaries=_paths([binaries])
    )
    return _run(lambda: verify_command.verify(request))


def explain(
    log: _Path | bytes,
    *,
    models: _Paths = (),
    selection: Selection | _Path | None = None,
    binaries: _Paths = (),
    graph: Graph | _Path | None = None,
    runtime: _Path | None = None,
) -> Explanation:
    """The cause and the fix of a crash. `log` is a file, or the text of the error itself."""
    if isinstance(log, str) and log.split()[1:] and not os.path.isfile(log):
        log = log.encode(errors="replace")
    with system_errors_explained():
        content = io.BytesIO(log) if isinstance(log, bytes) else Path(log).open("rb")  # noqa: SIM115
    built_from = _selection(selection) if selection else None
    request = explain_command.ExplainRequest(
        content, _paths([models]), built_from, _graphs(graph, runtime), binaries=_paths([binaries])
    )
    with content:
        return _run(lambda: explain_command.explain(request))


def size(
    binary: _Path,
    *,
    base: _Path | None = None,
    by: _Words = (),
    top: int = 15,
    abi: str | None = None,
    selection: _Path | None = None,
    graph: Graph | _Path | None = None,
    runtime: _Path | None = None,
    symbols: _Paths = (),
) -> Report:
    """Where the bytes of a binary go: by component, section, symbol, operator and cause."""
    from opdeps.commands import size as command

    request = command.SizeRequest(
        Path(binary),
        _path(base),
        _words(by),
        top,
        abi,
        _path(selection),
        _graphs(graph, runtime),
        symbols=_paths([symbols]),
    )
    return Report(_run(lambda: command.size(request)))


def costs(
    *binaries: _Paths,
    output: _Path | None = None,
    name: str | None = None,
    abi: str | None = None,
    symbols: _Paths = (),
    graph: Graph | _Path | None = None,
    runtime: _Path | None = None,
) -> Path:
    """Record what each operator costs in a full build. Return the table's file."""
    from opdeps.commands import costs as command

    request = command.CostsRequest(
        _paths(binaries), _path(output), name, abi, _paths([symbols]), _graphs(graph, runtime)
    )
    return _run(lambda: command.costs(request)).path


def check(
    *binaries: _Paths,
    no_binaries: bool = False,
    selection: _Path | None = None,
    baseline: _Path | None = None,
    max_growth: int | str | None = None,
    max_size: int | str | None = None,
    max_new_operators: int | None = None,
    forbid: _Words = (),
    update: bool = False,
    reason: str | None = None,
    graph: Graph | _Path | None = None,
    runtime: _Path | None = None,
    max_estimated_growth: int | str | None = None,
    symbols: _Paths = (),
    costs: _Path | None = None,
) -> CheckResult:
    """Compare a build with the baseline or, with `update`, record it. A failure raises nothing."""
    build = gathering.BuildChoice(
        _paths(binaries),
        no_binaries,
        _path(selection),
        _path(baseline),
        _graphs(graph, runtime),
        _paths([symbols]),
        _path(costs),
    )
    request = check_command.CheckRequest(
        build,
        max_growth,
        max_size,
        max_new_operators,
        _words(forbid),
        update,
        reason,
        max_estimated_growth=max_estimated_growth,
        lists_all=True,
    )
    checked = _run(lambda: check_command.check(request))
    return CheckResult(checked.report, checked.passed, checked.is_recorded)


def diff(
    old: _Path,
    new: _Path,
    *,
    graph: Graph | _Path | None = None,
    runtime: _Path | None = None,
    costs: _Path | None = None,
) -> Diff:
    """Compare two graphs, or any two of selections, lists, baselines and models."""
    request = diff_command.DiffRequest(
        Path(old), Path(new), _graphs(graph, runtime), costs=_path(costs)
    )
    changes, described, is_in_doubt = _run(lambda: diff_command.diff(request))
    differs = bool(changes) or is_in_doubt
    return Diff(described, changes.added.operators, changes.removed.operators, differs)


def _run(command: Callable[[], Outcome[_Result]]) -> _Result:
    """Run a command, and issue its warnings and errors at the line that called the API."""
    with system_errors_explained():
        result, diagnostics = command()
    for each in diagnostics:
        if each.severity > Severity.NOTE:
            is_plain = each.severity == Severity.WARNING and not each.location
            warnings.warn(each.text if is_plain else str(each), OpdepsWarning, stacklevel=3)
    return result


def _graphs(
    graph: Graph | _Path | None, runtime: _Path | None, torch_graph: _Path | None = None
) -> GraphChoice:
    own = graph._graph if isinstance(graph, Graph) else _path(graph)
    return GraphChoice(own, _path(torch_graph), _path(runtime))


def _selection(given: Selection | _Path) -> core_selection.Selection | Path:
    return given._selected.selection if isinstance(given, Selection) else Path(given)


def _path(given: _Path | None) -> Path | None:
    return Path(given) if given else None


def _paths(given: Iterable[_Paths]) -> tuple[Path, ...]:
    lists = ([each] if isinstance(each, str | os.PathLike) else each for each in given)
    return tuple(Path(path) for each in lists for path in each)


def _words(given: object) -> tuple[str, ...]:
    """One value or several as text. A value may be torch's own, such as `torch.float32`."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return (str(given),)
