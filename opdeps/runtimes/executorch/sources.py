"""The analysis of C++ for ExecuTorch: its own kernels and backends, or a user's kernels."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.model import Graph
from opdeps.cxx.analysis import Linker
from opdeps.cxx.project.plan import Plan
from opdeps.cxx.project.request import PlanRequest
from opdeps.files import graph_store
from opdeps.files.config import Settings
from opdeps.runtimes.executorch import installation
from opdeps.runtimes.executorch.backends.xnnpack import table
from opdeps.runtimes.executorch.backends.xnnpack.analysis import linking as xnnpack_linking
from opdeps.runtimes.executorch.backends.xnnpack.analysis import planning as xnnpack_planning
from opdeps.runtimes.executorch.backends.xnnpack.table import Tables
from opdeps.runtimes.executorch.kernels import linking, planning
from opdeps.runtimes.sources import Sources
from opdeps.support import versions
from opdeps.support.errors import OpdepsError


@dataclass(frozen=True)
class KernelSources(Sources):
    """`union_file` has the bundled graph for any version."""

    union_file: Path

    needs_graph_to_link = True  # A user's kernel may call ExecuTorch's.

    def is_used_by(self, files: Iterable[Path]) -> bool:
        return planning.is_project(files)

    def fetch_headers(self, cache: Path, reporter: Reporter) -> Path:
        raise OpdepsError(
            "opdeps cannot fetch ExecuTorch's headers; install its wheel, or name its checkout "
            "with --runtime"
        )

    def plan(self, request: PlanRequest, *, is_checkout: bool) -> Plan:
        if not is_checkout:
            return planning.for_project(request)
        plan = planning.for_checkout(request)
        if headers := installation.at(request.root):
            plan.commands += xnnpack_planning.commands(
                headers.root, headers.folders, request.cache_folder
            )
        return plan

    def linker(self, plan: Plan, settings: Settings, beneath: Graph | None) -> Linker:
        kernels = linking.linker_for(plan, settings, beneath)
        if not plan.is_runtimes_own:
            return kernels
        return xnnpack_linking.added_to(kernels, Path(plan.layout.root), self.union_file)

    def for_checkout(self, settings: Settings) -> Settings:
        """A [[resolve]] can waive a switch in one of ExecuTorch's own kernels."""
        return Settings(resolve=settings.resolve)

    def union_of(self, graphs: list[Graph]) -> Graph:
        return table.into_graph(linking.union_of(graphs), Tables(table.stored_in(graphs)))

    def bundled_files(self, graph: Graph) -> dict[Path, Graph]:
        """Releases with the same kernels share a file, which has a table for XNNPACK for each."""
        earlier = [graph_store.read(self.graph_file)] if self.graph_file.exists() else []
        others = [each for each in table.stored_in(earlier) if each.version != self.version]
        tables = sorted(
            [*table.stored_in([graph]), *others], key=lambda t: versions.numbers(t.version)
        )
        return {self.graph_file: table.into_graph(graph, Tables(tables[::-1]))}
