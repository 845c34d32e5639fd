"""The committed record of a build. The format is described in docs/reference.md."""

from pathlib import Path
from typing import Annotated

import msgspec

from opdeps.core import selection_options
from opdeps.core.listing import Listing
from opdeps.core.opname import OpName
from opdeps.core.parts import Part, PartKind
from opdeps.support import atomic, format_versions
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes

FORMAT = "opdeps-baseline"
VERSION = 3
_UNRECORDED_RUNTIME = "torch-2.6.0"  # Versions 1 and 2 leave this one out.
_Bytes = Annotated[int, msgspec.Meta(ge=0)]


class BinarySize(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What one file ships for one ABI. `operators` has their own bytes, where those are known."""

    bytes: _Bytes
    compressed: _Bytes
    libraries: dict[str, _Bytes] = {}
    operators: dict[str, _Bytes] = {}


class _Heading(msgspec.Struct):
    format: str
    version: int


class Baseline(_Heading, omit_defaults=True, forbid_unknown_fields=True):
    """The sizes and operators of an accepted build.

    `binaries` go by path, from the baseline's folder, and then by ABI. `operators` maps each to
    the reason for it, and is None if no selection was recorded. `dtypes` has those that each tag
    keeps, if the selection goes by tags. `runtime` is the one that the selection is for, and
    `options` has its --assume, --with and --dtypes. `kernel_metadata` and `custom_classes` are as
    in a selection that prunes those, with each tag's dtypes on one line. `unlisted` has the
    prefixes of operators that the build keeps whether they are listed or not. `parts` has the
    backends and kernel libraries, by kind, and is None if they were not recorded.
    """

    reason: str = ""
    binaries: dict[str, dict[str, BinarySize]] = {}
    operators: dict[str, str] | None = None
    dtypes: dict[str, list[str]] | None = None
    runtime: str = ""
    options: dict[str, list[str]] | None = None
    kernel_metadata: dict[str, str] = {}
    custom_classes: list[str] = []
    unlisted: list[str] = []
    parts: dict[PartKind, dict[str, str]] | None = None

    @classmethod
    def empty(cls) -> "Baseline":
        return cls(FORMAT, VERSION)

    @property
    def runtime_in_use(self) -> str:
        """The runtime to select for, unless another is named."""
        is_implied = self.version < 3 and self.operators is not None and not self.runtime
        return _UNRECORDED_RUNTIME if is_implied else self.runtime

    def has_same_build(self, other: "Baseline") -> bool:
        """Whether nothing differs that both record."""
        names = ["binaries", "operators", "dtypes", "kernel_metadata", "runtime_in_use"]
        if None not in (self.parts, other.parts):
            names.append("parts")
        return self.stated() == other.stated() and all(
            getattr(self, name) == getattr(other, name) for name in names
        )

    def listing(self, path: Path) -> Listing | None:
        """The selection that it records. `path` is the baseline's own."""
        if self.operators is None:
            return None
        kept = {tag: dict.fromkeys(names, "") for tag, names in (self.dtypes or {}).items()}
        dtypes = None if self.dtypes is None else kept
        metadata = {tag: tuple(names.split()) for tag, names in self.kernel_metadata.items()}
        return Listing(
            path,
            self.operators,
            premises=self.stated(),
            dtypes=dtypes,
            runtime=self.runtime,
            kernel_metadata=metadata or None,
            custom_classes=tuple(self.custom_classes),
            has_premises=self.options is not None,
            has_dtypes=self.options is not None or dtypes is not None,
            unlisted=tuple(self.unlisted),
            parts=None if self.parts is None else _by_part(self.parts),
        )

    def stated(self) -> selection_options.SelectionOptions:
        """Raise ValueError for a word that no option takes."""
        given = self.options or {}
        return selection_options.SelectionOptions(
            *(selection_options.parse(k, given.get(k, ())) for k in selection_options.KINDS)
        )

    def with_listing(self, listing: Listing) -> "Baseline":
        kept = {tag: list(names) for tag, names in (listing.dtypes or {}).items()}
        metadata = {tag: " ".join(names) for tag, names in (listing.kernel_metadata or {}).items()}
        return msgspec.structs.replace(
            self,
            version=VERSION,
            runtime=listing.runtime,
            operators=listing.reasons,
            dtypes=None if listing.dtypes is None else kept,
            options=listing.premises.by_option(),
            kernel_metadata=metadata,
            custom_classes=list(listing.custom_classes),
            unlisted=list(listing.unlisted),
            parts=None if listing.parts is None else _by_kind(listing.parts),
        )


def _by_kind(parts: dict[Part, str]) -> dict[PartKind, dict[str, str]]:
    kinds = sorted({part.kind for part in parts})
    return {kind: {p.name: why for p, why in parts.items() if p.kind == kind} for kind in kinds}


def _by_part(kinds: dict[PartKind, dict[str, str]]) -> dict[Part, str]:
    return {Part(kind, name): why for kind, each in kinds.items() for name, why in each.items()}


def write(path: Path, baseline: Baseline) -> None:
    atomic.write(path, msgspec.json.format(msgspec.json.encode(baseline), indent=2) + b"\n")


def read(path: Path) -> Baseline:
    try:
        text = from_bytes(path.read_bytes())
    except FileNotFoundError as error:
        raise OpdepsError(
            f"there is no baseline at {path}; record one with `opdeps check --update`"
        ) from error
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}") from error
    remedy = "restore it from version control, or delete it and run `opdeps check --update`"
    if "\n<<<<<<< " in f"\n{text}":
        raise OpdepsError(
            f"{path} has a merge conflict; keep either side, then run `opdeps check --update`"
        )
    try:
        heading = msgspec.json.decode(text, type=_Heading)
        if heading.format != FORMAT:
            raise OpdepsError(f"{path} is not an opdeps baseline; name another with --baseline")
        format_versions.require(path, heading.version, VERSION)
        found = msgspec.json.decode(text, type=Baseline)
        found.stated()
        for name in found.operators or ():
            OpName.parse(name)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        if text.strip() and FORMAT not in text:  # It may be any file, and is not to be deleted.
            raise OpdepsError(
                f"{path} is not an opdeps baseline; name another with --baseline"
            ) from error
        raise OpdepsError(f"{path} is not an intact baseline ({error}); {remedy}") from error
    return found
