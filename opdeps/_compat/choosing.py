"""`opdeps.choosing`, and reading inputs, from before the runtimes were values."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from opdeps._compat import graphs
from opdeps._compat.lines import Tell as Tell
from opdeps._compat.lines import reporter_for
from opdeps.commands import common, runtime_choice
from opdeps.config import Config
from opdeps.graph import store
from opdeps.graph.model import Kernel
from opdeps.graph.network import Network
from opdeps.inputs.records import Input, Kind
from opdeps.model.premises import NONE, Premises
from opdeps.reports.verdict import Verdict
from opdeps.runtimes import catalogue
from opdeps.runtimes.executorch import formats as executorch_formats
from opdeps.runtimes.executorch import programs, verification
from opdeps.runtimes.executorch.kernels import Kernels
from opdeps.runtimes.lite import formats as lite_formats
from opdeps.runtimes.lite import models, selecting
from opdeps.select.selection import Selection

FORMATS = {**lite_formats.FORMATS, **executorch_formats.FORMATS}
_EXECUTORCH = next(each for each in catalogue.RUNTIMES if Kind.EXECUTORCH in each.model_kinds)


def read(path: Path, libraries: list[Path], *, is_named: bool = True) -> Input:
    return catalogue.input_reader(libraries).read(path, is_named=is_named)


def read_all(
    paths: Iterable[Path], libraries: Iterable[Path], say: Callable[[str], None]
) -> list[Input]:
    return catalogue.input_reader(list(libraries)).read_all(paths, say)


def caveats(inputs: list[Input]) -> list[str]:
    return [caveat.text for each in inputs for caveat in models.caveats(each)]


def read_inputs(
    tell: Tell, paths: tuple[Path, ...], libraries: tuple[Path, ...], names: tuple[str, ...] = ()
) -> list[Input]:
    return common.read_inputs(reporter_for(tell), paths, libraries, names)


def read_wanted(
    tell: Tell,
    found: Config,
    paths: tuple[Path, ...],
    libraries: tuple[Path, ...],
    names: tuple[str, ...],
) -> list[Input]:
    return common.read_wanted(reporter_for(tell), found, paths, libraries, names)


def read_selection(path: Path) -> Input:
    return catalogue.input_reader().read_selection(path)


def is_for_executorch(inputs: list[Input]) -> bool:
    runtime = catalogue.for_inputs(inputs)
    return runtime is not None and Kind.EXECUTORCH in runtime.model_kinds


def for_executorch(tell: Tell, inputs: list[Input], torch_graph: Path | None) -> Selection:
    workspace = replace(graphs.workspace(Config(), None, torch_graph), reporter=reporter_for(tell))
    runtime, workspace = runtime_choice.bind(workspace, _EXECUTORCH)
    chosen = runtime.select(workspace, inputs, NONE, allow_incomplete=True)
    assert chosen is not None
    return chosen.selection


def executorch_verdict(built_from: Input, source: Input) -> Verdict:
    kernels = Kernels(Network(store.read(_EXECUTORCH.graph_file)))
    return verification.verdict_for(kernels, built_from, source, [])


def executorch_operators(source: Input) -> list[str]:
    return programs.selectable_operators(source)


def choose(
    tell: Tell,
    network: Network,
    inputs: list[Input],
    *,
    allow_incomplete: bool,
    premises: Premises = NONE,
) -> tuple[Selection, list[str]] | None:
    reporter, usual = reporter_for(tell), catalogue.DEFAULT
    runtime = dataclasses.replace(usual, is_assumed=network.runtime_version == usual.version)
    chosen = selecting.choose(
        runtime, network, inputs, premises, reporter, allow_incomplete=allow_incomplete
    )
    return (chosen.selection, list(chosen.comments)) if chosen else None


def is_generated(kernel: Kernel) -> bool:
    return kernel.is_generated
