"""Finds the graph that a name stands for: one that comes with opdeps, or one of the user's."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

from opdeps.core.graph.model import Graph
from opdeps.files import graph_store
from opdeps.support.errors import OpdepsError

SUFFIX = ".json.xz"


@dataclass(frozen=True)
class BundledGraphs:
    """The runtimes' own graphs, by names such as `torch-2.6.0`, and the name of the usual one."""

    files: Mapping[str, Path]
    default: str

    def locate(self, name: Path) -> Path:
        """The file for a bundled graph's name, for an output folder, or the file itself."""
        key = name.name
        if key[:1].isdigit() and not name.exists():  # A bare version is of the usual runtime.
            key = f"{self.default.partition('-')[0]}-{key}"
        # A checkout is often unpacked under the very name of its graph.
        if (
            len(name.parts) == 1
            and key in self.files
            and not (name / graph_store.FILE_NAME).is_file()
        ):
            return self.files[key]
        return name / graph_store.FILE_NAME if name.is_dir() else name

    def require_runtime_graph(self, name: Path) -> None:
        """Raise unless the file is a runtime's own graph. Only a doubtful one is read whole."""
        if b'"is_pytorch":true' not in graph_store.head(self.locate(name)):
            self.runtime_graph(name, symbols=())

    def runtime_graph(self, name: Path | None, symbols: Container[str] | None = None) -> Graph:
        """Read a runtime's own graph, by default the usual one."""
        graph = graph_store.read(self.locate(name) if name else self.files[self.default], symbols)
        if not graph.is_runtimes_own:
            raise OpdepsError(
                f"{name} is not a graph of PyTorch itself; `opdeps analyze CHECKOUT -o DIR` makes "
                "one"
            )
        return graph
