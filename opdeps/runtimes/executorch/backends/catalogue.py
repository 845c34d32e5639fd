"""The backends that opdeps knows."""

from opdeps.runtimes.executorch.backends.backend import ANDROID, APPLE, BARE_METAL, DESKTOP, Backend
from opdeps.runtimes.executorch.backends.vulkan import VULKAN
from opdeps.runtimes.executorch.backends.xnnpack import XNNPACK

BACKENDS = (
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


def named(name: str) -> Backend | None:
    return next((each for each in BACKENDS if each.name == name), None)
