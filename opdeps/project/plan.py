"""Decides which files to parse, and with which flags."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from opdeps.errors import OpdepsError
from opdeps.paths import Layout
from opdeps.project import compile_db, flags, sources, toolchain, torch_install
from opdeps.project.command import Command
from opdeps.project.flags import Flags

# Hidden visibility is what makes an exported symbol stand out. CAFFE2_API is TORCH_API's old name.
_ALWAYS = ("-fvisibility=hidden", '-DCAFFE2_API=__attribute__((visibility("default")))')
_STANDARD_HINT = re.compile(r"(?:CXX_STANDARD\s+|cxx_std_|-std=(?:c|gnu)\+\+)(2[03])\b")
_LISTED = 5


@dataclass(frozen=True)
class Request:
    """`extra_flags` pairs flags with the folder that their paths are relative to."""

    paths: tuple[Path, ...]
    root: Path
    cache_folder: Path
    say: Callable[[str], None]
    build_dir: Path | None = None
    torch: Path | None = None
    targets: tuple[str, ...] = ()
    extra_flags: tuple[tuple[tuple[str, ...], Path], ...] = ()
    exclude: tuple[str, ...] = ()


@dataclass
class Plan:
    layout: Layout
    commands: list[Command]
    torch_version: str | None
    is_pytorch: bool = False


def make(request: Request) -> Plan:
    files = _files(request)
    units = _units(request, files)
    if not units:
        shown = ", ".join(map(str, request.paths))
        raise OpdepsError(
            f"no C++ sources in {shown}; name a folder with {', '.join(sources.SOURCE_SUFFIXES)} "
            "files, or check `exclude` in the settings"
        )
    if gpu := [file for file in files if file.endswith(sources.GPU_SUFFIXES)]:
        request.say(f"left out GPU sources, which no CPU build has: {_listing(gpu, request.root)}")
    extras = [flags.parse(list(words), str(folder)) for words, folder in request.extra_flags]
    if dropped := [word for extra in extras for word in extra.dropped]:
        request.say(f"ignored flags that do not bear on the analysis: {' '.join(dropped)}")
    given = [*extras, *(own for _, own in units if own)]
    install = _torch(request, [folder for each in given for _, folder in each.folders])
    standard = f"gnu++{max(install.standard, _standard_hint(request.root))}"
    targets: list[str | None] = [toolchain.parse_target(target) for target in request.targets]
    commands = [
        command(source, own, extras, target, install, standard)
        for source, own in units
        for target in targets or [None]
    ]
    layout = Layout(str(request.root), install.folders, system_folders(request, given))
    return Plan(layout, list(dict.fromkeys(commands)), install.version)


def system_folders(request: Request, given: list[Flags]) -> tuple[str, ...]:
    sysroots = sorted({each.sysroot for each in given if each.sysroot} - {os.sep})
    # A project may itself live in one of these, as in /usr/local/include/project.
    installed = [
        f for f in sources.installed_header_folders() if not request.root.is_relative_to(f)
    ]
    return (str(toolchain.library_folder()), toolchain.OWN_HEADERS, *sysroots, *installed)


def is_wanted(request: Request, file: str) -> bool:
    name = Path(os.path.relpath(file, request.root))
    names = [name.as_posix(), *(parent.as_posix() for parent in name.parents[:-1])]
    patterns = [os.path.normpath(pattern) for pattern in request.exclude]
    return not any(fnmatchcase(each, pattern) for each in names for pattern in patterns)


def _files(request: Request) -> list[str]:
    found: list[str] = []
    suffixes = sources.SOURCE_SUFFIXES + sources.GPU_SUFFIXES
    for path in request.paths:
        if path.is_dir():
            inside = (str(file) for file in sources.files_under(path))
            found += [f for f in inside if f.endswith(suffixes) and is_wanted(request, f)]
        elif path.name.endswith(suffixes):
            found.append(str(path))
        else:
            raise OpdepsError(f"{path} is not a C++ source; name a folder, or a file such as a.cpp")
    return sorted(set(map(os.path.realpath, found)))


def _units(request: Request, files: list[str]) -> list[tuple[str, Flags | None]]:
    parsed = [file for file in files if file.endswith(sources.SOURCE_SUFFIXES)]
    if request.build_dir:
        databases = [compile_db.locate(request.build_dir)]
    else:
        starts = (path if path.is_dir() else path.parent for path in request.paths)
        found = (compile_db.search(start, request.root) for start in starts)
        databases = list(dict.fromkeys(path for paths in found for path in paths))
    for database in databases:
        shown = os.path.relpath(database, request.root)
        entries = [
            entry
            for entry in compile_db.read(database)
            if entry.source in parsed
            or (
                entry.source.endswith(sources.SOURCE_SUFFIXES)
                and any(Path(entry.source).is_relative_to(path) for path in request.paths)
                and is_wanted(request, entry.source)
            )
        ]
        if not entries and request.build_dir:
            raise OpdepsError(f"{database} lists none of these sources; check -p, or leave it out")
        if not entries:
            request.say(f"did not use {shown}, which lists none of these sources")
            continue
        request.say(f"using {shown}")
        unlisted = set(parsed) - {entry.source for entry in entries}
        named = sorted(unlisted & set(map(str, request.paths)))
        if left := sorted(unlisted - set(named)):
            request.say(
                f"left out sources that {shown} does not build: {_listing(left, request.root)}; "
                "if the app has them, configure the build again or name them on the command line"
            )
        units: list[tuple[str, Flags | None]] = [(e.source, e.read_flags()) for e in entries]
        return sorted(units + [(source, None) for source in named], key=lambda unit: unit[0])
    return [(source, None) for source in parsed]


def _listing(files: list[str], root: Path) -> str:
    names = [os.path.relpath(file, root) for file in files]
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def _torch(request: Request, folders: list[str]) -> torch_install.Install:
    if request.torch:
        return torch_install.at(request.torch, request.cache_folder, request.say)
    named = {os.path.realpath(f) for f in set(folders) if torch_install.is_header_folder(f)}
    if named:  # Inner folders first, so that each header gets its shortest name.
        return torch_install.describe(tuple(sorted(named, reverse=True)))
    if install := torch_install.from_environment():
        return install
    raise OpdepsError(
        "found no PyTorch headers; run `pip install torch` here, or point --torch at a wheel's "
        "`torch` folder, libtorch or a PyTorch checkout"
    )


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

    def last(values: list[str | None]) -> str | None:
        return next(filter(None, reversed(values)), None)

    built_for = last([layer.target for layer in layers])
    target = target or built_for or toolchain.DEFAULT_TARGET
    options = [*_ALWAYS, *(option for layer in layers for option in layer.options)]
    is_c = source.endswith(".c") and "-xc++" not in options
    standards = [s for layer in layers if (s := layer.standard) and ("++" in s) != is_c]
    if standards or not is_c:
        options.append(f"-std={standards[-1] if standards else standard}")
    if built_for in (None, target):
        options += [option for layer in layers for option in layer.machine]
    sysroot, triple = (last([getattr(x, name) for x in layers]) for name in ("sysroot", "triple"))
    if target == built_for and sysroot and triple and os.path.isdir(sysroot):
        resources = str(toolchain.library_folder())
        options += ["-target", triple, "--sysroot", sysroot, "-resource-dir", resources]
        options += ["-idirafter", toolchain.OWN_HEADERS]
        standard_folders: tuple[str, ...] = ()
    else:
        options += toolchain.options(target)
        standard_folders = toolchain.folders(target, is_c=is_c)
    folders = [
        (flag, os.path.realpath(folder))
        for layer in layers
        for flag, folder in layer.folders
        if not (install and torch_install.is_header_folder(folder))
    ]
    folders += [("-isystem", folder) for folder in (install.folders if install else ())]
    forced = tuple(header for layer in layers for header in layer.forced)
    searched = tuple(dict.fromkeys(folders))
    return Command(source, target, tuple(options), searched, forced, standard_folders, bool(own))
