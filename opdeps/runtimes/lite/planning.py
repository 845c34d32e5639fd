"""The compile commands for a user's sources that use PyTorch. `checkout` has PyTorch's own."""

import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from opdeps.cxx.project import backends, plan, platforms, sources, torch_install, units
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.includes import Scanner
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.project.platforms import Target
from opdeps.cxx.project.request import PlanRequest, is_wanted
from opdeps.runtimes.lite.extract.facts import EXTRACTOR
from opdeps.runtimes.lite.link.link_rules import LinkRules

_STANDARD_HINT = re.compile(r"(?:CXX_STANDARD\s+|cxx_std_|-std=(?:c|gnu)\+\+)(2[03])\b")


@dataclass
class LitePlan(plan.Plan):
    """A plan, with what the lite interpreter's linker has to know besides the units' facts."""

    link_rules: LinkRules | None = None  # Only for PyTorch's own sources.
    gpu_functions: tuple[str, ...] = ()  # What the GPU sources that were left out seem to define.


def for_project(request: PlanRequest) -> LitePlan:
    """Plan the analysis of a user's sources, with the headers of the PyTorch that they use."""
    found = units.find(request)
    plan.require_units(request, bool(found.units or found.headers))
    extras = request.parsed_flags()
    if dropped := [word for extra in extras for word in extra.dropped]:
        request.say(f"ignored flags that do not bear on the analysis: {' '.join(dropped)}")
    given = [*extras, *(own for _, own in found.units if own)]
    problems = plan.check_platforms(request, found.units, extras)
    install = _torch(request, [folder for each in given for _, folder in each.folders])
    standard = (
        f"gnu++{max(install.standard, install.builders_standard, _standard_hint(request.root))}"
    )
    targets = platforms.parse_targets(request.targets)
    layout = Layout(str(request.root), install.folders, plan.system_folders(request, given))

    def commands_for(chosen: list[units.Unit], wanted: list[Target] = targets) -> list[Command]:
        return [
            plan.command(source, own, [*extras, *more], target, install, standard, EXTRACTOR)
            for source, own, more, target in plan.for_targets(chosen, wanted, found.units)
        ]

    parsed = list(found.units)
    commands = commands_for(found.units)
    loose = _not_included(found.headers, commands, layout)
    if loose:
        request.say(f"parsing headers that no source includes: {request.some_files(loose)}")
        parsed += (units.Unit(header, found.flags_near(header)) for header in loose)
        commands = commands_for(parsed)
    plan.require_units(request, bool(commands))
    finder = sources.HeaderFinder(request.root, partial(is_wanted, request))
    flag_files = {file for each in given for file in each.response_files}
    flag_files.update(found.databases)
    commands = list(dict.fromkeys(commands))
    return LitePlan(
        layout,
        commands,
        install.version,
        finder=finder,
        flag_files=(*flag_files,),
        database_starts=units.database_starts(request),
        for_platform=plan.platform_variants(
            request, given, commands, partial(commands_for, parsed)
        ),
        problems=problems,
        gpu_functions=backends.functions_defined_in(found.gpu_sources),
    )


def _not_included(headers: list[str], commands: list[Command], layout: Layout) -> list[str]:
    """Those of the project's own headers that no unit reaches."""
    headers = [header for header in headers if not layout.is_library(os.path.dirname(header))]
    scans = list(map(Scanner(layout).scan, commands)) if headers else []
    reached = set(map(os.path.realpath, {file for scan in scans for file in scan.files}))
    sought = tuple({os.sep + name for scan in scans for name, _ in scan.missing})
    return [header for header in headers if header not in reached and not header.endswith(sought)]


def _torch(request: PlanRequest, folders: list[str]) -> torch_install.Install:
    if request.torch:
        return torch_install.at(request.torch, request.cache_folder, request.say)
    named = {os.path.realpath(f) for f in set(folders) if torch_install.is_header_folder(f)}
    if named:  # Inner folders first, so that each header gets its shortest name.
        return torch_install.describe(tuple(sorted(named, reverse=True)))
    if request.runtime_checkout:
        return torch_install.at(request.runtime_checkout, request.cache_folder, request.say)
    return torch_install.require(request.cache_folder, request.runtime_version)


def _standard_hint(root: Path) -> int:
    files = (root / name for name in ("CMakeLists.txt", "setup.py", "Makefile"))
    text = "".join(file.read_text(errors="replace") for file in files if file.is_file())
    return max(map(int, _STANDARD_HINT.findall(text)), default=0)
