"""Compares the version numbers of releases."""

import re

ANY = "any"  # Stands for all the bundled versions of a runtime at once.
ANY_IN_WORDS = "(any bundled version)"


def numbers(version: str) -> tuple[int, ...]:
    """The major, minor and patch numbers, as far as the text has them."""
    return tuple(int(number) for number in re.findall(r"\d{1,9}", version)[:3])


def in_words(version: str) -> str:
    """A version as it stands after a runtime's title."""
    return ANY_IN_WORDS if version == ANY else version


def in_name(runtime: str) -> str:
    """The version in a name such as torch-1.13.1, as `in_words` gives it."""
    return in_words(runtime.partition("-")[2] or "of unknown version")
