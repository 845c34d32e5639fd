"""`opdeps doctor`: what an analysis uses, and how it parses one file."""

import contextlib
import functools
import platform
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from opdeps import __version__
from opdeps.commands import runtime_choice
from opdeps.commands.cache import DEFAULT_CACHE, CacheChoice
from opdeps.commands.planning import DEFAULT_PARSING, ParseOptions, Project
from opdeps.commands.workspace import Workspace, find_config
from opdeps.core.diagnostics import SILENT, Listener, Outcome, Reporter
from opdeps.cxx.facts import Failure
from opdeps.cxx.parsing import runner
from opdeps.cxx.project import toolchain, torch_install
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.torch_install import Install
from opdeps.runtimes import catalogue
from opdeps.support import versions
from opdeps.support.errors import OpdepsError


@dataclass(frozen=True)
class DoctorRequest:
    """The arguments of `doctor`."""

    file: Path | None = None
    parsing: ParseOptions = DEFAULT_PARSING
    cache: CacheChoice = DEFAULT_CACHE
    config_file: Path | None = None


class Item(NamedTuple):
    """Something that an analysis uses, with lines that describe it or, if it is broken, say why."""

    name: str
    lines: list[str]
    is_broken: bool = False


class Parse(NamedTuple):
    """One command that the file is parsed with, and its errors."""

    command: Command
    failures: list[Failure]

    @property
    def is_broken(self) -> bool:
        return bool(self.failures)


def doctor(
    request: DoctorRequest,
    listener: Listener = SILENT,
    on_finding: Callable[[Item | Parse], None] = lambda finding: None,
) -> Outcome[list[Item | Parse]]:
    """`on_finding` is given each at once, since they are most wanted when a later step fails."""
    reporter, findings = Reporter(listener), []
    for finding in _examine(request, reporter):
        findings.append(finding)
        on_finding(finding)
    return reporter.outcome(findings)


def _examine(request: DoctorRequest, reporter: Reporter) -> Iterator[Item | Parse]:
    file, project = request.file and request.file.resolve(), None
    if file:
        checkout = next(filter(runtime_choice.by_checkout, file.parents), None)
        project = Project.at((checkout or file,), request.config_file)
        config = project.config
    else:
        config = find_config(Path.cwd(), request.config_file)
    reporter.report(*config.warnings())
    workspace = Workspace(config, reporter, is_being_analysed=True)
    with request.cache.usable(config, reporter) as cache:
        python = f"Python {platform.python_version()} at {sys.executable}"
        yield Item("opdeps", [f"{__version__}, on {python}"])
        yield _item("libclang", _libclang)
        yield _item("standard headers", lambda: [str(toolchain.library_folder())])
        yield Item("settings", [str(config.file or "none")])
        yield Item("cache", [str(cache)])
        named = request.parsing.torch or config.path(config.settings.torch)
        find_headers = functools.cache(lambda: _find_headers(named, cache, workspace))
        yield _item("PyTorch's graph", lambda: _graph(workspace, find_headers))
        yield _item("torch to run", _runnable)
        if file and project:
            yield from _parses(project, file, cache, request.parsing, reporter)
        else:
            yield _item("PyTorch's headers", lambda: _headers(find_headers()))


def _item(name: str, describe: Callable[[], list[str]]) -> Item:
    try:
        return Item(name, describe())
    except OpdepsError as error:
        return Item(name, str(error).split("\n"), is_broken=True)


def _libclang() -> list[str]:
    from opdeps.cxx.tree import clang, self_check

    self_check.check_clang_layout()
    return [clang.version(), clang.LIBRARY_FILE]


def _graph(workspace: Workspace, find_headers: Callable[[], Install]) -> list[str]:
    """A checkout is not analysed just to be described."""
    named, version = runtime_choice.named_by_user(workspace, catalogue.DEFAULT), None
    if named and named.checkout:
        return [f"from {named.checkout}"]
    with contextlib.suppress(OpdepsError):  # The line for the headers says so.
        version = find_headers().version
    graph = runtime_choice.choose(workspace, catalogue.DEFAULT, version).runtime_graph()
    return [
        f"{versions.in_words(graph.torch_version or '?')}, {(named and named.graph) or 'bundled'}"
    ]


def _runnable() -> list[str]:
    from importlib import metadata

    try:
        return [metadata.version("torch")]
    except metadata.PackageNotFoundError:
        return ["none; only TorchScript archives and `verify --run` need it"]


def _find_headers(named: Path | None, cache: Path, workspace: Workspace) -> Install:
    if named:
        return torch_install.at(named, cache, workspace.reporter.note)
    return torch_install.require(cache, runtime_choice.stated_version(workspace, catalogue.DEFAULT))


def _headers(install: Install) -> list[str]:
    return [install.version or "?", *install.folders]


def _parses(
    project: Project, file: Path, cache: Path, options: ParseOptions, reporter: Reporter
) -> Iterator[Item | Parse]:
    """Folders for missing headers are added while parsing, so the command is known only then."""
    workspace = Workspace(project.config, reporter)
    runtime, plan = project.plan(workspace, cache, options)
    yield Item(f"{runtime.title}'s headers", [plan.torch_version or "?", *plan.layout.torch])
    commands = [c for c in plan.commands if not project.checkout_of or c.source == str(file)]
    if not commands:
        raise OpdepsError(
            f"{file} is not a source of {runtime.title}'s mobile runtime; name one that is"
        )
    limits = runner.Limits(1, project.config.settings.unit_timeout, cache)
    units = runner.run(commands, plan.layout, limits, SILENT.on_progress, plan.finder)
    yield Item("root", [plan.layout.root])
    yield from (Parse(unit.command, unit.failures) for unit in units)
