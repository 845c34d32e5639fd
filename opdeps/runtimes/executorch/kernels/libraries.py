"""ExecuTorch's kernel libraries, and the CMake options that turn each on."""

import re
from typing import NamedTuple


class Library(NamedTuple):
    """`sources` is a folder of the checkout, and `kernel_yaml` a file in it, if it has one."""

    name: str
    sources: str
    kernel_yaml: str = ""
    options: tuple[str, ...] = ()
    target: str = ""  # What an app links to have it registered.
    framework: str = ""  # The same, in Apple's package.


PRIMITIVE = Library("primitive", "kernels/prim_ops", target="executorch", framework="executorch")
PORTABLE = Library(
    "portable",
    "kernels/portable/cpu",
    "kernels/portable/functions.yaml",
    (),
    "portable_ops_lib",
    "kernels_optimized",
)
QUANTIZED = Library(
    "quantized",
    "kernels/quantized/cpu",
    "kernels/quantized/quantized.yaml",
    ("EXECUTORCH_BUILD_KERNELS_QUANTIZED",),
    "quantized_ops_lib",
    "kernels_quantized",
)
OPTIMIZED = Library(
    "optimized",
    "kernels/optimized/cpu",
    "kernels/optimized/optimized.yaml",
    ("EXECUTORCH_BUILD_KERNELS_OPTIMIZED",),
    "optimized_native_cpu_ops_lib",
    "kernels_optimized",
)
LLM = Library(
    "LLM",
    "extension/llm/custom_ops",
    "",
    ("EXECUTORCH_BUILD_KERNELS_LLM", *OPTIMIZED.options),
    "custom_ops",
    "kernels_llm",
)
# For an operator that several have, a build needs only the first.
LIBRARIES = (PRIMITIVE, PORTABLE, QUANTIZED, OPTIMIZED, LLM)
NEED_TORCH_HEADERS = (OPTIMIZED, LLM)
OWN = "own"  # The library of a kernel in the user's sources.

# Its sources are in a submodule, and are not analysed. A build has all of it or none.
TORCHAO = Library(
    "torchao",
    "third-party/ao",
    "",
    ("EXECUTORCH_BUILD_KERNELS_TORCHAO",),
    "torchao_ops_executorch",
    "kernels_torchao",
)
TORCHAO_OPERATORS = re.compile(
    r"torchao::_((shared_)?embedding_[1-8]bit|linear_8bit_act_[1-8]bit_weight"
    r"|linear_groupwise_[1-4]bit_weight_with_lut)\.out"
)
BY_NAME = {library.name: library for library in (*LIBRARIES, TORCHAO)}
LINKED_WHOLE = (LLM.name, TORCHAO.name)  # No selection applies inside these.


def of_file(name: str) -> Library | None:
    """The library that a file of the checkout belongs to."""
    return next((each for each in LIBRARIES if name.startswith(f"{each.sources}/")), None)


def kernel_in(library: str) -> str:
    """A library's kernel, as a sentence names it."""
    return "a kernel of yours" if library == OWN else f"a kernel in the {library} library"
