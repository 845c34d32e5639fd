"""What a runtime that was built from a selection has, and what it lacks for a model."""

from opdeps.core import verdict
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.parts import Part, PartKind
from opdeps.core.selection_options import SelectionOptions
from opdeps.core.verdict import Consequence, Finding
from opdeps.runtimes.lite import closure, roots, rules
from opdeps.runtimes.lite.closure import Selection

_ANALYSE = "if it is your own, run `opdeps analyze` on its sources"


class BuiltRuntime:
    """A lite runtime. `built_from` is the selection, or flat list, that its build was given."""

    def __init__(self, graph: OperatorGraph, built_from: Input) -> None:
        self._graph, self.built_from = graph, built_from
        self._unlisted = built_from.absence
        self._listed: set[str] = set()
        for root in built_from.operators:
            # Unlike `opdeps select`, a build takes a bare name for its unnamed overload only.
            overloads = graph.overloads(str(root.name)) if root.all_overloads else []
            self._listed.update((str(root.name), *overloads))
        self._whitelist = {str(root.name) for root in built_from.operators if root.flagged}

    def lists(self, name: str) -> bool:
        return name in self._listed or self.built_from.keeps_all_operators

    def why_absent(self, name: str) -> str | None:
        """Why the runtime lacks an operator or class, or None if it has it."""
        built_from, node = self.built_from, self._graph.nodes.get(name)
        if model.is_class(name):
            keeps_all = built_from.keeps_all_else and not built_from.is_binary
            kept = keeps_all or name.rpartition(".")[2] in built_from.classes
            absent = self._unlisted if built_from.is_binary else "is not in custom_classes"
            return absent if node and not kept else self._if_unknown(name)
        if built_from.keeps_all_operators or not node:
            return self._if_unknown(name)
        kernels = [kernel for kernel in node.kernels if kernel.active]
        if any(kernel.selective for kernel in kernels) and name not in self._whitelist:
            if name not in self._listed:
                return self._unlisted
            return "is compiled out, as it has no entry of its own with is_root_operator: true"
        # An operator of the user's that nothing prunes may still be newer than the runtime.
        is_own = self._graph.beneath is not None and name not in self._graph.beneath.nodes
        if is_own or any(kernel.is_generated for kernel in kernels):
            return None if name in self._listed else self._unlisted
        return None

    def _if_unknown(self, name: str) -> str | None:
        if name in self._graph.nodes or name in self._listed:
            return None
        return "is registered by neither PyTorch's lite runtime nor the analysed sources"


def gaps(
    runtime: BuiltRuntime, source: Input, wanted: dict[str, str], chosen: Selection
) -> list[Finding]:
    """What the build lacks for `source`, whose roots are `wanted` and close to `chosen`."""
    at_load = wanted.keys() - (source.implied.keys() - {*rules.QUANTIZED_LOADERS})
    at_load |= {str(root.name) for root in source.operators}
    needed = {name: wanted.get(name, "for an operator") for name in chosen.classes}
    found = [
        Finding(
            Consequence.DOES_NOT_LOAD if name in at_load else Consequence.MAY_FAIL,
            f"{name} {absent} ({reason})",
            _ANALYSE if name in chosen.lacking else "",
            Part(PartKind.CUSTOM_CLASS if model.is_class(name) else PartKind.OPERATOR, name),
        )
        for name, reason in sorted((needed | dict(chosen.operators)).items())
        if (absent := runtime.why_absent(name))
    ]
    kept = runtime.built_from.tags
    for tag in chosen.tags if not runtime.built_from.keeps_all_else else ():
        if lacking := [name for name in chosen.dtypes if name not in kept.get(tag, ())]:
            text = f"the kernel tag {tag} has no code for {', '.join(lacking)} (in kernel_metadata)"
            found.append(Finding(Consequence.MAY_FAIL, text, part=Part(PartKind.DTYPE_CASE, tag)))
    return list(verdict.in_order(found))


def gaps_for_inputs(
    graph: OperatorGraph, built_from: Input, inputs: list[Input], settings: SelectionOptions
) -> list[Finding]:
    """What an earlier selection lacks for today's models and settings. Its assumptions hold."""
    own = built_from.premises
    dtypes = tuple(dict.fromkeys(own.dtypes + settings.dtypes)) if own.dtypes else ()
    premises = own._replace(added=own.added + settings.added, dtypes=dtypes)
    wanted = roots.resolve(graph, inputs, allow_unknown=True)
    chosen = closure.close(graph, wanted, premises, inputs)
    missing = gaps(BuiltRuntime(graph, built_from), built_from, wanted, chosen)
    return [gap for gap in missing if gap.remedy != _ANALYSE]
