"""The compile commands for the XNNPACK in a checkout of ExecuTorch, and for its handlers."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from opdeps.cxx.project import plan
from opdeps.cxx.project.command import Command
from opdeps.cxx.project.flags import Flags
from opdeps.runtimes.executorch.backends.xnnpack import sources
from opdeps.runtimes.executorch.backends.xnnpack.analysis import schema
from opdeps.support import atomic

EXTRACTOR = "opdeps.runtimes.executorch.backends.xnnpack.analysis.lowering"
_SCHEMA_HEADER = f"executorch/{sources.BACKEND}/serialization/schema_generated.h"
# What a build may turn on is on, since parsed code is followed more exactly than skipped code.
_MACROS = (
    *("XNN_LOG_LEVEL=5", "XNN_MAX_UARCH_TYPES=3", "ENABLE_XNNPACK_KLEIDI", "_GNU_SOURCE"),
    *("ENABLE_XNNPACK_PROFILING", "ET_LOG_ENABLED=0", "C10_USING_CUSTOM_GENERATED_MACROS"),
)
_OFF = ("XNN_ENABLE_CPUINFO", "XNN_ENABLE_KLEIDIAI")  # A checkout may lack their headers.
_SUBMODULE_HEADERS = ("XNNPACK/include", "XNNPACK", "pthreadpool/include", "FXdiv/include")


def commands(root: Path, header_folders: Sequence[str], cache_folder: Path) -> list[Command]:
    """`header_folders` are ExecuTorch's own. The list is empty if the checkout lacks XNNPACK."""
    library = sources.matching(root, sources.LIBRARY_CODE)
    if not (library and (root / sources.SCHEMA).is_file()):
        return []
    text = schema.header(schema.read(root / sources.SCHEMA)).encode()
    generated = cache_folder / "generated" / f"xnnpack-{hashlib.sha256(text).hexdigest()[:16]}"
    if not (generated / _SCHEMA_HEADER).is_file():
        atomic.write(generated / _SCHEMA_HEADER, text)
    submodules = (root / sources.LIBRARY).parent
    folders = [*(submodules / name for name in _SUBMODULE_HEADERS), *header_folders, generated]
    features = {m.decode() for f in library for m in re.findall(rb"XNN_ENABLE_\w+", f.read_bytes())}
    macros = [*_MACROS, *(f"{name}={int(name not in _OFF)}" for name in sorted({*features, *_OFF}))]
    flags = Flags(options=[f"-D{m}" for m in macros], folders=[("-I", str(f)) for f in folders])
    files = [root / sources.COMPILER, *library]
    return [plan.command(str(f), flags, [], None, None, "gnu++17", EXTRACTOR) for f in files]
