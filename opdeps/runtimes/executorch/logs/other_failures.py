"""Explains the failures that are not a missing part, and codes that come with no message."""

import re
from typing import NamedTuple

from opdeps.core.diagnosis import Crash, Diagnosis
from opdeps.runtimes.component import Component
from opdeps.runtimes.executorch.logs import codes, platforms


class _Message(NamedTuple):
    """Each of the `patterns` starts with plain text, which keeps the search of a long log fast."""

    patterns: tuple[str, ...]
    cause: str
    fix: str


_SAME_VERSION = "Export the program with the version of ExecuTorch that the app has."
_MESSAGES = (
    _Message(
        (
            r"\+ size \d+ > (?:file_)?size_ \d+",
            r"File size is too small",
            r"Program data size \d+ is too small",
            r"data may be truncated",
            r"Root table offset \d+ is invalid",
        ),
        "The file is truncated or damaged: the loader reads past its end.",
        "Compare its size with the exported file's, and copy or download it again.",
    ),
    _Message(
        (r"Program identifier '.{0,8}' != expected",),
        "The file is no ExecuTorch program of this format.",
        "Check that it is not compressed, a saved error page or a Git LFS pointer.",
    ),
    _Message(
        (r"Failed to open .{1,500}\.pt[ed]: ",),
        "The loader cannot open the file.",
        "Check its path. An Android asset has to be copied to a file first.",
    ),
    _Message(
        (
            r"Failed to get constant data for key",
            r"Cannot retrieve external tensor",
            r"external_data_map is null",
            r"Failed to get metadata for key",
        ),
        "The program's external weights were not found. They are in a separate .ptd file.",
        "Load the .ptd file that was exported with this program, along with the .pte.",
    ),
    _Message(
        (r"has unexpected scalar type: expected \w+ but was \w+",),
        "The app passed an input of the wrong dtype.",
        "Convert the input to the dtype that the program was exported with.",
    ),
    _Message(
        (r"Invalid number of inputs provided", r"Input \d+ has not been set"),
        "The app passed another number of inputs than the method takes.",
        "Pass those that it was exported with; its MethodMeta lists them.",
    ),
    _Message(
        (r"-th input of method should have the same", r"Input \d+ was expected to be"),
        "An input has another type than at export, or is a number that was fixed then.",
        "Pass what the program was exported with; its MethodMeta lists the types.",
    ),
    _Message(
        (
            r"Attempted to resize a (?:static|bounded) tensor",
            r"Attempted to change the tensor rank",
            r"Error resizing tensor at input",
        ),
        "A tensor's shape is not the exported one, or is beyond the bound of a dynamic shape.",
        "Pass inputs of the exported shapes, or export with `dynamic_shapes` that cover them.",
    ),
    _Message(
        (r"No method named '.{0,200}' in program",),
        "The program has no method of that name.",
        "Call one that it was exported with.",
    ),
    _Message(
        (r"Memory allocation failed: \d+B requested", r"\) >= allocator size \(\d+\)"),
        "An allocator of the app's is too small for this program.",
        "Give it more memory; the program's MethodMeta has the sizes of the planned buffers.",
    ),
    _Message(
        (
            r"Delegate Serialization Format version identifier",
            r"Unhandled (?:node type|value type|Quantization Parameters): ",
            r"VulkanDelegateHeader may be corrupt",
        ),
        "The backend cannot read the delegate, which is of another version or is damaged.",
        _SAME_VERSION,
    ),
    _Message(
        (
            r"Failed to create [\w ]{1,60} node \d+(?:,| with) code: xnn_status",
            r"XNN Runtime creation failed with code: xnn_status_(?!unsupported_hardware|out_of)",
        ),
        "XNNPACK refused a node of the delegate, for its datatypes or its parameters.",
        f"{_SAME_VERSION} If it was, export that operator in another dtype, or off the delegate.",
    ),
    _Message(
        (r"xnn_status_unsupported_hardware",),
        "XNNPACK has no kernel for this CPU, as for float16 on one without that arithmetic.",
        "Export the program in float32 for such devices.",
    ),
    _Message(
        (r"xnn_status_out_of_memory", r"VK_ERROR_OUT_OF_(?:DEVICE|HOST)_MEMORY"),
        "The backend ran out of memory.",
        "Load fewer programs at once, or export with smaller shapes or quantized weights.",
    ),
    _Message(
        (r"Propagating input shapes failed", r"Reshape Input Tensor Failed"),
        "XNNPACK cannot run its graph on inputs of these shapes.",
        "Pass inputs of the exported shapes, or export with `dynamic_shapes` that cover them.",
    ),
    _Message(
        (r"not compatible with device\. Missing support for",),
        "This GPU lacks a Vulkan feature that a shader needs; the message names it.",
        "Export without float16 or 8-bit types for such GPUs, or give them a program for XNNPACK.",
    ),
)
_INIT_FAILED = re.compile(r"Init failed for backend (\w+)")


def _messages_in(log: str) -> list[_Message]:
    return [each for each in _MESSAGES if any(re.search(p, log) for p in each.patterns)]


class OtherFailures(Component):
    """It has no parts, and only reads logs."""

    def recognises(self, log: str) -> bool:
        return bool(_INIT_FAILED.search(log) or _messages_in(log) or codes.in_log(log))

    def diagnose(self, crash: Crash) -> list[Diagnosis]:
        found = [
            Diagnosis([each.cause, "No selection causes that."], [each.fix])
            for each in _messages_in(crash.log)
        ]
        backends = sorted(set(_INIT_FAILED.findall(crash.log)))
        found += [
            Diagnosis(
                [f"The backend {name} is linked, but did not load this program's delegate."],
                is_only_a_code=True,
            )
            for name in backends
        ]
        for code in codes.in_log(crash.log, is_executorchs=bool(crash.models)):
            is_linked = backends and code == codes.NOT_FOUND
            found.append(_of_code(crash, code, code.causes[1:] if is_linked else code.causes))
        return found


def _of_code(crash: Crash, code: codes.Code, causes: tuple[str, ...]) -> Diagnosis:
    heading = f"ExecuTorch's error {code.number:#x} ({code.number}) is {code.name}"
    if not causes[1:]:
        cause = [f"{heading}: {causes[0]}."]
    else:
        cause = [f"{heading}. The code alone does not tell these causes apart:"]
        cause += [f"  - {each}" for each in causes]
    fix = ["ExecuTorch's own messages say more.", *platforms.where_to_find_messages(crash.log)]
    if not (crash.build and crash.models):
        fix.append(
            "With --model, and --selection or --binary, this names any part that is missing."
        )
    return Diagnosis(cause, fix, is_only_a_code=True)
