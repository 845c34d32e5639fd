"""Turns a request into the commands that libclang is given."""

import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from opdeps.errors import OpdepsError
from opdeps.model.link_rules import LinkRules
from opdeps.project import flags, sources, toolchain, torch_install, units
from opdeps.project.command import Command, is_c_source
from opdeps.project.flags import Flags
from opdeps.project.includes import Scanner
from opdeps.project.layout import Layout
from opdeps.project.request import PlanRequest, is_wanted

# Hidden visibility is what makes an exported symbol stand out. CAFFE2_API is TORCH_API's old name.
_ALWAYS = ("-fvisibility=hidden", '-DCAFFE2_API=__attribute__((visibility("default")))')
_STANDARD_HINT = re.compile(r"(?:CXX_STANDARD\s+|cxx_std_|-std=(?:c|gnu)\+\+)(2[03])\b")


@dataclass
class Plan:
    """The compile commands of one analysis.

    `flag_files` are the compile database and the response files that the commands came from. If the
    sources are a runtime's own, then `is_pytorch` is set, and `link_rules` are that runtime's.
    """

    layout: Layout
    commands: list[Command]
    torch_version: str | None
    is_pytorch: bool = False
    finder: sources.HeaderFinder | None = None
    flag_files: tuple[Path, ...] = ()
    link_rules: LinkRules | None = None
    database_starts: tuple[Path, ...] = ()  # The folders from which a compile database was sought.
    named_runtime: str = ""  # For the graph to record.


def make(request: PlanRequest) -> Plan:
    found = units.find(request)
    require_units(request, bool(found.units or found.headers))
    extras = [flags.parse(list(words), str(folder)) for words, folder in request.extra_flags]
    if dropped := [word for extra in extras for word in extra.dropped]:
        request.say(f"ignored flags that do not bear on the analysis: {' '.join(dropped)}")
    given = [*extras, *(own for _, own in found.units if own)]
    warn_of_platforms(request, [own for _, own in found.units], extras)
    install = _torch(request, [folder for each in given for _, folder in each.folders])
    standard = f"gnu++{max(install.standard, _standard_hint(request.root))}"
    targets: list[str | None] = [toolchain.parse_target(target) for target in request.targets]
    layout = Layout(str(request.root), install.folders, system_folders(request, given))

    def commands_for(chosen: list[units.Unit]) -> list[Command]:
        return [
            command(source, own, extras, target, install, standard)
            for source, own in chosen
            for target in targets or [None]
        ]

    commands = commands_for(found.units)
    loose = _not_included(found.headers, commands, layout)
    if loose and found.database:
        request.warn(
            f"left out headers that register operators, since nothing in {found.database} includes "
            f"them: {request.listing(loose)}",
            "if the app does, name them on the command line",
        )
    elif loose:
        request.say(f"parsing headers that no source includes: {request.listing(loose)}")
        commands += commands_for([units.Unit(header, None) for header in loose])
    require_units(request, bool(commands))
    finder = sources.HeaderFinder(request.root, partial(is_wanted, request))
    flag_files = {file for each in given for file in each.response_files}
    flag_files |= {request.root / found.database} if found.database else set()
    commands = list(dict.fromkeys(commands))
    return Plan(
        layout,
        commands,
        install.version,
        finder=finder,
        flag_files=(*flag_files,),
        database_starts=units.database_starts(request),
    )


def require_units(request: PlanRequest, has_any: bool) -> None:
    if not has_any:
        raise OpdepsError(
            f"no C++ sources in {', '.join(map(str, request.paths))}; name a folder with "
            f"{', '.join(sources.SOURCE_SUFFIXES)} files, or a header, or check what is excluded"
        )


def _not_included(headers: list[str], commands: list[Command], layout: Layout) -> list[str]:
    """Those of the project's own headers that no unit reaches."""
    headers = [header for header in headers if not layout.is_library(os.path.dirname(header))]
    scans = list(map(Scanner(layout).scan, commands)) if headers else []
    reached = set(map(os.path.realpath, {file for scan in scans for file in scan.files}))
    sought = tuple({os.sep + name for scan in scans for name, _ in scan.missing})
    return [header for header in headers if header not in reached and not header.endswith(sought)]


def warn_of_platforms(request: PlanRequest, built: list[Flags | None], extras: list[Flags]) -> None:
    """Warn where code is parsed for another platform than its build's, which hides some #ifs."""
    remedies = {}
    for layers in ([own or Flags(), *extras] for own in built):
        triple, sysroot = (_last([getattr(x, n) for x in layers]) for n in ("triple", "sysroot"))
        if triple and not toolchain.find_target(triple):
            remedies[f"opdeps has no headers for {triple}, and parses for another processor"] = ""
        elif triple and "-apple-" in triple and not (sysroot and os.path.isdir(sysroot)):
            message = (
                f"the SDK for {triple} is not here, so the code is parsed as for Linux, without "
                "what is under `#if __APPLE__`"
            )
            remedies[message] = "pass `-- -isysroot SDK`"
        elif sysroot and not os.path.isdir(sysroot):
            remedies[f"there is no sysroot at {sysroot}; opdeps's own headers stand in for it"] = ""
    for message, remedy in sorted(remedies.items()):
        request.warn(message, remedy)


def _last(values: list[str | None]) -> str | None:
    return next(filter(None, reversed(values)), None)


def system_folders(request: PlanRequest, given: list[Flags]) -> tuple[str, ...]:
    sysroots = sorted({each.sysroot for each in given if each.sysroot} - {os.sep})
    # A project may itself live in one of these, as in /usr/local/include/project.
    installed = [
        f for f in sources.installed_header_folders() if not request.root.is_relative_to(f)
    ]
    return (str(toolchain.library_folder()), toolchain.OWN_HEADERS, *sysroots, *installed)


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


def command(
    source: str,
    own: Flags | None,
    extras: list[Flags],
    target: str | None,
    install: torch_install.Install | None,
    standard: str,
) -> Command:
    """Join a unit's own flags and the user's. `install` replaces any PyTorch that they name."""
    layers = [own or Flags(options=["-DC10_MOBILE"]), *extras]
    built_for = _last([layer.target for layer in layers])
    target = target or built_for or toolchain.DEFAULT_TARGET
    options = [*_ALWAYS, *(option for layer in layers for option in layer.options)]
    if sources.language_of(source) == sources.Language.HEADER:
        options.insert(0, "-xc++")
    if source.endswith(".mm") or "-xobjective-c++" in options:  # Apple's clang has them on.
        options.insert(0, "-fblocks")
    is_c = is_c_source(source, options)
    standards = [s for layer in layers if (s := layer.standard) and ("++" in s) != is_c]
    if standards or not is_c:
        options.append(f"-std={standards[-1] if standards else standard}")
    if built_for in (None, target):
        options += [option for layer in layers for option in layer.machine]
    sysroot, triple = (_last([getattr(x, name) for x in layers]) for name in ("sysroot", "triple"))
    if target == built_for and sysroot and triple and os.path.isdir(sysroot):
        resources = str(toolchain.library_folder())
        options += ["-target", triple, "--sysroot", sysroot, "-resource-dir", resources]
        options += ["-idirafter", toolchain.OWN_HEADERS]
        standard_folders: tuple[str, ...] = ()
    else:
        options += toolchain.options(target)
        options += toolchain.platform_macros(triple)
        standard_folders = toolchain.folders(target, is_c=is_c)
    folders = [
        (flag, os.path.realpath(folder))
        for layer in layers
        for flag, folder in layer.folders
        if not (install and torch_install.is_header_folder(folder))
    ]
    folders = toolchain.making_way(folders) if standard_folders else folders
    folders += [("-isystem", folder) for folder in (install.folders if install else ())]
    forced = tuple(dict.fromkeys(header for layer in layers for header in layer.forced))
    searched = tuple(dict.fromkeys(folders))
    is_hidden = _last([layer.visibility for layer in layers]) in ("hidden", "internal")
    return Command(
        source,
        target,
        tuple(options),
        searched,
        forced,
        standard_folders,
        bool(own),
        hides_symbols=is_hidden,
    )
