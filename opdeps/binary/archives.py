"""Static archives, in GNU's, BSD's and the thin form."""

import stat
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from opdeps.binary import elf, magic, objects, refusals
from opdeps.binary.image import Data, Image, Unreadable
from opdeps.binary.macho import MachO
from opdeps.binary.refusals import EXPECTED, LINK_IT
from opdeps.support.errors import OpdepsError

MAX_MEMBERS, MAX_REPEATS = 100_000, 8
_LONGEST_PATH = 4096


def _members(data: Data, base: int, size: int) -> Iterator[tuple[str, int, int]]:
    """The name, offset and size of each file in an archive, in GNU's or BSD's form."""
    is_thin = data[base : base + 8] == magic.THIN_ARCHIVE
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


def read(path: Path | str, data: Data, base: int, size: int) -> list[Image]:
    """One image for each architecture. A `path` that is a string names a member of a package."""
    members = list(islice(_members(data, base, size), MAX_MEMBERS + 1))
    if len(members) > MAX_MEMBERS:
        raise OpdepsError(f"{path} has more members than the limit of {MAX_MEMBERS:,}; {LINK_IT}")
    if data[base : base + 8] == magic.THIN_ARCHIVE:  # It only names its members' files.
        if not isinstance(path, Path):
            raise OpdepsError(f"{path} is a thin archive, which has no code; package a full one")
        contents = _thin_contents([path.parent / name for name, _, _ in members])
        data, start = b"".join(contents), 0
        for index, content in enumerate(contents):
            members[index] = (members[index][0], start, len(content))
            start += len(content)
    units, lost = defaultdict(list), []
    for name, start, length in members:
        head = data[start : start + 4]
        if head in magic.BITCODE:
            raise refusals.bitcode(f"{name} in {path}")
        if head == elf.MAGIC:
            unit = objects.from_elf(elf.Elf(data, start, length))
            units[unit.arch].append(unit)
        elif head in magic.MACHO:
            unit = MachO(data, start, length).unit()
            units[unit.arch].append(unit)
        elif length and name.endswith(".o"):
            lost.append(name)
    if not units:
        raise OpdepsError(f"{path} has no ELF or Mach-O object in it; expected {EXPECTED}")
    if lost:  # Without it, the archive would only seem smaller.
        raise Unreadable(f"its member {lost[0]:.200} is no ELF or Mach-O object")
    if len(units) > magic.MOST_SLICES:
        raise Unreadable(
            f"it has {len(units):,} architectures, and the limit is {magic.MOST_SLICES}"
        )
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
