"""Reads the binaries at a path: tells them apart by their content, and adds their symbols."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opdeps.binary import (
    archives,
    elf,
    elf_linked,
    image,
    macho,
    magic,
    objects,
    packages,
    refusals,
    symbol_files,
    trees,
)
from opdeps.binary.image import Data, Image, Unreadable
from opdeps.binary.macho import MachO
from opdeps.binary.refusals import reading
from opdeps.support.errors import OpdepsError

# Callers use `reading` to report what goes wrong while they look into an image.
__all__ = ["Found", "read", "reading"]

_UNSTRIPPED = "[symbols and debug data]"


class Found(NamedTuple):
    """One image that was found in a file, with how it is stored there.

    `member` is its name in a package, and `stored` the room that it takes there. What is in an app
    or an Android package ships as it is, with any `unstripped` bytes. `symbols_from` are those of
    the given files of symbols that belong to it.
    """

    image: Image
    abi: str
    file_bytes: int
    member: str = ""
    stored: int = 0
    unstripped: int = 0
    symbols_from: tuple[Path, ...] = ()


def read(path: Path, symbols: Sequence[Path] = ()) -> Iterator[Found]:
    """One image for each architecture, and for each binary in a package.

    An image takes its symbols from a file among `symbols` that has its build id, if there is one.
    """
    if not symbols:
        yield from _found(path)
        return
    found = list(_found(path))
    named = symbol_files.applied([each.image for each in found], symbols)
    for each, (binary, sources) in zip(found, named, strict=True):
        yield each._replace(image=binary, symbols_from=sources)


def _found(path: Path) -> Iterator[Found]:
    with trees.opened(path, refusals.EXPECTED) as contents:
        if isinstance(contents, trees.Tree):
            package = packages.with_inner_apks(contents)
            for member in packages.members(package):
                yield from _in_package(package, member)
        else:
            yield from (Found(each, arch, len(contents)) for each, arch, _ in _all(path, contents))


def _all(name: Path | str, data: Data) -> list[tuple[Image, str, int]]:
    """Each image in a file, with the name of its architecture and the size of its slice."""
    with reading(name):
        return [
            (each, macho.variant_in(data, base, size) or each.arch, size)
            for base, size in magic.slices(data)
            for each in _images(name, data, base, size)
        ]


def _images(name: Path | str, data: Data, base: int, size: int) -> list[Image]:
    head = data[base : base + magic.HEAD_BYTES]
    if head[:4] == elf.MAGIC:
        file = elf.Elf(data, base, size)
        if file.kind != elf.OBJECT:
            return [elf_linked.read(file)]
        if not file.is_loaded.any() and ".debug_info.dwo" in file.names:
            raise OpdepsError(f"{name} has only split debug data; measure the binary that ships")
        return [objects.combine(data, "ELF object", [objects.from_elf(file)])]
    if head[:4] in magic.MACHO:
        apple = MachO(data, base, size)
        if apple.is_object:
            return [objects.combine(data, "Mach-O object", [apple.unit()])]
        return [apple.linked()]
    if head in (magic.ARCHIVE, magic.THIN_ARCHIVE):
        return archives.read(name, data, base, size)
    if head[:4] in magic.BITCODE:
        raise refusals.bitcode(name)
    if size != len(data) or magic.is_universal(head):
        raise Unreadable("one of its slices is no binary")
    raise refusals.not_a_binary(name, head)


def _in_package(package: trees.Tree, member: packages.Member) -> Iterator[Found]:
    file, name = package.files[member.name], package.describe(member.name)
    data = file.read()
    if member.abi and member.is_final:
        with reading(name):
            library = elf_linked.read(elf.Elf(data)) if data[:4] == elf.MAGIC else _opaque(data)
        images = [(library, library.arch, len(data))]
    else:
        images = _all(name, data)
    total = sum(size for _, _, size in images) or 1
    for binary, arch, size in images:
        unstripped = _keep_whole(binary, size) if member.is_final and binary.is_linked else 0
        abi, stored = member.abi_for(arch), file.stored * size // total
        yield Found(binary, abi, len(data), member.name, stored, unstripped)


def _keep_whole(binary: Image, size: int) -> int:
    """Count all `size` bytes of a linked binary as shipped. Return how many `strip` would save."""
    if (extra := size - binary.shipped) <= 0:
        return 0
    # For Mach-O the saving is an estimate, and `strip` leaves the symbols that the loader needs.
    row = macho.LINK_DATA if binary.is_macho and binary.is_stripped else _UNSTRIPPED
    binary.sections[row] = binary.sections.get(row, 0) + extra
    binary.kept = [(binary.kept[0][0], size)]
    return extra if row == _UNSTRIPPED else 0


def _opaque(data: Data) -> Image:
    """The image of a .so that is not ELF. Apps also ship data and packed code under such names."""

    def trace() -> image.Links:
        raise image.Untraceable("it is not an ELF file")

    none, sections = image.NO_INTS, {"[not ELF]": len(data)}
    regions, symbols = image.Regions.of([], [], [], []), image.Symbols(data, none, none, none)
    return Image(data, "data", "unknown", sections, [(0, len(data))], regions, symbols, trace)
