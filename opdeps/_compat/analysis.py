"""`opdeps.analysis`, and the classes that plan and link, from when there was one runtime."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from opdeps.config import Settings
from opdeps.extract import runner
from opdeps.graph.model import Problem
from opdeps.link import analysis, calls
from opdeps.link.analysis import Analysis as Analysis
from opdeps.link.analysis import fill_cache as fill_cache
from opdeps.link.policy import LinkPolicy
from opdeps.link.reach import Leaf, Reach
from opdeps.project.plan import Plan
from opdeps.project.request import PlanRequest
from opdeps.runtimes.lite.rules import LINK_RULES


def run(
    plan: Plan, settings: Settings, limits: runner.Limits, progress: runner.Progress
) -> Analysis:
    rules = (plan.link_rules or LINK_RULES) if plan.is_pytorch else None
    return analysis.run(replace(plan, link_rules=rules), settings, limits, progress)


class Policy(LinkPolicy):
    def __init__(self, settings: Settings, *, is_pytorch: bool = False) -> None:
        super().__init__(settings, LINK_RULES if is_pytorch else None)


def leaves(self: Reach, entries: list[calls.Link]) -> dict[Leaf, object]:
    """Each name and problem that is reached under any conditions, with one path."""
    ways = self.ways(entries)
    return {leaf: p[min(p)] for leaf, p in ways.items() if isinstance(leaf, str | Problem)}


@dataclass(frozen=True)
class Request:
    """It serves as a PlanRequest, with callbacks for text in place of a reporter."""

    paths: tuple[Path, ...]
    root: Path
    cache_folder: Path
    say: Callable[[str], None]
    build_dir: Path | None = None
    torch: Path | None = None
    targets: tuple[str, ...] = ()
    extra_flags: tuple[tuple[tuple[str, ...], Path], ...] = ()
    exclude: tuple[str, ...] = ()
    on_warning: Callable[[str], None] | None = None
    on_excluded: Callable[[str], None] | None = None

    def warn(self, message: str, remedy: str = "") -> None:
        (self.on_warning or self.say)(f"{message}; {remedy}" if remedy else message)

    def listing(self, files: Iterable[str]) -> str:
        return PlanRequest.listing(self, files)  # type: ignore[arg-type]
