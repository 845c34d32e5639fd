"""The runtimes that opdeps knows, and how a command finds out which one it is about."""

from collections.abc import Sequence
from dataclasses import replace
from mmap import mmap
from pathlib import Path

from opdeps.core.inputs import Input
from opdeps.runtimes.bundled import SUFFIX, BundledGraphs
from opdeps.runtimes.executorch.executor import ExecuTorch
from opdeps.runtimes.lite.interpreter import LiteInterpreter
from opdeps.runtimes.reader import InputReader
from opdeps.runtimes.runtime import Runtime
from opdeps.support import versions
from opdeps.support.errors import OpdepsError

# The newest of each family. The `for_` functions tell families apart, and say nothing of versions.
RUNTIMES: tuple[Runtime, ...] = tuple(
    family(next(iter(family.graph_versions))) for family in (LiteInterpreter, ExecuTorch)
)
DEFAULT = RUNTIMES[0]  # For a list of names, or C++ sources, which do not say.
# Every name that --runtime takes without a checkout.
BUNDLED = tuple(
    replace(family, version=version)
    for family in RUNTIMES
    for version in (*family.graph_versions, versions.ANY)
)
GRAPHS = BundledGraphs(
    {each.name: each.graph_file for each in BUNDLED if each.graph_file.name == each.name + SUFFIX},
    DEFAULT.name,
)


def input_reader(libraries: Sequence[Path] = ()) -> InputReader:
    """A reader of lists, selections and every runtime's models."""
    return InputReader([runtime.read_model for runtime in RUNTIMES], libraries)


def for_model(source: Input) -> Runtime | None:
    """None for a list or a selection."""
    return next((runtime for runtime in RUNTIMES if source.kind in runtime.model_kinds), None)


def for_name(name: str) -> Runtime | None:
    """For a family's name, with or without a version."""
    return next((each for each in RUNTIMES if each.family == name.partition("-")[0]), None)


def for_input(source: Input | None) -> Runtime | None:
    """None for a list, or a selection that does not say."""
    return for_model(source) or for_name(source.runtime) if source else None


def for_inputs(inputs: Sequence[Input]) -> Runtime | None:
    """None if none of them says. Raise if they are for several runtimes."""
    firsts = {runtime: each for each in reversed(inputs) if (runtime := for_input(each))}
    if len(firsts) > 1:
        other, *_, runtime = sorted(firsts, key=RUNTIMES.index)
        raise OpdepsError(
            f"{firsts[runtime].path} is for {runtime.title} and {firsts[other].path} is not; "
            "run the command once for each runtime"
        )
    return next(iter(firsts), None)


def for_format(format_name: str | None) -> Runtime | None:
    return next((runtime for runtime in RUNTIMES if format_name in runtime.formats), None)


def for_checkout(folder: Path) -> Runtime | None:
    """The runtime whose own sources are in the folder."""
    return next((runtime for runtime in RUNTIMES if runtime.is_checkout(folder)), None)


def for_sources(files: Sequence[Path]) -> Runtime | None:
    return next((runtime for runtime in RUNTIMES if runtime.is_used_by(files)), None)


def for_binary(data: bytes | mmap) -> Runtime | None:
    return next((runtime for runtime in RUNTIMES if runtime.is_in_binary(data)), None)


def for_log(log: bytes) -> Runtime | None:
    """The runtime whose error messages are in the log."""
    return next((runtime for runtime in RUNTIMES if runtime.recognises(log)), None)


def format_names() -> list[str]:
    return list(dict.fromkeys(name for runtime in RUNTIMES for name in runtime.formats))
