"""Follows the branches of arm64 code, as far as one known register decides them.

A `switch` compiles to a tree of comparisons or to a jump table, in shapes that differ between
compilers. Running those few instructions with each value finds its cases in any shape.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

WORD = 4
_MOST_IDLE_STEPS = 12  # A compiler puts a few unrelated instructions between a switch's tests.
_MOST_STEPS = 100
_ZERO_REGISTER = 31


class Function(NamedTuple):
    """A function's instructions. `read` gives the unsigned number of some bytes at an address."""

    address: int
    words: Sequence[int]
    read: Callable[[int, int], int]


def _signed(value: int, bits: int) -> int:
    value &= (1 << bits) - 1
    return value - (value >> (bits - 1) << bits)


def is_call(word: int) -> bool:
    return word & 0xFC000000 == 0x94000000


def is_jump(word: int) -> bool:
    return word & 0xFC000000 == 0x14000000


def leaves(word: int) -> bool:
    """Whether it is a return, a trap, or a jump to an address in a register."""
    return word & 0xFEBF0000 == 0xD61F0000 or word & 0xFFE00000 == 0xD4200000


def distance(word: int) -> int | None:
    """How many instructions away a jump, call or conditional branch leads. None for any other."""
    if word & 0x7C000000 == 0x14000000:
        return _signed(word, 26)
    if word & 0xFF000010 == 0x54000000 or word & 0x7E000000 == 0x34000000:
        return _signed(word >> 5, 19)
    return _signed(word >> 5, 14) if word & 0x7E000000 == 0x36000000 else None


def tested_register(word: int) -> int | None:
    """The register that an instruction compares with a constant, or prepares for that."""
    if word & 0xFF000000 in (0x11000000, 0x51000000, 0x71000000) or word & 0xFF800000 == 0x12000000:
        return word >> 5 & 31
    return word & 31 if word & 0xFE000000 == 0x34000000 else None


def destination(function: Function, start: int, register: int, value: int) -> int | None:
    """The instruction that the last branch which the value decides leads to, if it decides any."""
    machine, at, reached, idle = _Machine(function, {register: value}), start, None, 0
    for _ in range(_MOST_STEPS):
        if not 0 <= at < len(function.words) or (idle := idle + 1) > _MOST_IDLE_STEPS:
            break
        word = function.words[at]
        if is_jump(word):
            following = at + _signed(word, 26)
            reached, at = following if reached == at else reached, following
        elif word & 0x1C000000 != 0x14000000 or word >> 12 == 0xD5032:  # No branch, or a hint.
            machine.execute(word, function.address + WORD * at)
            at += 1
        elif (decided := machine.branch(word, at)) is not None:
            reached, at, idle = decided, decided, 0
        else:
            break
    return reached


class _Machine:
    """The registers whose values are known, and the operands of the last comparison if they are."""

    def __init__(self, function: Function, registers: dict[int, int]) -> None:
        self._function, self._registers = function, registers
        self._compared: tuple[int, int, int] | None = None

    def branch(self, word: int, at: int) -> int | None:
        """The instruction after a branch, or None if that is not known."""
        if word & 0xFFFFFC1F == 0xD61F0000:  # br
            address = self._registers.get(word >> 5 & 31)
            return None if address is None else (address - self._function.address) // WORD
        tested, is_taken = self._registers.get(word & 31), None
        if word & 0xFF000010 == 0x54000000:  # b.cond
            is_taken = self._holds(word & 15)
        elif word & 0x7E000000 == 0x34000000 and tested is not None:  # cbz and cbnz
            is_taken = bool(tested) == bool(word >> 24 & 1)
        elif word & 0x7E000000 == 0x36000000 and tested is not None:  # tbz and tbnz
            is_taken = tested >> (word >> 19 & 31 | word >> 26 & 32) & 1 == word >> 24 & 1
        return None if is_taken is None else at + ((distance(word) or 0) if is_taken else 1)

    def _holds(self, condition: int) -> bool | None:
        if not self._compared:
            return None
        left, right, bits = self._compared
        difference = _signed(left, bits) - _signed(right, bits)
        holds = {
            0: left == right,
            1: left >= right,
            4: left > right,
            5: difference >= 0,
            6: difference > 0,
        }.get(condition >> 1)
        return None if holds is None else holds != bool(condition & 1)

    def execute(self, word: int, address: int) -> None:
        """Run any instruction but a branch. One that has no rule makes its result unknown."""
        bits, is_data = 64 if word >> 31 else 32, word & 0x0E000000 == 0x0A000000
        is_data = is_data or word & 0x1C000000 == 0x10000000
        if word & 0x1F800000 == 0x11000000 or word & 0x1F000000 == 0x0B000000:
            self._add_or_subtract(word, bits)
        elif word & 0x1FE00000 == 0x1A400000 or word & 0x5F20FC00 == 0x1E202000:  # ccmp and fcmp
            self._compared = None
        elif is_data:
            if word & 0x7F000000 in (0x72000000, 0x6A000000):  # ands
                self._compared = None
            self._set(word & 31, self._computed(word, address, bits))
        elif word & 0x0E000000 == 0x08000000 and word & 0x00C00000:  # A load.
            is_pair = word & 0x38000000 == 0x28000000
            if not is_pair or word & 0x00400000:
                self._set(word & 31, self._loaded(word))
                self._set(word >> 10 & 31 if is_pair else _ZERO_REGISTER, None)

    def _set(self, register: int, value: int | None) -> None:
        if value is None or register == _ZERO_REGISTER:
            self._registers.pop(register, None)
        else:
            self._registers[register] = value

    def _add_or_subtract(self, word: int, bits: int) -> None:
        left, right = self._registers.get(word >> 5 & 31), self._registers.get(word >> 16 & 31)
        if word & 0x10000000:
            right = (word >> 10 & 0xFFF) << 12 * (word >> 22 & 1)
        elif right is not None and word & 0x00200000:  # An extended register.
            width = 8 << (word >> 13 & 3)
            right = _signed(right, width) if word & 0x8000 else right & (1 << width) - 1
            right <<= word >> 10 & 7
        elif right is not None:
            right = None if word & 0x00C00000 else right << (word >> 10 & 63)
        result, compared, mask = None, None, (1 << bits) - 1
        if left is not None and right is not None:
            is_subtraction = word >> 30 & 1
            result = (left - right if is_subtraction else left + right) & mask
            compared = (left & mask, right & mask, bits) if is_subtraction else None
        if word >> 29 & 1:
            self._compared = compared
        self._set(word & 31, result)

    def _computed(self, word: int, address: int, bits: int) -> int | None:
        source = self._registers.get(word >> 5 & 31)
        if word & 0x1F000000 == 0x10000000:  # adr and adrp
            offset = _signed(word >> 5 << 2 | word >> 29 & 3, 21)
            return (address & ~0xFFF) + (offset << 12) if word >> 31 else address + offset
        if word & 0x7FE0FFE0 == 0x2A0003E0:  # mov
            return self._registers.get(word >> 16 & 31)
        # A dtype is a small number, so that narrowing it to a byte or widening it changes nothing.
        is_extension = word & 0x1FBFFC00 == 0x13001C00
        is_low_byte = word & 0x7FBFFC00 == 0x12001C00
        if source is not None and (is_extension or is_low_byte):
            byte, is_signed = source & 0xFF, is_extension and not word >> 30 & 1
            return (_signed(byte, 8) if is_signed else byte) & (1 << bits) - 1
        return None

    def _loaded(self, word: int) -> int | None:
        """An entry of a jump table, which is read at a base register plus an index register."""
        base, index = self._registers.get(word >> 5 & 31), self._registers.get(word >> 16 & 31)
        if word & 0x3B200C00 != 0x38200800 or base is None or index is None:
            return None
        size = 1 << (word >> 30)
        value = self._function.read(base + index * (size if word & 0x1000 else 1), size)
        return _signed(value, 8 * size) & (1 << 64) - 1 if word & 0x00800000 else value
