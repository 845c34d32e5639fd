"""Decides which runtime a command is about, and which version of it. No other module does.

The family comes from the command's own inputs, then from --runtime or its setting, then from the
files that an earlier command left, and last from a binary's strings. The version comes from
--runtime, then from what a selection, a baseline or the graph records, then from the headers. It is
never guessed: with no sign of one, the runtime stands for all the bundled versions at once.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from opdeps.commands.chosen_runtime import ChosenRuntime
from opdeps.commands.workspace import Workspace, graph_file_in
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, Model, SelectionFile
from opdeps.files import graph_store, json_files
from opdeps.runtimes import catalogue
from opdeps.runtimes.catalogue import DEFAULT, RUNTIMES, family_named
from opdeps.runtimes.runtime import Runtime
from opdeps.support import versions
from opdeps.support.errors import OpdepsError, UsageError, did_you_mean

_VERSIONED_NAME = re.compile(rf"[a-z]+-(\d+(\.\d+)*|{versions.ANY})")


class Named(NamedTuple):
    """What --runtime or --torch-graph stands for: a version, a graph's file, or a checkout."""

    family: Runtime
    version: str | None = None
    graph: Path | None = None
    checkout: Path | None = None


class _GraphOrigin(NamedTuple):
    """What the user's graph is for. `headers` is a version, and `named_as` a runtime's name."""

    family: Runtime
    headers: str | None
    is_runtimes_own: bool
    named_as: str = ""


def choose(
    workspace: Workspace, family: Runtime | None = None, headers: str | None = None
) -> ChosenRuntime:
    """`family` comes from one of the functions below, and `headers` is their version in use."""
    family, origin = family or by_earlier_output(workspace), _origin_of_graph(workspace)
    named, own = named_by_user(workspace, family), workspace.graphs.own
    if origin and origin.family is not family:
        if own and family is DEFAULT:
            raise OpdepsError(
                f"the graph is for {origin.family.family}, and this is about {family.title}"
            )
        workspace, origin, own = workspace.with_graph(None), None, None
    if isinstance(own, Path) and (runtime := _bundled_as(own)):
        graph = OperatorGraph(runtime.bundled_graph(set()), runtime.graph_rules)
        return ChosenRuntime(runtime, workspace.with_graph(graph))
    if named and named.checkout:
        return _of_checkout(workspace, family, named.checkout)
    if named and named.graph:
        return ChosenRuntime(family, workspace, named.graph)
    if named and named.version:
        runtime = replace(family, version=named.version)
        _require_version_of_open_graph(workspace, runtime)
        return ChosenRuntime(runtime, workspace, named_as=runtime.name)
    if not named and isinstance(own, OperatorGraph):
        beneath = own.runtime
        is_bundled = beneath.is_stand_in or beneath.torch_version == versions.ANY
        version = beneath.torch_version if is_bundled else None
        return ChosenRuntime(replace(family, version=version or family.version), workspace)
    if not named and origin and origin.is_runtimes_own:
        file = own if isinstance(own, Path) else workspace.last_graph_file
        return ChosenRuntime(family, workspace, file)
    recorded = _version_in(family, workspace.recorded_runtime, origin.named_as if origin else "")
    version = recorded or family.found_version(headers or (origin.headers if origin else None))
    return ChosenRuntime(replace(family, version=version or versions.ANY), workspace)


# The family, by each kind of evidence.


def _first(is_it: Callable[[Runtime], object]) -> Runtime | None:
    return next(filter(is_it, RUNTIMES), None)


def by_inputs(inputs: Iterable[Input]) -> Runtime | None:
    """None if they are only lists, which do not say. Raise if they are for several runtimes."""
    firsts: dict[Runtime, Input] = {}
    for each in inputs:
        name = each.recorded.runtime if isinstance(each, SelectionFile) else ""
        if family := family_named(each.family if isinstance(each, Model) else name):
            firsts.setdefault(family, each)
    if len(firsts) > 1:
        other, *_, family = sorted(firsts, key=RUNTIMES.index)
        raise OpdepsError(
            f"{firsts[family].path} is for {family.title} and {firsts[other].path} is not; "
            "run the command once for each runtime"
        )
    return next(iter(firsts), None)


def by_log(log: str) -> Runtime | None:
    return _first(lambda each: any(component.recognises(log) for component in each.components))


def by_checkout(folder: Path) -> Runtime | None:
    """The runtime whose own sources are in the folder."""
    return _first(lambda each: each.is_checkout(folder))


def for_selecting(workspace: Workspace, inputs: list[Input], format_name: str | None) -> Runtime:
    """For plain lists it goes by the format or the user's graph, and not by an old selection."""
    with_format = [each for each in RUNTIMES if format_name in each.formats]
    family = by_inputs(inputs) or (with_format[0] if len(with_format) == 1 else None)
    evidence = named_by_user(workspace) or _origin_of_graph(workspace) if not family else None
    return family or (evidence.family if evidence else DEFAULT)


def for_sources(workspace: Workspace, find_files: Callable[[], list[Path]]) -> Runtime:
    """For C++ that comes with no model."""
    if named := named_by_user(workspace):
        return named.family
    files = find_files()
    return _first(lambda each: each is not DEFAULT and each.sources.is_used_by(files)) or DEFAULT


def by_earlier_output(
    workspace: Workspace, binaries: Sequence[Path] = (), *, needs_selection: bool = False
) -> Runtime:
    """For a command whose own inputs do not say.

    If it `needs_selection`, two runtimes' files are an error, since either may be stale.
    """
    if named := named_by_user(workspace):
        return named.family
    origin = _origin_of_graph(workspace)
    saved = [each for each in RUNTIMES if workspace.selection_file(each).exists()]
    families = list(dict.fromkeys([origin.family, *saved] if origin else saved))
    if len(families) == 1 or (families and not needs_selection):
        return families[0]
    if not (family := _by_binary(binaries[0]) if binaries else None) and families:
        raise OpdepsError(
            f"{workspace.selection_file(DEFAULT).parent} has files for both "
            f"{' and '.join(each.title for each in families)}; delete the old ones, or choose with "
            "--selection or --runtime"
        )
    return family or DEFAULT


def _by_binary(path: Path) -> Runtime | None:
    from opdeps.binary import reader  # It loads numpy.

    images = [found.image for found in reader.read(path)]
    return _first(lambda each: any(each.is_in_binary(image.data) for image in images))


def _origin_of_graph(workspace: Workspace) -> _GraphOrigin | None:
    own = workspace.graphs.own
    if workspace.is_being_analysed:
        return None
    if isinstance(own, OperatorGraph):
        return _GraphOrigin(_family(own.runtime.family), own.runtime.torch_version, not own.user)
    if own and (runtime := _bundled_as(own)):
        return _GraphOrigin(_family(runtime.family), runtime.version, is_runtimes_own=True)
    if not (stored := graph_store.origin_of(graph_file_in(own or workspace.last_graph_file))):
        return None
    family = _family(stored.family)
    return _GraphOrigin(family, stored.torch_version, stored.is_runtimes_own, stored.runtime)


def _family(name: str) -> Runtime:
    if not (family := family_named(name)):
        raise OpdepsError(f"the graph is for {name}, which needs a newer opdeps")
    return family


# What the user names.


def named_by_user(workspace: Workspace, family: Runtime | None = None) -> Named | None:
    """Only --runtime has to suit the family. A project may have a setting for its other runtime."""
    graphs, config = workspace.graphs, workspace.config
    if graphs.runtime and graphs.torch_graph:
        raise UsageError("--runtime and --torch-graph both name the runtime; give only one")
    if graphs.runtime:
        named = _resolve(graphs.runtime, "--runtime", family)
        if family and named.family is not family:
            raise OpdepsError(
                f"--runtime {graphs.runtime} is {named.family.title}, and the input is for "
                f"{family.title}; see `opdeps runtimes`"
            )
        return named
    graph_setting = config.path_or_name(config.settings.torch_graph)
    candidates = (_as_graph(graphs.torch_graph), _setting(workspace), _as_graph(graph_setting))
    return next((each for each in candidates if each and family in (None, each.family)), None)


def stated_version(workspace: Workspace, family: Runtime) -> str | None:
    """The version that the user names, or that a baseline records."""
    named = named_by_user(workspace, family)
    return named.version if named else _version_in(family, workspace.recorded_runtime)


def for_earlier_build(workspace: Workspace, file: SelectionFile) -> Workspace:
    """A version in the settings is about the project as it is now, and a build may be older."""
    if "-" in file.recorded.runtime and (setting := _setting(workspace)) and setting.version:
        settings = msgspec.structs.replace(workspace.config.settings, runtime=None)
        workspace = replace(
            workspace, config=msgspec.structs.replace(workspace.config, settings=settings)
        )
    return workspace.with_record_of(file)


def is_graph(path: Path) -> bool:
    """Whether an argument is a graph, its folder or a runtime's name."""
    return (
        bool(_bundled_as(path)) or json_files.format_of(graph_file_in(path)) == graph_store.FORMAT
    )


def by_name(name: str) -> Runtime:
    """The runtime of exactly the version that is named, whether or not that is bundled.

    A version such as 1.13 means the newest bundled one of that series, or else its first.
    """
    family, version = family_named(name), name.partition("-")[2]
    if not (family and _VERSIONED_NAME.fullmatch(name)):
        hint = did_you_mean(name, catalogue.BUNDLED)
        raise OpdepsError(f"{name} is not a runtime and a version, as in torch-1.13.1{hint}")
    if len(given := versions.numbers(version)) in (1, 2):
        series = (v for v in family.graph_versions if versions.numbers(v)[: len(given)] == given)
        version = next(series, ".".join(map(str, (*given, 0, 0)[:3])))
    return replace(family, version=version)


def _as_name(path: Path, family: Runtime | None = None) -> Runtime | None:
    """For a name such as torch-1.13.1.

    A bare version is of the runtime that has it bundled, or else of the command's `family`.
    """
    name = str(path)
    if name[:1].isdigit() and not path.exists():
        owner = _first(
            lambda each: any(f"{v}.".startswith(f"{name}.") for v in each.graph_versions)
        )
        name = f"{(owner or family or DEFAULT).family}-{name}"
    return by_name(name) if _VERSIONED_NAME.fullmatch(name) and family_named(name) else None


def _bundled_as(graph: Path) -> Runtime | None:
    """For a GRAPH argument that is a name. A checkout often lies under that name, with no graph."""
    return None if graph_file_in(graph).is_file() else _as_name(graph)


def _setting(workspace: Workspace) -> Named | None:
    config = workspace.config
    value = config.path_or_name(config.settings.runtime)
    return _resolve(value, f"{config.file}: runtime") if value else None


def _as_graph(path: Path | None) -> Named | None:
    """A file that is no graph is left to be reported when it is read."""
    if path and (runtime := _bundled_as(path)):
        return Named(_family(runtime.family), runtime.version)
    origin = graph_store.origin_of(graph_file_in(path)) if path else None
    return Named(_family(origin.family) if origin else DEFAULT, graph=path) if path else None


def _resolve(value: Path, where: str, of_inputs: Runtime | None = None) -> Named:
    """A checkout wins over a bundled name, since it is often unpacked under that very name."""
    if family := by_checkout(value):
        return Named(family, checkout=value.resolve())
    if runtime := _as_name(value, of_inputs):
        return Named(_family(runtime.family), runtime.version)
    if (family := family_named(str(value))) and str(value) == family.family:
        return Named(family)
    if is_graph(value) and (named := _as_graph(value)):
        return named
    raise OpdepsError(
        f"{where}: {value} is not a runtime's name, checkout or graph; `opdeps runtimes` lists the "
        f"names{did_you_mean(str(value), catalogue.BUNDLED)}"
    )


def _version_in(family: Runtime, *names: str) -> str | None:
    """The first version of this family in the names that files record."""
    own = (n for n in names if _VERSIONED_NAME.fullmatch(n) and family_named(n) is family)
    return next((name.partition("-")[2] for name in own), None)


def _require_version_of_open_graph(workspace: Workspace, runtime: Runtime) -> None:
    """Such a graph already lies over a runtime's, so --runtime could have no effect."""
    own = workspace.graphs.own
    if (
        workspace.graphs.runtime
        and isinstance(own, OperatorGraph)
        and own.runtime_name != runtime.name
    ):
        raise UsageError(
            f"the graph was opened for version {own.runtime_version}, not {runtime.version}; give "
            "the runtime to load_graph instead"
        )


def _of_checkout(workspace: Workspace, family: Runtime, checkout: Path) -> ChosenRuntime:
    if version := family.bundled_version_of(checkout):
        return ChosenRuntime(replace(family, version=version), workspace)
    from opdeps.commands import checkout_graph

    graph = checkout_graph.of(family, checkout, workspace)
    name = f"{family.family}-{graph.torch_version}" if graph.torch_version else ""
    return ChosenRuntime(family, workspace, graph, name)
