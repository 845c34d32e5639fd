"""The compile commands for ExecuTorch's own kernels, or for a user's."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from opdeps.cxx.project import includes, plan, platforms, sources, torch_install, units
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.flags import Flags
from opdeps.cxx.project.layout import Layout
from opdeps.cxx.project.platforms import Target
from opdeps.cxx.project.request import PlanRequest, is_wanted
from opdeps.runtimes.executorch import installation
from opdeps.runtimes.executorch.build import HEADER_NAME
from opdeps.runtimes.executorch.headers import Headers
from opdeps.runtimes.executorch.kernels import kernel_yaml, libraries
from opdeps.support.errors import OpdepsError
from opdeps.support.text import from_bytes

_EXTRACTOR = "opdeps.runtimes.executorch.kernels.switches.extract.unit"
_OWN_HEADERS = Path(__file__).resolve().with_name("include")
_OPTIONS = ("-DC10_USING_CUSTOM_GENERATED_MACROS", "-DET_LOG_ENABLED=0")
_INCLUDES_EXECUTORCH = re.compile(rb"""#[ \t]*include[ \t]*[<"]executorch/""")


@dataclass
class KernelPlan(plan.Plan):
    """A plan, with what ExecuTorch's linker has to know besides the units' facts.

    `declared` has the entries of each kernel YAML, by that file's name. `headers` are ExecuTorch's.
    """

    declared: dict[str, list[kernel_yaml.Declared]] = field(default_factory=dict)
    sources_digest: str = ""
    has_every_library: bool = True
    headers: Headers = field(kw_only=True)


def is_project(files: Iterable[Path]) -> bool:
    """Whether some sources use ExecuTorch, and none is only for PyTorch's dispatcher."""
    code = [file for file in files if sources.language_of(file.name) and file.is_file()]
    using = {file for file in code if _INCLUDES_EXECUTORCH.search(includes.content_of(str(file)))}
    return bool(using) and not any(includes.registers_operators(str(f)) for f in {*code} - using)


def for_checkout(request: PlanRequest) -> KernelPlan:
    """Plan the analysis of the kernel libraries in a checkout of ExecuTorch."""
    root = request.root
    headers = _require_named_executorch(installation.at(root), root)
    torch = _torch_headers(request)
    if not torch:
        request.warn(
            "left out the optimized and LLM kernels, which need PyTorch's headers, so a build that "
            "has them will keep every dtype",
            "run `pip install torch`, or pass --torch",
        )
    extras = request.parsed_flags()
    commands, targets = [], platforms.parse_targets(request.targets)
    for name in installation.built_files(root):
        library, source = libraries.of_file(name), str(root / name)
        needs_torch = library in libraries.NEED_TORCH_HEADERS
        if library and name.endswith(".cpp") and (torch or not needs_torch):
            own = Flags(options=["-DET_USE_PYTORCH_HEADERS=1"] if needs_torch else [])
            own.folders += [("-I", folder) for folder in (torch if needs_torch else ())]
            commands += _commands(units.Unit(source, own), extras, headers, targets)
    layout = Layout(
        str(root), (), (str(_OWN_HEADERS), *torch, *plan.system_folders(request, extras))
    )
    files = [root / each.kernel_yaml for each in libraries.LIBRARIES if each.kernel_yaml]
    return KernelPlan(
        layout,
        commands,
        headers.version,
        is_runtimes_own=True,
        declared=_declared(filter(Path.is_file, files), layout),
        sources_digest=installation.sources_digest(root),
        has_every_library=bool(torch),
        headers=headers,
    )


def for_project(request: PlanRequest) -> KernelPlan:
    """Plan the analysis of a user's kernels. What only registers with PyTorch is left out."""
    found = units.find(request)
    if for_export := [u.source for u in found.units if includes.registers_operators(u.source)]:
        if for_export := [source for source in for_export if not _has_kernels(source)]:
            request.say(f"left out what registers with PyTorch: {request.some_files(for_export)}")
    chosen = [unit for unit in found.units if unit.source not in for_export]
    plan.require_units(request, bool(chosen))
    extras = request.parsed_flags()
    given = [*extras, *(unit.flags for unit in chosen if unit.flags)]
    problems = plan.check_platforms(request, chosen, extras)
    headers = _project_headers(request, [folder for each in given for _, folder in each.folders])
    torch = _torch_headers(request)
    extras.append(Flags(folders=[("-idirafter", folder) for folder in torch]))
    system = (str(_OWN_HEADERS), str(headers.root), *torch, *plan.system_folders(request, given))
    layout = Layout(str(request.root), (), system)
    yaml_files = [file for file in _yaml_files(request) if kernel_yaml.looks_like_one(_text(file))]
    flag_files = {*yaml_files, *(file for each in given for file in each.response_files)}
    flag_files.update(found.databases)

    def commands_for(targets: list[Target]) -> list[Command]:
        return [c for unit in chosen for c in _commands(unit, extras, headers, targets)]

    commands = commands_for(platforms.parse_targets(request.targets))
    return KernelPlan(
        layout,
        commands,
        headers.version,
        finder=sources.HeaderFinder(request.root, partial(is_wanted, request)),
        flag_files=tuple(sorted(flag_files)),
        database_starts=units.database_starts(request),
        for_platform=plan.platform_variants(request, given, commands, commands_for),
        problems=problems,
        declared=_declared(yaml_files, layout),
        headers=headers,
    )


def _has_kernels(source: str) -> bool:
    return re.search(r"EXECUTORCH_LIBRARY|ET_SWITCH_", _text(Path(source))) is not None


def _text(file: Path) -> str:
    return from_bytes(file.read_bytes())


def _yaml_files(request: PlanRequest) -> list[Path]:
    """Those among the sources, and in the folders above them up to the project's root."""
    files: set[Path] = set()
    for path in request.paths:
        files.update(
            sources.files_under(path, partial(is_wanted, request)) if path.is_dir() else ()
        )
        above = (folder for folder in path.parents if folder.is_relative_to(request.root))
        files.update(file for folder in above for file in folder.iterdir())
    files = {file for file in files if file.suffix in (".yaml", ".yml") and file.is_file()}
    return sorted(file for file in files if is_wanted(request, str(file)))


def _declared(files: Iterable[Path], layout: Layout) -> dict[str, list[kernel_yaml.Declared]]:
    return {layout.display(str(file)): kernel_yaml.read(file, _text(file)) for file in files}


def _commands(
    unit: units.Unit, extras: list[Flags], headers: Headers, targets: list[Target]
) -> list[Command]:
    """The commands that parse one unit, for each target.

    Our stand-in for the dtype header comes first, and replaces any that the build has.
    """
    own = unit.flags or Flags()
    layers = [
        Flags(options=list(_OPTIONS), folders=[("-iquote", str(_OWN_HEADERS))]),
        *extras,
        Flags(folders=[("-I", folder) for folder in (*headers.folders, str(_OWN_HEADERS))]),
    ]
    commands = []
    for _, _, more, target in plan.for_targets([unit], targets):
        command = plan.command(
            unit.source, own, [*layers, *more], target, None, "gnu++17", _EXTRACTOR
        )
        is_built = command.is_built and unit.flags is not None
        if not command.is_c:
            others = (h for h in command.forced if os.path.basename(h) != HEADER_NAME)
            first = str(_OWN_HEADERS / HEADER_NAME)
            command = msgspec.structs.replace(command, forced=(first, *others))
        commands.append(msgspec.structs.replace(command, is_built=is_built))
    return commands


def _torch_headers(request: PlanRequest) -> tuple[str, ...]:
    if request.torch and not installation.at(request.torch):
        return torch_install.at(request.torch, request.cache_folder, request.say).folders
    install = torch_install.from_environment()
    return install.folders if install else ()


def _project_headers(request: PlanRequest, folders: list[str]) -> Headers:
    """Those that --runtime or --torch names, or the build uses, or else the installed wheel's."""
    named = (request.runtime_checkout, request.torch, *map(Path, folders))
    headers = next(filter(None, (installation.at(folder) for folder in named if folder)), None)
    if not (headers := headers or installation.installed()):
        raise OpdepsError(
            "found no ExecuTorch headers; run `pip install executorch` here, or name its checkout "
            "with --runtime"
        )
    return _require_named_executorch(headers, headers.root)


def _require_named_executorch(headers: Headers | None, folder: Path) -> Headers:
    if not headers or headers.root.name != installation.NAME:
        raise OpdepsError(
            f"{folder} has to be named `{installation.NAME}`, as ExecuTorch's own includes and "
            "build require; rename it"
        )
    return headers
