"""The plan of an analysis, and the steps with which each runtime builds its compile commands."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from opdeps.cxx.facts import UNPARSED_PLATFORM, Failure
from opdeps.cxx.project import platforms, sources, toolchain, torch_install, units
from opdeps.cxx.project.command import Command, is_c_source
from opdeps.cxx.project.flags import Flags
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.project.platforms import Target
from opdeps.cxx.project.request import PlanRequest
from opdeps.files.file_names import SOURCE_SUFFIXES
from opdeps.support.errors import OpdepsError

# Hidden visibility is what makes an exported symbol stand out. CAFFE2_API is TORCH_API's old name.
_FIXED_OPTIONS = ("-fvisibility=hidden", '-DCAFFE2_API=__attribute__((visibility("default")))')


@dataclass
class Plan:
    """The compile commands of one analysis.

    `flag_files` are the compile database and the response files that the commands came from. If the
    sources are a runtime's own, `is_runtimes_own` is set. If nothing says which platform the
    sources are for, `for_platform` gives the commands for one.
    """

    layout: Layout
    commands: list[Command]
    torch_version: str | None
    is_runtimes_own: bool = False
    finder: sources.HeaderFinder | None = None
    flag_files: tuple[Path, ...] = ()
    database_starts: tuple[Path, ...] = ()  # The folders from which a compile database was sought.
    named_runtime: str = ""  # For the graph to record.
    for_platform: Callable[[str], list[Command]] | None = None
    problems: tuple[Failure, ...] = ()  # Code that these commands do not cover.


def platform_variants(
    request: PlanRequest,
    given: list[Flags],
    commands: list[Command],
    commands_for: Callable[[list[Target]], list[Command]],
) -> Callable[[str], list[Command]] | None:
    """A plan's `for_platform`, or None if the flags or the commands say which platform it is.

    A build for the host says so too, unless --target asks for another processor's code.
    """
    is_hosts = any(each.is_built for each in commands) and not request.targets
    is_stated = any(each.triple or platforms.is_stated_by(each.options) for each in given)
    if is_hosts or is_stated or any(each.platform for each in commands):
        return None

    def for_platform(platform: str) -> list[Command]:
        architectures = dict.fromkeys(each.target for each in commands)
        triples = dict.fromkeys(platforms.triple_for(platform, each) for each in architectures)
        return list(dict.fromkeys(commands_for(platforms.parse_targets(triples))))

    return for_platform


def for_targets(
    chosen: list[units.Unit], targets: list[Target], everything: Sequence[units.Unit] = ()
) -> Iterator[tuple[str, Flags | None, list[Flags], str | None]]:
    """Each parse of the units: a source, its flags, flags that name the platform, and a target.

    A source that was built for several targets is parsed with the flags of the one that is wanted.
    One that no build lists takes the platform of `everything` else.
    """
    built_for = defaultdict(set)
    for source, own in chosen:
        built_for[source].add(own and own.target)
    usual = next((own for _, own in everything if own and platforms.of_triple(own.triple)), None)
    for source, own in chosen:
        more, triple = [], own.triple if own else None
        if usual and not own:
            triple = usual.triple
            more = [Flags(triple=triple, target=usual.target, sysroot=usual.sysroot)]
        if not targets:
            yield source, own, more, None
        for target, named in targets:
            if own and own.target != target and target in built_for[source]:
                continue
            platform = platforms.of_triple(named)
            if platform and platform != platforms.of_triple(triple):
                # The NDK's builds define this.
                macros = ["-DANDROID"] if platform == platforms.ANDROID else []
                yield source, own, [Flags(macros, triple=named, is_retargeted=True)], target
            else:
                yield source, own, more, target


def require_units(request: PlanRequest, has_any: bool) -> None:
    if not has_any:
        raise OpdepsError(
            f"no C++ sources in {', '.join(map(str, request.paths))}; name a folder with "
            f"{', '.join(SOURCE_SUFFIXES)} files, or a header, or check what is excluded"
        )


def check_platforms(
    request: PlanRequest, parsed: Iterable[units.Unit], extras: list[Flags]
) -> tuple[Failure, ...]:
    """Say where code is parsed with other headers than its build's.

    Return a problem for each processor that cannot be parsed for, since its #ifs go unseen.
    """
    problems, notes = dict[str, Failure](), set()
    for source, own in parsed:
        layers = [own or Flags(), *extras]
        triple, sysroot = (_last([getattr(x, n) for x in layers]) for n in ("triple", "sysroot"))
        if triple and not toolchain.find_target(triple):
            message = f"opdeps has no headers for {triple}, so its code there is not analysed"
            file = os.path.relpath(source, request.root)
            problems.setdefault(triple, Failure(UNPARSED_PLATFORM, file, 0, message))
        elif sysroot and os.path.isdir(sysroot):
            if version := toolchain.unparsable_libcxx(sysroot):
                notes.add(
                    f"libclang 18 cannot parse the libc++ {version} in {sysroot}, so opdeps's own "
                    "C++ headers stand in for it, beside that SDK's other headers"
                )
        elif platforms.of_triple(triple) == platforms.APPLE:
            notes.add(
                "Apple's SDK is not here, so opdeps's own C and C++ headers stand in for it; for "
                "sources that use its frameworks, pass `-- -isysroot SDK`"
            )
        elif sysroot:
            notes.add(f"there is no sysroot at {sysroot}; opdeps's own headers stand in for it")
    for note in sorted(notes):
        request.say(note)
    # With --target, the user has said which processors count.
    return () if request.targets else tuple(problems.values())


def _last(values: list[str | None]) -> str | None:
    return next(filter(None, reversed(values)), None)


def system_folders(request: PlanRequest, given: list[Flags]) -> tuple[str, ...]:
    """The folders whose headers belong neither to the project nor to its runtime."""
    sysroots = sorted({each.sysroot for each in given if each.sysroot} - {os.sep})
    # A project may itself live in one of these, as in /usr/local/include/project.
    installed = [
        f for f in sources.installed_header_folders() if not request.root.is_relative_to(f)
    ]
    return (str(toolchain.library_folder()), toolchain.OWN_HEADERS, *sysroots, *installed)


def command(
    source: str,
    own: Flags | None,
    extras: list[Flags],
    target: str | None,
    install: torch_install.Install | None,
    standard: str,
    extractor: str,
) -> Command:
    """The command that parses one source for one target, from its own flags and the user's.

    `install` replaces any PyTorch that the flags name. `standard` is used if they name none.
    """
    layers = [own or Flags(options=["-DC10_MOBILE"]), *extras]
    built_for = _last([layer.target for layer in layers])
    target = target or built_for or toolchain.DEFAULT_TARGET
    options = [*_FIXED_OPTIONS, *(option for layer in layers for option in layer.options)]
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
    platform = platforms.of_triple(triple)
    if platform and toolchain.find_target(triple or "") != target:
        triple = platforms.triple_for(platform, target)
    if any(layer.is_retargeted for layer in layers):  # Only the user's own sysroot can suit it.
        sysroot = _last([extra.sysroot for extra in extras if not extra.target])
    is_suitable = triple and toolchain.find_target(triple) == target
    if is_suitable and triple and sysroot and os.path.isdir(sysroot):
        headers = toolchain.sysroots_headers(triple, sysroot, is_c=is_c)
    else:
        headers = toolchain.own_headers(target, triple, is_c=is_c)
    options += headers.options
    folders = [
        (flag, os.path.realpath(folder))
        for layer in layers
        for flag, folder in layer.folders
        if not (install and torch_install.is_header_folder(folder))
    ]
    folders = [each for each in folders if not toolchain.unparsable_libcxx(each[1])]
    folders = toolchain.without_standard_headers(folders) if headers.folders else folders
    folders += [("-isystem", folder) for folder in (install.folders if install else ())]
    forced = tuple(dict.fromkeys(header for layer in layers for header in layer.forced))
    searched = tuple(dict.fromkeys(folders))
    is_hidden = _last([layer.visibility for layer in layers]) in ("hidden", "internal")
    return Command(
        source,
        target,
        extractor,
        tuple(options),
        searched,
        forced,
        headers.folders,
        bool(own),
        hides_symbols=is_hidden,
        platform=platform,
    )
