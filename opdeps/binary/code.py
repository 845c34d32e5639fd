"""Finds the calls and addresses in machine code, by matching bit patterns.

A disassembler would take minutes over a large library. x86-64's instructions have no fixed
boundaries, so any bytes may look like a call; such a match counts only if it leads exactly to the
start of a function, which one by chance hardly ever does. On arm64, an address is a page from
`adrp` plus an offset, and each offset goes with the last write to its register. A reference that
is missed leaves its target unattributed; a false one makes it shared.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opdeps.binary import image
from opdeps.binary.image import Data, Ints, References, Regions, ints

_CHUNK = 1 << 20  # It stays in the processor's cache between passes.
_LOOK_BACK = 1 << 12
_THREADS = 2
_ADDRESS_BITS = 60  # So that adding a distance to one cannot overflow.
_Candidates = Iterator[tuple[Ints, Ints, str]]
_JUMP, _ADDRESS, _LOAD = "jump", "address", "load"


def require_support(arch: str, *, is_64_bit: bool = True) -> None:
    if arch not in (image.ARM64, image.X86_64) or not is_64_bit:
        raise image.Untraceable(f"opdeps follows arm64 and x86-64 code, and this is {arch}")


def functions_within(
    data: Data, arch: str, regions: Regions, starts: Ints, ends: Ints, pointed_at: Ints
) -> Ints:
    """The functions in ranges of code that nothing describes: what is called or pointed at."""
    found = scan(data, arch, regions, image.NO_INTS, starts, ends, takes_addresses=True)
    first_words = image.words(data, "<u4", regions.file_offsets(found.sources))
    is_call = first_words >> 26 == 0x25 if arch == image.ARM64 else first_words & 0xFF == 0xE8
    targets = image.distinct(image.joined([found.targets[is_call | ~found.is_call], pointed_at]))
    return ints(targets[image.covering(starts, ends, targets) >= 0])


def scan(
    data: Data,
    arch: str,
    regions: Regions,
    functions: Ints,
    open_starts: Ints,
    open_ends: Ints,
    *,
    takes_addresses: bool = False,
) -> References:
    """The calls and addresses in all sections of code.

    A jump counts if it lands at the start of one of `functions`, or anywhere in one of the ranges
    from `open_starts` to `open_ends`. If it `takes_addresses`, so does an address in those.
    """
    if not len(regions.starts):
        raise image.Untraceable("it has no sections")
    if regions.starts[0] < 0 or regions.ends.max() >> _ADDRESS_BITS:
        raise image.Untraceable("its addresses are not those of a library or an app")
    low = int(regions.starts[regions.is_code].min(initial=regions.ends[-1]))
    span = int(regions.ends[regions.is_code].max(initial=low)) - low
    if span > 2 * len(data) + (1 << 24):
        raise image.Untraceable("its sections of code are too far apart")
    entries = np.zeros(span // 8 + 2, np.uint8)  # A bit for each byte of code, and then a zero.
    inside = functions[(functions >= low) & (functions < low + span)] - low
    np.bitwise_or.at(entries, inside >> 3, (1 << (inside & 7)).astype(np.uint8))
    open_starts, open_ends = np.sort(open_starts), np.sort(open_ends)

    def is_valid(targets: Ints, kind: str) -> image.Mask:
        valid: image.Mask = np.zeros(len(targets), bool)
        if kind != _LOAD:
            bits = np.minimum((targets - low).view(np.uint64), np.uint64(span + 1)).view(np.int64)
            valid = entries[bits >> 3] >> (bits & 7) & 1 != 0
        if kind != _JUMP:
            valid |= ~np.append(regions.is_code, True)[regions.index(targets)]
        if len(open_starts) and (kind == _JUMP or (takes_addresses and kind == _ADDRESS)):
            near = np.flatnonzero(~valid & (targets >= open_starts[0]) & (targets < open_ends[-1]))
            valid[near] = image.covering(open_starts, open_ends, targets[near]) >= 0
        return valid

    def references(chunk: tuple[int, int, int, int]) -> References:
        address, offset, size, start = chunk
        first = max(start - _LOOK_BACK, 0)
        code = image.table(data, np.uint8, offset + first, min(start + _CHUNK + 8, size) - first)
        parts = []
        for sources, targets, kind in (_arm64 if arch == image.ARM64 else _x86_64)(
            code, address + first
        ):
            is_ours = (sources >= address + start) & (sources < address + start + _CHUNK)
            candidates = References.of(sources, targets, is_call=kind == _JUMP)
            parts.append(candidates.where(is_ours & is_valid(targets, kind)))
        return References.union(parts)

    chunks = [
        (address, offset, size, start)
        for address, offset, size in regions.stored(code=True)
        for start in range(0, size, _CHUNK)
    ]
    with ThreadPoolExecutor(_THREADS) as pool:
        return References.union(pool.map(references, chunks))


def _one_of(*values: int) -> image.Mask:
    return np.isin(np.arange(256), values)


_WIDE_PREFIX = _one_of(0x48, 0x4C)
_ON_REGISTER = _one_of(0x8D, 0x8B, 0x89, 0x3B, 0x39)  # lea, mov and cmp.
_THROUGH_MEMORY = _one_of(0x15, 0x25, 0x35)  # call, jmp and push, after FF.


def _x86_64(code: NDArray[np.uint8], address: int) -> _Candidates:
    """Candidate references, by kind.

    Each match is the position of the byte before a 32-bit distance.
    """
    if len(code) < 5:
        return
    distances: NDArray[Any] = np.ndarray((len(code) - 4,), "<i4", code.data, 1, (1,))
    body = code[:-4]

    def candidates(at: Ints, kind: str) -> tuple[Ints, Ints, str]:
        return at + address, distances[at] + (at + (address + 5)), kind

    is_jump = body & 0xFE == 0xE8
    is_jump[1:] |= (body[:-1] == 0x0F) & (body[1:] & 0xF0 == 0x80)
    yield candidates(np.flatnonzero(is_jump), _JUMP)
    at = np.flatnonzero(body & 0xC7 == 0x05)  # An operand that is relative to the instruction.
    opcode, before = code[at - 1], code[at - 2]
    is_plain = _WIDE_PREFIX[before] & _ON_REGISTER[opcode]
    yield candidates(at[is_plain], _ADDRESS)
    is_vector = (before == 0x0F) | (code[at - 3] == 0xC5) | (code[at - 4] == 0xC4)
    is_indirect = (opcode == 0xFF) & _THROUGH_MEMORY[code[at]]
    yield candidates(at[~is_plain & (is_vector | is_indirect)], _LOAD)


def _signed(values: Ints, bits: int) -> Ints:
    return values << (64 - bits) >> (64 - bits)


def _arm64(code: NDArray[np.uint8], address: int) -> _Candidates:
    words = ints(code[: len(code) // 4 * 4].view("<u4"))
    places = np.arange(len(words)) * 4 + address

    def matching(mask: int, value: int) -> Ints:
        return np.flatnonzero(words & mask == value)

    def distance(at: Ints) -> Ints:
        return _signed(words[at] >> 5 << 2 | words[at] >> 29 & 3, 21)

    at = matching(0x7C000000, 0x14000000)  # b and bl.
    yield places[at], places[at] + _signed(words[at], 26) * 4, _JUMP
    at = matching(0xFF000010, 0x54000000)  # A conditional branch.
    yield places[at], places[at] + _signed(words[at] >> 5, 19) * 4, _JUMP
    at = matching(0x9F000000, 0x10000000)  # adr.
    yield places[at], places[at] + distance(at), _ADDRESS
    at = matching(0x3B000000, 0x18000000)  # ldr of a literal.
    yield places[at], places[at] + _signed(words[at] >> 5, 19) * 4, _LOAD

    is_load = words & 0x0E000000 == 0x08000000
    is_load &= (words & 0x00C00000 != 0) & (words & 0x3A0003E0 != 0x280003E0)  # Not an epilogue.
    is_arithmetic = (words & 0x1C000000 == 0x10000000) | (words & 0x0E000000 == 0x0A000000)
    writes = np.flatnonzero(is_load | is_arithmetic)
    keys = np.sort((words[writes] & 31) << 32 | writes)
    adds, accesses = matching(0xFFC00000, 0x91000000), matching(0x3B000000, 0x39000000)
    is_quad = words[accesses] & 0x04800000 == 0x04800000
    scales = np.where(is_quad, 4, words[accesses] >> 30)
    for at, scale, kind in ((adds, 0, _ADDRESS), (accesses, scales, _LOAD)) if len(keys) else ():
        register = words[at] >> 5 & 31
        last = keys[np.searchsorted(keys, register << 32 | at) - 1]
        write = last & 0xFFFFFFFF
        paired = (last >> 32 == register) & (write < at) & (words[write] & 0x9F000000 == 0x90000000)
        page = (places[write] & ~0xFFF) + (distance(write) << 12)
        yield places[at][paired], (page + ((words[at] >> 10 & 0xFFF) << scale))[paired], kind
