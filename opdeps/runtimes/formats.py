"""What every format of a selection has. The formats themselves belong to the runtimes."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from opdeps.core.diagnostics import Diagnostic
from opdeps.core.inputs import Input
from opdeps.runtimes.lite.closure import Selection


class Companions(NamedTuple):
    """The files that go beside a selection's own, and how to give them to the build."""

    files: dict[Path, str]
    advice: list[str]


class Format(NamedTuple):
    """One kind of file that a build reads.

    `lines` makes the file from a selection and the comments for its head. `advice` says how to give
    it to the build, with `{path}` for its absolute path. `obstacles` names the inputs that such a
    build cannot run. With `may_replace_selection`, it may overwrite a selection that was an input.
    `companions` and `companion_paths` are given the file's own path. If it `records_inputs`, a file
    ends in comments with their fingerprint.
    """

    file_name: str
    lines: Callable[[Selection, list[str]], list[str]]
    advice: tuple[str, ...]
    accepts_dtypes: bool = True
    may_replace_selection: bool = False
    records_inputs: bool = False
    obstacles: Callable[[list[Input]], list[Diagnostic]] = lambda inputs: []
    companions: Callable[[Selection, Path], Companions] = lambda _, path: Companions({}, [])
    companion_paths: Callable[[Path], list[Path]] = lambda path: []

    def render(self, selection: Selection, remarks: list[str]) -> str:
        return "\n".join([*self.lines(selection, remarks), ""])

    def settings(self, path: str) -> list[str]:
        return [line.format(path=shlex.quote(path)) for line in self.advice]
