"""The names of the parts inside the Vulkan backend, and the texts by which a build shows them."""

import re

from opdeps.core.parts import Part

NAME = "VulkanBackend"
OPERATOR, SHADER = "vulkan-operator", "vulkan-shader"
LIST_START = "opdeps kept these vulkan parts:"  # In a binary, operators, `|` and shaders follow it.
# The runtime's own message for a missing kernel has a number in brackets before the name.
_MISSING = {
    OPERATOR: re.compile(
        r"(?:VK_HAS_OP\(op_name\)\): Missing operator:|Missing operator:(?= \w+\.\w)"
        r"|Could not find operator with name) (\w[\w.]*\w)"
    ),
    SHADER: re.compile(r"Could not find ShaderInfo with name (\w+)"),
}


def missing_in(log: str) -> list[Part]:
    return [Part(kind, name) for kind, pattern in _MISSING.items() for name in pattern.findall(log)]
