"""The backend for Vulkan, which runs on the GPU."""

from opdeps.runtimes.executorch.backends.backend import ANDROID, APPLE, DESKTOP, Backend
from opdeps.runtimes.executorch.programs.payloads import Payload
from opdeps.runtimes.executorch.programs.program import Delegate

_HEADER, _FORMATS = b"VH00", (b"VK00",)
_CONSTANTS, _KEY = 5, 2  # Field numbers of its schema.fbs.


class Vulkan(Backend):
    def read(self, payload: Payload) -> Delegate:
        if not (graph := payload.flatbuffer(_HEADER, *_FORMATS)):
            return Delegate(doubt="its format is not VK00")
        keys = {each.text(_KEY) for each in graph.root().tables(_CONSTANTS)}
        return Delegate(weight_keys=keys - {""})


VULKAN = Vulkan(
    "VulkanBackend",
    "EXECUTORCH_BUILD_VULKAN",
    (ANDROID, APPLE, DESKTOP),
    more_symbols=(b"vkcompute",),
    messages=(b"Vulkan Delegate Serialization Format version identifier",),
)
