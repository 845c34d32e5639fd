"""The branches of a file's #if directives. A file is parsed once, yet must hold for all of them."""

import bisect
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from opdeps.support.text import from_bytes

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_DIRECTIVE = re.compile(r"\s*#\s*(if|el|endif)")
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\([^)]*\))?((?:.*\\\n)*.*)", re.MULTILINE)
_INCLUDE_GUARD = re.compile(r"\s*#\s*ifndef\s+(\w+)\s*#\s*define\s+\1[ \t]*\n")


def code_of(file: Path) -> str:
    """A file's text without its comments and strings, and with its lines where they were."""
    text = from_bytes(file.read_bytes()).replace("\r\n", "\n")
    return _COMMENT_OR_STRING.sub(lambda match: "\n" * match[0].count("\n") or " ", text)


def identifiers_in(code: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", code))


class Conditionals:
    """A file, cut at each #if, #elif, #else and #endif into stretches that are compiled or not."""

    def __init__(self, file: Path) -> None:
        self._code = code_of(file)
        self._lines = ["", *self._code.split("\n")]
        self._directives: list[int] = []
        self._branches: list[tuple[int, ...]] = [()]  # The open branches after each directive.
        is_continued = False
        for number, line in enumerate(self._lines):
            if match := _DIRECTIVE.match(line):
                outer = self._branches[-1] if match[1] == "if" else self._branches[-1][:-1]
                self._directives.append(number)
                self._branches.append(outer if match[1] == "endif" else (*outer, number))
            if match or is_continued:
                is_continued, self._lines[number] = line.endswith("\\"), ""

    @property
    def last_line(self) -> int:
        return len(self._lines) - 1

    def branches_at(self, line: int) -> tuple[int, ...]:
        """The lines of the directives whose branches a line is in."""
        return self._branches[bisect.bisect(self._directives, line)]

    def is_conditional(self, line: int) -> bool:
        """Whether a line is in a branch other than an include guard."""
        return len(self.branches_at(line)) > bool(_INCLUDE_GUARD.match(self._code))

    def directives_in(self, first: int, last: int) -> list[int]:
        start, stop = (bisect.bisect(self._directives, line) for line in (first, last))
        return self._directives[start:stop]

    def text(self, first: int, last: int) -> str:
        return "\n".join(self._lines[first : last + 1])

    def macros(self) -> Iterator[tuple[str, str, bool]]:
        """Each one's name and body, and whether it `is_conditional`."""
        line, position = 1, 0
        for match in _MACRO.finditer(self._code):
            line, position = line + self._code.count("\n", position, match.start()), match.start()
            yield match[1], match[2].replace("\\\n", " "), self.is_conditional(line)

    def skipped(self, first: int, last: int, parsed_lines: set[int]) -> dict[int, str]:
        """By its line, each stretch of code between two directives with none of `parsed_lines`."""
        stretches = (
            (start, self.text(start, stop))
            for start, stop in itertools.pairwise(self.directives_in(first, last))
            if self.branches_at(start) and parsed_lines.isdisjoint(range(start, stop))
        )
        return {start: text for start, text in stretches if text.strip()}
