"""Finds operators that are registered twice, which PyTorch only tells when the library loads."""

from collections import defaultdict
from collections.abc import Iterator

from opdeps.core.graph.model import DUPLICATE_KERNEL, DUPLICATE_SCHEMA, Problem
from opdeps.runtimes.lite.link.findings import Registration
from opdeps.runtimes.lite.link.program import Program

_Places = tuple[int, ...]  # From the registration outwards, through its helpers' callers.


def find(registrations: list[Registration], program: Program) -> Iterator[Problem]:
    """A problem for each second schema of an operator, and each second kernel under one key."""
    sites: dict[tuple[str, str | None], set[_Places]] = defaultdict(set)
    for registration in registrations:
        if registration.name and registration.certain:
            places = tuple(place for _, place in reversed(registration.path))
            if registration.defines:
                sites[registration.name, None].add(places)
            if registration.kernel:
                sites[registration.name, registration.key or "every backend"].add(places)
    for (name, key), all_places in sites.items():
        first, *others = sorted(_distinct(all_places), key=lambda p: list(map(program.locate, p)))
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


def _distinct(sites: set[_Places]) -> list[_Places]:
    """Drop the repeats of a helper's own registrations, which each of its callers sees again."""
    return [a for a in sites if not any(b != a and a[: len(b)] == b for b in sites)]
