"""Finds the graphs that a question is about, from the settings and from what the user names."""

from pathlib import Path
from typing import TYPE_CHECKING

from opdeps.errors import OpdepsError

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


def lacks_sources(found: "Config", own: Path | None) -> bool:
    is_analysed = own or (output_folder(found) / "graph.json").exists()
    return bool(found.settings.sources) and not is_analysed


def _unanalysed(found: "Config") -> str:
    return f"the `sources` in {found.file} have no graph yet; run `opdeps analyze` first"


def require_sources(found: "Config", own: Path | None) -> None:
    """Without their graph, a selection would lack whatever the sources call."""
    if lacks_sources(found, own):
        raise OpdepsError(_unanalysed(found))


def staleness(network: "Network", found: "Config", own: Path | None) -> list[str]:
    """A warning, if the graph is older than its sources, or if theirs seems to be missing."""
    if lacks_sources(found, own):
        return [f"warning: {_unanalysed(found)}"]
    if not (own or found.file or output_folder(found).exists()):
        above = (folder / DEFAULT_OUTPUT for folder in Path.cwd().parents)
        if other := next((each for each in above if (each / "graph.json").is_file()), None):
            return [f"warning: did not use the graph in {other}; if it is this app's, pass --graph"]
    if not (changed := network.outdated):
        return []
    more = f" and {len(changed) - 1} more" if changed[1:] else ""
    what = f"{changed[0]}{more} changed since {own or output_folder(found)} was written"
    return [f"warning: {what}, so it may lack calls; run `opdeps analyze` again"]
