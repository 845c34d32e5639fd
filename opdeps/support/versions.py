"""Compares the version numbers of releases."""

import re


def numbers(version: str) -> tuple[int, ...]:
    """The major, minor and patch numbers, as far as the text has them."""
    return tuple(int(number) for number in re.findall(r"\d{1,9}", version)[:3])
