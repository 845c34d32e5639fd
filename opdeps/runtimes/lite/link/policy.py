"""The user's settings, as the questions that linking asks of them."""

import posixpath
from fnmatch import fnmatchcase

from opdeps.core.graph.model import UNMATCHED_SETTING, Chain, Problem, Step
from opdeps.cxx import torch_api
from opdeps.files.config import FILE_NAME, Resolution, Settings
from opdeps.runtimes.lite.extract.facts import Flag, Symbol
from opdeps.runtimes.lite.link.link_rules import LinkRules, ModelReader


def _matches(text: str, patterns: tuple[str, ...]) -> bool:
    return any(text == pattern or fnmatchcase(text, pattern) for pattern in patterns)


class LinkPolicy:
    """Decides which kernels run, which functions are roots, and what unresolved sites call.

    `runtime_rules` are given when a runtime's own sources are linked, and not for a user's.
    """

    def __init__(
        self,
        settings: Settings,
        runtime_rules: LinkRules | None = None,
        models: ModelReader | None = None,
        gpu_functions: tuple[str, ...] = (),
    ) -> None:
        self._gpu_functions = frozenset(gpu_functions)
        self.models = models
        self.is_runtimes_own = runtime_rules is not None
        self.rules = runtime_rules or LinkRules()
        self._settings = settings
        self._used: set[object] = set()

    def runs_key(self, key: str | None) -> bool:
        """Whether a kernel under this dispatch key can run in the build."""
        keys = self._settings.keys
        self._used.update(p for p in keys.keep + keys.skip if key and _matches(key, (p,)))
        if key is None or _matches(key, keys.keep):
            return True
        return not _matches(key, keys.skip + torch_api.ABSENT_KEYS + self.rules.unused_keys)

    def is_in_gpu_source(self, undefined: Symbol) -> bool:
        """Whether a GPU source seems to define it, so that no CPU build can link a call of it."""
        return undefined.name in self._gpu_functions

    def is_named_root(self, symbol: Symbol) -> bool:
        """Whether the setting `exports.also` names this function."""
        if not symbol.flags & Flag.DEFINED or symbol.flags & Flag.DATA:
            return False
        matched = [p for p in self._settings.exports.also if _matches(symbol.name, (p,))]
        self._used.update(matched)
        return bool(matched)

    def is_root(self, symbol: Symbol) -> bool:
        """Whether an app may call this function, so that all it reaches has to be kept."""
        if self.is_named_root(symbol):
            return True
        return bool(symbol.flags & Flag.EXPORTED) and self._is_kept(symbol.name)

    def offers(self, export: Symbol, method: Symbol) -> bool:
        """Whether a method of an exported class, or of what an export returns, is a root."""
        return self._is_kept(export.name, method.name)

    def _is_kept(self, *names: str) -> bool:
        exports = self._settings.exports
        include, exclude = (
            [p for p in patterns if any(_matches(name, (p,)) for name in names)]
            for patterns in (exports.include, exports.exclude)
        )
        self._used.update(include + exclude)
        return bool(include) and not exclude and not self.is_runtimes_own

    def resolve(self, chain: Chain, kind: str) -> list[str] | None:
        """What the settings say that the site at the end of `chain` calls, if they say."""
        matched = [each for each in self._covering(chain) if not each.operators]
        self._used.update(matched)
        by_design = any(
            site.kind == kind
            and _matches(chain[-1].function, (site.function,))
            and _matches(chain[-1].file, (site.file,))
            for site in self.rules.dynamic_sites
        )
        return [name for r in matched for name in r.calls] if matched or by_design else None

    def resolutions_for_some(self, chain: Chain) -> tuple[Resolution, ...]:
        """The settings for this site that hold only when certain operators reach it."""
        return tuple(each for each in self._covering(chain) if each.operators)

    def resolve_for(self, operator: str, resolutions: tuple[Resolution, ...]) -> list[str] | None:
        """What those of `resolutions_for_some` that name this operator say, if any does."""
        matched = [each for each in resolutions if _matches(operator, each.operators or ())]
        self._used.update(matched)
        return [name for each in matched for name in each.calls] if matched else None

    def _covering(self, chain: Chain) -> list[Resolution]:
        return [
            resolution
            for resolution in self._settings.resolve
            if any(_covers(resolution, step) for step in chain)
            if not resolution.origins or any(_is_at(chain[0], at) for at in resolution.origins)
        ]

    def unmatched_roots(self) -> list[Problem]:
        """A problem for each pattern that should keep functions, and so drops them if misspelt."""
        exports = self._settings.exports
        return [
            Problem(FILE_NAME, 0, UNMATCHED_SETTING, f"{name}: {pattern!r} matches no function")
            for name, patterns in (
                ("exports.also", exports.also),
                ("exports.include", exports.include),
            )
            for pattern in patterns
            if pattern not in self._used and pattern != "*"
        ]

    def unused(self) -> list[str]:
        """Describe each other setting that matched nothing, and so has no effect."""
        exports = self._settings.exports
        found = [
            f"resolve[{index}] ({resolution.at or resolution.function}) matches no unresolved site"
            for index, resolution in enumerate(self._settings.resolve)
            if resolution not in self._used
        ]
        for name, patterns, thing in (
            ("exports.exclude", exports.exclude, "exported function"),
            ("keys.keep", self._settings.keys.keep, "kernel's key"),
            ("keys.skip", self._settings.keys.skip, "kernel's key"),
        ):
            unmatched = (p for p in patterns if p not in self._used and p != "*")
            found += [f"{name}: {pattern!r} matches no {thing}" for pattern in unmatched]
        return found


def _is_at(step: Step, place: str) -> bool:
    return posixpath.normpath(place) in (step.file, f"{step.file}:{step.line}")


def _covers(resolution: Resolution, step: Step) -> bool:
    return (resolution.at is None or _is_at(step, resolution.at)) and (
        resolution.function is None or _matches(step.function, (resolution.function,))
    )
