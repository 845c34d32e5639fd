"""A small checkout of ExecuTorch that has the miniature of the Vulkan backend in small_vulkan/."""

import shutil
from pathlib import Path

from executorch_wheel import PACKAGE

from opdeps.runtimes.executorch.backends.vulkan import sources
from opdeps.runtimes.executorch.backends.vulkan.analysis import derive

MINIATURE = Path(__file__).with_name("small_vulkan")
_SUBMODULE_HEADERS = (
    "Vulkan-Headers/include/vulkan/vulkan.h",
    "volk/volk.h",
    "VulkanMemoryAllocator/include/vk_mem_alloc.h",
)


def add_backend(checkout, monkeypatch):
    """Return the backend's folder. Its loader counts as one that is known."""
    backend = checkout / sources.BACKEND
    shutil.copytree(MINIATURE, backend)
    shutil.copy(PACKAGE / sources.RUNTIME / "gen_vulkan_spv.py", backend / "runtime")
    for name in _SUBMODULE_HEADERS:
        (header := backend / "third-party" / name).parent.mkdir(parents=True)
        header.touch()
    monkeypatch.setattr(derive, "KNOWN_LOADERS", (derive.loader_digest(checkout),))
    return backend
