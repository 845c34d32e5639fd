"""Which models one version of the lite interpreter can load. Its graph's `details` record this."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import msgspec

from opdeps.core import dtypes
from opdeps.core.graph.model import Graph
from opdeps.runtimes.lite import releases, upgraders
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes
from opdeps.support.versions import numbers

_DTYPE_HEADERS = ("c10/core/ScalarType.h", "torch/headeronly/core/ScalarType.h")
_FLATBUFFER_LOADER = "flatbuffer_loader.cpp"


class Abilities(msgspec.Struct, frozen=True):
    """The defaults are those of PyTorch 2.6, for a graph that records none.

    `upgraded` has each upgrader's operator, last operator version and number of arguments. In the
    union of several versions, `varying` are the operators whose arguments differ in number.
    """

    oldest_bytecode: int = 4
    newest_bytecode: int = 9
    newest_operator_version: int = 10
    reads_flatbuffers: bool = True
    absent_dtypes: tuple[str, ...] = ()
    upgraded: tuple[tuple[str, int, int | None], ...] = ()
    varying: tuple[str, ...] = ()

    def encoded(self) -> bytes:
        return msgspec.json.encode(self)


def of_any(graphs: list[Graph]) -> Abilities:
    """What at least one of several versions can load."""
    each = list(map(of_graph, graphs))
    arities = Counter(name for name, _ in {pair for g in graphs for pair in g.arities.items()})
    return Abilities(
        min(able.oldest_bytecode for able in each),
        max(able.newest_bytecode for able in each),
        max(able.newest_operator_version for able in each),
        any(able.reads_flatbuffers for able in each),
        tuple(name for name in dtypes.ALL if all(name in able.absent_dtypes for able in each)),
        tuple(dict.fromkeys(upgrader for able in each for upgrader in able.upgraded)),
        tuple(sorted(name for name, count in arities.items() if count > 1)),
    )


def of_unseen_version(version: str, union: Graph) -> Abilities:
    """Those of the union, but for what is known of older series."""
    able = of_graph(union)
    newest = releases.NEWEST_BYTECODE.get(numbers(version)[:2], able.newest_bytecode)
    return msgspec.structs.replace(able, newest_bytecode=newest)


def is_later_than_any_bundled(runtime: Graph) -> bool:
    """If so, the app's version may well have what the graph that stands in for it lacks."""
    newest = max(map(numbers, releases.SOURCES))
    return runtime.is_stand_in and numbers(runtime.torch_version or "") > newest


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
    found_upgraders = upgraders.in_source(text_of(checkout / upgraders.FILE))
    abilities = Abilities(
        constant("kMinSupportedBytecodeVersion", usual.oldest_bytecode),
        constant("kMaxSupportedBytecodeVersion", usual.newest_bytecode),
        constant("kMaxSupportedFileFormatVersion", usual.newest_operator_version),
        any(Path(source).name == _FLATBUFFER_LOADER for source in sources),
        tuple(name for name in dtypes.ALL if named and name not in named),
        tuple((each.operator, each.last_version, each.arguments) for each in found_upgraders),
    )
    return abilities, missing


def text_of(*files: Path) -> str:
    """The text of those that exist."""
    return "\n".join(from_bytes(file.read_bytes()) for file in files if file.is_file())
