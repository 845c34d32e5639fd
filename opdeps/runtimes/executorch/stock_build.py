"""ExecuTorch's stock Android build, and what only the user can choose to leave out of it.

The figures are measured on real builds. docs/performance.md has their method.
"""

from opdeps.core import parts
from opdeps.core.advice import Saving, SizeOf
from opdeps.core.selection import Selection
from opdeps.runtimes.executorch.backends.vulkan.names import SHADER
from opdeps.runtimes.executorch.backends.xnnpack import XNNPACK
from opdeps.runtimes.executorch.cmake_syntax import assignment
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.runtime import Interface, StockBuild

# Only an app's own code calls these, so no program shows whether they are needed.
_LLM = Interface("the LLM interface", "no-llm", 1_982_672)
_TRAINING = Interface("the training interface", "no-training", 56_360)
ANDROID = StockBuild(
    "The Android preset",
    frozenset({XNNPACK.part, parts.kernel_library(libraries.LLM.name)}),
    (_LLM, _TRAINING),
    {SHADER: 0.18, parts.DTYPE_CASE: 0.3, "": 0.43},
    bindings_size=63_344,
)
_SAVED_BY_OPTIMIZING_FOR_SIZE = 0.08  # A share of all but the shaders.

_OPTIONS = {
    _LLM: (
        "EXECUTORCH_BUILD_EXTENSION_LLM",
        "EXECUTORCH_BUILD_EXTENSION_LLM_RUNNER",
        "EXECUTORCH_BUILD_EXTENSION_LLM_APPLE",
        "EXECUTORCH_BUILD_EXTENSION_ASR_RUNNER",
        "EXECUTORCH_BUILD_LLAMA_JNI",
    ),
    _TRAINING: ("EXECUTORCH_BUILD_EXTENSION_TRAINING",),
}
_TARGETS = {
    _LLM: ("extension_llm_runner", "extension_llm_apple", "extension_asr_runner", "tokenizers"),
    _TRAINING: ("extension_training",),
}


def cmake_lines(selection: Selection) -> list[str]:
    """Have the build leave out the interfaces that the user has assumed away."""
    gone = [each for each in ANDROID.interfaces if each.word in selection.stated.assumed]
    return [
        assignment("ASSUMED", [each.word for each in gone]),
        assignment("ASSUMED_OFF", [option for each in gone for option in _OPTIONS[each]]),
        assignment("ASSUMED_TARGETS", [target for each in gone for target in _TARGETS[each]]),
    ]


def savings_by_assuming(selection: Selection) -> dict[str, Saving]:
    return {
        f"--assume {each.word}": Saving(each.size)
        for each in ANDROID.interfaces
        if each.word not in selection.stated.assumed
    }


def savings_at_cost_of_speed(
    selection: Selection, with_optimized_kernel: list[str], size_of: SizeOf
) -> dict[str, Saving]:
    """The cost table has only the optimized kernel of an operator, so that saving is a bound."""
    no_shaders = selection.without(part for part in selection.kept if part.kind == SHADER)
    code = size_of(no_shaders | Selection(pruned=frozenset({SHADER})))
    savings = {"-DEXECUTORCH_OPTIMIZE_SIZE=ON": Saving(round(code * _SAVED_BY_OPTIMIZING_FOR_SIZE))}
    is_needed = parts.kernel_library(libraries.OPTIMIZED.name) in selection.kept
    if with_optimized_kernel and not is_needed:
        others = selection.without(map(parts.operator, with_optimized_kernel))
        setting = "-DEXECUTORCH_BUILD_KERNELS_OPTIMIZED=OFF -DEXECUTORCH_BUILD_KERNELS_LLM=OFF"
        savings[f"{setting} (at most)"] = Saving(size_of(selection) - size_of(others))
    return savings
