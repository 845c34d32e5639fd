"""The lines of the CMake file that prune Vulkan: some files' text, and data/prune.cmake."""

import json
from pathlib import Path

from opdeps.core.selection import Selection
from opdeps.runtimes.executorch.backends.vulkan import sources
from opdeps.runtimes.executorch.backends.vulkan.names import LIST_START, NAME, OPERATOR, SHADER
from opdeps.runtimes.executorch.cmake_syntax import assignment

_DATA = Path(__file__).with_name("data")


def cmake_lines(selection: Selection) -> list[str]:
    operators, shaders = (list(selection.of_kind(kind)) for kind in (OPERATOR, SHADER))
    code_digests, shaders_digests, _ = zip(
        *(each.split("-") for each in selection.backend_sources[NAME]), strict=True
    )
    tests = "".join(f"\n      || name == {json.dumps(name)}" for name in operators)
    listed = json.dumps(" ".join([LIST_START, *operators, "|", *shaders]))
    return [
        assignment("VULKAN_FILES", sources.CODE_FILES),
        assignment("VULKAN_SHADER_FOLDER", [sources.SHADERS]),
        assignment("VULKAN_CODE_DIGESTS", code_digests),
        assignment("VULKAN_SHADERS", [" ".join(shaders_digests), " ".join(shaders)]),
        assignment("VULKAN_HEADER", [_text("operators.h.in").replace("@tests@", tests)]),
        assignment("VULKAN_LIST", [_text("parts.cpp.in").replace("@list@", listed)]),
        assignment("VULKAN_GENERATOR", [_text("generate_shaders.py")]),
        _text("prune.cmake"),
    ]


def _text(name: str) -> str:
    return (_DATA / name).read_text(encoding="utf-8")
