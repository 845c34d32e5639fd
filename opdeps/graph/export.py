"""The graph in other tools' formats."""

import json
import re

from opdeps.graph import model
from opdeps.graph.network import Network
from opdeps.support import format_versions

_PLAIN = re.compile(r"(__|[A-Za-z_]\w*::)[\w.]+", re.ASCII)


def listed(network: Network) -> list[str]:
    graph = network.graph
    return graph.names(model.SPECIAL) + graph.names(model.OPERATOR) + graph.names(model.CLASS)


def op_deps(network: Network) -> str:
    """The form that PyTorch's gen_op_registration_allowlist.py reads, with overloads."""
    lines = [f"# {format_versions.stamp(format_versions.OP_DEPS)}"]
    lines += [] if network.graph.complete else ["# INCOMPLETE: see `problems` in graph.json."]
    lines += [] if listed(network) else ["[]"]
    for name in listed(network):
        lines.append(f"- name: {_scalar(name)}")
        if callees := network.direct_operators(name):
            lines += ["  depends:", *(f"  - name: {_scalar(callee)}" for callee in callees)]
        if any(problem.blocking for problem in network.graph.nodes[name].unresolved):
            lines.append("  unresolved: true")
    return "\n".join([*lines, ""])


def _scalar(name: str) -> str:
    """PyYAML's dumper would take a third of a run that has nothing else to do."""
    return name if _PLAIN.fullmatch(name) else json.dumps(name)


def dot(network: Network) -> str:
    """Graphviz source. Boxes are the graph's own nodes, red where something is unresolved."""

    def quoted(name: str) -> str:
        return json.dumps(name, ensure_ascii=False)

    lines = [
        "digraph operators {",
        f"  // {format_versions.stamp(format_versions.DOT)}",
        "  rankdir=LR;",
    ]
    for name in listed(network):
        unresolved = any(problem.blocking for problem in network.graph.nodes[name].unresolved)
        lines.append(f"  {quoted(name)} [shape=box{', color=red' if unresolved else ''}];")
        lines += [f"  {quoted(name)} -> {quoted(to)};" for to in network.direct_operators(name)]
    return "\n".join([*lines, "}", ""])
