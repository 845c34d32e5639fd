"""The user's settings, as the questions that linking asks of them."""

from fnmatch import fnmatchcase

from opdeps import torch_api
from opdeps.config import Resolution, Settings
from opdeps.facts import Flag, Symbol
from opdeps.graph.model import Chain, Step


def _matches(text: str, patterns: tuple[str, ...]) -> bool:
    return any(text == pattern or fnmatchcase(text, pattern) for pattern in patterns)


class Policy:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._used: set[object] = set()

    def runs_key(self, key: str | None) -> bool:
        keys = self._settings.keys
        if key is None or _matches(key, keys.keep):
            return True
        return not _matches(key, keys.skip + torch_api.ABSENT_KEYS)

    def is_named_root(self, symbol: Symbol) -> bool:
        if not symbol.flags & Flag.DEFINED or symbol.flags & Flag.DATA:
            return False
        matched = [p for p in self._settings.exports.also if _matches(symbol.name, (p,))]
        self._used.update(matched)
        return bool(matched)

    def is_root(self, symbol: Symbol) -> bool:
        exports = self._settings.exports
        if self.is_named_root(symbol):
            return True
        if not symbol.flags & Flag.EXPORTED:
            return False
        included = [p for p in exports.include if _matches(symbol.name, (p,))]
        self._used.update(included)
        return bool(included) and not _matches(symbol.name, exports.exclude)

    def resolve(self, chain: Chain) -> list[str] | None:
        """What the settings say that the site at the end of `chain` calls, if they say."""
        matched = [r for r in self._settings.resolve if any(_covers(r, step) for step in chain)]
        self._used.update(matched)
        return [name for r in matched for name in r.calls] if matched else None

    def unused(self) -> list[str]:
        """Describe each setting that matched nothing, and so may be stale or misspelt."""
        exports = self._settings.exports
        found = [
            f"resolve[{index}] ({resolution.at or resolution.function}) matches no unresolved site"
            for index, resolution in enumerate(self._settings.resolve)
            if resolution not in self._used
        ]
        for name, patterns in (("also", exports.also), ("include", exports.include)):
            unmatched = (p for p in patterns if p not in self._used and p != "*")
            found += [f"exports.{name}: {pattern!r} matches no function" for pattern in unmatched]
        return found


def _covers(resolution: Resolution, step: Step) -> bool:
    places = (step.file, f"{step.file}:{step.line}")
    return (resolution.at is None or resolution.at in places) and (
        resolution.function is None or _matches(step.function, (resolution.function,))
    )
