"""Tells inputs apart by their content, and reads them."""

import mmap
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from opdeps.errors import OpdepsError
from opdeps.inputs import exported, lists
from opdeps.inputs.archive import Archive, add_stored_classes, add_stored_tensors
from opdeps.inputs.flatbuffer import Buffer
from opdeps.inputs.records import Input, Kind, Malformed
from opdeps.live import client
from opdeps.runtimes.executorch import programs
from opdeps.runtimes.lite import bytecode
from opdeps.support import format_versions

_MODEL_SUFFIXES = (".ptl", ".pt", ".pth", ".pt2", ".pte", ".ff", ".torchscript")
_LIST_SUFFIXES = (".yaml", ".yml", ".json", ".txt", ".csv")
_SKIPPED = re.compile(r"\.|opdeps-out$")
_OWN_JSON = re.compile(r'\{\s*"format": *"(opdeps-\w+)"')
_MAX_LIST_BYTES = 16 << 20
_CONVERT = "torch.jit.load(PATH)._save_for_lite_interpreter('model.ptl')"


class _Unrelated(OpdepsError):
    """The file is neither a model nor an operator list."""


def read_all(
    paths: Iterable[Path], libraries: Iterable[Path], say: Callable[[str], None]
) -> list[Input]:
    """Read files and folders. `libraries` define the custom operators of TorchScript models."""
    found: list[Input] = []
    libraries = list(libraries)
    for path in paths:
        found += _read_folder(path, libraries, say) if path.is_dir() else [read(path, libraries)]
    return found


def _read_folder(folder: Path, libraries: list[Path], say: Callable[[str], None]) -> list[Input]:
    found, passed = [], []
    for file in _files(folder, ()):
        try:
            found.append(read(file, libraries, is_named=False))
        except _Unrelated:
            if file.suffix.lower() in _MODEL_SUFFIXES:
                raise
            passed.append(str(file.relative_to(folder)))
    if not found:
        raise OpdepsError(f"{folder} holds no model and no operator list; name a folder that does")
    if passed:
        say(
            f"skipped what is neither a model nor an operator list in {folder}: {', '.join(passed)}"
        )
    return found


def _files(folder: Path, above: tuple[Path, ...]) -> Iterable[Path]:
    """Links are followed, since a folder of assets is often made of them."""
    try:
        entries = [] if folder.resolve() in above else sorted(folder.iterdir())
    except OSError as error:
        raise OpdepsError(f"cannot read {folder}: {error.strerror}") from error
    for entry in (entry for entry in entries if not _SKIPPED.match(entry.name)):
        if entry.is_dir():
            yield from _files(entry, (*above, folder.resolve()))
        elif (
            entry.is_file() or not entry.exists()
        ):  # A broken link is an error, and a pipe no file.
            yield entry


def read(path: Path, libraries: list[Path], *, is_named: bool = True) -> Input:
    try:
        with path.open("rb") as file:
            if not file.seekable():
                return _read_stream(path, file, libraries)
            head = file.read(8)
            if head[4:] == b"PTMF" or re.fullmatch(rb"ET\d\d", head[4:]):
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    is_lite = head[4:] == b"PTMF"
                    return (bytecode.read_flatbuffer if is_lite else programs.read)(
                        path, Buffer(data)
                    )
            if head.startswith(b"PK\x03\x04"):
                return _read_zip(path, file, libraries)
            return _read_text(path, head + file.read(_MAX_LIST_BYTES), is_named)
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}") from error
    except Malformed as error:
        raise OpdepsError(
            f"{path} cannot be read as a model: {error}; copy or export it again"
        ) from error


def _read_stream(path: Path, stream: BinaryIO, libraries: list[Path]) -> Input:
    """A model's tables are found by seeking, which a pipe cannot do."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        with copy.open("wb") as file:
            shutil.copyfileobj(stream, file)
        try:
            found = read(copy, libraries)
        except OpdepsError as error:
            raise OpdepsError(str(error).replace(str(copy), str(path))) from error
    found.path = path
    found.operators = [root._replace(source=str(path)) for root in found.operators]
    return found


def _read_zip(path: Path, file: BinaryIO, libraries: list[Path]) -> Input:
    archive = Archive(file)
    if "bytecode.pkl" in archive:
        return bytecode.read_zip(path, archive)
    if exported.programs(archive):
        return exported.read(path, archive)
    if "data.pkl" in archive and "constants.pkl" in archive:
        return _read_torchscript(path, archive, libraries)
    if "data.pkl" in archive:
        raise _Unrelated(
            f"{path} is a torch.save checkpoint, which has weights but no operators; script or "
            "trace the model, and save it with _save_for_lite_interpreter"
        )
    raise _Unrelated(f"{path} is a zip file with no model's code in it; name the model itself")


def _read_torchscript(path: Path, archive: Archive, libraries: list[Path]) -> Input:
    """Its source text has no overloads, so only PyTorch's compiler can say what it calls."""
    if not client.is_available():
        raise OpdepsError(
            f"{path} is a TorchScript model, which only torch can read and no lite runtime can "
            f"load; install torch here, or convert it in Python with {_CONVERT}"
        )
    model = Input(path, Kind.TORCHSCRIPT)
    for name in client.operator_names(path, libraries):
        model.add(name)
    for member in ("data.pkl", "constants.pkl"):
        add_stored_classes(model, pickle := archive.read(member))
        add_stored_tensors(model, pickle)
    return model


def _read_text(path: Path, data: bytes, is_named: bool) -> Input:
    if data.startswith(b"version https://git-lfs"):
        raise OpdepsError(f"{path} is a Git LFS pointer, not the file itself; run `git lfs pull`")
    text = lists.decode(data) if len(data) <= _MAX_LIST_BYTES else None
    has_names = lists.mentions_operators(text or "")
    if text is None or (path.suffix.lower() in _MODEL_SUFFIXES and not has_names):
        what = "is empty" if not data else "is not a model that opdeps knows"
        raise _Unrelated(
            f"{path} {what}; expected a lite-interpreter, flatbuffer, TorchScript, torch.export or "
            f"ExecuTorch file, or a list of operators of up to {_MAX_LIST_BYTES >> 20} MiB"
        )
    if "#define TORCH_OPERATOR_WHITELIST" in text:
        raise _Unrelated(f"{path} is a header; name the selected_ops.yaml that goes with it")
    if opening := _OWN_JSON.match(text):
        raise _Unrelated(f"{path} is an {opening[1]} file; name a model, a list or a selection")
    try:
        found = lists.read(path, text)
    except OpdepsError as error:
        is_list = path.suffix.lower() in _LIST_SUFFIXES and has_names
        if is_named or is_list or isinstance(error, format_versions.TooNew):
            raise
        raise _Unrelated(str(error)) from error
    if found.operators and not (is_named or has_names):  # Such as a list of files.
        raise _Unrelated(f"{path} names no operator")
    return found


def caveats(inputs: list[Input]) -> list[str]:
    """Warnings about inputs whose operators may not be the ones that a phone runs."""
    reasons = {
        Kind.TORCHSCRIPT: f"a lite runtime cannot load this file; convert it with {_CONVERT}",
        Kind.EXPORTED: "conversion for a phone changes the operators; select again from the "
        "final .ptl or .pte",
    }
    return [f"{each.path}: {reasons[each.kind]}" for each in inputs if each.kind in reasons]
