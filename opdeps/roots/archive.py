"""The zip files that PyTorch writes. Only the small members are opened, never the weights."""

import re
import zipfile
import zlib
from typing import BinaryIO

from opdeps import dtypes, torch_api
from opdeps.roots.inputs import Input, Malformed

MAX_MEMBER_BYTES = 128 << 20
_CUT_SHORT = "it starts as a zip file, but is cut short or damaged"
_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)
_CLASS_GLOBAL = re.compile(
    rb"c" + re.escape(torch_api.CLASS_PREFIX.encode()) + rb"(\w+)\n(\w+)\n",
)
_STORAGE_GLOBAL = re.compile(rb"ctorch\n(\w+)Storage\n")
# The function that rebuilds a sparse tensor, and the keys in a view's metadata.
_SIGNS = {
    b"\n_rebuild_sparse_tensor\n": "sparse",
    b"X\x04\0\0\0conj": "conjugate",
    b"X\x03\0\0\0neg": "conjugate",
}


class Archive:
    """Names leave out the one top folder, which is called whatever the file once was."""

    def __init__(self, file: BinaryIO) -> None:
        try:
            self._zip = zipfile.ZipFile(file)
        except (*_ERRORS, OSError) as error:
            raise Malformed(_CUT_SHORT) from error
        # With its own directory gone, we would be reading that of a zip file stored inside it.
        if all(member.header_offset for member in self._zip.infolist()):
            raise Malformed(_CUT_SHORT)
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        self._members = {member.filename.split("/", 1)[-1]: member for member in members}

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def names(self) -> list[str]:
        return sorted(self._members)

    def read(self, name: str) -> bytes:
        member = self._members[name]
        if member.file_size > MAX_MEMBER_BYTES:
            raise Malformed(
                f"its {name} has {member.file_size:,} bytes, and the limit is {MAX_MEMBER_BYTES:,}"
            )
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Malformed(f"its {name} is compressed in a way that PyTorch cannot read")
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size + 1)
        except (*_ERRORS, OSError) as error:
            raise Malformed(f"its {name} is damaged ({error})") from error


def add_stored_tensors(model: Input, pickle: bytes) -> None:
    names = (name.decode() for name in _STORAGE_GLOBAL.findall(pickle))
    model.dtypes.update(name for name in names if name in dtypes.ALL)
    model.stored.update(name for sign, name in _SIGNS.items() if sign in pickle)


def add_stored_classes(model: Input, pickle: bytes) -> None:
    """A pickle spells out each class that it uses once, in a GLOBAL opcode."""
    for namespace, name in _CLASS_GLOBAL.findall(pickle):
        model.add_classes(f"{torch_api.CLASS_PREFIX}{namespace.decode()}.{name.decode()}")
