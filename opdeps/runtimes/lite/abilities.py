"""Which models one version of the lite interpreter can load. Its graph's `details` record this."""

import re
from functools import cache
from pathlib import Path

import msgspec

from opdeps.core import dtypes
from opdeps.core.graph.model import Graph
from opdeps.runtimes.lite import releases, schemas
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes
from opdeps.support.versions import numbers

_DTYPE_HEADERS = ("c10/core/ScalarType.h", "torch/headeronly/core/ScalarType.h")
_FLATBUFFER_LOADER = "flatbuffer_loader.cpp"


class Abilities(msgspec.Struct, frozen=True):
    """The defaults are those of PyTorch 2.6, for a graph that records none.

    `argument_counts` has the most arguments that each operator takes. It is None in an older graph.
    """

    oldest_bytecode: int = 4
    newest_bytecode: int = 9
    newest_operator_version: int = 10
    reads_flatbuffers: bool = True
    absent_dtypes: tuple[str, ...] = ()
    argument_counts: dict[str, int] | None = None

    def encoded(self) -> bytes:
        return msgspec.json.encode(self)


def of_any(each: list[Abilities]) -> Abilities:
    """What at least one of several versions can load."""
    counts = (pair for able in each for pair in (able.argument_counts or {}).items())
    return Abilities(
        min(able.oldest_bytecode for able in each),
        max(able.newest_bytecode for able in each),
        max(able.newest_operator_version for able in each),
        any(able.reads_flatbuffers for able in each),
        tuple(name for name in dtypes.ALL if all(name in able.absent_dtypes for able in each)),
        dict(sorted(counts)),
    )


def of_unseen_version(version: str, union: Graph) -> Abilities:
    """Those of the union, but for what is known of older series."""
    able = of_graph(union)
    newest = releases.NEWEST_BYTECODE.get(numbers(version)[:2], able.newest_bytecode)
    return msgspec.structs.replace(able, newest_bytecode=newest)


def of_graph(graph: Graph) -> Abilities:
    return _decoded(graph.details)


@cache
def _decoded(details: bytes) -> Abilities:
    try:
        return msgspec.json.decode(details or b"{}", type=Abilities)
    except msgspec.DecodeError as error:
        raise OpdepsError(
            f"the graph of PyTorch is damaged ({error}); analyse the checkout again"
        ) from error


def of_checkout(checkout: Path, sources: list[str]) -> tuple[Abilities, list[str]]:
    """The abilities of a build of these sources, and the constants that could not be found."""
    versions, missing = text_of(checkout / "caffe2/serialize/versions.h"), []

    def constant(name: str, default: int) -> int:
        values = re.findall(rf"^\s*constexpr \w+ {name} = (0x[\dA-Fa-f]+|\d+)", versions, re.M)
        if not values:
            missing.append(name)
        return max((int(value, 0) for value in values), default=default)

    usual, scalar_types = Abilities(), text_of(*(checkout / name for name in _DTYPE_HEADERS))
    named = set(re.findall(r"\w+", scalar_types))
    abilities = Abilities(
        constant("kMinSupportedBytecodeVersion", usual.oldest_bytecode),
        constant("kMaxSupportedBytecodeVersion", usual.newest_bytecode),
        constant("kMaxSupportedFileFormatVersion", usual.newest_operator_version),
        any(Path(source).name == _FLATBUFFER_LOADER for source in sources),
        tuple(name for name in dtypes.ALL if named and name not in named),
        schemas.argument_counts(checkout),
    )
    return abilities, missing


def text_of(*files: Path) -> str:
    """The text of those that exist."""
    return "\n".join(from_bytes(file.read_bytes()) for file in files if file.is_file())
