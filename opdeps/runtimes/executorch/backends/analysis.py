"""The analysis of a backend's sources, and how it joins that of ExecuTorch's kernels."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Generic

from opdeps.core.graph.model import Graph, Problem
from opdeps.cxx.analysis import Linker
from opdeps.cxx.parsing.runner import Unit
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.plan import Plan
from opdeps.cxx.project.request import PlanRequest
from opdeps.files import graph_store
from opdeps.runtimes.executorch.backends.tables import Table, Tables, TableStore
from opdeps.runtimes.executorch.headers import Headers
from opdeps.support import code_digest, gc_pause, recursion


class NoRule(Exception):
    """The sources are not built as the analysis expects. The message is a clause that says how."""


class BackendAnalysis(ABC, Generic[Table]):
    """`extractor` is the module that reads each of its units, and `store` keeps the result."""

    extractor: str
    store: TableStore[Table]

    @abstractmethod
    def add_commands(self, plan: Plan, headers: Headers, request: PlanRequest) -> None:
        """Have a plan parse the backend too, if that is called for and its sources are there."""

    @abstractmethod
    def inputs(self, plan: Plan, checkout: Path) -> object:
        """All that a table depends on, apart from its units."""

    @abstractmethod
    def table_of(self, plan: Plan, checkout: Path, version: str, units: list[Unit]) -> Table:
        """Raise `NoRule` if there can be none."""

    @abstractmethod
    def stand_in(self, checkout: Path, bundled: Graph) -> Tables[Table]:
        """For a checkout whose backend cannot be parsed: a bundled table that fits, or why not."""

    def added_to(self, others: Linker, plan: Plan, checkout: Path, bundled_file: Path) -> Linker:
        """A linker that takes the backend's units itself, and gives the rest to the `others`.

        An error in its units leaves the graph complete, since the backend can stay whole.
        """

        def link(units: list[Unit], failures: list[Problem]) -> tuple[Graph, list[str]]:
            own = [unit for unit in units if self._is_own(unit.command)]
            rest = [unit for unit in units if not self._is_own(unit.command)]
            only_own = _places_of_errors(own) - _places_of_errors(rest)
            graph, stale = others.link(
                rest, [p for p in failures if (p.file, p.line) not in only_own]
            )
            if own:
                tables = self._derived(plan, checkout, graph.torch_version or "", own)
            else:
                tables = self.stand_in(checkout, graph_store.read(bundled_file))
            return self.store.into_graph(graph, tables), stale

        if not (plan.is_runtimes_own or any(map(self._is_own, plan.commands))):
            return others
        code = code_digest.digest_of(type(self).__module__)
        return Linker(link, (others.inputs, code, self.inputs(plan, checkout)))

    def _is_own(self, command: Command) -> bool:
        return command.extractor == self.extractor

    @recursion.up_to(20_000)
    @gc_pause.paused()
    def _derived(
        self, plan: Plan, checkout: Path, version: str, units: list[Unit]
    ) -> Tables[Table]:
        if failure := next((each for unit in units for each in unit.failures), None):
            return Tables(
                obstacle=f"{failure.file}:{failure.line} does not parse: {failure.message}"
            )
        try:
            return Tables([self.table_of(plan, checkout, version, units)])
        except NoRule as error:
            return Tables(obstacle=str(error))
        except RecursionError:
            return Tables(obstacle=f"the calls in {self.store.title} nest too deeply to follow")


def _places_of_errors(units: list[Unit]) -> set[tuple[str, int]]:
    return {(failure.file, failure.line) for unit in units for failure in unit.failures}
