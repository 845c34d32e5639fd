"""Decides which runtime a command is about, and which version of it.

The family comes from the command's own inputs, then from --runtime or its setting, then from the
files that an earlier command left, and last from a binary's strings. The version comes from
--runtime, then from what a selection, a baseline or the graph records, then from the headers. It is
never guessed: with no sign of one, the runtime stands for all the bundled versions at once.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from opdeps.commands.workspace import GraphChoice, Workspace
from opdeps.core.diagnostics import Diagnostic, error
from opdeps.core.graph.model import Graph
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.files import graph_store
from opdeps.files.config import Config
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Runtime
from opdeps.support import versions
from opdeps.support.errors import OpdepsError, UsageError, did_you_mean

_VERSIONED_NAME = re.compile(rf"[a-z]+-(\d+(\.\d+)*|{versions.ANY})")


class Bound(NamedTuple):
    """A runtime, and a workspace with that runtime's graph."""

    runtime: Runtime
    workspace: Workspace


class _Named(NamedTuple):
    """What --runtime or --torch-graph stands for: a version, a graph's file, or a checkout."""

    family: Runtime
    version: str | None = None
    graph: Path | None = None
    checkout: Path | None = None


def bind(
    workspace: Workspace,
    family: Runtime | None = None,
    selection: Input | None = None,
    version: str | None = None,
) -> Bound:
    """`family` is what the command's inputs are for, and `version` that of the headers in use."""
    if is_runtime_name(own := workspace.graphs.own):
        return _for_graph_of(workspace, str(own))
    family = family_of(workspace, family or catalogue.for_input(selection))
    named, origin = _named(workspace, family), workspace.origin_of_own_graph()
    if origin and origin.family != family.family:
        if workspace.graphs.own and family is catalogue.DEFAULT:
            raise OpdepsError(f"the graph is for {origin.family}, and this is about {family.title}")
        workspace, origin = replace(workspace, graphs=workspace.graphs._replace(own=None)), None
    workspace = replace(workspace, family=family.family, selection_name=family.selection_name)
    if named and named.checkout:
        return _with_checkout(workspace, family, named.checkout)
    if named and named.graph:
        return Bound(family, _with_graph(workspace, named.graph))
    if named and named.version:
        _require_version_of_open_graph(workspace, named.version)
        named_runtime = f"{family.family}-{named.version}"
        return _for_version(replace(workspace, named_runtime=named_runtime), family, named.version)
    if not named and _has_runtime_graph(workspace, origin):
        return Bound(_of_open_graph(workspace, family), _without_named_graph(workspace))
    records = (
        selection.runtime if selection else "",
        workspace.recorded_runtime,
        origin.runtime if origin else "",
    )
    headers = version or (origin.version if origin else None)
    version = _recorded_version(family, *records) or family.found_version(headers)
    return _for_version(workspace, family, version or versions.ANY)


def unseen_version(runtime: Runtime) -> list[Diagnostic]:
    """An error, if the runtime's version is one whose kernels opdeps has not seen."""
    message = f"opdeps has not seen the sources of {runtime.title} {runtime.version}"
    remedy = "name your checkout of it with --runtime, or a version that `opdeps runtimes` lists"
    return [] if runtime.is_known else [error(f"{message}, whose kernels may differ", remedy)]


def load_for_information(bound: Bound) -> OperatorGraph:
    """The graphs for a command that gives no verdict, and so only warns of doubts about them."""
    bound.workspace.reporter.admits(unseen_version(bound.runtime), allow_incomplete=True)
    return bound.workspace.load_graph()


def is_runtime_name(graph: object) -> bool:
    """Whether a GRAPH argument is a name such as torch-2.1.0, for which no file is bundled."""
    if not (isinstance(graph, Path) and _VERSIONED_NAME.fullmatch(str(graph))):
        return False
    return bool(catalogue.for_name(str(graph))) and not catalogue.GRAPHS.locate(graph).is_file()


def for_name(name: str) -> Runtime:
    """The runtime of exactly the version that is named, whether or not that is bundled."""
    family = catalogue.for_name(name)
    if not (family and _VERSIONED_NAME.fullmatch(name)):
        hint = did_you_mean(name, catalogue.GRAPHS.files)
        raise OpdepsError(f"{name} is not a runtime and a version, as in torch-1.13.1{hint}")
    return replace(family, version=_in_full(family, name.partition("-")[2]))


def _in_full(family: Runtime, version: str) -> str:
    """A version such as 1.13 means the newest bundled one of that series, or else its first."""
    given = versions.numbers(version)
    if len(given) in (0, 3):
        return version
    series = (v for v in family.graph_versions if versions.numbers(v)[: len(given)] == given)
    return next(series, ".".join(map(str, (*given, 0, 0)[:3])))


def _for_graph_of(workspace: Workspace, name: str) -> Bound:
    runtime = for_name(name)
    workspace = replace(workspace, family=runtime.family, selection_name=runtime.selection_name)
    runtime, workspace = _for_version(workspace, runtime, runtime.version)
    graphs = GraphChoice(OperatorGraph(workspace.runtime_graph()))
    return Bound(runtime, replace(workspace, graphs=graphs))


def _recorded_version(family: Runtime, *names: str) -> str | None:
    """The first version of this family in the names that files record."""
    whole = (name for name in names if _VERSIONED_NAME.fullmatch(name))
    own = (name.partition("-")[2] for name in whole if catalogue.for_name(name) is family)
    return next(own, None)


def _require_version_of_open_graph(workspace: Workspace, version: str) -> None:
    """Such a graph already lies over a runtime's, so --runtime could have no effect."""
    own = workspace.graphs.own
    if (
        workspace.graphs.runtime
        and isinstance(own, OperatorGraph)
        and not own.runtime_name.endswith(f"-{version}")
    ):
        raise UsageError(
            f"the graph was opened for version {own.runtime_version}, not {version}; give the "
            "runtime to load_graph instead"
        )


def family_of(
    workspace: Workspace, of_inputs: Runtime | None, binaries: Sequence[Path] = ()
) -> Runtime:
    return (
        of_inputs
        or named_family(workspace)
        or next(iter(_of_earlier_output(workspace)), None)
        or (_of_binary(binaries[0]) if binaries else None)
        or catalogue.DEFAULT
    )


def family_of_saved_selection(workspace: Workspace, binaries: Sequence[Path] = ()) -> Runtime:
    """As `family_of` with no inputs. Two runtimes' files are an error: either may be stale."""
    candidates = _of_earlier_output(workspace)
    if named_family(workspace) or len(candidates) < 2:
        return family_of(workspace, None, binaries)
    if family := _of_binary(binaries[0]) if binaries else None:
        return family
    raise OpdepsError(
        f"{workspace.default_selection.parent} has files for both "
        f"{' and '.join(each.title for each in candidates)}; delete the old ones, or choose with "
        "--selection or --runtime"
    )


def _of_binary(path: Path) -> Runtime | None:
    from opdeps.binary import reader  # It loads numpy.

    images = (found.image for found in reader.read(path))
    return next(filter(None, (catalogue.for_binary(image.data) for image in images)), None)


def named_checkout(workspace: Workspace, family: Runtime) -> Path | None:
    named = _named(workspace, family)
    return named.checkout if named else None


def stated_version(workspace: Workspace, family: Runtime) -> str | None:
    """The version that the user names, or that a baseline records."""
    named = _named(workspace, family)
    return named.version if named else _recorded_version(family, workspace.recorded_runtime)


def is_version_setting(config: Config) -> bool:
    """Whether the setting `runtime` names a version, rather than a checkout or a graph."""
    setting = config.runtime()
    return bool(setting and _resolve(setting, f"{config.file}: runtime").version)


def named_family(workspace: Workspace) -> Runtime | None:
    named = _named(workspace, None)
    return named.family if named else None


def _named(workspace: Workspace, family: Runtime | None) -> _Named | None:
    """Only --runtime has to suit the family. A project may have a setting for its other runtime."""
    graphs, config = workspace.graphs, workspace.config
    if graphs.runtime and graphs.torch_graph:
        raise UsageError("--runtime and --torch-graph both name the runtime; give only one")
    if graphs.runtime:
        named = _resolve(graphs.runtime, "--runtime")
        if family and named.family is not family:
            raise OpdepsError(
                f"--runtime {graphs.runtime} is {named.family.title}, and the input is for "
                f"{family.title}; see `opdeps runtimes`"
            )
        return named
    setting = config.runtime()
    candidates = [
        _of_graph(graphs.torch_graph),
        _resolve(setting, f"{config.file}: runtime") if setting else None,
        _of_graph(config.torch_graph()),
    ]
    return next((each for each in candidates if each and family in (None, each.family)), None)


def _of_graph(name: Path | None) -> _Named | None:
    """A file that is no graph is left to be reported when it is read."""
    if name and is_runtime_name(name):
        return _resolve(name, "--torch-graph")
    origin = graph_store.origin_of(catalogue.GRAPHS.locate(name)) if name else None
    family = catalogue.for_name(origin.family) if origin else None
    return _Named(family or catalogue.DEFAULT, graph=name) if name else None


def _resolve(name: Path, where: str) -> _Named:
    """A checkout wins over a bundled name, since it is often unpacked under that very name."""
    if family := catalogue.for_checkout(name):
        return _Named(family, checkout=name.resolve())
    usual = f"{catalogue.DEFAULT.family}-{name}"
    if _VERSIONED_NAME.fullmatch(usual) and not name.exists():  # A bare version, as in 1.13.1.
        name = Path(usual)
    if (family := catalogue.for_name(str(name))) and _VERSIONED_NAME.fullmatch(str(name)):
        return _Named(family, for_name(str(name)).version)
    if family and str(name) == family.family:
        return _Named(family)
    if graph_store.origin_of(catalogue.GRAPHS.locate(name)) and (named := _of_graph(name)):
        return named
    hint = did_you_mean(str(name), catalogue.GRAPHS.files)
    raise OpdepsError(
        f"{where}: {name} is not a runtime's name, checkout or graph; `opdeps runtimes` lists the "
        f"names{hint}"
    )


def _of_earlier_output(workspace: Workspace) -> list[Runtime]:
    """The families of the user's graph and of the selections beside it, in that order."""
    families = []
    if origin := workspace.origin_of_own_graph():
        if not (family := catalogue.for_name(origin.family)):
            raise OpdepsError(f"the graph is for {origin.family}, which needs a newer opdeps")
        families.append(family)
    folder = workspace.default_selection.parent
    families += [each for each in catalogue.RUNTIMES if (folder / each.selection_name).exists()]
    return list(dict.fromkeys(families))


def _has_runtime_graph(workspace: Workspace, origin: graph_store.Origin | None) -> bool:
    """Whether the user's graph is the runtime's own, or has already been laid over that."""
    return isinstance(workspace.graphs.own, OperatorGraph) or bool(
        origin and origin.is_runtimes_own
    )


def _of_open_graph(workspace: Workspace, family: Runtime) -> Runtime:
    """The runtime beneath a graph that is open, if that is a bundled one or stands in for one."""
    own = workspace.graphs.own
    graph = own.runtime if isinstance(own, OperatorGraph) else None
    if graph and graph.torch_version and (graph.is_stand_in or graph.torch_version == versions.ANY):
        return replace(family, version=graph.torch_version)
    return family


def _with_graph(workspace: Workspace, graph: Path) -> Workspace:
    return replace(workspace, graphs=workspace.graphs._replace(torch_graph=graph))


def _without_named_graph(workspace: Workspace) -> Workspace:
    """Any that is named is for another runtime."""
    settings = msgspec.structs.replace(workspace.config.settings, torch_graph=None)
    config = msgspec.structs.replace(workspace.config, settings=settings)
    return replace(workspace, config=config, graphs=workspace.graphs._replace(torch_graph=None))


def _with_checkout(workspace: Workspace, family: Runtime, checkout: Path) -> Bound:
    for runtime in catalogue.BUNDLED:
        if runtime.family == family.family and runtime.is_unchanged_checkout(checkout):
            return _for_version(workspace, family, runtime.version)
    from opdeps.commands import checkout_graph

    graph = checkout_graph.of(family, checkout, workspace)
    name = f"{family.family}-{graph.torch_version}" if graph.torch_version else ""
    return Bound(family, replace(workspace, checkout_graph=graph, named_runtime=name))


def _for_version(workspace: Workspace, family: Runtime, version: str) -> Bound:
    runtime = replace(family, version=version)
    workspace = _with_graph(workspace, runtime.graph_file)
    if runtime.name in catalogue.GRAPHS.files:
        return Bound(runtime, workspace)

    def stand_in_graph(symbols: Container[str] | None) -> Graph:
        return runtime.stand_in_graph(workspace.bundled.runtime_graph(runtime.graph_file, symbols))

    return Bound(runtime, replace(workspace, stand_in_graph=stand_in_graph))
