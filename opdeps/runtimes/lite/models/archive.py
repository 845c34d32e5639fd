"""The zip files that PyTorch writes. Only the small members are opened, never the weights."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from opdeps.core import dtypes
from opdeps.core.graph.model import CLASS_PREFIX
from opdeps.runtimes.lite.models.model import (
    TorchModel,
)
from opdeps.runtimes.model_names import require_few
from opdeps.support import zips
from opdeps.support.errors import Malformed

MAX_MEMBER_BYTES, MAX_TOTAL_BYTES = 128 << 20, 256 << 20
_CUT_SHORT = "it starts as a zip file, but is cut short or damaged"
_CLASS_GLOBAL = re.compile(
    rb"c" + re.escape(CLASS_PREFIX.encode()) + rb"(\w+)\n(\w+)\n",
)
_STORAGE_GLOBAL = re.compile(rb"ctorch\n(\w+)Storage\n")
# What rebuilds a sparse tensor or a complex number, and the keys in a view's metadata.
_SIGNS = {
    b"\n_rebuild_sparse_tensor\n": "sparse",
    b"cbuiltins\ncomplex\n": "complex",
    b"X\x04\0\0\0conj": "conjugate",
    b"X\x03\0\0\0neg": "conjugate",
}


class Archive:
    """A zip file that PyTorch wrote, read within size limits.

    Members' names leave out the one top folder, which is named after what the file was once called.
    """

    def __init__(self, file: BinaryIO) -> None:
        try:
            self._zip = zips.Zip(file)
        except zips.TooManyMembers as error:
            raise Malformed(str(error)) from error
        except zips.Damaged as error:
            raise Malformed(_CUT_SHORT) from error
        # With its own directory gone, we would be reading that of a zip file stored inside it.
        if all(member.header_offset for member in self._zip.members):
            raise Malformed(_CUT_SHORT)
        members = [member for member in self._zip.members if not member.filename.endswith("/")]
        self._members = {member.filename.split("/", 1)[-1]: member for member in members}

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def names(self) -> list[str]:
        return sorted(self._members)

    def require_small(self, names: Iterable[str]) -> None:
        """Refuse members that are too large, by their stated sizes, before any is inflated."""
        sizes = {name: self._members[name].file_size for name in names if name in self}
        for name, size in sizes.items():
            if size > MAX_MEMBER_BYTES:
                raise Malformed(
                    f"its {name:.200} has {size:,} bytes, and the limit is {MAX_MEMBER_BYTES:,}"
                )
        if (total := sum(sizes.values())) > MAX_TOTAL_BYTES:
            raise Malformed(f"its code has {total:,} bytes, and the limit is {MAX_TOTAL_BYTES:,}")

    def read(self, name: str) -> bytes:
        self.require_small([name])
        try:
            return self._zip.read(self._members[name])
        except zips.Damaged as error:
            raise Malformed(f"its {name:.200} is damaged ({error})") from error


def add_stored_tensors(model: TorchModel, pickle: bytes) -> None:
    names = (match[1].decode() for match in _globals(_STORAGE_GLOBAL, pickle))
    model.dtypes.update(name for name in names if name in dtypes.ALL)
    model.stored.update(name for sign, name in _SIGNS.items() if sign in pickle)


def add_stored_classes(model: TorchModel, pickle: bytes) -> None:
    for match in _globals(_CLASS_GLOBAL, pickle):
        model.add_classes(f"{CLASS_PREFIX}{match[1].decode()}.{match[2].decode()}")


def _globals(pattern: re.Pattern[bytes], pickle: bytes) -> Iterator[re.Match[bytes]]:
    """The matches of a pattern for GLOBAL opcodes, in which a pickle names each class once."""
    for count, match in enumerate(pattern.finditer(pickle), 1):
        require_few(count, "stored classes")
        yield match
