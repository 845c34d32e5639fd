"""The analysis of C++ for the lite interpreter: PyTorch's own, or a user's operators."""

from functools import partial
from pathlib import Path

from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.model import Graph
from opdeps.cxx.analysis import Linker
from opdeps.cxx.project import torch_download
from opdeps.cxx.project.plan import Plan
from opdeps.cxx.project.request import PlanRequest
from opdeps.files.config import Settings
from opdeps.runtimes.lite import checkout, other_versions, planning, releases
from opdeps.runtimes.lite.link import linker
from opdeps.runtimes.lite.link.link_rules import ModelReader
from opdeps.runtimes.lite.models import embedded
from opdeps.runtimes.sources import Sources
from opdeps.support import code_digest


class TorchSources(Sources):
    def fetch_headers(self, cache: Path, reporter: Reporter) -> Path:
        if folder := torch_download.fetched(cache).get(self.version):
            return folder
        reporter.note(f"downloading the arm64 wheel of torch {self.version} with pip")
        return torch_download.fetch(self.version, cache)

    def plan(self, request: PlanRequest, *, is_checkout: bool) -> Plan:
        return checkout.make(request) if is_checkout else planning.for_project(request)

    def linker(self, plan: Plan, settings: Settings, beneath: Graph | None) -> Linker:
        version = code_digest.digest_of(embedded.__name__), self.version
        models = ModelReader(partial(embedded.needs, self.graph_file), version)
        return linker.linker_for(plan, settings, models)

    def union_of(self, graphs: list[Graph]) -> Graph:
        return other_versions.union(graphs)

    def bundled_files(self, graph: Graph) -> dict[Path, Graph]:
        outline = other_versions.outline(graph)
        return {self.graph_file: graph, releases.outline_file(self.version): outline}
