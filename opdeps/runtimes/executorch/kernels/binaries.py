"""What the strings and symbols in a build of ExecuTorch say about it."""

import re
from dataclasses import dataclass
from mmap import mmap

from opdeps.core import parts
from opdeps.core.inputs import Input
from opdeps.files.cost_table import BinaryClues, PartClue
from opdeps.runtimes.executorch.backends import catalogue
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.programs.calls import KernelCall
from opdeps.runtimes.runtime import Contents, Shipped

# The names of its own operators, or an operator's name where the dispatcher would have a schema.
_SIGN_IN_A_BINARY = re.compile(rb"(?:executorch_prim|dim_order_ops)::|\0aten::[\w.]{1,80}out\0")
_SIGN_OF_A_SCHEMA = b") -> Tensor"
# With logging, the messages for a dtype that has no case, and for one whose case was left out.
_NO_CASE, _CASE_LEFT_OUT = b"Unhandled dtype %s for %s", b"not selected for operator"


@dataclass(frozen=True)
class Strings:
    """The details of a build that was read from binaries: the backends that they only name."""

    named_backends: frozenset[str]


def has_runtime(data: bytes | mmap) -> bool:
    return data.find(_SIGN_OF_A_SCHEMA) < 0 and bool(_SIGN_IN_A_BINARY.search(data))


def contents_of(shipped: Shipped, models: list[Input]) -> Contents | None:
    """A kernel registers under its name. Only a build with logging shows what became of dtypes."""
    asked = {str(root.name) for model in models for root in model.operators}
    operators = shipped.operators | set(filter(shipped.has_string, asked))
    named = {name for model in models for name in model.delegates if shipped.has_string(name)}
    with_code = {name for name in named if catalogue.has_code_in(shipped.data, name)}
    if not (operators or named or _SIGN_IN_A_BINARY.search(shipped.data)):
        return None
    has_every_dtype = _NO_CASE in shipped.data and _CASE_LEFT_OUT not in shipped.data
    details = Strings(frozenset(named - with_code))
    return Contents(operators, set(), with_code, has_every_dtype, details=details)


def clues(kernels: Kernels) -> BinaryClues:
    fixed, tags, llm_operators = [], {}, []
    for name in kernels.operators:
        if kernels.library_of(name) == libraries.LLM.name:  # It is built with every dtype.
            llm_operators.append(name)
            continue
        tags[name] = {each.tag for each in kernels.reached_by(KernelCall(name, ()))}
        if all(kernel.is_registered_by_code and not kernel.macro for kernel in kernels.of(name)):
            fixed.append(name)
    whole = {
        parts.backend(name): PartClue((backend.mangled_interface, *backend.more_symbols))
        for name, backend in catalogue.BY_NAME.items()
    }
    whole[parts.kernel_library(libraries.LLM.name)] = PartClue(operators=llm_operators)
    return BinaryClues(fixed, tags, parts=whole)  # Without logging, no message marks a switch.
