"""graph.json. docs/reference/files.md describes the format."""

import re
from collections.abc import Container, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from opdeps.core.graph.model import (
    SYMBOL_PREFIX,
    USUAL_FAMILY,
    Arity,
    Chain,
    Graph,
    Kernel,
    Node,
    Problem,
    Step,
    Way,
    Ways,
)
from opdeps.files import json_files
from opdeps.support import gc_pause
from opdeps.support.errors import Malformed, OpdepsError

FILE_NAME = "graph.json"
FORMAT = "opdeps-graph"
_NEWEST = json_files.Heading(FORMAT, 3)
_REMEDY = "run `opdeps analyze` to make one"
_Index = Annotated[int, msgspec.Meta(ge=0)]


class _Unresolved(msgspec.Struct, forbid_unknown_fields=True):
    problem: _Index
    chain: list[_Index]


# A way that has its edge's chain does not repeat it.
_Ways = list[tuple[tuple[str, ...], list[_Index]]]


class _Node(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    kind: Literal["operator", "class", "symbol", "special"]
    kernels: list[Kernel] = []
    classes: list[str] = []
    edges: dict[str, list[_Index]] = {}
    unresolved: list[_Unresolved] = []
    guards: dict[str, _Ways] = {}
    makes: dict[str, _Ways] = {}
    tags: dict[str, tuple[tuple[str, ...], ...]] = {}


_decode_node = msgspec.json.Decoder(_Node).decode


class Origin(json_files.Heading, kw_only=True):
    """Which runtime a graph is for. The fields are as in `Graph`. Version 3 added `family`."""

    torch_version: str | None
    is_runtimes_own: bool = msgspec.field(name="is_pytorch")
    family: str = USUAL_FAMILY
    runtime: str = ""


class _File(Origin, kw_only=True):
    targets: list[str]
    units: int
    complete: bool
    problems: list[Problem]
    nodes: dict[str, msgspec.Raw]
    steps: list[Step]
    has_tags: bool = True
    details: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    arguments: dict[str, str] = {}
    backends: dict[str, msgspec.Raw] = {}
    arities: dict[str, Arity] = {}


def encode(graph: Graph) -> bytes:
    """One node or step per line, sorted, so that equal graphs have equal bytes."""
    used = set[Step]().union(*(chain for node in graph.nodes.values() for chain in _chains(node)))
    steps = {step: i for i, step in enumerate(sorted(used, key=msgspec.structs.astuple))}
    problems = {problem: i for i, problem in enumerate(graph.problems)}

    def numbers(chain: Chain) -> list[int]:
        return list(map(steps.__getitem__, chain))

    def listed(found: dict[str, Ways], known: dict[str, Chain]) -> dict[str, _Ways]:
        return {
            name: [
                (way.conditions, [] if way.chain == known.get(name) else numbers(way.chain))
                for way in ways
            ]
            for name, ways in sorted(found.items())
        }

    def stored(node: Node) -> _Node:
        edges = {name: numbers(chain) for name, chain in sorted(node.edges.items())}
        sites = [_Unresolved(problems[p], numbers(c)) for p, c in sorted(node.unresolved.items())]
        guards, makes = listed(node.guards, node.edges), listed(node.makes, {})
        tags = {tag: tuple(w.conditions for w in ways) for tag, ways in sorted(node.tags.items())}
        return _Node(node.kind, node.kernels, node.classes, edges, sites, guards, makes, tags)  # type: ignore[arg-type]

    json = msgspec.json.encode
    heading = {
        "format": FORMAT,
        "version": _NEWEST.version,
        "torch_version": graph.torch_version,
        "targets": graph.targets,
        "units": graph.units,
        "complete": graph.complete,
        "is_pytorch": graph.is_runtimes_own,
        "has_tags": graph.has_tags,
        "family": graph.family,
    }
    if graph.runtime:
        heading["runtime"] = graph.runtime
    details = b',\n"details":%s' % graph.details if graph.details else b""
    if graph.arguments:
        details += b',\n"arguments":%s' % json(graph.arguments, order="sorted")
    if graph.arities:
        details += b',\n"arities":%s' % json(graph.arities, order="sorted")
    if graph.backends:
        backends = {name: msgspec.Raw(each) for name, each in graph.backends.items()}
        details += b',\n"backends":%s' % json(backends)
    nodes = [json(name) + b":" + json(stored(graph.nodes[name])) for name in sorted(graph.nodes)]
    return b'%s,\n"problems":[\n%s\n],\n"nodes":{\n%s\n},\n"steps":[\n%s\n]%s}\n' % (
        json(heading)[:-1],
        b",\n".join(json(_stored_problem(problem)) for problem in graph.problems),
        b",\n".join(nodes),
        b",\n".join(map(json, steps)),
        details,
    )


def with_moved_lines(encoded: bytes, file: str, new_lines: dict[int, int]) -> bytes | None:
    """What `encode` would give if these lines of a file had moved, and kept their order.

    None if the graph has another line of the file, or has one inside a message.
    """
    quoted = re.escape(msgspec.json.encode(file))
    parts = re.split(rb'(%s,(?:"line":)?)(\d+)' % quoted, encoded)
    old_lines = list(map(int, parts[2::3]))
    if re.search(rb"%s:\d" % quoted[1:-1], encoded) or not new_lines.keys() >= set(old_lines):
        return None
    parts[2::3] = [b"%d" % new_lines[line] for line in old_lines]
    return b"".join(parts)


def _stored_problem(problem: Problem) -> dict[str, object]:
    return {name: value for name, value in msgspec.structs.asdict(problem).items() if value != ()}


def _chains(node: Node) -> list[Chain]:
    ways = (way for each in (*node.guards.values(), *node.makes.values()) for way in each)
    return [*node.edges.values(), *node.unresolved.values(), *(way.chain for way in ways)]


def origin_of(path: Path) -> Origin | None:
    """None if the file is no graph. So it is for a damaged one, which `read` will report."""
    if json_files.format_of(path) != FORMAT:
        return None
    try:
        return json_files.decode(path, json_files.read_text(path), Origin, _NEWEST)
    except Malformed:
        return None


def read(
    path: Path, symbols: Container[str] | None = None, roots: Iterable[str] | None = None
) -> Graph:
    """Read a graph file, plain or compressed with xz.

    Most of PyTorch's graph is symbols, so `symbols` can name the only ones that are wanted. With
    `roots`, only the nodes that those can reach are read.
    """
    try:
        return _decode(json_files.read_text(path), path, symbols, roots)
    except FileNotFoundError as error:
        raise OpdepsError(f"there is no graph at {path}; {_REMEDY}") from error
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}") from error
    except json_files.OtherFormat as error:
        raise OpdepsError(f"{path} is not an opdeps graph; {_REMEDY}") from error
    except (Malformed, msgspec.DecodeError, IndexError) as error:
        raise OpdepsError(f"{path} is not an intact opdeps graph ({error}); {_REMEDY}") from error


def decode(encoded: bytes, path: Path) -> Graph:
    """The inverse of `encode`."""
    return _decode(encoded.decode(), path, None, None)


@gc_pause.paused()
def _decode(
    text: str, path: Path, symbols: Container[str] | None, roots: Iterable[str] | None
) -> Graph:
    file = json_files.decode(path, text, _File, _NEWEST)
    return _graph(file, _listed(file, symbols) if roots is None else _reached(file, roots))


@cache
def _bare(ways: tuple[tuple[str, ...], ...]) -> Ways:
    return tuple(map(Way, ways))


def _listed(file: _File, symbols: Container[str] | None) -> Iterator[tuple[str, _Node]]:
    for name, raw in file.nodes.items():
        if symbols is None or name in symbols or not name.startswith(SYMBOL_PREFIX):
            yield name, _decode_node(raw)


def _reached(file: _File, roots: Iterable[str]) -> Iterator[tuple[str, _Node]]:
    queue, unread = list(roots), dict(file.nodes)
    for name in queue:
        if name in unread:
            node = _decode_node(unread.pop(name))
            queue += (*node.edges, *node.classes)
            yield name, node


def _graph(file: _File, wanted: Iterable[tuple[str, _Node]]) -> Graph:
    step = file.steps.__getitem__

    def listed(found: dict[str, _Ways], known: dict[str, Chain]) -> dict[str, Ways]:
        return {
            name: tuple(Way(c, tuple(map(step, chain)) or known.get(name, ())) for c, chain in ways)
            for name, ways in found.items()
        }

    def loaded(node: _Node) -> Node:
        edges = {target: tuple(map(step, numbers)) for target, numbers in node.edges.items()}
        return Node(
            node.kind,
            node.kernels,
            node.classes,
            edges,
            {file.problems[site.problem]: tuple(map(step, site.chain)) for site in node.unresolved},
            listed(node.guards, edges) if node.guards else {},
            listed(node.makes, {}) if node.makes else {},
            {tag: _bare(ways) for tag, ways in node.tags.items()},
        )

    nodes = {name: loaded(node) for name, node in wanted}
    graph = Graph(nodes, file.problems, file.torch_version, file.targets, file.units)
    graph.is_runtimes_own, graph.has_tags = file.is_runtimes_own, file.has_tags and file.version > 1
    graph.family, graph.details = file.family, bytes(file.details)
    graph.arguments, graph.arities, graph.runtime = file.arguments, file.arities, file.runtime
    graph.backends = {name: bytes(each) for name, each in file.backends.items()}
    return graph
