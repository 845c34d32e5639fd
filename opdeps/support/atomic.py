"""Writing files so that a reader never sees half of one, nor half of a set."""

import contextlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from opdeps.errors import OpdepsError
from opdeps.support import signals


def write(path: Path, data: bytes) -> None:
    """Replace `path` with `data`, creating its folder. On failure the old file stays.

    A file that already has this content is not touched, so that no build takes it for a change.
    """
    write_all({path: data})


def write_all(files: Mapping[Path, bytes]) -> None:
    """As `write`, but no file is replaced until there has been room for all."""
    partials: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            with _explained(path):
                _stage(path, data, partials)
        with signals.held():
            for path, partial in partials.items():
                with _explained(path):
                    os.replace(partial, path)
    finally:
        for partial in partials.values():
            with contextlib.suppress(OSError):
                partial.unlink()


def _stage(path: Path, data: bytes, partials: dict[Path, Path]) -> None:
    if path.exists() and not path.is_file():  # Such as /dev/null, which must not be replaced.
        path.write_bytes(data)
        return
    path = Path(os.path.realpath(path))
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partials[path] = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    partials[path].write_bytes(data)
    with contextlib.suppress(OSError):
        shutil.copymode(path, partials[path])


def require_writable(folder: Path) -> None:
    """Raise as `write` would for a file in `folder`, and leave nothing behind."""
    with _explained(folder):
        nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
        tempfile.TemporaryFile(dir=nearest).close()


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OpdepsError(
            f"cannot write {path}: {error.strerror}; choose a writable folder with free space"
        ) from error
