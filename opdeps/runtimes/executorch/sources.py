"""The analysis of C++ for ExecuTorch: its own kernels and backends, or a user's kernels."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.model import Graph
from opdeps.cxx.analysis import Linker
from opdeps.cxx.project.plan import Plan
from opdeps.cxx.project.request import PlanRequest
from opdeps.files import graph_store
from opdeps.files.config import Settings
from opdeps.runtimes.executorch.backends.analysis import BackendAnalysis
from opdeps.runtimes.executorch.backends.catalogue import BACKENDS
from opdeps.runtimes.executorch.backends.tables import Tables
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
        plan = planning.for_checkout(request) if is_checkout else planning.for_project(request)
        for each in _analyses():
            each.add_commands(plan, plan.headers, request)
        return plan

    def linker(self, plan: Plan, settings: Settings, beneath: Graph | None) -> Linker:
        assert isinstance(plan, planning.KernelPlan)
        linker = linking.linker_for(plan, settings, beneath)
        for each in _analyses():
            linker = each.added_to(linker, plan, plan.headers.root, self.union_file)
        return linker

    def for_checkout(self, settings: Settings) -> Settings:
        """A [[resolve]] can waive a switch in one of ExecuTorch's own kernels."""
        return Settings(resolve=settings.resolve)

    def union_of(self, graphs: list[Graph]) -> Graph:
        union = linking.union_of(graphs)
        for store in (each.store for each in _analyses()):
            union = store.into_graph(union, Tables(store.stored_in(graphs)))
        return union

    def bundled_files(self, graph: Graph) -> dict[Path, Graph]:
        """Releases with the same kernels share a file, which has each distinct table once."""
        earlier = [graph_store.read(self.graph_file)] if self.graph_file.exists() else []
        for store in (each.store for each in _analyses()):
            others = [each for each in store.stored_in(earlier) if each.version != self.version]
            tables = [*store.stored_in([graph]), *others]
            tables.sort(key=lambda each: versions.numbers(each.version), reverse=True)
            distinct = {
                msgspec.json.encode(msgspec.structs.replace(t, version="")): t for t in tables[::-1]
            }
            graph = store.into_graph(graph, Tables([t for t in tables if t in distinct.values()]))
        return {self.graph_file: graph}


def _analyses() -> list[BackendAnalysis[Any]]:
    return [analysis for each in BACKENDS if (analysis := each.analysis())]
