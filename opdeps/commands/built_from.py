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


def needs_of(runtime: Runtime, selection: Selection | None, image: Image) -> Selection | None:
    """What says which of its components are needed: the project's selection, or else its own."""
    if not selection:
        records = runtime.records_in(image.data)
        return replace(records[0], path=Path("its own selection")) if len(records) == 1 else None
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
    pairs = list(zip(binaries, records, strict=True))
    # In a package, the record may be in another library of the same ABI than the kernels.
    with_record = {(binary.path, binary.found.abi) for binary, found in pairs if found}
    for binary, found in pairs:
        if any(each.digest != selection.digest for each in found):
            yield warning(
                f"{binary.name} was built from another selection, so it ignored {selection.path}",
                "build it again",
            )
        elif (binary.path, binary.found.abi) not in with_record and runtime.is_in_binary(
            binary.image.data
        ):
            yield warning(
                f"{binary.name} records no selection, so its build ignored {selection.path}, or "
                "took only the list",
                "build it with the CMake file that `opdeps select` writes",
            )


def failures(
    runtime: Runtime, binaries: Sequence[Measured], selection: Selection | None
) -> Iterator[gate.Failure]:
    """One for each library with a record that lacks what is selected, so that a model may fail."""
    if not selection:
        return
    needed = [part for part in selection.kept if part.kind in _RECORDED_KINDS]
    for binary in binaries:
        records = [
            r for r in runtime.records_in(binary.image.data) if r.runtime == selection.runtime
        ]
        if lacking := [part for part in needed if any(part not in each.kept for each in records)]:
            message = "{} was built from a selection that lacks {}; build it again"
            yield gate.Failure(gate.OUTDATED, message, (binary.name, str(lacking[0])))
