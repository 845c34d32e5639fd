"""Recognises PyTorch's model files: the lite interpreter's, and those they are made from."""

import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from opdeps.runtimes.lite import releases
from opdeps.runtimes.lite.live import client
from opdeps.runtimes.lite.models import bytecode, exported, torchscript
from opdeps.runtimes.lite.models.archive import Archive
from opdeps.runtimes.lite.models.model import (
    CONVERT,
    TorchModel,
)
from opdeps.support.errors import OpdepsError, Unrelated
from opdeps.support.flatbuffer import Buffer


def read(path: Path, file: BinaryIO, libraries: Sequence[Path]) -> TorchModel:
    """Read a file that starts as a zip file does, or as one of PyTorch's flatbuffers."""
    if file.read(8)[4:] != releases.FLATBUFFER_MAGIC:
        return _read_zip(path, file, libraries)
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return bytecode.read_flatbuffer(path, Buffer(data))


def _read_zip(path: Path, file: BinaryIO, libraries: Sequence[Path]) -> TorchModel:
    archive = Archive(file)
    if "bytecode.pkl" in archive:
        return bytecode.read_zip(path, archive)
    if exported.programs(archive):
        return exported.read(path, archive)
    if "data.pkl" in archive and "constants.pkl" in archive:
        return _read_torchscript(path, archive, libraries)
    if "data.pkl" in archive:
        raise Unrelated(
            f"{path} is a torch.save checkpoint, which has weights but no operators; script or "
            "trace the model, and save it with _save_for_lite_interpreter"
        )
    raise Unrelated(f"{path} is a zip file with no model's code in it; name the model itself")


def _read_torchscript(path: Path, archive: Archive, libraries: Sequence[Path]) -> TorchModel:
    """Its source text has no overloads, so only PyTorch's compiler can say what it calls."""
    if not client.is_available():
        raise OpdepsError(
            f"{path} is a TorchScript model, which only torch can read and no lite runtime can "
            f"load; install torch here, or convert it in Python with {CONVERT}"
        )
    return torchscript.read(path, archive, libraries)
