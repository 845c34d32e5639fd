"""The graph in other tools' formats."""

import json

import yaml

from opdeps.graph import model
from opdeps.graph.network import Network

_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def listed(network: Network) -> list[str]:
    graph = network.graph
    return graph.names(model.SPECIAL) + graph.names(model.OPERATOR) + graph.names(model.CLASS)


def op_deps(network: Network) -> str:
    """The form that PyTorch's gen_op_registration_allowlist.py reads, with overloads."""
    entries = []
    for name in listed(network):
        entry: dict[str, object] = {"name": name}
        if callees := network.direct_operators(name):
            entry["depends"] = [{"name": callee} for callee in callees]
        if any(problem.blocking for problem in network.graph.nodes[name].unresolved):
            entry["unresolved"] = True
        entries.append(entry)
    heading = "" if network.graph.complete else "# INCOMPLETE: see `problems` in graph.json.\n"
    return heading + str(yaml.dump(entries, Dumper=_Dumper, sort_keys=False))


def dot(network: Network) -> str:
    """Graphviz source. Boxes are the graph's own nodes, red where something is unresolved."""

    def quoted(name: str) -> str:
        return json.dumps(name, ensure_ascii=False)

    lines = ["digraph operators {", "  rankdir=LR;"]
    for name in listed(network):
        unresolved = any(problem.blocking for problem in network.graph.nodes[name].unresolved)
        lines.append(f"  {quoted(name)} [shape=box{', color=red' if unresolved else ''}];")
        lines += [f"  {quoted(name)} -> {quoted(to)};" for to in network.direct_operators(name)]
    return "\n".join([*lines, "}", ""])
