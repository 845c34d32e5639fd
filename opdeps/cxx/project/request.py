"""What the user asks to have analysed."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from opdeps.core.diagnostics import Diagnostic, Reporter, Severity
from opdeps.cxx.project import flags
from opdeps.support.text import some_of

_LISTED = 5


@dataclass(frozen=True)
class PlanRequest:
    """The sources to plan an analysis for, and the user's settings for parsing them.

    `extra_flags` pairs each group of flags with the folder that its relative paths start at.
    """

    paths: tuple[Path, ...]
    root: Path
    cache_folder: Path
    reporter: Reporter
    build_dir: Path | None = None
    torch: Path | None = None
    targets: tuple[str, ...] = ()
    extra_flags: tuple[tuple[tuple[str, ...], Path], ...] = ()
    exclude: tuple[str, ...] = ()
    on_excluded: Callable[[str], None] | None = None  # Is told each pattern that takes effect.
    runtime_checkout: Path | None = None  # What --runtime names, if that is a checkout.
    runtime_version: str | None = None  # The version that it names otherwise.
    kept_keys: tuple[str, ...] = ()  # The setting `keys.keep`.

    def parsed_flags(self) -> list[flags.Flags]:
        return [flags.parse(list(words), str(folder)) for words, folder in self.extra_flags]

    def say(self, note: str) -> None:
        self.reporter.note(note)

    def warn(self, message: str, remedy: str = "") -> None:
        """Warn that the sources and the description of their build do not agree."""
        self.reporter.report(
            Diagnostic(Severity.WARNING, message, remedy=remedy, is_about_coverage=True)
        )

    def some_files(self, files: Iterable[str]) -> str:
        """The first few of some files, for a message."""
        names = sorted({os.path.relpath(file, self.root) for file in files})
        return some_of(names, _LISTED)


def is_wanted(request: PlanRequest, file: str) -> bool:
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
