"""The graphs of PyTorch itself that come with opdeps."""

from collections.abc import Container
from pathlib import Path

from opdeps.errors import OpdepsError
from opdeps.graph import store
from opdeps.graph.model import Graph

DEFAULT = "torch-2.6.0"
FOLDER = Path(__file__).parent.parent / "runtimes/lite/data"
SUFFIX = ".json.xz"


def locate(name: Path) -> Path:
    """The file for a bundled graph's name, for an output folder, or the file itself."""
    is_version = name.name[:1].isdigit() and not name.exists()
    packaged = FOLDER / f"{'torch-' * is_version}{name.name}{SUFFIX}"
    if len(name.parts) == 1 and packaged.is_file():
        # A checkout is often unpacked under this very name.
        return name / store.FILE_NAME if (name / store.FILE_NAME).is_file() else packaged
    return name / store.FILE_NAME if name.is_dir() else name


def require_pytorch(name: Path) -> None:
    """Raise unless the file starts as PyTorch's graph does. Only a doubtful one is read whole."""
    if b'"is_pytorch":true' not in store.head(locate(name)):
        pytorch_graph(name, symbols=())


def pytorch_graph(name: Path | None, symbols: Container[str] | None = None) -> Graph:
    graph = store.read(locate(name) if name else FOLDER / f"{DEFAULT}{SUFFIX}", symbols)
    if not graph.is_pytorch:
        raise OpdepsError(
            f"{name} is not a graph of PyTorch itself; `opdeps analyze CHECKOUT -o DIR` makes one"
        )
    return graph
