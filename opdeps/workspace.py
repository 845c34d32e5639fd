"""Finds the graphs that a question is about, from the settings and from what the user names."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opdeps.config import Config
    from opdeps.graph.network import Network

DEFAULT_OUTPUT = "opdeps-out"


def output_folder(found: "Config") -> Path:
    return found.path(found.settings.output) or Path(DEFAULT_OUTPUT)


def open_network(found: "Config", own: Path | None, pytorch: Path | None) -> "Network":
    """The user's graph over PyTorch's or, if the user has none, PyTorch's alone."""
    from opdeps.graph import bundled, store
    from opdeps.graph.network import Network

    pytorch = pytorch or found.torch_graph()
    is_default = own is None
    if is_default and (output_folder(found) / store.FILE_NAME).exists():
        own = output_folder(found)
    file = bundled.locate(own) if own else None
    # Only PyTorch's graph has symbols as nodes, and only another graph's edges need them.
    ours = store.read(file, symbols=()) if file else None
    if ours is None or (ours.is_pytorch and is_default and pytorch):
        return Network(bundled.pytorch_graph(pytorch, symbols=()))
    if ours.is_pytorch:
        return Network(ours)
    return Network(ours, bundled.pytorch_graph(pytorch, ours.callees()), file)


def staleness(network: "Network", found: "Config", own: Path | None) -> list[str]:
    """A warning, if the graph is older than its sources."""
    if not (changed := network.outdated):
        return []
    more = f" and {len(changed) - 1} more" if changed[1:] else ""
    what = f"{changed[0]}{more} changed since {own or output_folder(found)} was written"
    return [f"warning: {what}, so it may lack calls; run `opdeps analyze` again"]
