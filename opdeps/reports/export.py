"""The graph in other tools' formats."""

import json
import re

from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.support import format_versions

_PLAIN = re.compile(r"(__|[A-Za-z_]\w*::)[\w.]+", re.ASCII)


def listed(graph: OperatorGraph) -> list[str]:
    stored = graph.top
    return stored.names(model.SPECIAL) + stored.names(model.OPERATOR) + stored.names(model.CLASS)


def op_deps(graph: OperatorGraph) -> str:
    """The form that PyTorch's gen_op_registration_allowlist.py reads, with overloads."""
    lines = [f"# {format_versions.stamp(format_versions.OP_DEPS)}"]
    lines += [] if graph.top.complete else ["# INCOMPLETE: see `problems` in graph.json."]
    lines += [] if listed(graph) else ["[]"]
    for name in listed(graph):
        lines.append(f"- name: {_scalar(name)}")
        if callees := graph.direct_operators(name):
            lines += ["  depends:", *(f"  - name: {_scalar(callee)}" for callee in callees)]
        if any(problem.blocking for problem in graph.top.nodes[name].unresolved):
            lines.append("  unresolved: true")
    return "\n".join([*lines, ""])


def _scalar(name: str) -> str:
    """PyYAML's dumper would take a third of a run that has nothing else to do."""
    return name if _PLAIN.fullmatch(name) else json.dumps(name)


def dot(graph: OperatorGraph) -> str:
    """Graphviz source. Boxes are the graph's own nodes, red where something is unresolved."""

    def quoted(name: str) -> str:
        return json.dumps(name, ensure_ascii=False)

    lines = [
        "digraph operators {",
        f"  // {format_versions.stamp(format_versions.DOT)}",
        "  rankdir=LR;",
    ]
    for name in listed(graph):
        unresolved = any(problem.blocking for problem in graph.top.nodes[name].unresolved)
        lines.append(f"  {quoted(name)} [shape=box{', color=red' if unresolved else ''}];")
        lines += [f"  {quoted(name)} -> {quoted(to)};" for to in graph.direct_operators(name)]
    return "\n".join([*lines, "}", ""])
