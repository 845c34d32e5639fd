"""Compares the selection that a binary records with the one that the project has."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from opdeps.binary.image import Image
from opdeps.binary.size.measure import Measured
from opdeps.core import gate, parts
from opdeps.core.diagnostics import Diagnostic, warning
from opdeps.core.selection import Selection
from opdeps.runtimes.runtime import Runtime

_RECORDED_KINDS = (parts.OPERATOR, parts.DTYPE_CASE, parts.BACKEND)


def _record_of(runtime: Runtime, image: Image) -> Selection | None:
    """The selection that it was built from, if it records just one."""
    records = runtime.records_in(image.data)
    return records[0] if len(records) == 1 else None


def needs_of(runtime: Runtime, selection: Selection | None, image: Image) -> Selection | None:
    """What says which of its components are needed: the project's selection, or else its own."""
    if not selection:
        record = _record_of(runtime, image)
        return record and replace(record, path=Path("its own selection"))
    if runtime.shows_every_backend(selection):
        return selection
    return replace(selection, pruned=selection.pruned - {parts.BACKEND})


def warnings(
    runtime: Runtime, binaries: Sequence[Measured], selection: Selection | None
) -> Iterator[Diagnostic]:
    """One for each library that was not built from the selection."""
    if not (selection and selection.is_ours and runtime.builds_have_records):
        return
    records = [runtime.records_in(each.image.data) for each in binaries]
    for binary, found in zip(binaries, records, strict=True):
        if any(each.digest != selection.digest for each in found):
            yield warning(
                f"{binary.name} was built from another selection, so it ignored {selection.path}",
                "build it again",
            )
        # In a package, the record may be in another library than the kernels.
        elif not any(records) and runtime.is_in_binary(binary.image.data):
            yield warning(
                f"{binary.name} records no selection, so its build ignored {selection.path}, or "
                "took only the list",
                "build it with the CMake file that `opdeps select` writes",
            )


def failures(
    runtime: Runtime, binaries: Sequence[Measured], selection: Selection | None
) -> Iterator[gate.Failure]:
    """One for each library whose record lacks what is selected, so that a model fails on it."""
    for binary in binaries:
        record = _record_of(runtime, binary.image)
        if not (selection and record and record.runtime == selection.runtime):
            continue
        needed = (part for part in selection.kept if part.kind in _RECORDED_KINDS)
        if lacking := [part for part in needed if part not in record.kept]:
            message = "{} was built from a selection that lacks {}; build it again"
            yield gate.Failure(gate.OUTDATED, message, (binary.name, str(lacking[0])))
