"""Tells inputs apart by their content, and reads them."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from opdeps.core.diagnostics import Reporter
from opdeps.core.inputs import Input, SelectionFile
from opdeps.files import json_files, lists, selection_comments
from opdeps.files.file_names import DEFAULT_OUTPUT
from opdeps.runtimes import catalogue
from opdeps.support import format_versions
from opdeps.support.errors import Malformed, OpdepsError, Unrelated
from opdeps.support.text import some_of

_MODEL_SUFFIXES = (".ptl", ".pt", ".pth", ".pt2", ".pte", ".bpte", ".ff", ".torchscript")
_WEIGHTS_SUFFIX = ".ptd"  # Such a file goes with a program, so it is expected in a folder of them.
_LIST_SUFFIXES = (".yaml", ".yml", ".json", ".txt", ".csv")
_MAX_LIST_BYTES = 16 << 20


def read_all(paths: Iterable[Path], libraries: Sequence[Path], reporter: Reporter) -> list[Input]:
    """Read files and folders. `libraries` have custom operators, for a model that torch opens."""
    inputs: list[Input] = []
    for path in paths:
        inputs += (
            _read_folder(path, libraries, reporter) if path.is_dir() else [read(path, libraries)]
        )
    return inputs


def read(path: Path, libraries: Sequence[Path] = (), *, is_named: bool = True) -> Input:
    """Read one file. `is_named` is false for one that merely lies in a named folder."""
    try:
        with path.open("rb") as file:
            if not file.seekable():
                return _read_stream(path, file, libraries)
            for runtime in catalogue.RUNTIMES:
                if source := runtime.read(path, file, libraries):
                    return source
                file.seek(0)
            return _read_text(path, file.read(_MAX_LIST_BYTES + 1), is_named)
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}") from error
    except Malformed as error:
        raise OpdepsError(
            f"{path} cannot be read as a model: {error}; copy or export it again"
        ) from error


def read_selection(path: Path) -> SelectionFile:
    """Read the file that a build was given."""
    if not path.exists():
        raise OpdepsError(f"there is no {path}; run `opdeps analyze` or `opdeps select` first")
    try:
        source = read(path)
    except lists.Empty:
        if not path.is_file() or path.read_bytes() != b"\n":
            raise
        return SelectionFile(path, is_list=True)  # That is how opdeps writes no operators.
    if not isinstance(source, SelectionFile):
        raise OpdepsError(f"{path} is a model; --selection takes the file that the build was given")
    return source


def _read_folder(folder: Path, libraries: Sequence[Path], reporter: Reporter) -> list[Input]:
    inputs, skipped = [], []
    for file in files_in(folder):
        try:
            inputs.append(read(file, libraries, is_named=False))
            inputs[-1].folder = folder
        except Unrelated:
            if file.suffix.lower() in _MODEL_SUFFIXES:
                raise
            if file.suffix.lower() != _WEIGHTS_SUFFIX:
                skipped.append(str(file.relative_to(folder)))
    if not inputs:
        raise OpdepsError(f"{folder} holds no model and no operator list; name a folder that does")
    if skipped:
        names = some_of(skipped)
        reporter.warn(f"skipped what is neither a model nor an operator list in {folder}: {names}")
    return inputs


def _read_stream(path: Path, stream: BinaryIO, libraries: Sequence[Path]) -> Input:
    """A model's tables are found by seeking, which a pipe cannot do."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        with copy.open("wb") as file:
            shutil.copyfileobj(stream, file)
        try:
            source = read(copy, libraries)
        except OpdepsError as error:
            raise OpdepsError(str(error).replace(str(copy), str(path))) from error
    source.path = path
    source.operators = [root._replace(location=str(path)) for root in source.operators]
    return source


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterable[Path]:
    """Links are followed, since a folder of assets is often made of them."""
    try:
        entries = [] if folder.resolve() in above else sorted(folder.iterdir())
    except OSError as error:
        raise OpdepsError(f"cannot read {folder}: {error.strerror}") from error
    for entry in (
        entry for entry in entries if entry.name[0] != "." and entry.name != DEFAULT_OUTPUT
    ):
        if entry.is_dir():
            yield from files_in(entry, (*above, folder.resolve()))
        elif entry.is_file() or not entry.exists():  # A broken link is reported when it is read.
            yield entry


def _read_text(path: Path, data: bytes, is_named: bool) -> Input:
    if data.startswith(b"version https://git-lfs"):
        raise OpdepsError(f"{path} is a Git LFS pointer, not the file itself; run `git lfs pull`")
    text = lists.decode(data) if len(data) <= _MAX_LIST_BYTES else None
    has_names = lists.mentions_operators(text or "")
    if text is None or (path.suffix.lower() in _MODEL_SUFFIXES and not has_names):
        what = "is empty" if not data else "is not a model that opdeps knows"
        raise Unrelated(
            f"{path} {what}; expected a lite-interpreter, flatbuffer, TorchScript, torch.export or "
            f"ExecuTorch file, or a list of operators of up to {_MAX_LIST_BYTES >> 20} MiB"
        )
    if "#define TORCH_OPERATOR_WHITELIST" in text:
        raise Unrelated(f"{path} is a header; name the selected_ops.yaml that goes with it")
    if own_format := json_files.format_in(text):
        raise Unrelated(f"{path} is an {own_format} file; name a model, a list or a selection")
    try:
        found = selection_comments.read(lists.read(path, text), text, catalogue.VOCABULARY)
    except OpdepsError as error:
        is_list = path.suffix.lower() in _LIST_SUFFIXES and has_names
        if is_named or is_list or isinstance(error, format_versions.TooNew):
            raise
        raise Unrelated(str(error)) from error
    if found.operators and not (is_named or has_names):  # Such as a list of files.
        raise Unrelated(f"{path} names no operator")
    return found
