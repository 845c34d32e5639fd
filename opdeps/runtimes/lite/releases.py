"""The versions of PyTorch whose graphs are bundled, and what is known of the others."""

from pathlib import Path

from opdeps.runtimes.runtime import GRAPH_SUFFIX

# Each version, the newest first, with the sources that its graph was made from.
SOURCES = {
    "2.6.0": "PyTorch 2.6.0's sources",
    "2.4.0": "MetaX's fork of PyTorch 2.4.0",
    "2.0.0": "MetaX's fork of PyTorch 2.0.0",
    "1.13.1": "Debian's source package of PyTorch 1.13.1",
}
# The newest bytecode that older series read, from caffe2/serialize/versions.h in their wheels.
NEWEST_BYTECODE: dict[tuple[int, ...], int] = {(1, 9): 5, (1, 10): 7, (1, 11): 8}
# The folders of headers that later versions added, each with what it is and its first version.
NEWER_HEADERS = {
    "torch/csrc/stable/": ("the stable ABI", (2, 7)),
    "torch/headeronly/": ("the header-only API", (2, 8)),
}

ZIP_MAGIC, FLATBUFFER_MAGIC = b"PK\x03\x04", b"PTMF"  # At bytes 0 and 4 of a model.
GRAPH_FOLDER = Path(__file__).with_name("data")


def outline_file(version: str) -> Path:
    """See `other_versions.outline`."""
    return GRAPH_FOLDER / f"torch-{version}.outline{GRAPH_SUFFIX}"
