"""Sizes as people write them: `4096`, `16 KiB`, `16kb`, `1.5%`."""

import re
from fractions import Fraction
from typing import NamedTuple

from opdeps.support.text import count

_AMOUNT = re.compile(
    r"\+?(\d{1,3}(?:[,_]\d{3})+|\d*\.?\d+)\s*(%|bytes?|b|[kmg](?:i?b|i)?|)", re.ASCII | re.I
)
_POWERS = {"k": 1, "m": 2, "g": 3}


class Amount(NamedTuple):
    """A number of bytes, or a percentage of some other size."""

    number: Fraction
    is_percent: bool = False

    @classmethod
    def parse(cls, value: object, *, allow_percent: bool) -> "Amount":
        """kB is 1,000 bytes; KiB and K are 1,024. Raise ValueError for anything else."""
        match = _AMOUNT.fullmatch(" ".join(str(value).split()))
        if match and (unit := match[2].lower()) == "%" and allow_percent:
            return cls(Fraction(re.sub("[,_]", "", match[1])), is_percent=True)
        if match and unit != "%":
            number = Fraction(re.sub("[,_]", "", match[1]))
            if power := _POWERS.get(unit[:1]):
                return cls(number * (1000 if unit[1:] == "b" else 1024) ** power)
            if number.denominator == 1:
                return cls(number)
        forms = "4096, 16KiB or 1.5%" if allow_percent else "4096, 500KiB or 4.5MB"
        raise ValueError(f"{value!r} is not a size; write one such as {forms}")

    def of(self, whole: int) -> int:
        """The amount in bytes. A percentage is taken of `whole`."""
        return int(self.number * whole / 100 if self.is_percent else self.number)

    def __str__(self) -> str:
        return f"{float(self.number):g}%" if self.is_percent else count(int(self.number), "byte")


def rounded(size: int, *, signed: bool = False) -> str:
    """A size with no more digits than an estimate deserves: `640 bytes`, `212 KiB`, `3.6 MiB`."""
    sign = "+" if signed else ""
    if abs(size) < 1 << 10:
        return f"{size:{sign},} bytes"
    if abs(size) < 1000 << 10:
        return f"{size / (1 << 10):{sign}.0f} KiB"
    return f"{size / (1 << 20):{sign}.1f} MiB"
