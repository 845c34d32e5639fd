"""Tells binaries apart by their content, and unpacks those that hold others."""

import io
import mmap
import re
import stat
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from opdeps.binary import elf, elf_linked, image, objects
from opdeps.binary.image import Data, Image, Unreadable
from opdeps.binary.macho import MachO
from opdeps.errors import OpdepsError
from opdeps.support import zips

_ARCHIVE, _THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
_MACHO = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe")
_UNIVERSAL = {b"\xca\xfe\xba\xbe": ">8xII4x", b"\xca\xfe\xba\xbf": ">8xqq8x"}
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_MOST_SLICES = 30  # A Java class starts the same way, with a larger number.
_NATIVE_LIBRARY = re.compile(r"(?:\w+/)?(?:lib|jni)/([\w-]+)/[^/]+\.so")
_MAX_MEMBER_BYTES = 2 << 30
# Real libraries deflate to between a half and an eighth, and a run of one byte to a thousandth.
MAX_INFLATION, FREE_INFLATED_BYTES = 30, 64 << 20
MAX_LIBRARIES, MAX_MEMBERS, MAX_REPEATS = 2000, 100_000, 8
_LONGEST_PATH = 4096
_EXPECTED = "an ELF or Mach-O library or executable, a static archive, or an APK, AAR or AAB"
_UNSTRIPPED = "[symbols and debug data]"
_LINK_IT = "measure the library or app that is linked from it"


class Found(NamedTuple):
    """One image that was found in a file, with how it is stored there.

    `member` is its name in a package, and `stored` the room that it takes there. What is in a
    package ships as it is, with any `unstripped` bytes.
    """

    image: Image
    abi: str
    file_bytes: int
    member: str = ""
    stored: int = 0
    unstripped: int = 0
    symbols_from: tuple[Path, ...] = ()


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Report a damaged binary as an OpdepsError that names it.

    A damaged table shows as an index or a length that makes no sense.
    """
    try:
        yield
    except (Unreadable, ValueError, IndexError, OverflowError, struct.error) as error:
        reason = error if isinstance(error, Unreadable) else "its tables contradict each other"
        raise OpdepsError(
            f"{name} is not an intact binary: {reason}; copy or build it again"
        ) from error


def read(path: Path, symbols: Sequence[Path] = ()) -> Iterator[Found]:
    """One image for each architecture, and for each native library in a package."""
    try:
        data = _contents(path)
        if data[:4] == b"PK\x03\x04":
            # A pipe has been read by now, and cannot be opened again.
            with io.BytesIO(data) if isinstance(data, bytes) else path.open("rb") as file:
                yield from _package(path, file, len(data))
        else:
            with reading(path):
                images = _images(path, data, 0, len(data))
            yield from (Found(each, each.arch, len(data)) for each in images)
    except FileNotFoundError as error:
        raise OpdepsError(f"there is no {error.filename}; build it first") from error
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}; expected {_EXPECTED}") from error


def _contents(path: Path) -> Data:
    with path.open("rb") as file:
        if path.is_file() and path.stat().st_size:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read(_MAX_MEMBER_BYTES)


def _images(path: Path, data: Data, base: int, size: int) -> list[Image]:
    head = data[base : base + 8]
    if head[:4] == elf.MAGIC:
        file = elf.Elf(data, base, size)
        if file.kind == elf.OBJECT:
            return [objects.combine(data, "ELF object", [objects.from_elf(file)])]
        return [elf_linked.read(file)]
    if head[:4] in _MACHO:
        macho = MachO(data, base, size)
        if macho.is_object:
            return [objects.combine(data, "Mach-O object", [macho.unit()])]
        return [macho.linked()]
    if head in (_ARCHIVE, _THIN_ARCHIVE):
        return _archive(path, data, base, size)
    if head[:4] in _UNIVERSAL and not base and 0 < int.from_bytes(head[4:]) <= _MOST_SLICES:
        record = struct.Struct(_UNIVERSAL[head[:4]])
        slices = [record.unpack_from(data, 8 + n * record.size) for n in range(head[7])]
        offsets, sizes = image.ints(slices).T
        image.require_apart(offsets, sizes, size, "slice")
        return [each for at, length in slices for each in _images(path, data, max(at, 1), length)]
    if head[:4] in _BITCODE:
        raise OpdepsError(f"{path} is LLVM bitcode, which has no size yet; {_LINK_IT}")
    if head == b"version ":
        raise OpdepsError(f"{path} is a Git LFS pointer, not the file itself; run `git lfs pull`")
    raise OpdepsError(f"{path} is {'not a binary' if head else 'empty'}; expected {_EXPECTED}")


def _members(data: Data, base: int, size: int) -> Iterator[tuple[str, int, int]]:
    """The name, offset and size of each file in an archive, in GNU's or BSD's form."""
    is_thin = data[base : base + 8] == _THIN_ARCHIVE
    position, long_names = base + 8, b""
    while position < base + size:
        header = data[position : position + 60]
        if header[58:] != b"`\n" or not header[48:58].strip().isdigit():
            raise Unreadable("a member's header is damaged")
        name, start, length = header[:16].rstrip(), position + 60, int(header[48:58])
        is_index = name in (b"/", b"//", b"/SYM64/")
        position = start + (length + length % 2 if is_index or not is_thin else 0)
        if position > base + size + length % 2:
            raise Unreadable("a member lies beyond its end")
        if name == b"//":
            long_names = data[start : start + length]
        elif name.startswith(b"#1/"):
            if not 0 <= (skipped := int(name[3:])) <= min(length, _LONGEST_PATH):
                raise Unreadable("a member's name is damaged")
            name, start, length = data[start : start + skipped], start + skipped, length - skipped
        elif not is_index and name.startswith(b"/"):
            name = long_names[int(name[1:]) : int(name[1:]) + _LONGEST_PATH].partition(b"\n")[0]
        if not is_index:
            yield name.rstrip(b"/\0").decode(errors="surrogateescape"), start, length


def _archive(path: Path, data: Data, base: int, size: int) -> list[Image]:
    members = list(islice(_members(data, base, size), MAX_MEMBERS + 1))
    if len(members) > MAX_MEMBERS:
        raise OpdepsError(f"{path} has more members than the limit of {MAX_MEMBERS:,}; {_LINK_IT}")
    if data[base : base + 8] == _THIN_ARCHIVE:  # It only names its members' files.
        contents = _thin_contents([path.parent / name for name, _, _ in members])
        data, start = b"".join(contents), 0
        for index, content in enumerate(contents):
            members[index] = (members[index][0], start, len(content))
            start += len(content)
    units, lost = defaultdict(list), []
    for name, start, length in members:
        magic = data[start : start + 4]
        if magic in _BITCODE:
            raise OpdepsError(
                f"{name} in {path} is LLVM bitcode, which has no size yet; {_LINK_IT}"
            )
        if magic == elf.MAGIC:
            unit = objects.from_elf(elf.Elf(data, start, length))
            units[unit.arch].append(unit)
        elif magic in _MACHO:
            unit = MachO(data, start, length).unit()
            units[unit.arch].append(unit)
        elif length and name.endswith(".o"):
            lost.append(name)
    if not units:
        raise OpdepsError(f"{path} has no ELF or Mach-O object in it; expected {_EXPECTED}")
    if lost:  # Without it, the archive would only seem smaller.
        raise Unreadable(f"its member {lost[0]:.200} is no ELF or Mach-O object")
    if len(units) > _MOST_SLICES:
        raise Unreadable(f"it has {len(units):,} architectures, and the limit is {_MOST_SLICES}")
    return [objects.combine(data, "static archive", units[arch]) for arch in sorted(units)]


def _thin_contents(files: list[Path]) -> list[bytes]:
    uses: Counter[tuple[int, int]] = Counter()
    for file in files:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):  # A device or a pipe may never end.
            raise Unreadable(f"its member {file} is not a file")
        uses[status.st_dev, status.st_ino] += 1
        if uses[status.st_dev, status.st_ino] > MAX_REPEATS:
            raise Unreadable(f"it names {file} more often than the limit of {MAX_REPEATS} times")
    return [file.read_bytes() for file in files]


def _package(path: Path, file: IO[bytes], size: int) -> Iterator[Found]:
    try:
        package = zips.Zip(file)
        members = {m.filename: m for m in package.members}
        matches = list(filter(None, map(_NATIVE_LIBRARY.fullmatch, sorted(members))))
        _check_libraries(path, size, {match[0]: members[match[0]].file_size for match in matches})
        for match in matches:
            member = members[match[0]]
            data = package.read(member)
            with reading(f"{match[0]} in {path}"):
                is_elf = data[:4] == elf.MAGIC
                library = elf_linked.read(elf.Elf(data)) if is_elf else _opaque(data)
            if unstripped := max(len(data) - library.shipped, 0):
                library.sections[_UNSTRIPPED] = library.sections.get(_UNSTRIPPED, 0) + unstripped
                library.kept = [(0, len(data))]
            yield Found(library, match[1], len(data), match[0], member.compress_size, unstripped)
    except zips.Damaged as error:
        raise OpdepsError(f"{path} is not an intact zip file ({error}); copy it again") from error


def _check_libraries(path: Path, size: int, libraries: dict[str, int]) -> None:
    """Refuse too many or too large libraries before any is inflated: all are in memory at once."""
    unpack = "unpack it, and measure them one by one"
    if not libraries:
        raise OpdepsError(
            f"{path} has no native library under lib/ABI or jni/ABI; expected {_EXPECTED}"
        )
    if len(libraries) > MAX_LIBRARIES:
        raise OpdepsError(
            f"{path} has {len(libraries):,} libraries, and the limit is {MAX_LIBRARIES:,}; {unpack}"
        )
    for name, length in libraries.items():
        if length > _MAX_MEMBER_BYTES:
            raise OpdepsError(f"{name} in {path} is over 2 GiB; unpack it first")
    total, limit = sum(libraries.values()), max(MAX_INFLATION * size, FREE_INFLATED_BYTES)
    if total > limit:
        raise OpdepsError(
            f"the libraries in {path} inflate to {total:,} bytes, and the limit for its size is "
            f"{limit:,}; {unpack}"
        )


def _opaque(data: bytes) -> Image:
    """The image of a .so that is not ELF. Apps also ship data and packed code under such names."""

    def trace() -> image.Links:
        raise image.Untraceable("it is not an ELF file")

    none, sections = image.NO_INTS, {"[not ELF]": len(data)}
    regions, symbols = image.Regions.of([], [], [], []), image.Symbols(data, none, none, none)
    return Image(data, "data", "unknown", sections, [(0, len(data))], regions, symbols, trace)
