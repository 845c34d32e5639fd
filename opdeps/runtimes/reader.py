"""Tells inputs apart by their content, and reads them."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from opdeps.core.inputs import Input, Kind, Malformed, Unrelated
from opdeps.files import lists
from opdeps.support import format_versions
from opdeps.support.error_lists import joined
from opdeps.support.errors import OpdepsError

_MODEL_SUFFIXES = (".ptl", ".pt", ".pth", ".pt2", ".pte", ".bpte", ".ff", ".torchscript")
_WEIGHTS_SUFFIX = ".ptd"  # Such a file goes with a program, so it is expected in a folder of them.
_LIST_SUFFIXES = (".yaml", ".yml", ".json", ".txt", ".csv")
_SKIPPED = re.compile(r"\.|opdeps-out$")
_OWN_JSON = re.compile(r'\{\s*"format": *"(opdeps-\w+)"')
_MAX_LIST_BYTES = 16 << 20


# It is given a path, the open file, and the libraries of custom operators. It returns None if the
# file is in none of its formats.
ModelReader = Callable[[Path, BinaryIO, Sequence[Path]], Input | None]


@dataclass(frozen=True)
class InputReader:
    """Reads lists and selections, and the models that its `model_readers` know.

    `libraries` define the custom operators of a model that only its framework can open.
    """

    model_readers: Sequence[ModelReader]
    libraries: Sequence[Path] = ()

    def read_all(self, paths: Iterable[Path], warn: Callable[[str], None]) -> list[Input]:
        """Read files and folders. `warn` is told of the files in a folder that were passed over."""
        inputs: list[Input] = []
        for path in paths:
            inputs += self._read_folder(path, warn) if path.is_dir() else [self.read(path)]
        return inputs

    def read(self, path: Path, *, is_named: bool = True, is_selection: bool = False) -> Input:
        """Read one file. `is_named` is false for one that merely lies in a named folder."""
        try:
            with path.open("rb") as file:
                if not file.seekable():
                    return self._read_stream(path, file)
                for read_model in self.model_readers:
                    if model := read_model(path, file, self.libraries):
                        return model
                    file.seek(0)
                data = file.read(_MAX_LIST_BYTES + 1)
                if is_selection and len(data) == 1:
                    return parse_selection(path, lists.decode(data) or "")
                return _read_text(path, data, is_named)
        except OSError as error:
            raise OpdepsError(f"cannot read {path}: {error.strerror}") from error
        except Malformed as error:
            raise OpdepsError(
                f"{path} cannot be read as a model: {error}; copy or export it again"
            ) from error

    def read_selection(self, path: Path) -> Input:
        """Read the file that a build was given."""
        if not path.exists():
            raise OpdepsError(f"there is no {path}; run `opdeps analyze` or `opdeps select` first")
        selection = self.read(path, is_selection=True)
        if selection.is_model:
            raise OpdepsError(
                f"{path} is a model; --selection takes the file that the build was given"
            )
        return selection

    def _read_folder(self, folder: Path, warn: Callable[[str], None]) -> list[Input]:
        inputs, skipped = [], []
        for file in files_in(folder):
            try:
                inputs.append(replace(self.read(file, is_named=False), folder=folder))
            except Unrelated:
                if file.suffix.lower() in _MODEL_SUFFIXES:
                    raise
                if file.suffix.lower() != _WEIGHTS_SUFFIX:
                    skipped.append(str(file.relative_to(folder)))
        if not inputs:
            raise OpdepsError(
                f"{folder} holds no model and no operator list; name a folder that does"
            )
        if skipped:
            names = joined(skipped)
            warn(f"skipped what is neither a model nor an operator list in {folder}: {names}")
        return inputs

    def _read_stream(self, path: Path, stream: BinaryIO) -> Input:
        """A model's tables are found by seeking, which a pipe cannot do."""
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, path.name)
            with copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
            try:
                source = self.read(copy)
            except OpdepsError as error:
                raise OpdepsError(str(error).replace(str(copy), str(path))) from error
        source.path = path
        source.operators = [root._replace(source=str(path)) for root in source.operators]
        return source


def parse_selection(path: Path, text: str) -> Input:
    """A selection's text. One empty line is a list of no operators, as opdeps writes that."""
    return Input(path, Kind.LIST) if text == "\n" else lists.read(path, text)


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterable[Path]:
    """Links are followed, since a folder of assets is often made of them."""
    try:
        entries = [] if folder.resolve() in above else sorted(folder.iterdir())
    except OSError as error:
        raise OpdepsError(f"cannot read {folder}: {error.strerror}") from error
    for entry in (entry for entry in entries if not _SKIPPED.match(entry.name)):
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
    if opening := _OWN_JSON.match(text):
        raise Unrelated(f"{path} is an {opening[1]} file; name a model, a list or a selection")
    try:
        found = lists.read(path, text)
    except OpdepsError as error:
        is_list = path.suffix.lower() in _LIST_SUFFIXES and has_names
        if is_named or is_list or isinstance(error, format_versions.TooNew):
            raise
        raise Unrelated(str(error)) from error
    if found.operators and not (is_named or has_names):  # Such as a list of files.
        raise Unrelated(f"{path} names no operator")
    return found
