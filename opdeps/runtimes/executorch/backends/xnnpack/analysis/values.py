"""The interpreter's values. It runs many cases at once, and a set of those is an integer's bits."""

import operator
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

Cases = int
# Each thing that it may be, with the cases in which it may be that. A number is an `int`.
Value = dict[Hashable, Cases]
UNKNOWN = None
EVERY_CASE = -1
ANYTHING: Value = {UNKNOWN: EVERY_CASE}

_WORD = 1 << 32
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": lambda a, b: (a - b) % _WORD == 0,
    "!=": lambda a, b: (a - b) % _WORD != 0,
}
# For a negative number, these depend on the types.
_ON_NATURALS: dict[str, Callable[[int, int], int]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "<<": operator.lshift,
}


@dataclass(frozen=True)
class Bits:
    """A number in which only the bits of `possible` may be set."""

    possible: int


def joined(*values: Value) -> Value:
    result: Value = {}
    for value in values:
        for atom, cases in value.items():
            if cases:
                result[atom] = result.get(atom, 0) | cases
    return result


def only_in(value: Value, cases: Cases) -> Value:
    return {atom: both for atom, own in value.items() if (both := own & cases)}


def cases_of(value: Value) -> Cases:
    """Those in which it is anything at all."""
    found = 0
    for cases in value.values():
        found |= cases
    return found


def combinations(several: Iterable[Value], cases: Cases) -> dict[tuple[Hashable, ...], Cases]:
    """What some values may be together."""
    found: dict[tuple[Hashable, ...], Cases] = {(): cases}
    for value in several:
        found = {
            (*start, atom): both
            for start, own in found.items()
            for atom, both in only_in(value, own).items()
        }
    return found


def only(atom: Hashable, cases: Cases = EVERY_CASE) -> Value:
    return {atom: cases}


def truth(value: Value) -> tuple[Cases, Cases]:
    """The cases in which it may be true, and those in which it may be false."""
    yes = no = 0
    for atom, cases in value.items():
        yes |= cases if atom != 0 else 0
        no |= cases if atom == 0 or not isinstance(atom, int) else 0
    return yes, no


def possible_bits(atom: Hashable) -> int:
    return atom if isinstance(atom, int) else atom.possible if isinstance(atom, Bits) else -1


def combined(symbol: str, left: Value, right: Value) -> Value:
    """The value of one of `ir.Binary`'s operators."""
    pairs = ((a, b, x & y) for a, x in left.items() for b, y in right.items())
    return joined(*({_result(symbol, a, b): cases} for a, b, cases in pairs if cases))


def _result(symbol: str, a: Hashable, b: Hashable) -> Hashable:
    if isinstance(a, int) and isinstance(b, int) and symbol != "-":
        if symbol in _OPERATIONS:
            return int(_OPERATIONS[symbol](a, b))
        is_plain = min(a, b) >= 0 and (symbol != "<<" or a.bit_length() + b < 32)
        return int(_ON_NATURALS[symbol](a, b)) if is_plain else UNKNOWN
    if symbol not in ("&", "|", "^"):
        return UNKNOWN
    x, y = possible_bits(a), possible_bits(b)
    bits = x & y if symbol == "&" else x | y
    return 0 if bits == 0 else UNKNOWN if bits == -1 else Bits(bits)
