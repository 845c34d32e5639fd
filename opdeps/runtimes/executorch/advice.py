"""Says which operators and programs make an ExecuTorch build large."""

import msgspec

from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.reports.advice import Saving, ranking
from opdeps.runtimes.executorch.kernels import selecting
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.needs import Needs
from opdeps.runtimes.lite.advice import Weigh


def lines(
    graph: OperatorGraph, kernels: Kernels, inputs: list[Input], needs: Needs, weigh: Weigh
) -> list[str]:
    """The text of --advice."""

    def saving(kept: Needs) -> Saving:
        gone = sorted(needs.operators.keys() - kept.operators.keys())
        return Saving(whole - weigh(kept.listing()), gone)

    def without(operator: str) -> Needs:
        operators = {name: why for name, why in needs.operators.items() if name != operator}
        cases = [case for case in needs.cases if case.operator != operator]
        return msgspec.structs.replace(needs, operators=operators, cases=cases)

    whole = weigh(needs.listing())
    by_operator = {name: saving(without(name)) for name in needs.operators}
    by_input = {
        str(left_out.path): saving(selecting.needs_of(graph, kernels, others))
        for left_out in inputs
        if (others := [each for each in inputs if each is not left_out])
    }
    return ranking("Without the operator", by_operator) + ranking("Without the input", by_input)
