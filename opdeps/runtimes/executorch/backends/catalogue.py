"""The backends that opdeps knows."""

from opdeps.runtimes.executorch.backends.backend import ANDROID, APPLE, BARE_METAL, DESKTOP, Backend
from opdeps.runtimes.executorch.backends.vulkan import VULKAN
from opdeps.runtimes.executorch.backends.xnnpack import XNNPACK

BACKENDS = (
    XNNPACK,
    VULKAN,
    Backend(
        "CoreMLBackend",
        "EXECUTORCH_BUILD_COREML",
        (APPLE,),
        "CoreMLBackendDelegate",
        target="coremldelegate",
    ),
    Backend("MPSBackend", "EXECUTORCH_BUILD_MPS", (APPLE,), target="mpsdelegate"),
    Backend(
        "MetalBackend", "EXECUTORCH_BUILD_METAL", (APPLE,), since="1.1.0", target="metal_backend"
    ),
    Backend("MLXBackend", "EXECUTORCH_BUILD_MLX", (APPLE,), since="1.3.0", target="mlxdelegate"),
    Backend(
        "QnnBackend",
        "EXECUTORCH_BUILD_QNN",
        (ANDROID, DESKTOP),
        "QnnExecuTorchBackend",
        target="qnn_executorch_backend",
    ),
    Backend(
        "NeuropilotBackend",
        "EXECUTORCH_BUILD_NEURON",
        (ANDROID,),
        "NeuronBackend",
        target="neuron_backend",
    ),
    Backend("EnnBackend", "EXECUTORCH_BUILD_ENN", (ANDROID,), target="enn_backend"),
    Backend(
        "VgfBackend",
        "EXECUTORCH_BUILD_VGF",
        (ANDROID, APPLE, DESKTOP),
        "VGFBackend",
        target="vgf_backend",
    ),
    Backend(
        "CudaBackend",
        "EXECUTORCH_BUILD_CUDA",
        (DESKTOP,),
        since="1.1.0",
        target="aoti_cuda_backend",
    ),
    Backend("OpenvinoBackend", "EXECUTORCH_BUILD_OPENVINO", (DESKTOP,), target="openvino_backend"),
    Backend(
        "NeutronBackend",
        "EXECUTORCH_BUILD_NXP_NEUTRON",
        (BARE_METAL, DESKTOP),
        target="executorch_delegate_neutron",
    ),
)


def named(name: str) -> Backend | None:
    return next((each for each in BACKENDS if each.name == name), None)
