"""ExecuTorch's kernel libraries and backends, and the CMake options that turn each on."""

from typing import NamedTuple


class Library(NamedTuple):
    """`sources` is a folder of the checkout, and `kernel_yaml` a file in it, if it has one."""

    name: str
    sources: str
    kernel_yaml: str = ""
    options: tuple[str, ...] = ()
    target: str = ""  # What an app links to have it registered.


PRIMITIVE = Library("primitive", "kernels/prim_ops")
PORTABLE = Library(
    "portable", "kernels/portable/cpu", "kernels/portable/functions.yaml", (), "portable_ops_lib"
)
QUANTIZED = Library(
    "quantized",
    "kernels/quantized/cpu",
    "kernels/quantized/quantized.yaml",
    ("EXECUTORCH_BUILD_KERNELS_QUANTIZED",),
    "quantized_ops_lib",
)
OPTIMIZED = Library(
    "optimized",
    "kernels/optimized/cpu",
    "kernels/optimized/optimized.yaml",
    ("EXECUTORCH_BUILD_KERNELS_OPTIMIZED",),
    "optimized_native_cpu_ops_lib",
)
LLM = Library(
    "LLM",
    "extension/llm/custom_ops",
    "",
    ("EXECUTORCH_BUILD_KERNELS_LLM", *OPTIMIZED.options),
    "custom_ops",
)
# For an operator that several have, a build needs only the first.
LIBRARIES = (PRIMITIVE, PORTABLE, QUANTIZED, OPTIMIZED, LLM)
BY_NAME = {library.name: library for library in LIBRARIES}
NEED_TORCH_HEADERS = (OPTIMIZED, LLM)
OWN = "own"  # The library of a kernel in the user's sources.

BACKEND_OPTIONS = {
    "CoreMLBackend": "EXECUTORCH_BUILD_COREML",
    "CudaBackend": "EXECUTORCH_BUILD_CUDA",
    "EnnBackend": "EXECUTORCH_BUILD_ENN",
    "MLXBackend": "EXECUTORCH_BUILD_MLX",
    "MPSBackend": "EXECUTORCH_BUILD_MPS",
    "MetalBackend": "EXECUTORCH_BUILD_METAL",
    "NeuropilotBackend": "EXECUTORCH_BUILD_NEURON",
    "NeutronBackend": "EXECUTORCH_BUILD_NXP_NEUTRON",
    "OpenvinoBackend": "EXECUTORCH_BUILD_OPENVINO",
    "QnnBackend": "EXECUTORCH_BUILD_QNN",
    "VgfBackend": "EXECUTORCH_BUILD_VGF",
    "VulkanBackend": "EXECUTORCH_BUILD_VULKAN",
    "XnnpackBackend": "EXECUTORCH_BUILD_XNNPACK",
}


def of_file(name: str) -> Library | None:
    """The library that a file of the checkout belongs to."""
    return next((each for each in LIBRARIES if name.startswith(f"{each.sources}/")), None)


def kernel_in(library: str) -> str:
    """A library's kernel, as a sentence names it."""
    return "a kernel of yours" if library == OWN else f"a kernel in the {library} library"
