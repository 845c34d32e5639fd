"""Writing files so that a reader never sees half of one."""

import os
import uuid
from pathlib import Path

from opdeps.errors import OpdepsError


def write(path: Path, data: bytes) -> None:
    """Replace `path` with `data`, creating its folder. On failure the old file stays.

    So does a file that already has this content, so that no build takes it for a change.
    """
    try:
        if path.exists() and not path.is_file():  # Such as /dev/null, which must not be replaced.
            path.write_bytes(data)
            return
        path = Path(os.path.realpath(path))
        partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
        if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OpdepsError(
            f"cannot write {path}: {error.strerror}; choose a writable folder with free space"
        ) from error
