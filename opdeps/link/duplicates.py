"""Finds operators that are registered twice, which PyTorch only tells when the library loads."""

from collections import defaultdict
from collections.abc import Iterator

from opdeps.graph.model import DUPLICATE_KERNEL, DUPLICATE_SCHEMA, Problem
from opdeps.link.findings import Registration
from opdeps.link.program import Program

_Places = tuple[int, ...]  # From the registration outwards, through its helpers' callers.


def find(registrations: list[Registration], program: Program) -> Iterator[Problem]:
    sites: dict[tuple[str, str | None], set[_Places]] = defaultdict(set)
    for each in registrations:
        if each.name and each.certain:
            places = tuple(place for _, place in reversed(each.path))
            if each.defines:
                sites[each.name, None].add(places)
            if each.kernel:
                sites[each.name, each.key or "every backend"].add(places)
    for (name, key), found in sites.items():
        first, *others = sorted(_distinct(found), key=lambda p: list(map(program.locate, p)))
        for other in others:
            earlier, later = next(
                pair for pair in zip(first, other, strict=False) if len({*pair}) > 1
            )
            where = "{}:{}".format(*program.locate(earlier))
            if key is None:
                kind = DUPLICATE_SCHEMA
                message = f"{name} is also defined at {where}, so loading the library will abort"
            elif other in sites.get((name, None), ()) and first in sites[name, None]:
                continue
            else:
                kind = DUPLICATE_KERNEL
                message = f"{name} also has a kernel for {key} at {where}; the last one loaded wins"
            yield Problem(*program.locate(later), kind, message, blocking=False)


def _distinct(found: set[_Places]) -> list[_Places]:
    """A helper's own registrations are seen again from each of its callers."""
    return [a for a in found if not any(b != a and a[: len(b)] == b for b in found)]
