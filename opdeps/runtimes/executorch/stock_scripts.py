"""The shell script that runs ExecuTorch's own Android or Apple script with a selection.

Those scripts pass on no options of the user's, so the wrapper stands in for their `cmake` command.
"""

import shlex
from pathlib import Path

from opdeps.core import parts
from opdeps.core.selection import Selection
from opdeps.runtimes.executorch import build
from opdeps.runtimes.executorch.kernels import header, libraries

SCRIPTS = ("scripts/build_android_library.sh", "scripts/build_apple_frameworks.sh")
_CODE = Path(__file__).with_name("data") / "wrapper.sh"
# Apple's script packs the portable kernels into the framework of the optimized ones.
_APPLE_FLAGS = {
    parts.backend("CoreMLBackend"): "--coreml",
    parts.backend("MPSBackend"): "--mps",
    parts.backend("XnnpackBackend"): "--xnnpack",
    parts.kernel_library(libraries.PORTABLE.name): "--optimized",
    parts.kernel_library(libraries.OPTIMIZED.name): "--optimized",
    parts.kernel_library(libraries.QUANTIZED.name): "--quantized",
    parts.kernel_library(libraries.LLM.name): "--llm",
    parts.kernel_library(libraries.TORCHAO.name): "--torchao",
}


def wrapper(selection: Selection, cmake_file_name: str) -> str:
    """The script, to lie beside the CMake file."""
    needed = {*selection.kept, *map(parts.kernel_library, build.details_of(selection).libraries)}
    flags = sorted({flag for part, flag in _APPLE_FLAGS.items() if part in needed})
    lines = [
        f"# {header.heading(selection)}",
        f"selection_name={shlex.quote(cmake_file_name)}",
        f"needed_apple_flags={shlex.quote(' '.join(flags))}",
        f"needs_vulkan={'ON' if parts.backend('VulkanBackend') in needed else 'OFF'}",
        _CODE.read_text(encoding="utf-8"),
    ]
    return "\n".join(lines)
