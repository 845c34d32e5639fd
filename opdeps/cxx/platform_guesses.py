"""Covers the code under `#ifdef __ANDROID__` and the like when the user names no platform.

The sources are parsed again for each platform that they test for.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from opdeps.core.diagnostics import Diagnostic, Severity
from opdeps.core.graph.model import Problem
from opdeps.cxx.facts import UNPARSED_PLATFORM
from opdeps.cxx.parsing import runner
from opdeps.cxx.project import platforms, sources
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.layout import is_within
from opdeps.cxx.project.plan import Plan


class Guesses(NamedTuple):
    """The further units, the notes about them, and a problem for each platform that fails."""

    units: list[runner.Unit]
    remarks: list[Diagnostic]
    problems: list[Problem]


def parse(
    plan: Plan, files: Iterable[str], run: Callable[[list[Command]], list[runner.Unit]]
) -> Guesses:
    """Parse the units again for each platform that an #if in the project's own code tests for.

    `files` are those that the plan's own commands read, and `run` parses more commands.
    """
    guesses, root = Guesses([], [], []), plan.layout.root
    if not plan.for_platform:
        return guesses
    own = (
        f for f in files if is_within(f, root) and not sources.is_vendored(plan.layout.display(f))
    )
    for platform, (file, line) in platforms.tests_in(own).items():
        units, shown = run(plan.for_platform(platform)), plan.layout.display(file)
        option = f"--target {platforms.OPTIONS[platform]}"
        if failure := next((each for unit in units for each in unit.failures), None):
            message = (
                f"the code for {platform} here is not analysed: no platform is named, and as "
                f"{platform} code it does not parse ({failure.file}:{failure.line}: "
                f"{failure.message}); if the app is for {platform}, pass `{option}` and its flags, "
                "and otherwise name its own platform"
            )
            guesses.problems.append(Problem(shown, line, UNPARSED_PLATFORM, message))
        else:
            guesses.units.extend(units)
            message = f"this tests for {platform} and no platform is named, so both ways count"
            remedy = f"`{option}` takes only that one"
            guesses.remarks.append(Diagnostic(Severity.NOTE, message, f"{shown}:{line}", remedy))
    return guesses
