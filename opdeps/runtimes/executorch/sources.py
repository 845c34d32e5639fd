"""The analysis of C++ for ExecuTorch: its own kernels, or a user's."""

from collections.abc import Iterable
from pathlib import Path

from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.model import Graph
from opdeps.cxx.analysis import Linker
from opdeps.cxx.project.plan import Plan
from opdeps.cxx.project.request import PlanRequest
from opdeps.files.config import Settings
from opdeps.runtimes.executorch.kernels import linking, planning
from opdeps.runtimes.sources import Sources
from opdeps.support.errors import OpdepsError


class KernelSources(Sources):
    needs_graph_to_link = True  # A user's kernel may call ExecuTorch's.

    def is_used_by(self, files: Iterable[Path]) -> bool:
        return planning.is_project(files)

    def fetch_headers(self, cache: Path, reporter: Reporter) -> Path:
        raise OpdepsError(
            "opdeps cannot fetch ExecuTorch's headers; install its wheel, or name its checkout "
            "with --runtime"
        )

    def plan(self, request: PlanRequest, *, is_checkout: bool) -> Plan:
        return planning.for_checkout(request) if is_checkout else planning.for_project(request)

    def linker(self, plan: Plan, settings: Settings, beneath: Graph | None) -> Linker:
        return linking.linker_for(plan, settings, beneath)

    def for_checkout(self, settings: Settings) -> Settings:
        """A [[resolve]] can waive a switch in one of ExecuTorch's own kernels."""
        return Settings(resolve=settings.resolve)

    def union_of(self, graphs: list[Graph]) -> Graph:
        return linking.union_of(graphs)
