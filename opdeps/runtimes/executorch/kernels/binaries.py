"""What the strings and symbols in a build of ExecuTorch say about it."""

import re
from collections.abc import Iterator
from mmap import mmap

from opdeps.core import parts
from opdeps.core.costs import BinaryClues, PartClue
from opdeps.core.inputs import Input
from opdeps.core.parts import NO_REASON
from opdeps.core.selection import Selection, kept_of
from opdeps.core.verdict import Finding, unknown
from opdeps.runtimes.component import Shipped
from opdeps.runtimes.executorch.kernels import libraries
from opdeps.runtimes.executorch.kernels.lookup import Kernels
from opdeps.runtimes.executorch.programs.calls import KernelCall

# The names of its own operators, or an operator's name where the dispatcher would have a schema.
_SIGN_IN_A_BINARY = re.compile(rb"(?:executorch_prim|dim_order_ops)::|\0aten::[\w.]{1,80}out\0")
_SIGN_OF_A_SCHEMA = b") -> Tensor"
# With logging, the messages for a dtype that has no case, and for one whose case was left out.
_NO_CASE, _CASE_LEFT_OUT = b"Unhandled dtype %s for %s", b"not selected for operator"


def has_runtime(data: bytes | mmap) -> bool:
    return data.find(_SIGN_OF_A_SCHEMA) < 0 and bool(_SIGN_IN_A_BINARY.search(data))


def contents_of(kernels: Kernels, shipped: Shipped, models: list[Input]) -> Selection | None:
    """A kernel registers under its name. Without a record, only logging shows dtypes."""
    asked = {name for model in models for name in model.names}
    operators = shipped.operators | set(filter(shipped.has_string, asked))
    kept = kept_of(parts.OPERATOR, dict.fromkeys(sorted(operators), NO_REASON))
    if record := shipped.record:
        kinds = {parts.DTYPE_CASE, parts.KERNEL_LIBRARY}
        return Selection(
            kept=kept | {part: why for part, why in record.kept.items() if part.kind in kinds},
            pruned=frozenset({parts.OPERATOR, *kinds}),
            doubts=tuple(_beyond_record(kernels, record, operators & asked)),
        )
    if not (operators or _SIGN_IN_A_BINARY.search(shipped.data)):
        return None
    has_every_dtype = _NO_CASE in shipped.data and _CASE_LEFT_OUT not in shipped.data
    return Selection(
        kept=kept,
        pruned=frozenset({parts.OPERATOR}),
        unrecorded=frozenset([] if has_every_dtype else [parts.DTYPE_CASE]),
    )


def _beyond_record(kernels: Kernels, record: Selection, found: set[str]) -> Iterator[Finding]:
    """Such a name is a mere mention, or comes from kernels that were built in another way."""
    for name in sorted(found - record.operators.keys()):
        if kernels.of(name) and not any(each.is_registered_by_code for each in kernels.of(name)):
            text = f"the binary has the name {name}, which the record of its selection lacks"
            yield unknown(text, "build all of ExecuTorch's libraries from one selection")


def clues(kernels: Kernels) -> BinaryClues:
    fixed, tags, llm_operators = [], {}, []
    for name in kernels.operators:
        if kernels.library_of(name) == libraries.LLM.name:  # It is built with every dtype.
            llm_operators.append(name)
            continue
        tags[name] = {each.tag for each in kernels.reached_by(KernelCall(name, ()))}
        if all(kernel.is_registered_by_code and not kernel.macro for kernel in kernels.of(name)):
            fixed.append(name)
    whole = {parts.kernel_library(libraries.LLM.name): PartClue(operators=llm_operators)}
    return BinaryClues(fixed, tags, parts=whole)  # Without logging, no message marks a switch.
