"""ExecuTorch's interfaces that only an app's own code calls, so that no program shows a need."""

from opdeps.core.selection import Selection
from opdeps.runtimes.executorch.cmake_syntax import assignment
from opdeps.runtimes.runtime import Interface

LLM = Interface("the LLM interface", "no-llm", 0)
TRAINING = Interface("the training interface", "no-training", 0)
INTERFACES = (LLM, TRAINING)

_OPTIONS = {
    LLM: (
        "EXECUTORCH_BUILD_EXTENSION_LLM",
        "EXECUTORCH_BUILD_EXTENSION_LLM_RUNNER",
        "EXECUTORCH_BUILD_EXTENSION_LLM_APPLE",
        "EXECUTORCH_BUILD_EXTENSION_ASR_RUNNER",
        "EXECUTORCH_BUILD_LLAMA_JNI",
    ),
    TRAINING: ("EXECUTORCH_BUILD_EXTENSION_TRAINING",),
}
_TARGETS = {
    LLM: ("extension_llm_runner", "extension_llm_apple", "extension_asr_runner", "tokenizers"),
    TRAINING: ("extension_training",),
}


def cmake_lines(selection: Selection) -> list[str]:
    """Have the build leave out those that the user has assumed away."""
    gone = [each for each in INTERFACES if each.word in selection.stated.assumed]
    return [
        assignment("ASSUMED", [each.word for each in gone]),
        assignment("ASSUMED_OFF", [option for each in gone for option in _OPTIONS[each]]),
        assignment("ASSUMED_TARGETS", [target for each in gone for target in _TARGETS[each]]),
    ]
