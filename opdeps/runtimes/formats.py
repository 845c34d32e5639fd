"""What every format of a selection has, and the one format that all runtimes share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from opdeps.core import parts
from opdeps.core.diagnostics import Diagnostic
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection


class Provenance(NamedTuple):
    """What a file's comments may say of a selection: its inputs, and the warnings about it."""

    inputs: Sequence[Path] = ()
    warnings: Sequence[str] = ()


class Placement(NamedTuple):
    """What depends on where a selection is written.

    That is how to give it to the build, the lines at its end, and the files that go beside it.
    """

    instructions: Sequence[str] = ()
    last_lines: Sequence[str] = ()
    companions: Sequence[tuple[Path, str]] = ()


class Format(NamedTuple):
    """One kind of file that `select` writes.

    `obstacles` names the inputs that a build from it cannot run. With `may_replace_selection`, it
    may overwrite a selection that was an input. A format with no room for a comment needs
    `is_earlier_output` to know its own files, by their path and their first lines.
    """

    file_name: str
    lines: Callable[[Selection, Provenance], list[str]]
    placement: Callable[[Selection, Path], Placement] = lambda selection, path: Placement()
    companion_paths: Callable[[Path], list[Path]] = lambda path: []
    accepts_dtypes: bool = True
    may_replace_selection: bool = False
    obstacles: Callable[[list[Input]], list[Diagnostic]] = lambda inputs: []
    is_earlier_output: Callable[[Path, str], bool] = lambda path, head: False

    def text(self, selection: Selection, provenance: Provenance) -> str:
        return "".join(f"{line}\n" for line in self.lines(selection, provenance))


def _part_lines(selection: Selection, _provenance: Provenance) -> list[str]:
    return sorted(f"{part.kind}\t{part.name}" for part in selection.kept)


def _is_list_of_parts(_path: Path, head: str) -> bool:
    """A backend's own parts come only with that backend, whose line is sorted before most."""
    kinds = (parts.BACKEND, parts.CUSTOM_CLASS, parts.DTYPE_CASE, parts.KERNEL_LIBRARY)
    return head.startswith(tuple(f"{kind}\t" for kind in (*kinds, parts.OPERATOR)))


PARTS_NAME = "parts"
PARTS = Format("selected_parts.txt", _part_lines, is_earlier_output=_is_list_of_parts)
