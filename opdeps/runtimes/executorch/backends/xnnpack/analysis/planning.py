"""The analysis of the XNNPACK in a checkout of ExecuTorch, and of its handlers."""

import re
from collections.abc import Sequence
from pathlib import Path

from opdeps.core.graph.model import Graph
from opdeps.cxx.parsing import cache
from opdeps.cxx.parsing.runner import Unit
from opdeps.cxx.project import plan
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.flags import Flags
from opdeps.cxx.project.plan import Plan
from opdeps.cxx.project.request import PlanRequest
from opdeps.runtimes.executorch.backends import schema
from opdeps.runtimes.executorch.backends.analysis import BackendAnalysis
from opdeps.runtimes.executorch.backends.tables import Tables
from opdeps.runtimes.executorch.backends.xnnpack import sources, table
from opdeps.runtimes.executorch.backends.xnnpack.analysis import derive, ir
from opdeps.runtimes.executorch.backends.xnnpack.table import Table
from opdeps.runtimes.executorch.headers import Headers

EXTRACTOR = "opdeps.runtimes.executorch.backends.xnnpack.analysis.lowering"
_SCHEMA_HEADER = f"executorch/{sources.BACKEND}/serialization/schema_generated.h"
# What a build may turn on is on, since parsed code is followed more exactly than skipped code.
_MACROS = (
    *("XNN_LOG_LEVEL=5", "XNN_MAX_UARCH_TYPES=3", "ENABLE_XNNPACK_KLEIDI", "_GNU_SOURCE"),
    *("ENABLE_XNNPACK_PROFILING", "ET_LOG_ENABLED=0", "C10_USING_CUSTOM_GENERATED_MACROS"),
)
_OFF = ("XNN_ENABLE_CPUINFO", "XNN_ENABLE_KLEIDIAI")  # A checkout may lack their headers.
_SUBMODULE_HEADERS = ("XNNPACK/include", "XNNPACK", "pthreadpool/include", "FXdiv/include")


class XnnpackAnalysis(BackendAnalysis[Table]):
    extractor = EXTRACTOR
    store = table.STORE

    def add_commands(self, plan: Plan, headers: Headers, request: PlanRequest) -> None:
        if plan.is_runtimes_own:
            plan.commands += _commands(headers.root, headers.folders, request.cache_folder)

    def inputs(self, plan: Plan, checkout: Path) -> object:
        groups = (sources.BACKEND_FILES, sources.LIBRARY_FILES)
        return [sources.digest(checkout, each) for each in groups], sources.pinned_commit(checkout)

    def table_of(self, plan: Plan, checkout: Path, version: str, units: list[Unit]) -> Table:
        code = [cache.decode(unit.details(), ir.UnitCode) for unit in units]
        return derive.table_of(checkout, version, code)

    def stand_in(self, checkout: Path, bundled: Graph) -> Tables[Table]:
        same = sources.tables_for(checkout, bundled)[:1]
        return Tables(same, "" if same else f"the checkout lacks the sources in {sources.LIBRARY}")


def _commands(root: Path, header_folders: Sequence[str], cache_folder: Path) -> list[Command]:
    """`header_folders` are ExecuTorch's own. The list is empty if the checkout lacks XNNPACK."""
    library = sources.matching(root, sources.LIBRARY_CODE)
    if not (library and (root / sources.SCHEMA).is_file()):
        return []
    generated = schema.folder_with_header(root / sources.SCHEMA, _SCHEMA_HEADER, cache_folder)
    submodules = (root / sources.LIBRARY).parent
    folders = [*(submodules / name for name in _SUBMODULE_HEADERS), *header_folders, generated]
    features = {m.decode() for f in library for m in re.findall(rb"XNN_ENABLE_\w+", f.read_bytes())}
    macros = [*_MACROS, *(f"{name}={int(name not in _OFF)}" for name in sorted({*features, *_OFF}))]
    flags = Flags(options=[f"-D{m}" for m in macros], folders=[("-I", str(f)) for f in folders])
    files = [root / sources.COMPILER, *library]
    return [plan.command(str(f), flags, [], None, None, "gnu++17", EXTRACTOR) for f in files]
