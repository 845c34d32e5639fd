"""Finds the symbols of stripped binaries in other files, by GNU build id or Mach-O UUID.

Such a file is an unstripped twin, an ELF debug file or a dSYM's DWARF file. Only its symbol table
is read.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from opdeps.binary import elf, magic, refusals, trees
from opdeps.binary.image import Data, Image
from opdeps.binary.macho import MachO
from opdeps.support.errors import OpdepsError
from opdeps.support.text import some_of

_EXPECTED = "an unstripped binary, a .dbg or .debug file, a dSYM, or a folder or zip file of those"
_SHOWN_IDS = 3
_ADD_AN_ID = "link with -Wl,--build-id, or without -no_uuid for Apple, and strip a copy of that"


class _Candidate(NamedTuple):
    """A file or a slice that may have a binary's symbols."""

    name: str
    build_id: str
    file: elf.Elf | MachO


def _is_binary(head: bytes) -> bool:
    return head[:4] in (elf.MAGIC, *magic.MACHO) or magic.is_universal(head)


def _candidates(path: Path) -> Iterator[_Candidate]:
    """Each ELF file and Mach-O slice at `path`. Only one file is in memory at a time."""
    with trees.opened(path, _EXPECTED) as contents:
        if isinstance(contents, trees.Tree):
            names = [name for name, file in contents.files.items() if _is_binary(file.head())]
            contents.require_room_for(names)
            for name in names:
                yield from _slices(contents.describe(name), contents.files[name].read())
        elif _is_binary(head := contents[: magic.HEAD_BYTES]):
            yield from _slices(str(path), contents)
        elif head in (magic.ARCHIVE, magic.THIN_ARCHIVE):
            raise OpdepsError(f"{path} is a static archive, not linked; expected {_EXPECTED}")
        else:
            raise refusals.not_a_binary(path, head, _EXPECTED)


def _slices(name: str, data: Data) -> list[_Candidate]:
    files: list[elf.Elf | MachO] = []
    with refusals.reading(name):
        for base, size in magic.slices(data):
            if data[base : base + 4] == elf.MAGIC:
                files.append(elf.Elf(data, base, size))
            elif data[base : base + 4] in magic.MACHO:
                files.append(MachO(data, base, size))
        return [_Candidate(name, file.build_id(), file) for file in files]


def applied(images: Sequence[Image], paths: Sequence[Path]) -> list[tuple[Image, tuple[Path, ...]]]:
    """Each image with the fullest symbols that are its own, and those of `paths` that had any."""
    results: list[tuple[Image, tuple[Path, ...]]] = [(image, ()) for image in images]
    for path in dict.fromkeys(paths):
        for name, build_id, file in _candidates(path):
            for index, own in enumerate(images):
                if not build_id or (own.build_id, own.arch) != (build_id, file.arch):
                    continue
                with refusals.reading(name):
                    named = own.with_symbols(file.symbol_table())
                best, sources = results[index]
                is_fuller = len(named.symbols.starts) > len(best.symbols.starts)
                if is_fuller or not file.is_stripped:
                    sources = tuple(dict.fromkeys([*sources, path]))
                    results[index] = (named if is_fuller else best), sources
    return results


def unused(path: Path, binaries: Sequence[tuple[str, Image]]) -> OpdepsError:
    """The error that says why the symbols at `path` are those of none of the named `binaries`."""
    wanted = {each.build_id: name for name, each in binaries}
    offered = {candidate.build_id: candidate.name for candidate in _candidates(path)}
    without_id, nameless = wanted.pop("", None), offered.pop("", None)
    if not binaries:
        why = "no binary is measured; name one, or leave --symbols out"
    elif not any(each.is_linked for _, each in binaries):
        why = f"{without_id} is not linked, and has its own symbols; leave --symbols out"
    elif not wanted:
        why = f"{without_id} has no build id to match them by; {_ADD_AN_ID}"
    elif not offered and nameless:
        why = f"{nameless} has no build id to match it by; give the symbols of the same build"
    elif not offered:
        why = f"it has no ELF or Mach-O file in it; expected {_EXPECTED}"
    elif same := sorted(wanted.keys() & offered.keys()):
        why = (
            f"{offered[same[0]]} is from the same build, but is stripped too; give the file from "
            "before `strip`, or its debug file"
        )
    else:
        why = f"it has {_some_ids(offered)}, and the binaries have {_some_ids(wanted)}"
        why += f", while {without_id} has no id" if without_id else ""
        why += "; give the symbols that were made by the same link"
    return OpdepsError(f"the symbols in {path} match no binary: {why}")


def _some_ids(names: Mapping[str, str]) -> str:
    ids = [f"{build_id:.64} ({name})" for build_id, name in names.items()]
    return f"the build id{'s' * (len(ids) > 1)} {some_of(ids, _SHOWN_IDS)}"
