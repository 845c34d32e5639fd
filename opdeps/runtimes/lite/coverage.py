"""What a runtime that was built from a selection has, and what it lacks for a model."""

from collections.abc import Container

from opdeps.core import parts, verdict
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import SelectionFile
from opdeps.core.parts import Part
from opdeps.core.selection import Selection
from opdeps.core.verdict import Consequence, Finding
from opdeps.runtimes.lite import closure

ANALYSE = "if it is your own, run `opdeps analyze` on its sources"


class BuiltRuntime:
    """A lite runtime. `build` is the selection, or flat list, that it was built from."""

    def __init__(self, graph: OperatorGraph, build: Selection) -> None:
        self._graph, self.build = graph, build
        self._whitelist = set(build.operators)
        if isinstance(file := build.details, SelectionFile):
            self._whitelist = {str(root.name) for root in file.operators if root.is_flagged}

    def lists(self, name: str) -> bool:
        return name in self.build.operators or self.build.keeps_whole(parts.OPERATOR)

    def why_absent(self, name: str) -> str | None:
        """Why the runtime lacks an operator or class, or None if it has it."""
        build, node = self.build, self._graph.nodes.get(name)
        if not node:
            unknown = "is registered by neither PyTorch's lite runtime nor the analysed sources"
            return None if name in build.operators else unknown
        if model.is_class(name):
            if (
                build.keeps_whole(parts.CUSTOM_CLASS)
                or name.rpartition(".")[2] in build.class_names
            ):
                return None
            return build.absence if build.is_from_binary else "is not in custom_classes"
        if build.keeps_whole(parts.OPERATOR):
            return None
        kernels, is_listed = [kernel for kernel in node.kernels if kernel.active], self.lists(name)
        if any(kernel.selective for kernel in kernels) and name not in self._whitelist:
            if is_listed:
                return "is compiled out, as it has no entry of its own with is_root_operator: true"
            return build.absence
        # An operator of the user's that nothing prunes may still be newer than the runtime.
        is_pruned = name not in self._graph.runtime.nodes or any(k.is_generated for k in kernels)
        return build.absence if is_pruned and not is_listed else None

    def gaps(self, needed: Selection, at_load: Container[str]) -> list[Finding]:
        """What it lacks of a selection. A model cannot load without the parts `at_load`."""
        lacking = closure.details_of(needed).lacking
        classes = {
            name: reason if reason.source else "for an operator"
            for name, reason in needed.of_kind(parts.CUSTOM_CLASS).items()
        }
        found = [
            Finding(
                Consequence.DOES_NOT_LOAD if name in at_load else Consequence.MAY_FAIL,
                f"{name} {absent} ({reason})",
                ANALYSE if name in lacking else "",
                parts.of_node(name),
            )
            for name, reason in sorted((classes | needed.operators).items())
            if (absent := self.why_absent(name))
        ]
        for tag, names in needed.dtypes_by_tag.items():
            absent_dtypes = [n for n in names if parts.dtype_case(tag, n) not in self.build.kept]
            if absent_dtypes and not self.build.keeps_whole(parts.DTYPE_CASE):
                text = f"the kernel tag {tag} has no code for {', '.join(absent_dtypes)}"
                part = Part(parts.DTYPE_CASE, tag)
                found.append(
                    Finding(Consequence.MAY_FAIL, f"{text} (in kernel_metadata)", part=part)
                )
        return list(verdict.in_order(found))
