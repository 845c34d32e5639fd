"""ExecuTorch's backends: how a build turns each on, where it can, and how a binary shows it."""

import re
from typing import NamedTuple

from opdeps.support.versions import numbers

# The CMake file puts a build's CMAKE_SYSTEM_NAME into one of these.
ANDROID, APPLE, DESKTOP, BARE_METAL = "Android", "Apple", "desktop", "bare-metal"


class Backend(NamedTuple):
    """`name` is the one in a program, and `interface` the C++ class that is registered under it.

    `since` is the first version that has the `option`. `more_symbols` has text from the symbols of
    code that it registers apart from that class, and `messages` text from its own log lines.
    """

    name: str
    option: str
    platforms: tuple[str, ...]
    interface: str = ""
    since: str = "1.0.0"
    more_symbols: tuple[bytes, ...] = ()
    messages: tuple[bytes, ...] = ()

    @property
    def mangled_interface(self) -> bytes:
        """Its class's name as symbols and type information spell it."""
        name = (self.interface or self.name).encode()
        return b"%d%s" % (len(name), name)

    def is_in(self, version: str) -> bool:
        return not numbers(version) or numbers(version) >= numbers(self.since)


XNNPACK = Backend(
    "XnnpackBackend",
    "EXECUTORCH_BUILD_XNNPACK",
    (ANDROID, APPLE, DESKTOP),
    messages=(b"XNNCompiler::compileModel failed",),
)
VULKAN = Backend(
    "VulkanBackend",
    "EXECUTORCH_BUILD_VULKAN",
    (ANDROID, APPLE, DESKTOP),
    more_symbols=(b"vkcompute",),
    messages=(b"Vulkan Delegate Serialization Format version identifier",),
)
BY_NAME = {
    backend.name: backend
    for backend in (
        XNNPACK,
        VULKAN,
        Backend("CoreMLBackend", "EXECUTORCH_BUILD_COREML", (APPLE,), "CoreMLBackendDelegate"),
        Backend("MPSBackend", "EXECUTORCH_BUILD_MPS", (APPLE,)),
        Backend("MetalBackend", "EXECUTORCH_BUILD_METAL", (APPLE,), since="1.1.0"),
        Backend("MLXBackend", "EXECUTORCH_BUILD_MLX", (APPLE,), since="1.3.0"),
        Backend("QnnBackend", "EXECUTORCH_BUILD_QNN", (ANDROID, DESKTOP), "QnnExecuTorchBackend"),
        Backend("NeuropilotBackend", "EXECUTORCH_BUILD_NEURON", (ANDROID,), "NeuronBackend"),
        Backend("EnnBackend", "EXECUTORCH_BUILD_ENN", (ANDROID,)),
        Backend("VgfBackend", "EXECUTORCH_BUILD_VGF", (ANDROID, APPLE, DESKTOP), "VGFBackend"),
        Backend("CudaBackend", "EXECUTORCH_BUILD_CUDA", (DESKTOP,), since="1.1.0"),
        Backend("OpenvinoBackend", "EXECUTORCH_BUILD_OPENVINO", (DESKTOP,)),
        Backend("NeutronBackend", "EXECUTORCH_BUILD_NXP_NEUTRON", (BARE_METAL, DESKTOP)),
    )
}


def has_code_in(data: bytes, name: str) -> bool:
    """Whether a binary's data has more of a backend than its name, which any app may mention.

    That is the name that the compiler gives its class at run time, or one of its own messages.
    """
    backend = BY_NAME.get(name) or Backend(name, "", ())
    type_name = re.escape(backend.mangled_interface) + rb"E?\0"
    return bool(re.search(type_name, data)) or any(text in data for text in backend.messages)
