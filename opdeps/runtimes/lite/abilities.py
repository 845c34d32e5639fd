"""Which models one version of the lite interpreter can load. Its graph's `details` record this."""

import re
from pathlib import Path

import msgspec

from opdeps.errors import OpdepsError
from opdeps.graph.model import Graph
from opdeps.graph.network import Network
from opdeps.model import dtypes
from opdeps.runtimes.lite import releases
from opdeps.support.text import from_bytes
from opdeps.support.versions import numbers

_DTYPE_HEADERS = ("c10/core/ScalarType.h", "torch/headeronly/core/ScalarType.h")
_FLATBUFFER_LOADER = "flatbuffer_loader.cpp"


class Abilities(msgspec.Struct, frozen=True):
    """The defaults are those of PyTorch 2.6, for a graph that records none.

    A graph that serves for another version says which one it is `in_place_of`. A union of two
    versions lists the operators that only one of them has as `uncertain_operators`.
    """

    oldest_bytecode: int = 4
    newest_bytecode: int = 9
    newest_operator_version: int = 10
    reads_flatbuffers: bool = True
    absent_dtypes: tuple[str, ...] = ()
    in_place_of: str = ""
    uncertain_operators: frozenset[str] = frozenset()

    def encoded(self) -> bytes:
        return msgspec.json.encode(self)


def of_network(network: Network) -> Abilities:
    return of_graph(network.pytorch or network.graph)


def version_of(network: Network) -> str:
    """The version that the app has, which need not be that of the graph."""
    return of_network(network).in_place_of or network.runtime_version


def stand_in_graph(version: str, neighbours: list[Graph]) -> Graph:
    """The union of two graphs, or one graph marked as serving for `version`."""
    graph, able = neighbours[0], of_graph(neighbours[0])
    if len(neighbours) == 1:
        newest = releases.NEWEST_BYTECODE.get(numbers(version)[:2], able.newest_bytecode)
        able = msgspec.structs.replace(able, in_place_of=version, newest_bytecode=newest)
    else:
        in_one = graph.nodes.keys() ^ neighbours[1].nodes.keys()
        able = msgspec.structs.replace(able, uncertain_operators=frozenset(in_one))
        graph.add(neighbours[1])
        graph.torch_version = version
    graph.details = able.encoded()
    return graph


def of_graph(graph: Graph) -> Abilities:
    try:
        return msgspec.json.decode(graph.details or b"{}", type=Abilities)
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
    )
    return abilities, missing


def text_of(*files: Path) -> str:
    """The text of those that exist."""
    return "\n".join(from_bytes(file.read_bytes()) for file in files if file.is_file())
