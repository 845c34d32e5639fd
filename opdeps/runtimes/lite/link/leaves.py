"""Turns the leaves that an operator's kernels reach into its node's edges and problems."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from opdeps.core.graph import model
from opdeps.core.graph.model import ROOT, Graph, Node, Problem, Ways
from opdeps.runtimes.lite.link.calls import ConditionSource, ModelArray, Site, Tag
from opdeps.runtimes.lite.link.policy import LinkPolicy
from opdeps.runtimes.lite.link.reach import Leaf


def add(name: str, node: Node, found: dict[Leaf, Ways], policy: LinkPolicy) -> None:
    """Fill in an operator's node from the leaves that its kernels reach, and the ways to each."""
    for leaf, ways in _decided(name, found, policy):
        if isinstance(leaf, Problem):
            node.unresolved.setdefault(leaf, ways[0].chain)
        elif isinstance(leaf, Tag):
            node.tags[leaf.name] = ways
        elif isinstance(leaf, ConditionSource):
            node.makes[leaf.condition] = ways
        elif isinstance(leaf, str):
            ways = model.minimal_ways(node.ways(leaf) + ways) if leaf in node.edges else ways
            node.edges[leaf] = ways[0].chain
            node.guards.pop(leaf, None)
            if ways[0].conditions:
                node.guards[leaf] = ways


def _decided(name: str, found: dict[Leaf, Ways], policy: LinkPolicy) -> Iterator[tuple[Leaf, Ways]]:
    """The leaves, with each Site replaced by what it means for this operator."""
    arrays = sorted(leaf.name for leaf in found if isinstance(leaf, ModelArray))
    loads = sum(isinstance(leaf, Site) and leaf.may_load_array for leaf in found)
    for leaf, ways in found.items():
        if isinstance(leaf, Site):
            if (calls := policy.resolve_for(name, leaf.resolutions)) is not None:
                yield from ((operator, ways) for operator in calls)
                continue
            if leaf.may_load_array and loads <= len(arrays):
                message = f"the model loaded here is taken to be the one in {' or '.join(arrays)}"
                yield replace(leaf.problem, message=message, blocking=False), ways
                continue
            leaf = leaf.problem
        if isinstance(leaf, Problem) and leaf.kind == model.UNSEEN_MODEL and name == ROOT:
            # An app loads its own model, which the user names anyway.
            message = f"{leaf.message}; if it is not among your --model files, add it"
            leaf = replace(leaf, message=message, blocking=False)
        yield leaf, ways


def join_origins(graph: Graph) -> None:
    """Make one problem of each site, however many places its unknown values come from."""
    origins: dict[Problem, set[str]] = defaultdict(set)
    for node in graph.nodes.values():
        for problem in node.unresolved:
            origins[replace(problem, origins=())].update(problem.origins)
    for node in graph.nodes.values():
        sites = ((replace(p, origins=()), chain) for p, chain in reversed(node.unresolved.items()))
        node.unresolved = {replace(p, origins=(*sorted(origins[p]),)): chain for p, chain in sites}
