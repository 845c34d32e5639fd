"""The macros of a unit's own files, read from their text so that every definition counts."""

import re
from collections import defaultdict
from collections.abc import Iterable

from opdeps.cxx.conditionals import (
    Conditionals,
    identifiers_in,
)
from opdeps.support.reachability import reachable


class Macros:
    """`settings` is a pattern for the names of the macros that a build defines itself."""

    def __init__(self, files: Iterable[Conditionals], settings: str = "") -> None:
        self._is_setting = re.compile(settings).fullmatch
        self._bodies: dict[str, set[str]] = defaultdict(set)
        self._varying: set[str] = set()
        for file in files:
            for name, body, is_conditional in file.macros():
                self._bodies[name].add(body)
                self._varying.update([name] if is_conditional else [])

    def _used_by(self, code: str) -> list[str]:
        def inside(name: str) -> set[str]:
            return identifiers_in(" ".join(self._bodies.get(name, ())))

        return reachable(sorted(identifiers_in(code)), inside)

    def bodies_of(self, name: str) -> set[str]:
        return self._bodies.get(name, set())

    def bodies_in(self, code: str) -> str:
        """The text of every macro that some code can expand."""
        return "\n".join(b for name in self._used_by(code) for b in self._bodies.get(name, ()))

    def varying_in(self, code: str) -> set[str]:
        """The macros that some code can expand, and that another build may define differently."""
        used = self._used_by(code)
        return {name for name in used if name in self._varying or self._is_setting(name)}

    def may_vary_numbers(self, code: str) -> bool:
        """Whether some code may have other constants in another build.

        A macro that is only a call, as those for logging are, brings none of its own.
        """
        bodies = (b for name in self.varying_in(code) for b in self._bodies.get(name, ("0",)))
        return any(re.search(r"\b\d", b) or not re.match(r"\s*(\w+\s*\(|$)", b) for b in bodies)
