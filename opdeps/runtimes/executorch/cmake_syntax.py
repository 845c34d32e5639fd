"""Writes data as CMake code, so that it stays text whatever it holds."""

from collections.abc import Iterable

from opdeps.core.parts import Part

# A semicolon would split an item in two, and a lone bracket would join it to the next.
_PATH_CODES = str.maketrans({"%": "%25", ";": "%3B", "[": "%5B", "]": "%5D", "\\": "%5C"})


def assignment(name: str, values: Iterable[object]) -> str:
    """Set the list OPDEPS_`name`."""
    items = [_bracketed(str(value)) for value in values]
    separator = "\n  " if len(items) > 1 else " "
    return f"set(OPDEPS_{name}{separator}{separator.join(items or [_bracketed('')])})"


def path_assignment(name: str, paths: Iterable[str]) -> str:
    """As `assignment`, in the encoding that data/freshness.cmake undoes."""
    return assignment(name, (path.translate(_PATH_CODES) for path in paths))


def requirement(part: Part, option: str, platforms: Iterable[str] = ()) -> list[str]:
    """Have the build turn an option on for a part. With `platforms`, only those can."""
    return [
        f"list(APPEND OPDEPS_OPTIONS {option})",
        assignment(f"PART_OF_{option}", [part]),
        assignment(f"PLATFORMS_OF_{option}", platforms),
    ]


def removal(part: Part, option: str, target: str) -> list[str]:
    """Have the build empty a part's target, unless the user has turned its option on."""
    return [
        f"list(APPEND OPDEPS_UNNEEDED_OPTIONS {option})",
        assignment(f"PART_OF_{option}", [part]),
        assignment(f"TARGET_OF_{option}", [target]),
    ]


def _bracketed(text: str) -> str:
    """A bracket argument, in which CMake expands nothing."""
    level = ""
    while f"]{level}]" in f"{text}]":
        level += "="
    return f"[{level}[{text}]{level}]"
