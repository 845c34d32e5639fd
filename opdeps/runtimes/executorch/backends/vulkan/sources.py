"""Where a checkout of ExecuTorch has the sources that decide which shaders a delegate needs."""

from pathlib import Path

from opdeps.runtimes.executorch import digests

BACKEND = "backends/vulkan"
RUNTIME = f"{BACKEND}/runtime"
SCHEMA = f"{BACKEND}/serialization/schema.fbs"
SHADERS = f"{RUNTIME}/graph/ops/glsl"
# As patterns, which CMake reads too. Each also matches in any folder below its own.
CODE_FILES = (SCHEMA, f"{RUNTIME}/*.cpp", f"{RUNTIME}/*.h")


def code_files(checkout: Path) -> list[Path]:
    """Without the shaders' own headers, so that editing a shader takes no new analysis."""
    found = {file for each in CODE_FILES for file in checkout.glob(each.replace("/*", "/**/*"))}
    return sorted((f for f in found if not f.is_relative_to(checkout / SHADERS)), key=Path.as_posix)


def digest(checkout: Path) -> str:
    return digests.of_files(code_files(checkout))
