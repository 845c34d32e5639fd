"""Writing files so that a reader never sees half of one, nor half of a set."""

import contextlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from opdeps.support import signals
from opdeps.support.errors import OpdepsError


def write(path: Path, data: bytes) -> None:
    """Replace `path` with `data`, creating its folder. On failure the old file stays.

    A file that already has this content is not touched, so that no build takes it for a change.
    """
    write_all({path: data})


def write_all(files: Mapping[Path, bytes]) -> None:
    """As `write`, for files that have to agree. None is replaced until there has been room for all.

    No system renames several files at once. So all the old ones but the first are moved away before
    any is replaced: after a kill, a file may be missing, but those that are there agree.
    """
    partials: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            with _explained(path):
                _stage(path, data, partials)
        with signals.held():
            _replace_all(partials)
    finally:
        for partial in partials.values():
            with contextlib.suppress(OSError):
                partial.unlink()


def _replace_all(partials: dict[Path, Path]) -> None:
    aside = {path: _hidden_beside(path) for path in list(partials)[1:] if path.exists()}
    with (
        contextlib.ExitStack() as undo
    ):  # Until the first file is replaced, the old ones can return.
        for path, hidden in aside.items():
            with _explained(path):
                os.replace(path, hidden)
            undo.callback(os.replace, hidden, path)
        for path, partial in partials.items():
            with _explained(path):
                os.replace(partial, path)
            undo.pop_all()
    for hidden in aside.values():
        hidden.unlink()


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}")


def _stage(path: Path, data: bytes, partials: dict[Path, Path]) -> None:
    if path.exists() and not path.is_file():  # Such as /dev/null, which must not be replaced.
        path.write_bytes(data)
        return
    path = Path(os.path.realpath(path))
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partials[path] = _hidden_beside(path)
    partials[path].write_bytes(data)
    with contextlib.suppress(OSError):
        shutil.copymode(path, partials[path])


@contextlib.contextmanager
def updating(path: Path) -> Iterator[None]:
    """Keep other processes waiting while this one reads a file and writes it back.

    The lock is on the folder, since the file is replaced, and a lock file would be left lying.
    """
    import fcntl

    folder = Path(os.path.realpath(path)).parent
    with contextlib.ExitStack() as stack:
        with _explained(path):
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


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
