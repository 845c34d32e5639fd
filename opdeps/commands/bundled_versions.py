"""Finds the bundled versions of a runtime whose graphs serve for any version of it."""

from opdeps.model.diagnostics import Reporter
from opdeps.runtimes import catalogue
from opdeps.runtimes.runtime import Runtime
from opdeps.support.versions import numbers

_EXACT = "for an exact answer, name your checkout with --runtime"


def in_full(family: Runtime, version: str) -> str:
    """A version such as 1.13 means the bundled one of that series, or else its first release."""
    given = numbers(version)
    if len(given) == 3:
        return version
    series = (each for each in _of_family(family) if numbers(each.version)[: len(given)] == given)
    return next((each.version for each in series), ".".join(map(str, (*given, 0, 0)[:3])))


def covering(family: Runtime, version: str, reporter: Reporter) -> list[Runtime]:
    """That very version; or, with a note, those on both sides; or, with a warning, the nearest.

    The newest comes first.
    """
    bundled, wanted = _of_family(family), numbers(version)
    if exact := [each for each in bundled if each.version == version]:
        return exact
    earlier = [each for each in bundled if numbers(each.version) <= wanted]
    later = [each for each in bundled if numbers(each.version) > wanted]
    absent = f"opdeps has no graph of {family.title} {version}"
    if family.joins_versions and earlier and later:
        both = f"{earlier[0].version} and {later[-1].version}"
        reporter.note(f"{absent}, and uses the union of those of {both}", _EXACT)
        return [later[-1], earlier[0]]
    same_series = [each for each in bundled if numbers(each.version)[:2] == wanted[:2]]
    nearest = [*same_series, *earlier, bundled[-1]][0]
    reporter.warn(f"{absent}, and uses that of {nearest.version}, whose kernels may differ", _EXACT)
    return [nearest]


def _of_family(family: Runtime) -> list[Runtime]:
    return [runtime for runtime in catalogue.BUNDLED if runtime.family == family.family]
