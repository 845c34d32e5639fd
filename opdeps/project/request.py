"""What the user asks to have analysed."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

_LISTED = 5


@dataclass(frozen=True)
class Request:
    """`say` takes notes. `extra_flags` pairs flags with the folder that their paths start at."""

    paths: tuple[Path, ...]
    root: Path
    cache_folder: Path
    say: Callable[[str], None]
    build_dir: Path | None = None
    torch: Path | None = None
    targets: tuple[str, ...] = ()
    extra_flags: tuple[tuple[tuple[str, ...], Path], ...] = ()
    exclude: tuple[str, ...] = ()
    on_warning: Callable[[str], None] | None = None
    on_excluded: Callable[[str], None] | None = None  # Is told each pattern that takes effect.

    def warn(self, message: str) -> None:
        (self.on_warning or self.say)(message)

    def listing(self, files: Iterable[str]) -> str:
        names = sorted({os.path.relpath(file, self.root) for file in files})
        more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
        return ", ".join(names[:_LISTED]) + more


def is_wanted(request: Request, file: str) -> bool:
    """Whether no pattern matches the file, or a folder that it is in, counted from the root."""
    if not request.exclude:
        return True
    name = Path(os.path.relpath(file, request.root))
    names = [name.as_posix(), *(parent.as_posix() for parent in name.parents[:-1])]
    matching = [
        pattern
        for pattern in request.exclude
        if any(fnmatchcase(each, os.path.normpath(pattern)) for each in names)
    ]
    if request.on_excluded:
        for pattern in matching:
            request.on_excluded(pattern)
    return not matching
