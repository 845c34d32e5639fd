"""What `opdeps analyze` asks of a runtime, to make a graph of its C++ or of a user's."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from opdeps.core.diagnostics import Reporter
from opdeps.core.graph.model import Graph
from opdeps.cxx.analysis import Linker
from opdeps.cxx.project.plan import Plan
from opdeps.cxx.project.request import PlanRequest
from opdeps.files.config import Settings


@dataclass(frozen=True)
class Sources(ABC):
    """The analysis of C++ for one `version`, whose bundled graph is in `graph_file`."""

    version: str
    graph_file: Path

    needs_graph_to_link: ClassVar[bool] = False  # The runtime's own, for a user's sources.

    def is_used_by(self, files: Iterable[Path]) -> bool:
        """Whether a user's sources are for this runtime, rather than for the default one."""
        return False

    @abstractmethod
    def fetch_headers(self, cache: Path, reporter: Reporter) -> Path:
        """Download this version's headers into the cache, and return their folder."""

    @abstractmethod
    def plan(self, request: PlanRequest, *, is_checkout: bool) -> Plan:
        """The compile commands for the runtime's own checkout, or for a user's sources."""

    @abstractmethod
    def linker(self, plan: Plan, settings: Settings, beneath: Graph | None) -> Linker:
        """What joins the units' facts into a graph. See `needs_graph_to_link`."""

    def for_checkout(self, settings: Settings) -> Settings:
        """Those of a project's settings that also apply to the checkout that --runtime names."""
        return Settings()

    @abstractmethod
    def union_of(self, graphs: list[Graph]) -> Graph:
        """The graph to bundle for any version, given those of each, the newest first."""

    def bundled_files(self, graph: Graph) -> dict[Path, Graph]:
        """The files to bundle for this version, given the graph of its checkout."""
        return {self.graph_file: graph}
