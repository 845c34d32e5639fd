"""The analysis of the Vulkan backend in a checkout, with any operators of the user's own."""

import re
from functools import partial
from pathlib import Path

import msgspec

from opdeps.core.graph.model import Graph
from opdeps.cxx.parsing import cache
from opdeps.cxx.parsing.runner import Unit
from opdeps.cxx.project import includes, plan
from opdeps.cxx.project import sources as project_sources
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.flags import Flags
from opdeps.cxx.project.plan import Plan
from opdeps.cxx.project.request import PlanRequest, is_wanted
from opdeps.runtimes.executorch.backends import schema
from opdeps.runtimes.executorch.backends.analysis import BackendAnalysis
from opdeps.runtimes.executorch.backends.tables import Tables
from opdeps.runtimes.executorch.backends.vulkan import shaders, sources, table
from opdeps.runtimes.executorch.backends.vulkan.analysis import derive
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import UnitCode
from opdeps.runtimes.executorch.backends.vulkan.table import Table
from opdeps.runtimes.executorch.headers import Headers
from opdeps.support.errors import OpdepsError

_SCHEMA_HEADER = f"executorch/{sources.BACKEND}/serialization/schema_generated.h"
_SUBMODULES = f"{sources.BACKEND}/third-party"
_HEADERS = {  # By the folder that is to have each.
    "Vulkan-Headers/include": "vulkan/vulkan.h",
    "volk": "volk.h",
    "VulkanMemoryAllocator": "include/vk_mem_alloc.h",
}
_MACROS = ("-DUSE_VULKAN_WRAPPER", "-DUSE_VULKAN_VOLK")
# What a build may turn on is on, since parsed code is followed more exactly than skipped code.
_OWN_MACROS = ("-DET_EVENT_TRACER_ENABLED", "-DC10_USING_CUSTOM_GENERATED_MACROS")
_USES_BACKEND = re.compile(rb"vkcompute|executorch/%s/" % sources.BACKEND.encode())


class VulkanAnalysis(BackendAnalysis[Table]):
    extractor = "opdeps.runtimes.executorch.backends.vulkan.analysis.extraction"
    store = table.STORE

    def add_commands(self, plan: Plan, headers: Headers, request: PlanRequest) -> None:
        folders = [headers.root / _SUBMODULES / name for name in _HEADERS]
        has_headers = all(
            (f / name).is_file() for f, name in zip(folders, _HEADERS.values(), strict=True)
        )
        can_parse = has_headers and (headers.root / sources.SCHEMA).is_file()
        if plan.is_runtimes_own:
            plan.commands += self._of_backend(headers, folders, request) if can_parse else []
        elif users := [
            c for c in plan.commands if _USES_BACKEND.search(includes.content_of(c.source))
        ]:
            if not can_parse:
                raise OpdepsError(
                    f"{plan.layout.display(users[0].source)} uses the Vulkan backend, which "
                    f"{headers.root} does not have in full; name a checkout with --runtime, and "
                    f"run `git submodule update --init {_SUBMODULES}` there"
                )
            own = [_with_backend(each, folders) for each in plan.commands]
            by_source = {each.source: each for each in reversed(own)}
            again = [
                msgspec.structs.replace(c, extractor=self.extractor) for c in by_source.values()
            ]
            plan.commands = [*own, *again[::-1], *self._of_backend(headers, folders, request)]
            plan.flag_files += tuple(_users_shader_files(request))
            if for_platform := plan.for_platform:
                plan.for_platform = lambda name: [
                    _with_backend(c, folders) for c in for_platform(name)
                ]

    def _of_backend(
        self, headers: Headers, folders: list[Path], request: PlanRequest
    ) -> list[Command]:
        generated = schema.folder_with_header(
            headers.root / sources.SCHEMA, _SCHEMA_HEADER, request.cache_folder
        )
        searched = [("-I", str(each)) for each in (*headers.folders, *folders, generated)]
        flags = Flags(options=[*_MACROS, *_OWN_MACROS], folders=searched)
        files = (each for each in sources.code_files(headers.root) if each.suffix == ".cpp")
        return [
            plan.command(str(f), flags, [], None, None, "gnu++17", self.extractor) for f in files
        ]

    def inputs(self, plan: Plan, checkout: Path) -> object:
        return (
            sources.digest(checkout),
            shaders.in_folder(checkout / sources.SHADERS),
            _users_shaders(plan),
        )

    def table_of(self, plan: Plan, checkout: Path, version: str, units: list[Unit]) -> Table:
        details = [unit.details() for unit in units]
        derived = derive.from_units(checkout, [cache.decode(each, UnitCode) for each in details])
        names = shaders.in_folder(checkout / sources.SHADERS)
        users = b"" if plan.is_runtimes_own else cache.digest(msgspec.json.encode(derived))
        return Table(
            version=version,
            code_digest=sources.digest(checkout),
            shaders_digest=shaders.digest(names),
            own_digest=users.hex(),
            shaders=sorted({*names, *_users_shaders(plan)}),
            **msgspec.structs.asdict(derived),
        )

    def stand_in(self, checkout: Path, bundled: Graph) -> Tables[Table]:
        same = table.made_from(checkout, bundled)[:1]
        return Tables(same, "" if same else f"the checkout lacks the submodules in {_SUBMODULES}")


def _with_backend(command: Command, folders: list[Path]) -> Command:
    searched = (*command.folders, *(("-idirafter", str(each)) for each in folders))
    return msgspec.structs.replace(command, options=(*_MACROS, *command.options), folders=searched)


def _users_shader_files(request: PlanRequest) -> list[Path]:
    files = project_sources.files_under(request.root, partial(is_wanted, request))
    templates = [each for each in files if each.suffix == ".glsl"]
    beside = {file for each in templates for file in each.parent.glob("*.yaml")}
    return sorted({*templates, *beside})


def _users_shaders(plan: Plan) -> list[str]:
    return shaders.names_in(plan.flag_files)
