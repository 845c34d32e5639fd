"""The committed record of a build. docs/reference/files.md describes the format."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec

from opdeps.core import dtypes, parts, selection_options
from opdeps.core.delegation import Delegated, Workload
from opdeps.core.gate import BinarySize
from opdeps.core.model_records import ModelRecord, ModelRecords
from opdeps.core.opname import OpName
from opdeps.core.parts import Part, Reason
from opdeps.core.selection import Selection, is_other_kind, kept_of, with_shared_dtypes
from opdeps.core.selection_options import Vocabulary
from opdeps.files import json_files, reasons
from opdeps.files.json_files import Heading
from opdeps.support import atomic
from opdeps.support.errors import Malformed, OpdepsError
from opdeps.support.text import printable

FORMAT = "opdeps-baseline"
_NEWEST = Heading(FORMAT, 3)
_UNRECORDED_RUNTIME = "torch-2.6.0"  # Versions 1 and 2 leave this one out.
_SEPARATOR = ", "
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Delegated(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    pieces: _Count
    operations: _Count | None = None


class _Model(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """`needs` has one line for each kind, since the selection already has one for each part."""

    bytes: _Count
    digest: str
    delegates: dict[str, _Delegated] = {}
    kernels: dict[str, _Count] = {}
    needs: dict[str, str] = {}


class _File(Heading, omit_defaults=True, forbid_unknown_fields=True):
    reason: str = ""
    binaries: dict[str, dict[str, BinarySize]] = {}
    operators: dict[str, str] | None = None
    dtypes: dict[str, tuple[str, ...]] | None = None
    runtime: str = ""
    options: dict[str, list[str]] | None = None
    kernel_metadata: dict[str, str] = {}
    custom_classes: list[str] = []
    unlisted: list[str] = []
    parts: dict[str, dict[str, str]] | None = None
    models: dict[str, _Model] | None = None


class Baseline:
    """An accepted build: the sizes of its binaries, and its selection if one was recorded.

    The binaries go by path, from the baseline's folder, and then by ABI. `models` is None if they
    were not recorded.
    """

    def __init__(
        self, stored: _File, selection: Selection | None = None, models: ModelRecords | None = None
    ) -> None:
        self._stored, self.binaries = stored, stored.binaries
        self.selection, self.models = selection, models

    @property
    def runtime(self) -> str:
        """The runtime to select for, unless another is named."""
        return _runtime_of(self._stored)

    def write_update(
        self,
        path: Path,
        binaries: dict[str, dict[str, BinarySize]],
        selection: Selection | None,
        models: ModelRecords | None,
        reason: str | None,
    ) -> None:
        """Write a new baseline in this one's place.

        With no new `selection`, the old one stays with its models. So does the reason, if nothing
        has changed.
        """
        old = self._stored
        new = msgspec.structs.replace(old, binaries=binaries)
        if selection:
            new = _with_selection(new, selection)
            new.models = None if models is None else _stored_models(models, selection, path.parent)
        if reason is not None or not _is_same_build(old, new):
            new.reason = printable(reason or "")
        atomic.write(path, msgspec.json.format(msgspec.json.encode(new), indent=2) + b"\n")


EMPTY = Baseline(_File(FORMAT, _NEWEST.version))


def _runtime_of(stored: _File) -> str:
    is_implied = stored.version < 3 and stored.operators is not None and not stored.runtime
    return _UNRECORDED_RUNTIME if is_implied else stored.runtime


def _is_same_build(old: _File, new: _File) -> bool:
    """Whether nothing differs that both record."""
    first, second = (
        (s.binaries, s.operators, s.dtypes, s.kernel_metadata, s.options or {}, _runtime_of(s))
        for s in (old, new)
    )
    optional = ((old.parts, new.parts), (old.models, new.models))
    return first == second and all(None in pair or pair[0] == pair[1] for pair in optional)


def _stored_models(models: ModelRecords, selection: Selection, folder: Path) -> dict[str, _Model]:
    stored = {}
    for path, record in models.items():
        needs = defaultdict(list)
        for part in sorted(record.needs):
            if not (selection.shares_dtypes and part.kind == parts.DTYPE_CASE):
                needs[part.kind].append(printable(part.name))
        stored[printable(Path(os.path.relpath(path, folder)).as_posix())] = _Model(
            record.size,
            record.digest,
            {name: _Delegated(*each) for name, each in record.workload.backends.items()},
            dict(record.workload.kernels),
            {kind: _SEPARATOR.join(names) for kind, names in needs.items()},
        )
    return dict(sorted(stored.items()))


def _models_in(stored: _File, folder: Path) -> ModelRecords | None:
    if stored.models is None:
        return None
    records = {}
    for path, each in stored.models.items():
        backends = {name: Delegated(d.pieces, d.operations) for name, d in each.delegates.items()}
        needs = (Part(k, name) for k, line in each.needs.items() for name in line.split(_SEPARATOR))
        records[Path(os.path.relpath(folder / path)).as_posix()] = ModelRecord(
            each.bytes, each.digest, Workload(backends, each.kernels), dict.fromkeys(needs, ())
        )
    return records


def _with_selection(stored: _File, selection: Selection) -> _File:
    def names(kind: str) -> dict[str, str]:
        return {name: printable(str(why)) for name, why in selection.of_kind(kind).items()}

    is_pruned, by_tag = parts.DTYPE_CASE in selection.pruned, selection.dtypes_by_tag
    is_shared = is_pruned and selection.shares_dtypes
    others = {kind: names(kind) for kind in sorted(filter(is_other_kind, selection.pruned))}
    # A kind inside a backend is named even if none of it is kept, or it would count as whole.
    others = {k: kept for k, kept in others.items() if kept or k not in parts.LINKED_BY_OPTION}
    return msgspec.structs.replace(
        stored,
        version=_NEWEST.version,
        runtime=selection.runtime,
        operators=names(parts.OPERATOR),
        dtypes=by_tag if is_pruned and not is_shared else None,
        options=selection.stated.by_option(),
        kernel_metadata={tag: " ".join(by_tag[tag]) for tag in by_tag if is_shared},
        custom_classes=selection.class_names if is_shared else [],
        unlisted=list(selection.unlisted),
        parts=others if parts.BACKEND in selection.pruned else None,
    )


def _selection_in(stored: _File, path: Path, vocabulary: Vocabulary) -> Selection | None:
    """Raise ValueError for a malformed name, or a word that no option takes."""
    options = selection_options.parse(stored.options or {}, vocabulary)
    if stored.operators is None:
        return None
    operators = {str(OpName.parse(n)): reasons.parse(why) for n, why in stored.operators.items()}
    kept, others = kept_of(parts.OPERATOR, operators), stored.parts or {}
    for kind, names in others.items():
        kept |= kept_of(kind, {name: Reason(note=why) for name, why in names.items()})
    kept |= {Part(parts.CUSTOM_CLASS, name): () for name in stored.custom_classes}
    unrecorded = parts.LINKED_BY_OPTION if stored.parts is None else frozenset()
    selection = Selection(
        stored.runtime,
        kept,
        frozenset({parts.OPERATOR, *parts.LINKED_BY_OPTION, *others}) - unrecorded,
        unrecorded,
        path=path,
        options=None if stored.options is None else options,
        unlisted=tuple(stored.unlisted),
    )
    if stored.dtypes is not None:
        if unknown := set[str]().union(*stored.dtypes.values()).difference(dtypes.ALL):
            raise ValueError(f"{min(unknown)!r} is no dtype")
        kept |= {parts.dtype_case(tag, d): () for tag, each in stored.dtypes.items() for d in each}
        return replace(selection, kept=kept, pruned=selection.pruned | {parts.DTYPE_CASE})
    if stored.kernel_metadata or stored.options is None:  # Version 1 may have pruned, and not say.
        return with_shared_dtypes(
            selection, {t: d.split() for t, d in stored.kernel_metadata.items()}
        )
    return selection


def read(path: Path, vocabulary: Vocabulary) -> Baseline:
    text = ""
    try:
        text = json_files.read_text(path)
        if "\n<<<<<<< " in f"\n{text}":
            raise OpdepsError(
                f"{path} has a merge conflict; keep either side, then run `opdeps check --update`"
            )
        stored = json_files.decode(path, text, _File, _NEWEST)
        return Baseline(
            stored, _selection_in(stored, path, vocabulary), _models_in(stored, path.parent)
        )
    except FileNotFoundError as error:
        raise OpdepsError(
            f"there is no baseline at {path}; record one with `opdeps check --update`"
        ) from error
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}") from error
    except (Malformed, ValueError) as error:
        if isinstance(error, json_files.OtherFormat) or (text.strip() and FORMAT not in text):
            # It may be any file, and is not to be deleted.
            message = "is not an opdeps baseline; name another with --baseline"
        else:
            remedy = "restore it from version control, or delete it and run `opdeps check --update`"
            message = f"is not an intact baseline ({error}); {remedy}"
        raise OpdepsError(f"{path} {message}") from error
