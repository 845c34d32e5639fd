"""The names of the parts inside XNNPACK, and the texts by which a pruned build shows itself.

A node is a tag of the delegate's schema. An operation is such a tag with the datatypes of its first
inputs and of its output. A config is one family of microkernels, with those for every CPU.
"""

import re
from collections.abc import Sequence

from opdeps.core.parts import Part

NAME = "XnnpackBackend"
NODE, OPERATION, CONFIG = "xnnpack-node", "xnnpack-operation", "xnnpack-config"
LACKS = "opdeps: this build lacks the xnnpack"  # A kind and a name follow it in a log.
LIST_START = "opdeps kept these xnnpack operations:"  # Their names follow it in a binary.
_CONFIG_FUNCTION = re.compile(r"xnn_init_(\w+)_config")


def config_name(function: str) -> str:
    """`f32_gemm` for xnn_init_f32_gemm_config. Nothing for any other kind of function."""
    match = _CONFIG_FUNCTION.fullmatch(function)
    return match[1] if match else ""


def operation_name(tag: str, datatypes: Sequence[str]) -> str:
    """Such as `XNNAdd(fp32,fp32)->fp32`. The last datatype is the output's."""
    return f"{tag}({','.join(datatypes[:-1])})->{datatypes[-1]}"


def tag_of(operation: str) -> str:
    return operation.partition("(")[0]


def parts_of(operations: Sequence[str]) -> list[Part]:
    """Some operations, and their nodes."""
    nodes = [Part(NODE, tag_of(name)) for name in operations]
    return [*nodes, *(Part(OPERATION, name) for name in operations)]
