"""Graphs made by hand, for the tests that need no C++."""

from opdeps.core.graph import model
from opdeps.core.graph.model import Graph, Kernel, Node, Step
from opdeps.files import graph_store


def write(folder, calls, problems=(), file="src/ops.cpp", function="kernel"):
    """`calls` maps each operator to its callees, and each of those to the line of the call.

    A tuple of lines is a call through helpers.
    """

    def chain(lines):
        return tuple(Step(function, file, n) for n in (lines if type(lines) is tuple else [lines]))

    nodes = {
        name: Node(
            model.OPERATOR if model.is_operator(name) else model.SPECIAL,
            [Kernel(file, 1, "CPU", function, defines=True, selective=name)],
            edges={callee: chain(lines) for callee, lines in callees.items()},
        )
        for name, callees in calls.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    graph = Graph(nodes, list(problems), "2.6.0", ["arm64"], 1)
    (folder / "graph.json").write_bytes(graph_store.encode(graph))
    return folder
