"""Recognises PyTorch's model files: the lite interpreter's, and those they are made from."""

import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from opdeps.core import verdict
from opdeps.core.diagnostics import Diagnostic, warning
from opdeps.core.inputs import Input, Kind, Unrelated
from opdeps.core.verdict import Finding
from opdeps.runtimes.lite.live import client
from opdeps.runtimes.lite.models import bytecode, exported, torchscript
from opdeps.runtimes.lite.models.archive import Archive
from opdeps.support.errors import OpdepsError
from opdeps.support.flatbuffer import Buffer

_CONVERT = "torch.jit.load(PATH)._save_for_lite_interpreter('model.ptl')"
_CAVEATS = {
    Kind.TORCHSCRIPT: ("a lite runtime cannot load this file", f"convert it with {_CONVERT}"),
    Kind.EXPORTED: ("conversion for a phone changes the operators", "use the final .ptl or .pte"),
}


def read(path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input | None:
    """None if the file is not one of PyTorch's models."""
    head = file.read(8)
    if head[4:] == b"PTMF":
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return bytecode.read_flatbuffer(path, Buffer(data))
    return _read_zip(path, file, libraries) if head.startswith(b"PK\x03\x04") else None


def _read_zip(path: Path, file: BinaryIO, libraries: Sequence[Path]) -> Input:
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


def _read_torchscript(path: Path, archive: Archive, libraries: Sequence[Path]) -> Input:
    """Its source text has no overloads, so only PyTorch's compiler can say what it calls."""
    if not client.is_available():
        raise OpdepsError(
            f"{path} is a TorchScript model, which only torch can read and no lite runtime can "
            f"load; install torch here, or convert it in Python with {_CONVERT}"
        )
    return torchscript.read(path, archive, libraries)


def caveats(model: Input) -> list[Diagnostic]:
    """A warning, if the model's operators may not be the ones that a phone runs."""
    if model.kind not in _CAVEATS:
        return []
    message, remedy = _CAVEATS[model.kind]
    return [warning(f"{model.path}: {message}", remedy)]


def unconverted(model: Input) -> list[Finding]:
    """The file that a phone would be given does not exist yet, so it cannot be checked."""
    if model.kind not in _CAVEATS:
        return []
    message, remedy = _CAVEATS[model.kind]
    return [verdict.unknown(f"it has to be converted first: {message}", remedy)]
